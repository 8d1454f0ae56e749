"""Pixels reduced to a map's cells."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from hsmap.core.grid import Window
from hsmap.core.statistic import counts_in_squares, reduce, reduce_cells
from hsmap.model.model import Flag
from hsmap.workflows.masks import Mask, pixel_rows
from hsmap.workflows.pixels import Pixels

LEAST_KEPT = 0.02  # a cell with less than this share unmasked is too little to judge by
LEAST_INSIDE = 0.25  # a cell this much inside the area is mapped: any plot that the grain fits has one
MOVES = np.array([0, -1, 1, -2, 2, -3, 3, -4, 4, -5, 5, -6, 6]) / 8  # of a cell's side, the shortest first


@dataclass(frozen=True, eq=False)
class Screen:
    """Cells with less than the share `least` of their pixels in the mask get `flag`. It changes no value."""

    mask: Mask
    least: float
    flag: Flag


@dataclass(frozen=True, eq=False)
class CellReader:
    """Cells of `size` pixels, each the statistic of its pixels that are unmasked and lie in `area`."""

    pixels: Pixels
    size: int
    statistic: str
    area: Mask
    screens: tuple[Screen, ...]

    def __call__(self, cells: Window) -> tuple[np.ndarray, np.ndarray]:
        """Samples by layers for a window of cells, and each one's flag so far."""
        window, cube = cells.scaled(self.size), self.pixels.cube
        on_image = np.zeros(window.shape, bool)
        on_image[window.overlap(cube.grid.window).within(window).slices] = True
        whole = self._counts(on_image)
        values, present, kept = self._single(window) if self.size == 1 else self._reduced(window)
        flags = np.zeros(cells.shape, np.uint8)
        for screen in self.screens:
            flags[self._counts(screen.mask.keep(cube, window)) < screen.least * whole] = screen.flag
        if self.area:
            flags[self._counts(self.area.keep(cube, window)) < LEAST_INSIDE * whole] = Flag.MASKED
        flags[kept < LEAST_KEPT * whole] = Flag.MASKED
        flags[2 * self._counts(present) < whole] = Flag.NO_DATA
        return pixel_rows(values), flags.ravel()

    def _counts(self, chosen: np.ndarray) -> np.ndarray:
        if self.size == 1:
            return chosen.view(np.uint8)
        return chosen.reshape(len(chosen) // self.size, self.size, -1, self.size).sum(axis=(1, 3))

    def _single(self, window: Window) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        values = self.pixels.read(window)
        return values, ~np.isnan(values[0]), self.pixels.keep(window)

    def _reduced(self, window: Window) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The cells' values, which pixels have data, and how many pixels each value is from."""
        size, halo = self.size, round(MOVES.max() * self.size) if self.area else 0
        around = window.padded(halo)
        inside = self.area.keep(self.pixels.cube, around)
        rows, columns = self._corners(inside, halo)
        keep, reduced = inside & self.pixels.keep(around), list[np.ndarray]()
        for part in self.pixels.parts(around.size):
            values = part.read(around)
            if not reduced:
                present = ~np.isnan(values[0])
            if not keep.all():
                values += np.where(keep, np.float32(0), np.float32(np.nan))
            if halo:
                squares = sliding_window_view(values, (size, size), axis=(1, 2))[:, rows, columns]
                reduced.append(reduce(squares.reshape(*squares.shape[:3], -1), self.statistic))
            else:
                reduced.append(reduce_cells(values, size, self.statistic))
        kept = counts_in_squares(keep & present, size)[rows, columns]
        return np.concatenate(reduced), present[window.within(around).slices], kept

    def _corners(self, inside: np.ndarray, halo: int) -> np.ndarray:
        """Where each cell's pixels start. A cell on the area's edge takes them from further in, since a sliver
        of a row crop is all row or all gap, and nothing like a plot."""
        home = np.indices([(side - 2 * halo) // self.size for side in inside.shape]) * self.size + halo
        if not halo:
            return home
        steps = np.unique(np.rint(MOVES * self.size).astype(int))
        moves = np.array(sorted(((a, b) for a in steps for b in steps), key=lambda move: np.hypot(*move)))
        tried = home + moves[:, :, None, None]
        best = counts_in_squares(inside, self.size)[tried[:, 0], tried[:, 1]].argmax(axis=0)
        return home + np.moveaxis(moves[best], -1, 0)
