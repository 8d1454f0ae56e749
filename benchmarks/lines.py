"""A simulated trial cut into flight lines with faults of light, and how well `calibrate` mends them.

python -m benchmarks.lines [FIRST_SEED] [SEEDS]
"""

import sys
import tempfile
import warnings
from itertools import pairwise
from pathlib import Path

import numpy as np
import rasterio
from affine import Affine
from rasterio.warp import reproject

import hsmap
from benchmarks.trials import row_crop, smooth_canopy

DARK = 900


def cut(folder, count=3, overlap=0.3, light=None, slopes=None, curve=0.0, turned=None, by_rows=True):
    """Write overlapping lines of a scene's flight. Each has its own `light` and, from edge to edge, its trend.

    The first line holds the panels. The line `turned` is written on a grid at 20 degrees.
    """
    with rasterio.open(folder / "flight.bil") as file:
        counts, transform, crs = file.read(), file.transform, file.crs
        wavelengths = [file.tags(band)["wavelength"] for band in file.indexes]
    size = counts.shape[1 if by_rows else 2]
    width = round(size / (count - (count - 1) * overlap))
    paths = []
    for i, start in enumerate(np.linspace(0, size - width, count).round().astype(int).tolist()):
        u = np.linspace(-1, 1, width)[:, None] if by_rows else np.linspace(-1, 1, width)
        factor = (light[i] if light else 1) * (1 + (slopes[i] if slopes else 0) * u + curve * u**2)
        part = counts[:, start : start + width] if by_rows else counts[:, :, start : start + width]
        part = (DARK + (part - float(DARK)) * factor).round().clip(1, 65535).astype("u2")
        place = transform @ Affine.translation(*((0, start) if by_rows else (start, 0)))
        if i == turned:
            side = int(np.hypot(*part.shape[1:])) + 2
            middle = Affine.translation(part.shape[2] / 2, part.shape[1] / 2)
            tilted = place @ middle @ Affine.rotation(20) @ Affine.translation(-side / 2, -side / 2)
            grids = {"src_transform": place, "src_crs": crs, "dst_transform": tilted, "dst_crs": crs}
            part, place = reproject(part, np.zeros((len(part), side, side), "u2"), **grids)[0], tilted
        paths.append(folder / f"line{i + 1}.tif")
        with rasterio.open(paths[-1], "w", "GTiff", *part.shape[:0:-1], len(part), crs, place, "uint16") as file:
            file.write(part)
            for band, wavelength in enumerate(wavelengths, 1):
                file.update_tags(band, wavelength=wavelength)
    return paths


def errors(folder, lines):
    """The lines' RMS disagreement, and their plots' RMS error against the uncut flight; each before and after.

    Both are shares of the reflectance. Before, all lines take the calibration of the first.
    """
    panels = {"panels": folder / "panels.gpkg", "reference": folder / "panels.csv"}

    def plots(cube, line):
        return hsmap.extract(cube, folder / "plots.gpkg", id="plot", calibration=line).filter(regex=r"^\d").to_numpy()

    def disagreement(line):
        arrays = [hsmap.open_cube(path, calibration=line).to_xarray().load() for path in lines]
        shared = [
            (one.values, other.reindex_like(one, method="nearest", tolerance=0.01).values)
            for one, other in pairwise(arrays)
        ]
        return np.sqrt(
            sum(np.nansum((a - b) ** 2) for a, b in shared) / sum(np.nansum((a + b) ** 2 / 4) for a, b in shared)
        )

    truth = plots(folder / "flight.bil", hsmap.calibrate(folder / "flight.bil", **panels))
    fits = hsmap.calibrate(lines[0], **panels), hsmap.calibrate(lines, **panels)
    return [
        *map(disagreement, fits),
        *(np.linalg.norm(plots(lines, fit) - truth) / np.linalg.norm(truth) for fit in fits),
    ]


CASES = {
    "no fault": {},
    "20% more light in the middle line": {"light": [1, 1.2, 1]},
    "20% more light in the last of two": {"count": 2, "light": [1, 1.2]},
    "light, and a trend in that line": {"light": [1, 1.2, 1], "slopes": [0, 0.15, 0]},
    "light, and a trend in all": {"light": [1, 1.2, 1], "slopes": [0.1] * 3, "curve": -0.05},
    "light, and trends that alternate": {"light": [1, 1, 1.2], "slopes": [0.1, -0.1, 0.1]},
    "five lines, light and a trend in all": {"count": 5, "light": [1, 0.9, 1.2, 1.05, 1], "slopes": [-0.1] * 5},
}


def main(first=100, seeds=4):
    warnings.simplefilter("ignore")
    found = {case: [] for case in CASES}
    for seed in range(first, first + seeds):
        with tempfile.TemporaryDirectory() as folder:
            (row_crop if seed % 4 == 3 else smooth_canopy)(Path(folder), seed)
            for case, faults in CASES.items():
                found[case].append(errors(Path(folder), cut(Path(folder), **faults)))
    print("| Case (worst scene) | Overlaps before | after | Plots against the uncut flight, before | after |")
    print("|---|---|---|---|---|")
    for case, rows in found.items():
        print(f"| {case} | " + " | ".join(f"{value:.1%}" for value in np.max(rows, axis=0)) + " |")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
