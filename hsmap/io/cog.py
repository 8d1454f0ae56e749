"""Finished blocks as a cloud-optimised GeoTIFF. GDAL streams them from disk; given arrays, it would hold them all."""

from collections.abc import Mapping
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, tostring

import rasterio.shutil
from rasterio._err import CPLE_BaseError

from hsmap.core.grid import Grid
from hsmap.core.layer import Layer, LayerStatistics
from hsmap.io.geotiff import check_whole, gdal_settings
from hsmap.io.scratch import Sheets

TILE = 512
OVERVIEW_CELLS = 4 << 20  # the most in a scattered map's first overview


def write_layer(
    paths: list[Path],
    sheets: Sheets,
    position: int,
    grid: Grid,
    layer: Layer,
    statistics: LayerStatistics,
    tags: Mapping[str, str],
) -> None:
    """Write one layer of a map. A scattered one has a second path, for its overviews."""
    flags, dataset = layer.role == "flags", _dataset(grid, tags)
    band = _band(dataset, sheets, position, "Byte" if flags else "Float32")
    SubElement(band, "Description").text = layer.name
    SubElement(band, "UnitType").text = layer.unit
    SubElement(band, "NoDataValue").text = "255" if flags else "nan"
    _describe(band, _statistics_tags(statistics, grid) | ({"units": layer.unit} if layer.unit else {}))
    # The driver's default, cubic, spreads no-data until a masked map vanishes when zoomed out.
    _write(dataset, paths, "nearest" if flags else "average", 1 if flags else 3)


def write_picture(paths: list[Path], sheets: Sheets, grid: Grid) -> None:
    dataset = _dataset(grid, {})
    for position, colour in enumerate(["Red", "Green", "Blue", "Alpha"]):
        SubElement(_band(dataset, sheets, position, "Byte"), "ColorInterp").text = colour
    _write(dataset, paths, "average", 2)


def _dataset(grid: Grid, tags: Mapping[str, str]) -> Element:
    dataset = Element("VRTDataset", rasterXSize=str(grid.width), rasterYSize=str(grid.height))
    if grid.crs:
        SubElement(dataset, "SRS").text = grid.crs.to_wkt()
    if grid.georeferenced:
        SubElement(dataset, "GeoTransform").text = ",".join(repr(float(x)) for x in grid.transform.to_gdal())
    _describe(dataset, tags)
    return dataset


def _band(dataset: Element, sheets: Sheets, position: int, kind: str) -> Element:
    band = SubElement(dataset, "VRTRasterBand", dataType=kind)
    for island, file in sheets.files.items():
        size = {"xSize": str(island.width), "ySize": str(island.height)}
        plain = Element("VRTDataset", rasterXSize=size["xSize"], rasterYSize=size["ySize"])
        stored = "Byte" if file.dtype.itemsize == 1 else "Float32"
        raw = SubElement(plain, "VRTRasterBand", dataType=stored, subClass="VRTRawRasterBand")
        SubElement(raw, "SourceFilename", relativeToVRT="1").text = file.path.name
        SubElement(raw, "ImageOffset").text = str(position * island.size * file.dtype.itemsize)
        described = file.path.with_suffix(f".{position}.vrt")
        described.write_bytes(tostring(plain))
        source = SubElement(band, "SimpleSource")
        SubElement(source, "SourceFilename").text = str(described)
        SubElement(source, "SrcRect", size, xOff="0", yOff="0")
        SubElement(source, "DstRect", size, xOff=str(island.column), yOff=str(island.row))
    return band


def _write(dataset: Element, paths: list[Path], resampling: str, predictor: int) -> None:
    shared = {"compress": "deflate", "bigtiff": "if_safer"}
    cog = {"level": 1, "predictor": "yes" if predictor > 1 else "no", "blocksize": TILE, "resampling": resampling}
    if len(paths) == 1:
        _copy(dataset, paths[0], driver="COG", **shared, **cog)
        check_whole(paths[0])
        return
    # GDAL skips the empty ground between tiles only where it writes no overviews, so these go in a file beside.
    tiling = {"tiled": True, "blockxsize": TILE, "blockysize": TILE, "sparse_ok": True}
    _copy(dataset, paths[0], driver="GTiff", **shared, **tiling, zlevel=1, predictor=predictor)
    check_whole(paths[0], sparse=True)
    _copy(_shrunk(dataset), paths[1], driver="COG", **shared, **cog)
    check_whole(paths[1])


def _shrunk(dataset: Element) -> Element:
    width, height, factor = int(dataset.attrib["rasterXSize"]), int(dataset.attrib["rasterYSize"]), 2
    while width * height > OVERVIEW_CELLS * factor**2:
        factor *= 2
    shrunk = Element("VRTDataset", rasterXSize=str(-(-width // factor)), rasterYSize=str(-(-height // factor)))
    shrunk.extend(dataset.findall("VRTRasterBand"))
    for place in shrunk.iter("DstRect"):
        place.attrib = {name: str(max(int(pixels) // factor, int("Size" in name))) for name, pixels in place.items()}
    return shrunk


def _copy(dataset: Element, path: Path, **options: object) -> None:
    try:
        with gdal_settings(), rasterio.Env(COG_TMP_COMPRESSION="NONE", GDAL_ONE_BIG_READ="YES"):
            rasterio.shutil.copy(tostring(dataset, "unicode"), path, **options)
    except CPLE_BaseError as error:
        raise OSError(str(error)) from None
    except SystemError:  # rasterio's word for a failure that GDAL did not explain
        raise OSError("the disk may be full") from None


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
