"""Finding a plot's pixels, in a cube or in the lines of a mosaic."""

from dataclasses import replace

import numpy as np
import shapely

from hsmap.core.cube import Cube
from hsmap.core.grid import Window
from hsmap.core.mosaic import Mosaic, Placed
from hsmap.io.regions import centres_inside
from hsmap.workflows.pixels import Patch, Pixels

SAME_SIZE = 1.05


def find_patches(shape: shapely.Geometry | None, pixels: Pixels) -> list[Patch]:
    """The lines' own pixels whose centres lie in the shape; failing any, the pixel that the shape lies in.

    Ground that several lines see counts once, from the line that a map would take it from.
    """
    if shape is None or shape.is_empty or not np.isfinite(shape.bounds).all():
        return []
    cube, patches = pixels.cube, _inside(shape, pixels, False)
    if sizes := [patch.pixels.cube.grid.pixel_size for patch in patches]:
        # Small pixels would outvote large ones, so a plot on both takes the mosaic's.
        return patches if max(sizes) < SAME_SIZE * min(sizes) else _inside(shape, pixels, True) or patches
    spots = shapely.get_parts(shape) if shape.geom_type == "MultiPoint" else [shape.representative_point()]
    windows = [cube.grid.window_around(spot.bounds) for spot in spots]
    return [Patch(pixels, w, np.ones((1, 1), bool)) for w in windows if np.isfinite(cube.read(w, pixels.bands)).any()]


def _inside(shape: shapely.Geometry, pixels: Pixels, as_one: bool) -> list[Patch]:
    cube, patches = pixels.cube, []
    near = cube.near(cube.grid.window_around(shape.bounds).padded(1)) if isinstance(cube, Mosaic) and not as_one else []
    for i, line in enumerate([placed.cube for placed in near] if len(cube.lines) > 1 and not as_one else [cube]):
        window = line.grid.window_around(shape.bounds).overlap(line.grid.window)
        inside = centres_inside([shape], line.grid.cut(window))
        if len(near) > 1 and inside.any() and isinstance(cube, Mosaic):
            inside = inside & ~_taken(cube, near[i], window, pixels.bands[:1])
        if inside.any():
            box = Window.holding(inside)
            own = pixels if line is cube else replace(pixels, cube=replace(line, bands=cube.bands))
            patches.append(Patch(own, box.moved(window.row, window.column), inside[box.slices]))
    return patches


def _taken(mosaic: Mosaic, placed: Placed, window: Window, band: np.ndarray) -> np.ndarray:
    """Which pixels in a window of one line lie where the mosaic shows another."""

    def other(line: Cube, part: Window) -> np.ndarray:
        return np.where(np.isnan(line.read(part, band)), np.nan, np.float32(line is not placed.cube))

    back = Placed(mosaic, ~placed.to_line, placed.cube.grid.window)
    return back.read(window, lambda _, part: mosaic.compose(part, 1, other))[0] == 1
