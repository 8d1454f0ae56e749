import numpy as np
import pytest
from affine import Affine
from hypothesis import given
from hypothesis import strategies as st
from rasterio.crs import CRS

from hsmap.core.grid import Grid, Window


@given(*[st.integers(1, 30)] * 4)
def test_blocks_cover_a_window_exactly_once(height, width, rows, columns):
    seen = np.zeros((height + 2, width + 3), int)
    for block in Window(2, 3, height, width).split(rows, columns):
        seen[block.slices] += 1
    assert (seen[2:, 3:] == 1).all()
    assert seen.sum() == height * width


@pytest.mark.parametrize(
    ("epsg", "transform", "metres"),
    [
        (32633, Affine.rotation(30) @ Affine.scale(0.04, -0.04), 0.04),
        (2263, Affine.scale(1, -1), 0.3048),
        (4326, Affine(2e-6, 0, 10, 0, -1e-6, 60), 0.1112),
    ],
)
def test_pixel_size_is_in_metres_whatever_the_crs(epsg, transform, metres):
    assert Grid(10, 10, transform, CRS.from_epsg(epsg)).pixel_size == pytest.approx(metres, rel=1e-3)
