"""Test inputs, written without hsmap's own writers."""

import geopandas as gpd
import numpy as np
import pandas as pd
import rasterio
import shapely
from affine import Affine

CRS = "EPSG:32633"
TRANSFORM = Affine(0.5, 0, 500_000, 0, -0.5, 5_000_000)
MAP_INFO = "{UTM, 1, 1, 500000, 5000000, 0.5, 0.5, 33, North, WGS-84, units=Meters}"
TYPE_CODES = {"u1": 1, "i2": 2, "i4": 3, "f4": 4, "f8": 5, "u2": 12}


def braces(values):
    return "{" + ", ".join(map(str, values)) + "}"


def envi(path, values, wavelengths=None, interleave="bil", **fields):
    """Write bands by rows by columns. Underscores in a field's name stand for spaces; None leaves it out."""
    values.transpose({"bsq": (0, 1, 2), "bil": (1, 0, 2), "bip": (1, 2, 0)}[interleave]).tofile(path)
    header = {
        "samples": values.shape[2],
        "lines": values.shape[1],
        "bands": len(values),
        "data_type": TYPE_CODES[values.dtype.str[1:]],
        "byte_order": int(values.dtype.str[0] == ">"),
        "interleave": interleave,
        "map_info": MAP_INFO,
        "wavelength": None if wavelengths is None else braces(wavelengths),
    } | fields
    lines = [f"{key.replace('_', ' ')} = {value}\n" for key, value in header.items() if value is not None]
    path.with_suffix(".hdr").write_text("ENVI\n" + "".join(lines))
    return path


def geotiff(path, values, wavelengths=(), transform=TRANSFORM, crs=CRS, **options):
    count, height, width = values.shape
    with rasterio.open(path, "w", "GTiff", width, height, count, crs, transform, values.dtype, **options) as file:
        for band, wavelength in enumerate(wavelengths, 1):
            file.update_tags(band, wavelength=wavelength)
        file.write(values)
    return path


def boxes(column, transform=TRANSFORM, **corners):
    """Features from boxes of (left, top, right, bottom) in pixels."""
    shapes = [shapely.box(*transform @ box[:2], *transform @ box[2:]) for box in corners.values()]
    return gpd.GeoDataFrame({column: list(corners)}, geometry=shapes, crs=CRS)


def leaf_spectra(nm, greenness):
    """Samples by bands: a red edge that moves, and a green peak that falls, as `greenness` goes from 0 to 1."""
    g = np.asarray(greenness)[..., None]
    edge = 1 / (1 + np.exp(-(nm - 705 - 20 * g) / 12))
    return 0.04 + (0.1 - 0.06 * g) * np.exp(-(((nm - 550) / 35) ** 2)) + (0.35 + 0.1 * g) * edge


def spectra_table(count=40, nm=None, noise=0.002, seed=0):
    random, nm = np.random.default_rng(seed), np.arange(400, 901, 10) if nm is None else nm
    greenness = random.random(count)
    values = leaf_spectra(nm, greenness) * random.normal(1, 0.03, (count, 1)) + random.normal(
        0, noise, (count, len(nm))
    )
    head = pd.DataFrame({"id": [f"s{i}" for i in range(count)], "cab": 15 + 50 * greenness})
    return pd.concat([head, pd.DataFrame(values.astype("f4"), columns=[f"{w:g}" for w in nm])], axis=1)


def read(path):
    with rasterio.open(path) as file:
        return file.read()
