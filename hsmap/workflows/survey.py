"""A fixed sample of a cube's pixels, for what must be known before the blocks are run."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from hsmap.core.bands import Bands
from hsmap.core.cube import Cube
from hsmap.core.grid import Window
from hsmap.core.radiometry import level, require_reflectance, sensor_noise
from hsmap.errors import HsmapError, about
from hsmap.features.formula import Formula
from hsmap.workflows.blocks import gather

PATCH = 4, 32  # rows and columns: a few patches cost a few tiles, where scattered pixels would cost them all
FEW_PATCHES, MANY_PATCHES, MOST_PATCHES = 32, 400, 4000


def sample(
    cubes: Sequence[Cube], bands: np.ndarray, patches: int, keep: Callable[[Cube, Window], np.ndarray] | None = None
) -> np.ndarray:
    """Samples by bands, from about this many patches that hold data.

    The places depend only on the cubes' sizes. A small cube is taken whole.
    """
    shapes = [(-(-cube.grid.height // PATCH[0]), -(-cube.grid.width // PATCH[1])) for cube in cubes]
    ends = np.cumsum([rows * columns for rows, columns in shapes])
    order = np.random.default_rng(0).choice(ends[-1], min(ends[-1], MOST_PATCHES), replace=False)

    def place(number: int) -> tuple[int, Window]:
        i = int(np.searchsorted(ends, number, "right"))
        row, column = divmod(int(number - (ends[i - 1] if i else 0)), shapes[i][1])
        return i, Window(row * PATCH[0], column * PATCH[1], *PATCH).overlap(cubes[i].grid.window)

    def read(windows: list[tuple[int, Window]]) -> dict[tuple[int, Window], np.ndarray]:
        found = {}
        for i, window in windows:
            values = cubes[i].read(window, bands)
            kept = np.isfinite(values).any(axis=0) & (keep(cubes[i], window) if keep else True)
            found[i, window] = values[:, kept].T
        return found

    found: dict[tuple[int, Window], np.ndarray] = {}
    for start in range(0, len(order), patches):  # a flight line may fill only a sliver of its file
        tiles: dict[tuple[int, ...], list[tuple[int, Window]]] = {}
        for i, window in map(place, np.sort(order[start : start + patches])):
            rows, columns = cubes[i].source.tile
            tiles.setdefault((i, window.row // rows, window.column // columns), []).append((i, window))
        for part in gather(read, list(tiles.values())):
            found |= part
        if sum(map(len, found.values())) >= patches * PATCH[0] * PATCH[1] / 2:
            break
    return np.concatenate([found[key] for key in sorted(found)])


class Survey:
    """The scale, the noise and the usable bands of one or more cubes. Nothing is read until asked for."""

    def __init__(self, cubes: Sequence[Cube]) -> None:
        self.cubes = cubes
        self.name = cubes[0].name

    @cached_property
    def spectra(self) -> np.ndarray:
        return sample(self.cubes, np.arange(len(self.cubes[0].bands)), FEW_PATCHES)

    @cached_property
    def level(self) -> float:
        return level(self.spectra, self.cubes[0].bands)

    @cached_property
    def noise(self) -> np.ndarray | None:
        return sensor_noise(self.spectra)

    @cached_property
    def bands(self) -> Bands:
        """The cubes' bands, with those that are bad in any, or mostly empty, marked bad."""
        bad = ~np.all([cube.bands.good for cube in self.cubes], axis=0)
        bands = self.cubes[0].bands
        return bands.without(bad | (bands.spectral & (2 * np.isnan(self.spectra).sum(axis=0) > len(self.spectra))))

    def require_data(self) -> None:
        if not len(self.spectra):
            raise HsmapError(
                f"{self.name} holds no data: its pixels are all zero or missing. Check the file and --nodata."
            )

    def require_reflectance(self, formulas: Sequence[Formula]) -> None:
        """Refuse raw counts to an index. Even a ratio is wrong on them, as each band has its own gain."""
        for formula in formulas:
            if formula.uses_reflectance:
                with about(self.name):
                    require_reflectance(self.level, formula.name)
