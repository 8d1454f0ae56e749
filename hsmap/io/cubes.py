"""Opening a cube, whatever its format."""

from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module
from os import PathLike
from pathlib import Path
from pkgutil import iter_modules

import numpy as np

from hsmap.core.bands import Bands
from hsmap.core.calibration import Calibration
from hsmap.core.cube import Cube
from hsmap.core.radiometry import check_scale
from hsmap.errors import HsmapError
from hsmap.io import products
from hsmap.io.calibration_file import load_calibration
from hsmap.io.envi import DATA_SUFFIXES, data_files_of, header_of, open_envi, with_header
from hsmap.io.files import PathName, existing, with_companions
from hsmap.io.geotiff import open_gdal
from hsmap.io.netcdf import engine_for, open_netcdf
from hsmap.io.wavelengths import MOST_BANDS, bands_from

TIFF_SUFFIXES = (".tif", ".tiff")
GDAL_SUFFIXES = (".vrt", ".jp2", ".png", ".jpg")
Wavelengths = PathName | Sequence[float] | np.ndarray


def read_cube(
    source: PathName | Cube,
    *,
    wavelengths: Wavelengths | None = None,
    scale: float | None = None,
    nodata: float | None = None,
    calibration: Calibration | PathName | None = None,
) -> Cube:
    """Open a file, or take an open cube, and apply the reading options."""
    bands = None if wavelengths is None else _given_bands(wavelengths)
    cube = source if isinstance(source, Cube) else _open(existing(source, folder=True), bands)
    if len(cube.bands) > MOST_BANDS:
        raise HsmapError(f"{cube.name} has {len(cube.bands)} bands, and the limit is {MOST_BANDS}. Check the file.")
    if bands is not None:
        if len(bands) != len(cube.bands):
            raise HsmapError(
                f"{cube.name} has {len(cube.bands)} bands, but --wavelengths lists {len(bands)}. List one for each."
            )
        cube = replace(cube, bands=bands.take(cube.stored).without(~cube.bands.good))
    if scale is not None:
        if np.any(np.not_equal(cube.gain, 1)) and np.allclose(np.multiply(cube.gain, scale), 1):
            scale = 1.0  # the file declares this very scale, so it is not applied twice
        cube = replace(cube, scale=check_scale(scale))
    named = with_companions(wavelengths, calibration)
    cube = replace(cube, nodata=cube.nodata if nodata is None else nodata, files=(*cube.files, *named)).ascending()
    if calibration is None:
        return cube
    return cube.calibrated(calibration if isinstance(calibration, Calibration) else load_calibration(calibration))


def _open(path: Path, bands: Bands | None) -> Cube:
    suffix = path.suffix.lower()
    if suffix == ".hdr":
        files = data_files_of(path)
        images = [file for file in files if file.suffix.lower() in TIFF_SUFFIXES]
        if len(images) == 1 and not any(file.suffix.lower() in DATA_SUFFIXES for file in files):
            return _open(images[0], bands)
        return open_envi(None, path, bands)
    for product in iter_modules(products.__path__, f"{products.__name__}."):
        if cube := import_module(product.name).open_product(path):
            return cube
    if engine := engine_for(path):
        return open_netcdf(path, engine)
    if suffix in TIFF_SUFFIXES:
        return with_header(open_gdal(path), path, bands)
    header = None if suffix in GDAL_SUFFIXES else header_of(path)
    return open_envi(path, header, bands) if header else open_gdal(path)


def _given_bands(wavelengths: Wavelengths) -> Bands:
    if isinstance(wavelengths, str | PathLike):
        from hsmap.io.wavelength_list import read_wavelengths

        return read_wavelengths(existing(wavelengths))
    if bands := bands_from(wavelengths):
        return bands
    raise HsmapError("The wavelengths must be numbers in nm or micrometres, one for each band.")
