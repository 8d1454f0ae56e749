"""Simulated trials with a known truth, built independently of hsmap and of its demo.

Each seed draws another geometry, sensor and crop, so that no setting can be tuned to one scene.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import prosail
import shapely
from scipy.interpolate import RegularGridInterpolator
from scipy.ndimage import gaussian_filter

WEST, NORTH = 620_000.0, 4_700_000.0
PANELS = {"black": 0.04, "grey": 0.22, "white": 0.55}
SOIL = 0.8 * prosail.spectral_lib.soil.rsoil1


@dataclass
class Scene:
    """`truth` is ccc per pixel, `plot` each pixel's plot or -1, and `bare` where soil and panels are."""

    folder: Path
    pixel: float
    truth: np.ndarray
    plot: np.ndarray
    bare: np.ndarray


@cache
def canopy_model(step):
    """PROSAIL reflectance by chlorophyll, leaf area, leaf angle and dry matter."""
    axes = np.linspace(8, 85, 9), np.geomspace(0.3, 12, 10), np.array([40, 52, 65]), np.array([0.003, 0.008])
    table = np.empty((*map(len, axes), len(range(0, 601, step))), np.float32)
    for index in np.ndindex(table.shape[:-1]):
        cab, lai, angle, cm = (axis[i] for axis, i in zip(axes, index, strict=True))
        spectrum = prosail.run_prosail(
            1.5, cab, cab / 4.5, 0, 0.012, cm, lai, angle, 0.1, 32, 0, 0, prospect_version="D", rsoil0=SOIL
        )
        table[index] = spectrum[:601:step]
    return RegularGridInterpolator(axes, table)


def smooth_field(random, shape, sigma):
    values = gaussian_filter(random.normal(size=shape), sigma)
    return values / values.std()


def lay_out(columns, rows, width, length, alley, margin):
    """Each pixel's plot, and the plots' and panels' boxes in pixels."""
    top = 3 * margin
    plot = np.full((top + rows * (length + alley) + margin, 2 * margin + columns * (width + alley)), -1)
    corners = [(margin + c * (width + alley), top + r * (length + alley)) for r in range(rows) for c in range(columns)]
    boxes = [(x, y, x + width, y + length) for x, y in corners]
    for i, (left, upper, right, lower) in enumerate(boxes):
        plot[upper:lower, left:right] = i
    return plot, boxes, [((1 + 2 * i) * margin, margin, (2 + 2 * i) * margin, 2 * margin) for i in range(len(PANELS))]


def plot_traits(random, plot, sigma):
    """Per pixel: chlorophyll, leaf area, leaf angle and dry matter. The last two only confuse a model."""
    count, within, confusion = plot.max() + 1, random.uniform(0.03, 0.1), random.uniform(0.3, 1)
    cab = random.uniform(20, 68, count)[plot] * (1 + within * smooth_field(random, plot.shape, sigma))
    lai = random.uniform(1.2, 4.8, count)[plot] * (1 + within * smooth_field(random, plot.shape, sigma))
    angle, cm = confusion * random.uniform(-1, 1, (2, count))[:, plot]
    return cab.clip(8, 85), lai, 52 + 10 * angle, 0.0055 + 0.002 * cm


def smooth_canopy(folder, seed):
    """Closed canopies in 10 to 25 cm pixels, with a noisy sensor: a trial, or one field with sampling plots."""
    random = np.random.default_rng([1, seed])
    step, side = random.choice([2, 4, 5]), random.integers(8, 20)
    plot, boxes, panels = lay_out(random.integers(7, 10), random.integers(6, 9), side, side + 4, 6, 10)
    cab, lai, angle, cm = plot_traits(random, plot, 3)
    crop = plot >= 0
    if seed % 2:
        crop[30:-10, 10:-10] = True
        cab, lai, angle, cm = (
            middle + reach * np.tanh(0.7 * smooth_field(random, plot.shape, 0.8 * side))
            for middle, reach in [(45, 28), (3.2, 2.2), (52, 6), (0.0055, 0.001)]
        )
    reflectance = SOIL[:601:step] * (1 + 0.05 * smooth_field(random, plot.shape, 5))[..., None]
    reflectance[crop] = canopy_model(step)(np.column_stack([x[crop] for x in (cab, lai, angle, cm)]))
    reflectance *= 1 + random.choice([0, 0.01, 0.02]) * random.normal(size=(*plot.shape, 1))
    scene = Scene(Path(folder), random.uniform(0.1, 0.25), cab * lai, plot, ~crop)
    record(scene, [reflectance], step, boxes, panels, random.uniform(0.004, 0.012), random)
    return scene


