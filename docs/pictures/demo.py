"""Draws demo.png from the outputs of `hsmap demo`: python docs/pictures/demo.py"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import rioxarray
from matplotlib.figure import Figure
from PIL import Image

import hsmap

with tempfile.TemporaryDirectory() as folder:
    subprocess.run([sys.executable, "-m", "hsmap", "demo", folder, "--quiet"], check=True)
    cube = hsmap.open_cube(Path(folder, "flight.bil"), calibration=Path(folder, "line.json"))
    colours = cube.to_xarray().sel(wavelength=[650, 550, 460], method="nearest").transpose("y", "x", ...).values
    maps = [rioxarray.open_rasterio(Path(folder, f"{name}.tif"))[0].load() for name in ("ccc", "ccc_uncertainty")]

figure = Figure(figsize=(11, 3.6), dpi=100, layout="constrained")
flight, *others = panels = figure.subplots(1, 3, sharex=True, sharey=True)
west, south, east, north = cube.to_xarray().rio.bounds()
flight.imshow(np.nan_to_num((colours / 0.22).clip(0, 1) ** 0.6, nan=1), extent=(west, east, south, north))
flight.set_title("A simulated flight")
titles = "Canopy chlorophyll (ccc.tif)", "Its uncertainty (90%)"
for axes, layer, title, ramp in zip(others, maps, titles, ("viridis", "magma_r"), strict=True):
    layer.plot.imshow(ax=axes, cmap=ramp, robust=True, cbar_kwargs={"label": "\u00b5g/cm\u00b2", "shrink": 0.7})
    axes.set(title=title, aspect=1)
for axes in panels:
    axes.set_axis_off()
figure.savefig(picture := Path(__file__).with_suffix(".png"))
Image.open(picture).convert("RGB").quantize(256).save(picture, optimize=True)
