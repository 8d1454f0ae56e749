"""The cubes that public functions are given, and the options for reading them."""

from collections.abc import Sequence
from os import PathLike
from typing import TYPE_CHECKING, TypeAlias, TypedDict, Unpack

from hsmap.core.calibration import Calibration
from hsmap.core.cube import Cube
from hsmap.core.settings import one_or_more
from hsmap.errors import HsmapError, listed
from hsmap.io.arrays import array_cube
from hsmap.io.cubes import Wavelengths, read_cube
from hsmap.io.files import PathName

if TYPE_CHECKING:
    import xarray

CubeLike: TypeAlias = "PathName | Cube | xarray.DataArray"


class Reading(TypedDict, total=False):
    """The keywords of `open_cube`, which every function that takes a cube accepts too."""

    calibration: Calibration | PathName | None
    wavelengths: Wavelengths | None
    scale: float | None
    nodata: float | None


def open_cube(cube: CubeLike, **reading: Unpack[Reading]) -> Cube:
    """Open an ENVI, GeoTIFF, NEON HDF5, NetCDF or Zarr cube, or wrap a DataArray.

    No pixel is read yet, and nothing is rescaled by guess.

    calibration: the result of `calibrate`, or its file; applied while reading.
    wavelengths: band centres in nm or micrometres, in the file's order, or a file that lists them.
    scale: the stored value that means a reflectance of 1, such as 10000.
    nodata: the stored value that means no data.
    """
    if unknown := reading.keys() - Reading.__optional_keys__:
        raise HsmapError(f"There is no keyword {listed(unknown)} here. See the function's help.")
    if isinstance(cube, str | PathLike | Cube):
        return read_cube(cube, **reading)
    if hasattr(cube, "dims") and hasattr(cube, "variable"):
        return read_cube(array_cube(cube), **reading)
    raise HsmapError(f"A cube is one path, Cube or xarray.DataArray, not a {type(cube).__name__}.")


def open_cubes(cubes: "CubeLike | Sequence[CubeLike]", **reading: Unpack[Reading]) -> list[Cube]:
    """One cube or several, which must share their bands and coordinate system."""
    opened = [open_cube(cube, **reading) for cube in one_or_more(cubes)]
    if not opened:
        raise HsmapError("No cube was given. Check the paths.")
    first = opened[0]
    for other in opened[1:]:
        if not other.bands.matches(first.bands):
            raise HsmapError(
                f"{other.name} has other bands ({other.bands}) than {first.name} ({first.bands}). "
                "Give them the same with `hsmap convert --resample`, or run them one at a time."
            )
        if other.grid.crs != first.grid.crs or not first.grid.georeferenced:
            raise HsmapError(f"{first.name} and {other.name} share no coordinate system. Run them one at a time.")
    return opened