def row_crop(folder, seed):
    """Rows that cover about half the ground and shade part of the rest, in 4 cm pixels."""
    random = np.random.default_rng([2, seed])
    step, spacing = 10, random.choice([0.5, 0.6, 0.75, 0.9]) / 0.04
    width, length = round(spacing * random.integers(4, 8)), random.integers(90, 140)
    plot, boxes, panels = lay_out(random.integers(7, 9), 6, width, length, random.integers(8, 25), 24)
    cab, lai, angle, cm = plot_traits(random, plot, 25)
    cover = random.uniform(0.45, 0.58) + random.choice([0, 0.03, 0.07]) * (lai - 3)
    lai = np.minimum(lai, 11.9 * cover)  # the rows themselves stay within the canopy model's table
    across = (np.arange(plot.shape[1]) + 0.5 - np.array(boxes)[plot, 0]) / spacing % 1
    ragged = random.uniform(0.03, 0.12) * smooth_field(random, plot.shape, random.uniform(1.5, 4))
    leaf = (2 * np.abs(across - 0.5) < cover + ragged) & (plot >= 0)
    shade = np.roll(leaf, (2, round(spacing * random.uniform(0.12, 0.3))), (0, 1)) & ~leaf
    shade |= leaf & (smooth_field(random, plot.shape, 1) > random.uniform(0.6, 2))
    reflectance = SOIL[:601:step] * (1 + 0.06 * smooth_field(random, plot.shape, 20))[..., None]
    reflectance[leaf] = canopy_model(step)(np.column_stack([x[leaf] for x in (cab, lai / cover, angle, cm)]))
    reflectance *= 1 + random.uniform(0.02, 0.12) * random.normal(size=(*plot.shape, 1))
    reflectance[shade] *= np.interp(np.arange(400, 1001, step), [400, 680, 750], [0.3, 0.15, random.uniform(0.2, 0.5)])
    reflectance = gaussian_filter(reflectance, (*[random.uniform(0.3, 0.8)] * 2, 0))  # the optics mix neighbours
    scene = Scene(Path(folder), 0.04, cab * lai, plot, plot < 0)
    record(scene, [reflectance], step, boxes, panels, 0.004, random)
    return scene


def record(scene, strips, step, boxes, panels, noise, random):
    """Write the scene as a user would have it: raw counts, outlines, certificates and a lab sheet.

    `strips` gives the reflectance, some rows at a time. The panels lie in the first.
    """
    folder, nm = scene.folder, np.arange(400, 1001, step)
    folder.mkdir(parents=True, exist_ok=True)
    gain = 30_000 * np.exp(-(((nm - 680) / 330) ** 2), dtype=np.float32)
    with (folder / "flight.bil").open("wb") as file:
        for i, reflectance in enumerate(strips):
            for (left, top, right, bottom), value in zip(panels, PANELS.values(), strict=True) if i == 0 else ():
                reflectance[top:bottom, left:right] = value
            counts = 900 + gain * reflectance + noise * 22_000 * random.standard_normal(reflectance.shape, np.float32)
            file.write(counts.round().clip(1).astype("<u2").transpose(0, 2, 1).tobytes())
    (folder / "flight.hdr").write_text(
        f"ENVI\nsamples = {scene.plot.shape[1]}\nlines = {len(scene.plot)}\nbands = {len(nm)}\ndata type = 12\n"
        f"interleave = bil\nbyte order = 0\nwavelength = {{{', '.join(map(str, nm))}}}\n"
        f"map info = {{UTM, 1, 1, {WEST}, {NORTH}, {scene.pixel}, {scene.pixel}, 31, North, WGS-84}}\n"
    )
    ids = [f"P{i}" for i in range(len(boxes))]
    for name, names, outlines in [("plot", ids, boxes), ("panel", list(PANELS), panels)]:
        corners = np.array(outlines) * scene.pixel * [1, -1, 1, -1] + [WEST, NORTH] * 2
        gpd.GeoDataFrame({name: names}, geometry=shapely.box(*corners.T), crs=32631).to_file(folder / f"{name}s.gpkg")
    pd.DataFrame({"wavelength": [350, 1050], **PANELS}).to_csv(folder / "panels.csv", index=False)
    measured = plot_means(scene, scene.truth) * random.normal(1, random.choice([0, 0.03, 0.05]), len(ids))
    pd.DataFrame({"plot": ids, "ccc": measured}).to_csv(folder / "lab.csv", index=False)


def plot_means(scene, values):
    return pd.Series(values.ravel()).groupby(scene.plot.ravel()).mean().drop(-1).to_numpy()
