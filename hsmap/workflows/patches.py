"""Finding a plot's pixels in one or more cubes."""

from collections.abc import Sequence

import numpy as np
import shapely

from hsmap.core.grid import Window
from hsmap.io.regions import centres_inside
from hsmap.workflows.pixels import Patch, Pixels


def find_patches(shape: shapely.Geometry | None, sources: Sequence[Pixels]) -> list[Patch]:
    """The pixels whose centres lie in the shape; failing any, the pixel that the shape lies in.

    Ground that several cubes see counts once, from the first that has data there.
    """
    if shape is None or shape.is_empty or not np.isfinite(bounds := shape.bounds).all():
        return []
    patches: list[Patch] = []
    for pixels in sources:
        grid = pixels.cube.grid
        window = grid.window_around(bounds).overlap(grid.window)
        inside = centres_inside([shape], grid.cut(window))
        for earlier in patches:
            inside = inside & ~_seen_by(earlier, Patch(pixels, window, inside))
        if inside.any():
            patches.append(_trimmed(Patch(pixels, window, inside)))
    if patches:
        return patches
    spots = shapely.get_parts(shape) if shape.geom_type == "MultiPoint" else [shape.representative_point()]
    return [patch for spot in spots for patch in _pixel_at(spot, sources)]


def _pixel_at(spot: shapely.Point, sources: Sequence[Pixels]) -> list[Patch]:
    for pixels in sources:
        window = pixels.cube.grid.window_around(spot.bounds)
        if np.isfinite(pixels.cube.read(window, pixels.bands)).any():
            return [Patch(pixels, window, np.ones((1, 1), bool))]
    return []


def _trimmed(patch: Patch) -> Patch:
    rows, columns = (np.flatnonzero(patch.inside.any(axis=axis)).tolist() for axis in (1, 0))
    box = Window(rows[0], columns[0], rows[-1] + 1 - rows[0], columns[-1] + 1 - columns[0])
    window = box._replace(row=patch.window.row + box.row, column=patch.window.column + box.column)
    return Patch(patch.pixels, window, patch.inside[box.slices])


def _seen_by(earlier: Patch, later: Patch) -> np.ndarray:
    """Which of the later patch's pixels lie on the earlier cube's data."""
    cube, window = earlier.pixels.cube, earlier.window.padded(2)
    rows, columns = np.indices(later.window.shape) + 0.5
    to_earlier = ~cube.grid.cut(window).transform @ later.pixels.cube.grid.cut(later.window).transform
    columns, rows = (np.floor(axis).astype(int) for axis in to_earlier @ (columns, rows))
    has_data = np.pad(np.isfinite(cube.read(window, earlier.pixels.bands[:1])[0]), 1)
    return has_data[np.clip(rows + 1, 0, window.height + 1), np.clip(columns + 1, 0, window.width + 1)]
