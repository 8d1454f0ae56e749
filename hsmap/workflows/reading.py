"""The cubes that public functions are given, and the options for reading them."""

from collections.abc import Sequence
from itertools import cycle
from os import PathLike
from typing import TYPE_CHECKING, Any, TypeAlias, TypedDict, Unpack

from hsmap.core.calibration import Calibration
from hsmap.core.cube import Cube
from hsmap.core.mosaic import mosaic
from hsmap.core.settings import one_or_more
from hsmap.errors import HsmapError, listed
from hsmap.io.cubes import Wavelengths, read_cube
from hsmap.io.files import PathName
from hsmap.workflows.labelled import as_cube

if TYPE_CHECKING:
    import xarray

OneCube: TypeAlias = "PathName | Cube | xarray.DataArray"
CubeLike: TypeAlias = "OneCube | Sequence[OneCube]"


class Reading(TypedDict, total=False):
    """The keywords of `open_cube`, which every function that takes a cube accepts too."""

    calibration: Calibration | PathName | Sequence[Calibration | PathName] | None
    wavelengths: Wavelengths | None
    scale: float | None
    nodata: float | None


def open_cube(cube: CubeLike, **reading: Unpack[Reading]) -> Cube:
    """Open an ENVI, GeoTIFF, NEON HDF5, NetCDF or Zarr cube, or wrap a DataArray.

    A list of flight lines or tiles opens as one mosaic; they must share their bands and coordinate system.
    No pixel is read yet, and nothing is rescaled by guess.

    calibration: the result of `calibrate`, or its file; or one for each line. It is applied while reading.
    wavelengths: band centres in nm or micrometres, in the file's order, or a file that lists them.
    scale: the stored value that means a reflectance of 1, such as 10000.
    nodata: the stored value that means no data.
    """
    if unknown := reading.keys() - Reading.__optional_keys__:
        raise HsmapError(f"There is no keyword {listed(unknown)} here. See the function's help.")
    if isinstance(cube, Cube) and all(value is None for value in reading.values()):
        return cube
    sources = [line for one in map(_source, one_or_more(cube)) for line in getattr(one, "lines", [one])]
    if not sources:
        raise HsmapError("No cube was given. Check the paths.")
    calibrations = one_or_more(reading.get("calibration")) or [None]
    if len(calibrations) not in (1, len(sources)):
        raise HsmapError(
            f"There are {len(calibrations)} calibrations for {len(sources)} cubes. Give one for all, or one for each."
        )
    shared: dict[str, Any] = dict(reading)
    lines = [read_cube(one, **shared | {"calibration": own}) for one, own in zip(sources, cycle(calibrations))]
    # A file that is named twice counts once. Arrays cut from one file are different lines.
    lines = list({line.files[0] if line.files and line.layout != "xarray" else line: line for line in lines}.values())
    _require_alike(lines)
    return mosaic(lines) if len(lines) > 1 else lines[0]


def _source(cube: Any) -> PathName | Cube:
    if isinstance(cube, str | PathLike | Cube):
        return cube
    if hasattr(cube, "dims") and hasattr(cube, "variable"):
        return as_cube(cube)
    raise HsmapError(f"A cube is a path, a Cube or an xarray.DataArray, not a {type(cube).__name__}.")


def _require_alike(lines: list[Cube]) -> None:
    first = lines[0]
    for other in lines[1:]:
        if not other.bands.matches(first.bands):
            raise HsmapError(
                f"{other.name} has other bands ({other.bands}) than {first.name} ({first.bands}). "
                "Give them the same with `hsmap convert --resample`, or run them one at a time."
            )
        if other.grid.crs != first.grid.crs or not (first.grid.georeferenced and other.grid.georeferenced):
            raise HsmapError(f"{first.name} and {other.name} share no coordinate system. Run them one at a time.")
