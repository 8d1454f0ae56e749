"""The canopy's grain: the smallest cell that resembles a plot.

At a few centimetres a pixel is a sunlit leaf, a shadow or soil, and a model of plots would map it wrongly.
The grain is the smallest cell at which cells differ from their own plot no more than plots differ from
each other. In a row crop that ratio dips sharply where a cell spans one row and its gap. A cell of that
size is taken even if the ratio is still above one, since larger ones mostly straddle more alleys.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from hsmap.core.grid import Window
from hsmap.core.statistic import counts_in_squares, reduce
from hsmap.features.extraction import Cells
from hsmap.workflows.batches import read_ahead
from hsmap.workflows.blocks import gather
from hsmap.workflows.pixels import Patch, reduce_patches

FEWEST_PLOTS = 5
PLOTS_FOR_GRAIN, CELLS_FOR_GRAIN, BANDS_FOR_GRAIN = 24, 32, 16
WIDEST = 224  # pixels: the part of a plot that is looked at, and so the largest grain
FURTHER = 1.25  # cells up to this much larger than the first that will do are tried for a better one
DIP_DEPTH, DIP_RISE = 4, 1.3  # a dip is this many times below a pixel's ratio, and this much below what follows
PLOTS_FOR_CELLS, CELLS, MOST_CELLS_A_PLOT = 80, 640, 32
COARSE, MORE_CELLS = 5, 3  # the medians of cells this many pixels wide flip between crop and soil, so more are drawn
LEAST_INSIDE = 0.6  # cells may overhang a plot's edge, as a map's do


def measure_grain(
    patch: Callable[[int], Patch], spectra: np.ndarray, scale: np.ndarray, statistic: str, workers: int | None
) -> int | None:
    """The grain in pixels. `patch` gives a plot's pixels, and `spectra` its statistic of them.

    Differences in each layer are counted in units of `scale`.
    """
    between = np.nansum(np.nanvar(spectra / scale, axis=0)) if len(spectra) >= FEWEST_PLOTS else 0
    if not between > 0:
        return None
    chosen = _evenly(len(spectra), PLOTS_FOR_GRAIN)[::-1]  # the last tiles to be read are the ones still unpacked
    crops = gather(lambda i: _Crop(patch(i)), chosen, workers)
    ratios: dict[int, float] = {}
    for cell in _sizes():
        if any(ratio <= 1 and cell > FURTHER * size for size, ratio in ratios.items()):
            break
        found = [crop.cells(cell, statistic) - spectra[i] for i, crop in zip(chosen, crops, strict=True)]
        within = [np.nansum((cells / scale) ** 2, axis=1).mean() for cells in found if len(cells)]
        if 2 * len(within) < len(crops):  # it no longer fits the plots
            break
        ratios[cell] = float(np.mean(within) / between)
        if DIP_RISE * min(ratios.values()) < ratios[cell] and DIP_DEPTH * min(ratios.values()) < ratios[1]:
            break
    return min(ratios, key=ratios.__getitem__, default=1)


def draw_cells(
    patch: Callable[[int], Patch], spectra: np.ndarray, cell: int, statistic: str, workers: int | None
) -> Cells | None:
    """Cells from all over some of the plots, reduced as a map would reduce them."""
    chosen = _evenly(len(spectra), PLOTS_FOR_CELLS)
    more = MORE_CELLS if cell >= COARSE and statistic != "mean" else 1
    count, whole = min(more * CELLS // len(chosen), (more + 1) * MOST_CELLS_A_PLOT // 2), np.ones((cell, cell), bool)

    def draw(number: int) -> list[tuple[np.ndarray, int, bool]]:
        plot = patch(chosen[number])
        counts = counts_in_squares(np.pad(plot.inside, cell // 2), cell)
        places = np.flatnonzero(counts >= LEAST_INSIDE * cell**2)
        places = places[_random(plot).choice(len(places), min(count, len(places)), False)]
        corners = [divmod(place, counts.shape[1]) for place in places.tolist()]
        first = Window(plot.window.row - cell // 2, plot.window.column - cell // 2, cell, cell)
        patches = read_ahead([[replace(plot, window=first.moved(*corner), inside=whole)] for corner in corners])
        found = zip(corners, (reduce_patches(own, statistic) for own in patches), strict=True)
        return [(values, number, counts[corner] == cell**2) for corner, (values, pixels) in found if pixels]

    drawn = [cell for cells in gather(draw, range(len(chosen)), workers) for cell in cells]
    size = cell * patch(chosen[0]).pixels.cube.grid.pixel_size
    return Cells(size, spectra[chosen], *map(np.array, zip(*drawn, strict=True))) if drawn else None


def band_sample(usable: np.ndarray) -> np.ndarray:
    """A few of these positions, spread so as to stand for them all."""
    return usable[_evenly(len(usable), BANDS_FOR_GRAIN)]


class _Crop:
    """The middle of a plot, masked, from which cells of any size are drawn."""

    def __init__(self, patch: Patch) -> None:
        row = int(np.median(np.flatnonzero(patch.inside.any(axis=1))))
        column = int(np.median(np.flatnonzero(patch.inside[row] | ~patch.inside[row].any())))
        box = Window(row, column, 0, 0).padded(WIDEST // 2).overlap(patch.window.within(patch.window))
        window = box._replace(row=patch.window.row + box.row, column=patch.window.column + box.column)
        self.inside, self.random = patch.inside[box.slices], _random(patch)
        keep = self.inside & patch.pixels.keep(window)
        self.values = patch.pixels.read(window) + np.where(keep, np.float32(0), np.float32(np.nan))
        self.kept = ~np.isnan(self.values[0])

    def cells(self, cell: int, statistic: str) -> np.ndarray:
        """Samples by layers, for cells at random places wholly inside the plot."""
        places = np.argwhere(
            (counts_in_squares(self.inside, cell) == cell**2) & (counts_in_squares(self.kept, cell) > 0)
        )
        if not len(places):
            return np.empty((0, len(self.values)), np.float32)
        rows, columns = places[self.random.choice(len(places), min(CELLS_FOR_GRAIN, len(places)), False)].T
        squares = sliding_window_view(self.values, (cell, cell), axis=(1, 2))[:, rows, columns]
        return reduce(squares.reshape(len(self.values), len(rows), -1), statistic).T


def _random(patch: Patch) -> np.random.Generator:
    return np.random.default_rng([patch.window.row, patch.window.column])


def _sizes() -> Iterator[int]:
    cell = 1
    while cell <= WIDEST:
        yield cell
        cell += 1 + cell // 24


def _evenly(count: int, most: int) -> list[int]:
    return ((np.arange(min(count, most)) + 0.5) * count / min(count, most)).astype(int).tolist()
