"""Where pixels lie, and the arithmetic of windows."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from affine import Affine
from rasterio.crs import CRS

METRES_PER_DEGREE = 111_195.0


class Window(NamedTuple):
    """A rectangle of pixels. It may reach past the image."""

    row: int
    column: int
    height: int
    width: int

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, self.width

    @property
    def size(self) -> int:
        return self.height * self.width

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.row, self.row + self.height), slice(self.column, self.column + self.width)

    def padded(self, halo: int) -> "Window":
        return Window(self.row - halo, self.column - halo, self.height + 2 * halo, self.width + 2 * halo)

    def scaled(self, factor: int) -> "Window":
        return Window(*(factor * number for number in self))

    def within(self, outer: "Window") -> "Window":
        """This window, counted from the corner of `outer`."""
        return self._replace(row=self.row - outer.row, column=self.column - outer.column)

    def overlap(self, other: "Window") -> "Window":
        row, column = max(self.row, other.row), max(self.column, other.column)
        bottom = min(self.row + self.height, other.row + other.height)
        right = min(self.column + self.width, other.column + other.width)
        return Window(row, column, max(bottom - row, 0), max(right - column, 0))

    def split(self, height: int, width: int) -> list["Window"]:
        """Blocks of at most this shape that cover the window, row by row."""
        return [
            Window(row, column, height, width).overlap(self)
            for row in range(self.row, self.row + self.height, height)
            for column in range(self.column, self.column + self.width, width)
        ]


@dataclass(frozen=True)
class Grid:
    """An image's size and place. A scan with no georeferencing has the identity transform and no CRS."""

    width: int
    height: int
    transform: Affine
    crs: CRS | None

    @property
    def window(self) -> Window:
        return Window(0, 0, self.height, self.width)

    @property
    def georeferenced(self) -> bool:
        return self.crs is not None or not self.transform.is_identity

    @property
    def pixel_size(self) -> float:
        """The side of a square of one pixel's area, in metres; in the grid's own units if it has no CRS."""
        side = math.sqrt(abs(self.transform.determinant))
        if self.crs is None:
            return side
        if self.crs.is_geographic:
            _, latitude = self.transform @ (self.width / 2, self.height / 2)
            return side * METRES_PER_DEGREE * math.sqrt(abs(math.cos(math.radians(latitude))))
        return side * self.crs.units_factor[1]

    def bare(self) -> "Grid":
        """The same size, with no place."""
        return Grid(self.width, self.height, Affine.identity(), None)

    def cut(self, window: Window) -> "Grid":
        transform = self.transform @ Affine.translation(window.column, window.row)
        return Grid(window.width, window.height, transform, self.crs)

    def coarsened(self, cell: int) -> "Grid":
        """The grid of cells `cell` pixels wide that starts at the same corner and covers this one."""
        width, height = math.ceil(self.width / cell), math.ceil(self.height / cell)
        return Grid(width, height, self.transform @ Affine.scale(cell), self.crs)

    def window_around(self, bounds: tuple[float, float, float, float]) -> Window:
        """The window, not clipped to the image, that holds a box of (left, bottom, right, top)."""
        inverse = ~self.transform
        columns, rows = zip(*(inverse @ (x, y) for x in bounds[::2] for y in bounds[1::2]), strict=True)
        row, column = math.floor(min(rows)), math.floor(min(columns))
        return Window(row, column, math.floor(max(rows)) + 1 - row, math.floor(max(columns)) + 1 - column)
