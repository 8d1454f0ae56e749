"""The benchmark's flight in other layouts and sizes, and more models: python -m benchmarks.layouts FOLDER"""

import re
import sys
from pathlib import Path

import geopandas as gpd
import h5py
import numpy as np
import rasterio
import shapely

import hsmap

TIFFS = {
    "strips": {},
    "planes": {"interleave": "band"},
    "tiles": {"tiled": True},
    "strips_deflate": {"compress": "deflate", "zlevel": 1},
    "tiles_deflate": {"tiled": True, "compress": "deflate", "zlevel": 1},
}
HDF5 = {"plain": {}, "gzip": {"chunks": (100, 100, 28), "compression": "gzip", "compression_opts": 1}}


def envi(folder, name, parts, **fields):
    header = (folder / "flight.hdr").read_text()
    for key, value in fields.items():
        header = re.sub(rf"{key} = \w+", f"{key} = {value}", header)
    (folder / f"{name}.hdr").write_text(header)
    with (folder / f"{name}.img").open("wb") as file:
        for part in parts:
            file.write(np.ascontiguousarray(part))


def geotiff(path, counts, cube, **options):
    with rasterio.open(path, "w", **cube.meta | {"driver": "GTiff"}, **options) as file:
        for band in cube.indexes:
            file.update_tags(band, wavelength=cube.tags(band)["wavelength"])
        for top in range(0, cube.height, 256):
            part = counts[top : top + 256].swapaxes(0, 1)
            file.write(part, window=((top, top + part.shape[1]), (0, cube.width)))


def neon(path, counts, cube, **storage):
    t = cube.transform
    with h5py.File(path, "w") as file:
        group = file.create_group("SITE/Reflectance")
        data = group.create_dataset("Reflectance_Data", (*cube.shape, cube.count), "u2", **storage)
        data.attrs.update(Scale_Factor=1.0, Data_Ignore_Value=-9999.0)
        for top in range(0, cube.height, 100):
            data[top : top + 100] = counts[top : top + 100].transpose(0, 2, 1)
        group["Metadata/Spectral_Data/Wavelength"] = [float(cube.tags(i)["wavelength"]) for i in cube.indexes]
        group["Metadata/Coordinate_System/EPSG Code"] = str(cube.crs.to_epsg())
        group["Metadata/Coordinate_System/Map_Info"] = f"UTM, 1, 1, {t.c}, {t.f}, {t.a}, {-t.e}, 31, North, WGS-84"


def plots(path, cube, across, down):
    """A grid of plots that covers two thirds of the cube, or plots of 2 m if those are smaller."""
    left, bottom, right, top = cube.bounds
    x, y = np.meshgrid(np.linspace(left, right, across, False), np.linspace(bottom, top, down, False))
    side = min(0.8 * (right - left) / across, 0.8 * (top - bottom) / down, 2)
    shapes = shapely.box(x, y, x + side, y + side).ravel()
    gpd.GeoDataFrame({"plot": range(len(shapes))}, geometry=shapes, crs=cube.crs).to_file(path)


def build(folder):
    with rasterio.open(folder / "flight.bil") as cube, rasterio.Env(GDAL_CACHEMAX=512 << 20, GDAL_NUM_THREADS=2):
        rows, columns = cube.shape
        counts = np.memmap(folder / "flight.bil", "<u2", "r", shape=(rows, cube.count, columns))
        envi(folder, "bip", (row.T for row in counts), interleave="bip")
        envi(folder, "bsq", counts.swapaxes(0, 1), interleave="bsq")
        envi(folder, "tiny", counts[:50, :, :50], lines=50, samples=50)
        envi(
            folder,
            "wide",
            (np.hstack(counts[i :: rows // 20]) for i in range(rows // 20)),
            lines=rows // 20,
            samples=20 * columns,
        )
        envi(folder, "tenfold", (row for _ in range(10) for row in counts), lines=10 * rows)
        for name, options in TIFFS.items():
            geotiff(folder / f"{name}.tif", counts, cube, **options)
        for name, storage in HDF5.items():
            neon(folder / f"{name}.h5", counts, cube, **storage)
        width = columns * 2 // 5
        for i, start in enumerate([0, (columns - width) // 2, columns - width], 1):
            envi(folder, f"line{i}", counts[:, :, start : start + width], samples=width)
            header = folder / f"line{i}.hdr"
            header.write_text(header.read_text().replace("UTM, 1,", f"UTM, {1 - start},"))
        plots(folder / "ten.gpkg", cube, 5, 2)
        plots(folder / "many.gpkg", cube, 100, 100)
    for name, across, down in [("tenfold", 24, 240), ("wide", 500, 1)]:
        with rasterio.open(folder / f"{name}.img") as cube:
            plots(folder / f"{name}.gpkg", cube, across, down)


def models(folder):
    for name in ("svr", "mlp"):
        hsmap.train(folder / "plots.csv", "ccc", model=name, cv="kfold:2").save(
            folder / f"{name}.hsmap", overwrite=True
        )
    options = {"id": "plot", "table": folder / "lab.csv", "calibration": folder / "line.json", "texture": 800}
    table = hsmap.extract(folder / "flight.bil", folder / "plots.gpkg", **options)[::6]
    model = hsmap.train(table, "ccc", model="ridge", features="bands,texture", cv="kfold:2")
    model.save(folder / "texture.hsmap", overwrite=True)


if __name__ == "__main__":
    build(Path(sys.argv[1]))
    models(Path(sys.argv[1]))
    Path(sys.argv[1], "layouts.done").touch()
