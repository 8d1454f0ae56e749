"""Cutting work into blocks and running them. This is the one place that builds a Dask graph."""

import math
import os
import threading
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from hsmap.core.bands import Bands
from hsmap.core.cube import Cube
from hsmap.core.grid import Grid, Window
from hsmap.core.layer import Layer
from hsmap.errors import HsmapError
from hsmap.workflows.progress import bar

if TYPE_CHECKING:
    import dask.array

PIECE_VALUES = 4 << 20  # float32 values that are worked on at once
BLOCK_VALUES = 24 << 20  # the most that a task returns, which it needs only for a large tile
MOST_DEFAULT_WORKERS = 8

Item = TypeVar("Item")
Result = TypeVar("Result")
Shape = tuple[int, int]
_limits: list[threadpool_limits] = []
_limiting = threading.Lock()


@dataclass(frozen=True, eq=False)
class Raster:
    """A lazy result. `compute` gives any window of `grid`, as float32 bands by rows by columns.

    A task computes one `block`, a `piece` at a time. A map has `layers`, which are written to a file each;
    any other raster is written as one stack.
    """

    grid: Grid
    bands: Bands
    compute: Callable[[Window], np.ndarray]
    block: Shape
    piece: Shape
    inputs: tuple[Path, ...] = ()
    tags: Mapping[str, str] = field(default_factory=dict)
    layers: tuple[Layer, ...] = ()
    workers: int | None = None  # for `write`, unless it is told otherwise

    @property
    def windows(self) -> list[Window]:
        return self.grid.window.split(*self.block)

    def read(self, window: Window) -> np.ndarray:
        pieces = window.split(*self.piece)
        if len(pieces) == 1:
            return self.compute(window)
        values = np.empty((len(self.bands), *window.shape), np.float32)
        for piece in pieces:
            values[:, *piece.within(window).slices] = self.compute(piece)
        return values


def block_shapes(cube: Cube, reads: int, writes: int, cell: int = 1) -> tuple[Shape, Shape]:
    """The block and the piece, in cells, for work that reads and writes this many values a pixel.

    They follow the file, as strips or whole tiles, and never depend on the number of workers.
    """
    grid = cube.grid.coarsened(cell)
    tile_rows, tile_columns = (math.ceil(side / cell) for side in cube.source.tile)
    # Asked for a few bands, a pixel-interleaved file still has to go through them all.
    cells = max(1, PIECE_VALUES // max(reads * cell**2 + writes, len(cube.bands) * cell**2 // 8))
    columns = min(grid.width, tile_columns * max(1, cells // (tile_rows * tile_columns)))
    piece = max(1, cells // columns), math.ceil(columns / math.ceil(columns / cells))
    rows = min(tile_rows, max(1, BLOCK_VALUES // (columns * writes)))
    if rows == tile_rows:
        rows *= max(1, piece[0] // tile_rows)
    return (rows, columns), piece


@contextmanager
def _one_blas_thread() -> Iterator[None]:
    """BLAS's threads would fight the workers. Its setting is global, so the last worker to leave restores it."""
    with _limiting:
        _limits.append(_limits[0] if _limits else threadpool_limits(1))
    try:
        yield
    finally:
        with _limiting:
            limit = _limits.pop()
            if not _limits:
                limit.restore_original_limits()


def _read(raster: Raster, window: Window) -> np.ndarray:
    with _one_blas_thread():
        return raster.read(window)


def run(
    work: Callable[[Item], Result],
    items: Sequence[Item],
    store: Callable[[Item, Result], object],
    workers: int | None = None,
    label: str | None = None,
) -> None:
    """Do the work for every item in parallel. Results are stored as they finish, one at a time."""
    from dask.threaded import get

    if workers is not None and workers < 1:
        raise HsmapError(f"--workers must be 1 or more, not {workers}.")
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    waiting, taking, storing, stop = iter(items), threading.Lock(), threading.Lock(), threading.Event()

    def worker() -> None:
        # Items are taken in order, which keeps reads sequential and the graph small for any cube.
        while not stop.is_set():
            with taking:
                item: Any = next(waiting, stop)
            if item is stop:
                return
            result = work(item)
            with storing:
                store(item, result)
                advance()
            del result

    graph = {f"worker-{i}": (worker,) for i in range(workers or min(cores, MOST_DEFAULT_WORKERS))}
    with bar(label, len(items)) as advance, _one_blas_thread(), ThreadPoolExecutor(len(graph)) as pool:
        try:
            get(graph, list(graph), pool=pool)
        finally:
            stop.set()


def gather(
    work: Callable[[Item], Result], items: Sequence[Item], workers: int | None = None, label: str | None = None
) -> list[Result]:
    """The results of `run`, in the items' order."""
    results: dict[int, Result] = {}
    run(lambda i: work(items[i]), range(len(items)), results.__setitem__, workers, label)
    return [results[i] for i in range(len(items))]


def lazy_array(raster: Raster) -> "dask.array.Array":
    """A Dask array with one task a block, from reading to result."""
    import dask.array

    name, (rows, columns) = f"hsmap-{uuid.uuid4().hex}", raster.block
    graph = {(name, 0, w.row // rows, w.column // columns): (partial(_read, raster, w),) for w in raster.windows}
    chunks = dask.array.core.normalize_chunks((-1, rows, columns), (len(raster.bands), *raster.grid.window.shape))
    return dask.array.Array(graph, name, chunks, meta=np.empty((0, 0, 0), np.float32))
