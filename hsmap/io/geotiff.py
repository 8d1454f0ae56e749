"""GeoTIFF, and whatever else GDAL opens."""

import threading
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from rasterio.enums import ColorInterp, MaskFlags
from rasterio.errors import NotGeoreferencedWarning, RasterioError

from hsmap.core.bands import Bands
from hsmap.core.cube import Cube
from hsmap.core.grid import Grid, Window
from hsmap.errors import HsmapError
from hsmap.io.wavelengths import bands_from, bands_from_names

CACHE_BYTES = 64 << 20  # GDAL's default grows with the machine's memory
_handles = threading.local()

# Bench scans have no georeferencing, and hsmap says so itself.
warnings.filterwarnings("ignore", category=NotGeoreferencedWarning)


def gdal_settings() -> rasterio.Env:
    return rasterio.Env(GDAL_CACHEMAX=CACHE_BYTES, GTIFF_DIRECT_IO="NO")


@dataclass(frozen=True, eq=False)
class GdalSource:
    path: Path
    modified: int
    dtype: np.dtype
    tile: tuple[int, int]
    indexes: np.ndarray  # GDAL's numbers of the bands that hold data
    alpha: int | None
    masked: bool

    def read(self, window: Window, bands: np.ndarray) -> np.ndarray:
        area = tuple((part.start, part.stop) for part in window.slices)
        try:
            with gdal_settings():
                dataset = self._dataset()
                values = dataset.read(self.indexes[bands].tolist(), window=area, out_dtype=np.float32)
                if self.alpha or self.masked:
                    shown = dataset.read(self.alpha, window=area) if self.alpha else dataset.read_masks(1, window=area)
                    values += np.where(shown, np.float32(0), np.float32(np.nan))
        except RasterioError as error:
            raise HsmapError(f"{self.path} is damaged ({error.__cause__ or error}). Copy it again.") from None
        return values

    def _dataset(self) -> Any:
        """Each thread keeps its last file open, so that neighbouring windows share decoded tiles."""
        if getattr(_handles, "key", None) != (self.path, self.modified):
            _handles.dataset = rasterio.open(self.path)
            _handles.key = self.path, self.modified
        return _handles.dataset


def close_files() -> None:
    """Let go of this thread's open file, with the tile that GDAL holds for it."""
    _handles.__dict__.clear()


def open_gdal(path: Path) -> Cube:
    try:
        dataset = rasterio.open(path)
    except RasterioError:
        raise HsmapError(
            f"{path} is not a GeoTIFF, and has no ENVI header ({path.stem}.hdr) beside it. Check the path."
        ) from None
    with dataset:
        roles = dict(zip(dataset.indexes, dataset.colorinterp, strict=True))
        tags = {i: {key.lower(): value for key, value in dataset.tags(i).items()} for i in roles}
        alpha = next((i for i in roles if roles[i] == ColorInterp.alpha and "wavelength" not in tags[i]), None)
        indexes = np.array([i for i in roles if i != alpha], int)
        if not len(indexes) or "complex" in dataset.dtypes[0]:
            raise HsmapError(f"{path} holds no plain image. Export the cube as GeoTIFF or ENVI.")
        descriptions = dataset.descriptions
        bands = _bands([tags[i] for i in indexes], [descriptions[i - 1] or "" for i in indexes])
        masked = MaskFlags.per_dataset in dataset.mask_flag_enums[0] and alpha is None
        tile, dtype = dataset.block_shapes[0], np.dtype(dataset.dtypes[0])
        kind = "GeoTIFF" if dataset.driver == "GTiff" else dataset.driver
        return Cube(
            name=path.name,
            grid=Grid(dataset.width, dataset.height, dataset.transform, dataset.crs or None),
            bands=bands,
            source=GdalSource(path.absolute(), path.stat().st_mtime_ns, dtype, tile, indexes, alpha, masked),
            stored=np.arange(len(indexes)),
            layout=f"{kind}, {'tiled' if tile[1] < dataset.width else 'striped'}",
            files=tuple(Path(name).absolute() for name in dataset.files),
            gain=np.array(dataset.scales)[indexes - 1],
            offset=np.array(dataset.offsets)[indexes - 1],
            nodata=dataset.nodata,
        )


def _bands(tags: list[dict[str, str]], descriptions: list[str]) -> Bands:
    def numbers(*keys: str) -> list[float]:
        try:
            return [float(next(band[key] for key in keys if key in band).split()[0]) for band in tags]
        except (StopIteration, ValueError, IndexError):
            return []

    centres = numbers("wavelength", "central_wavelength", "centralwavelength", "central_wavelength_um")
    bands = bands_from(centres, numbers("fwhm", "wavelengthfwhm", "fwhm_um")) or bands_from_names(descriptions)
    return bands.without(np.array([band.get("bbl") == "0" for band in tags]))


@contextmanager
def write_stack(
    path: Path, grid: Grid, bands: Bands, tags: Mapping[str, str]
) -> Iterator[Callable[[Window, np.ndarray], None]]:
    """Yield a function that stores blocks of float32 bands in a plain GeoTIFF, with their wavelengths."""
    profile = {"width": grid.width, "height": grid.height, "count": len(bands), "crs": grid.crs}
    profile |= {"transform": grid.transform} if grid.georeferenced else {}
    options = {"interleave": "band", "blockysize": 1, "bigtiff": "if_safer", "photometric": "minisblack"}
    with (
        gdal_settings(),
        rasterio.open(path, "w", "GTiff", dtype="float32", nodata=np.nan, **profile, **options) as file,
    ):
        file.update_tags(**tags)
        file.descriptions = [f"{name} nm" for name in bands.names] if bands.spectral else bands.names
        for i in range(len(bands) if bands.spectral else 0):
            more = {"fwhm": bands.fwhm[i]} if np.isfinite(bands.fwhm[i]) else {}
            more |= {} if bands.good[i] else {"bbl": 0}
            file.update_tags(i + 1, wavelength=bands.wavelengths[i], wavelength_units="Nanometers", **more)
        yield lambda window, block: file.write(block, window=tuple((s.start, s.stop) for s in window.slices))
    check_whole(path)


def check_whole(path: Path) -> None:
    """GDAL does not always report a write that fails as the file closes, so look for the last blocks."""
    with rasterio.open(path) as file:
        rows, columns = file.block_shapes[0]
        last = f"{(file.width - 1) // columns}_{(file.height - 1) // rows}"
        for band in file.indexes:
            start, size = (int(file.get_tag_item(f"BLOCK_{k}_{last}", "TIFF", band) or 0) for k in ("OFFSET", "SIZE"))
            if not size or start + size > path.stat().st_size:
                raise OSError("the disk is full")
