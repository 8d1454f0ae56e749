"""The canopy's grain: the smallest cell that resembles a plot.

At a few centimetres a pixel is a sunlit leaf, a shadow or soil, and a model of plots would map it wrongly.
The grain is the smallest cell at which cells differ from their own plot no more than plots differ from
each other.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from hsmap.core.grid import Window
from hsmap.core.statistic import reduce
from hsmap.workflows.blocks import gather
from hsmap.workflows.pixels import Patch

FEWEST_PLOTS = 5
PLOTS_FOR_GRAIN, CELLS_FOR_GRAIN, BANDS_FOR_GRAIN = 24, 32, 16
PLOTS_FOR_CELLS, CELLS = 40, 480
WIDEST_CROP = 224


def measure_grain(
    patch: Callable[[int], Patch], spectra: np.ndarray, scale: np.ndarray, statistic: str, workers: int | None
) -> int | None:
    """The grain in pixels. `patch` gives a plot's pixels, and `spectra` its statistic of them.

    Differences in each layer are counted in units of `scale`.
    """
    between = np.nansum(np.nanvar(spectra / scale, axis=0)) if len(spectra) >= FEWEST_PLOTS else 0
    if not between > 0:
        return None
    chosen = _evenly(len(spectra), PLOTS_FOR_GRAIN)
    crops = gather(lambda i: _Crop(patch(i), WIDEST_CROP), chosen, workers)
    grain = 1
    for cell in _sizes():
        found = [
            crop.cells(cell, CELLS_FOR_GRAIN, statistic) - spectra[i] for i, crop in zip(chosen, crops, strict=True)
        ]
        within = [np.nansum((cells / scale) ** 2, axis=1).mean() for cells in found if len(cells)]
        if 2 * len(within) < len(crops):  # it no longer fits the plots
            break
        grain = cell
        if np.mean(within) <= between:
            break
    return grain


def sample_cells(
    patch: Callable[[int], Patch], plots: int, cell: int, statistic: str, workers: int | None
) -> np.ndarray:
    """A few hundred cells from inside the plots, as samples by layers."""
    chosen = _evenly(plots, PLOTS_FOR_CELLS)
    count = CELLS // len(chosen)

    def cells(i: int) -> np.ndarray:
        whole, side = patch(i), max(64, 2 * cell)
        crops = (_Crop(replace(whole, pixels=part), side) for part in whole.pixels.parts(side**2))
        return np.hstack([crop.cells(cell, count, statistic) for crop in crops])

    return np.vstack(gather(cells, chosen, workers))


def band_sample(usable: np.ndarray) -> np.ndarray:
    """A few of these positions, spread so as to stand for them all."""
    return usable[_evenly(len(usable), BANDS_FOR_GRAIN)]


class _Crop:
    """The middle of a plot, masked, from which cells of any size are drawn."""

    def __init__(self, patch: Patch, side: int) -> None:
        rows, columns = np.nonzero(patch.inside)
        middle = np.argmin(np.abs(rows - rows.mean()) + np.abs(columns - columns.mean()))
        whole = patch.window.within(patch.window)
        box = Window(int(rows[middle]) - side // 2, int(columns[middle]) - side // 2, side, side).overlap(whole)
        window = box._replace(row=patch.window.row + box.row, column=patch.window.column + box.column)
        keep = patch.inside[box.slices] & patch.pixels.keep(window)
        self.values = patch.pixels.read(window) + np.where(keep, np.float32(0), np.float32(np.nan))
        self._areas = [np.pad(area.cumsum(0).cumsum(1), ((1, 0), (1, 0))) for area in (patch.inside[box.slices], keep)]
        self._seed = [window.row, window.column]

    def cells(self, cell: int, count: int, statistic: str) -> np.ndarray:
        """Up to `count` cells, at random places wholly inside the plot."""
        inside, kept = (a[cell:, cell:] - a[:-cell, cell:] - a[cell:, :-cell] + a[:-cell, :-cell] for a in self._areas)
        places = np.argwhere((inside == cell**2) & (kept > 0))
        if not len(places):
            return np.empty((0, len(self.values)), np.float32)
        rows, columns = places[np.random.default_rng(self._seed).choice(len(places), min(count, len(places)), False)].T
        squares = sliding_window_view(self.values, (cell, cell), axis=(1, 2))[:, rows, columns]
        return reduce(squares.reshape(len(self.values), len(rows), -1), statistic).T


def _sizes() -> Iterator[int]:
    cell = 1
    while cell <= WIDEST_CROP:
        yield cell
        cell += 1 + cell // 24


def _evenly(count: int, most: int) -> list[int]:
    return ((np.arange(min(count, most)) + 0.5) * count / min(count, most)).astype(int).tolist()
