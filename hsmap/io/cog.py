"""One layer of a map as a cloud-optimised GeoTIFF."""

from collections.abc import Mapping
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, tostring

import rasterio.shutil
from rasterio._err import CPLE_BaseError

from hsmap.core.grid import Grid
from hsmap.core.layer import Layer, LayerStatistics
from hsmap.io.geotiff import check_whole, gdal_settings

TILE = 512


def write_cog(
    path: Path, raw: Path, position: int, grid: Grid, layer: Layer, statistics: LayerStatistics, tags: Mapping[str, str]
) -> None:
    """Copy one band of a raw float32 file. GDAL streams it from disk; given arrays, it would hold them all."""
    flags = layer.role == "flags"
    dataset = Element("VRTDataset", rasterXSize=str(grid.width), rasterYSize=str(grid.height))
    if grid.crs:
        SubElement(dataset, "SRS").text = grid.crs.to_wkt()
    if grid.georeferenced:
        SubElement(dataset, "GeoTransform").text = ",".join(repr(float(x)) for x in grid.transform.to_gdal())
    _describe(dataset, tags)
    band = SubElement(dataset, "VRTRasterBand", dataType="Byte" if flags else "Float32", band="1")
    SubElement(band, "Description").text = layer.name
    SubElement(band, "UnitType").text = layer.unit
    SubElement(band, "NoDataValue").text = "255" if flags else "nan"
    _describe(band, _statistics_tags(statistics, grid) | ({"units": layer.unit} if layer.unit else {}))
    source = SubElement(band, "SimpleSource")
    SubElement(source, "SourceFilename").text = str(raw.absolute())
    SubElement(source, "SourceBand").text = str(position + 1)
    options = {
        "compress": "deflate", "level": 1, "predictor": "no" if flags else "yes", "bigtiff": "if_safer",
        "blocksize": TILE,
        # The driver's default, cubic, spreads no-data until a masked map vanishes when zoomed out.
        "resampling": "nearest" if flags else "average",
    }  # fmt: skip
    try:
        with gdal_settings(), rasterio.Env(COG_TMP_COMPRESSION="NONE", GDAL_ONE_BIG_READ="YES"):
            rasterio.shutil.copy(tostring(dataset, "unicode"), path, driver="COG", **options)
    except CPLE_BaseError as error:
        raise OSError(str(error)) from None
    check_whole(path)


def _describe(parent: Element, tags: Mapping[str, str]) -> None:
    metadata = SubElement(parent, "Metadata")
    for key, value in tags.items():
        SubElement(metadata, "MDI", key=key).text = value


def _statistics_tags(statistics: LayerStatistics, grid: Grid) -> dict[str, str]:
    if not statistics.count:
        return {}
    figures = {
        "MINIMUM": statistics.minimum,
        "MAXIMUM": statistics.maximum,
        "MEAN": statistics.mean,
        "STDDEV": statistics.sd,
        "VALID_PERCENT": 100 * statistics.count / grid.window.size,
    }
    return {f"STATISTICS_{name}": f"{value:.9g}" for name, value in figures.items()}
