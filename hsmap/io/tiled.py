"""Pixels that are stored in compressed blocks, and so are decoded a tile at a time."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from hsmap.core.grid import Window
from hsmap.errors import HsmapError
from hsmap.io.raw import MAPPED_BYTES, copy_bands
from hsmap.io.tile_cache import Tile, cached_tile

SMALLEST_TILE = 8 << 20
SMALLEST_READ = 1 << 20


def version_of(*paths: Path) -> tuple[int, int]:
    """The time and size of files and folders, so that changed ones are not read from the cache."""
    states = [file.stat() for path in paths for file in (path, *path.rglob("*")) if file.exists()]
    return max(state.st_mtime_ns for state in states), sum(state.st_size for state in states)


@dataclass(frozen=True, eq=False)
class TiledSource(ABC):
    path: Path
    version: tuple[int, int]
    dtype: np.dtype
    shape: tuple[int, int, int]  # bands, rows, columns
    block: tuple[int, int]  # the rows and columns that the file packs together

    @abstractmethod
    def decode(self, tile: Tile, area: Window, bands: np.ndarray) -> None:
        """Add at least these bands to the tile."""

    def damaged(self, cause: object) -> HsmapError:
        return HsmapError(f"{self.path} is damaged ({cause}). Copy it again.")

    @property
    def tile(self) -> tuple[int, int]:
        """The file's own block, repeated until it is worth a call to the decoder."""
        rows, columns = self.block
        repeats = max(1, SMALLEST_TILE // (rows * columns * self.shape[0] * self.dtype.itemsize))
        return (rows * repeats, columns) if columns >= self.shape[2] else (rows, columns * repeats)

    def read(self, window: Window, bands: np.ndarray) -> np.ndarray:
        values = np.empty((len(bands), *window.shape), np.float32)
        size, image = self.tile, Window(0, 0, *self.shape[1:])
        top, left = window.row % size[0], window.column % size[1]
        reach = Window(window.row - top, window.column - left, window.height + top, window.width + left)
        for corner in reach.split(*size):
            area = Window(corner.row, corner.column, *size).overlap(image)
            tile, part = self._tile(area, bands), window.overlap(area)
            out, inside = values[:, *part.within(window).slices], part.within(area).slices
            step = max(1, MAPPED_BYTES * self.shape[0] // tile.nbytes)
            for i in range(0, len(bands), step):
                copy_bands(tile.values[:, *inside], bands[i : i + step], out[i : i + step])
            if tile.shown is not None:
                out += np.where(tile.shown[inside], np.float32(0), np.float32(np.nan))
        return values

    def _tile(self, area: Window, bands: np.ndarray) -> Tile:
        try:
            tile = cached_tile((self.path, self.version, area), (self.shape[0], *area.shape), self.dtype)
            with tile.filling:
                if not tile.has[bands].all():
                    self.decode(tile, area, bands[~tile.has[bands]])
        except OSError as error:
            raise HsmapError(f"The temporary folder failed: {error.strerror}. Make room, or set TMPDIR.") from None
        return tile


@dataclass(frozen=True, eq=False)
class ChunkedSource(TiledSource):
    """An array in an HDF5, NetCDF or Zarr file."""

    depth: int  # the bands that the file packs together
    values: Any = field(compare=False)  # takes three slices, in the file's order of axes
    axes: tuple[int, ...]  # which of band, row and column each of the file's axes is

    @classmethod
    def of(cls, path: Path, values: Any, axes: tuple[int, ...], chunks: tuple[int, ...] | None) -> "ChunkedSource":
        if values.dtype.kind not in "biuf" or not all(values.shape):
            raise HsmapError("its array is empty, or does not hold real numbers. Export the cube again.")
        count, rows, columns = (int(values.shape[axes.index(i)]) for i in range(3))
        unchunked = count if axes[-1] == 0 else 1, 1, columns
        depth, high, wide = (int(chunks[axes.index(i)]) for i in range(3)) if chunks else unchunked
        dtype, shape = values.dtype.newbyteorder("="), (count, rows, columns)
        return cls(path.absolute(), version_of(path), dtype, shape, (high, wide), depth, values, axes)

    def decode(self, tile: Tile, area: Window, bands: np.ndarray) -> None:
        step = self.depth * max(1, SMALLEST_READ // (self.depth * area.size * self.dtype.itemsize))
        for first in np.unique(bands // step * step).tolist():
            wanted = slice(first, min(first + step, self.shape[0])), *area.slices
            try:
                stored = np.asarray(self.values[tuple(wanted[axis] for axis in self.axes)])
            except Exception as error:  # each codec has errors of its own
                raise self.damaged(error) from None
            layers = np.ascontiguousarray(stored.transpose(np.argsort(self.axes)), self.dtype)
            tile.add(first + np.arange(len(layers)), layers)
