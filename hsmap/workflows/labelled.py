"""To and from xarray. Only the Python API pays for importing it."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar

import numpy as np
from affine import Affine

from hsmap.core.bands import Bands
from hsmap.core.cube import Cube
from hsmap.core.grid import Grid, Window
from hsmap.core.layer import Layer
from hsmap.errors import HsmapError
from hsmap.io.wavelengths import bands_from, bands_from_names
from hsmap.workflows.blocks import Raster, block_shapes, lazy_array

if TYPE_CHECKING:
    import xarray

ROLE = "hsmap_role"
Options = ParamSpec("Options")
Plan = TypeVar("Plan")
Labelled = TypeVar("Labelled")


def public(name: str, plan: Callable[Options, Plan], label: Callable[[Plan], Labelled]) -> Callable[Options, Labelled]:
    """The public form of a function that plans a raster: the same options, with lazy xarray as the result."""

    @functools.wraps(plan)
    def function(*args: Options.args, **kwargs: Options.kwargs) -> Labelled:
        return label(plan(*args, **kwargs))

    function.__name__ = function.__qualname__ = name
    return function


def cube_raster(cube: Cube) -> Raster:
    shapes = block_shapes(cube, len(cube.bands), len(cube.bands))
    return Raster(cube.grid, cube.bands, cube.read, *shapes, inputs=cube.files)


def cube_array(cube: Cube) -> "xarray.DataArray":
    return to_array(cube_raster(cube))


def to_array(raster: Raster) -> "xarray.DataArray":
    import rioxarray  # noqa: F401
    import xarray

    bands, grid = raster.bands, raster.grid
    dim = "wavelength" if bands.spectral else "band"
    coords: dict[str, Any] = {dim: (dim, bands.wavelengths, {"units": "nm"}) if bands.spectral else list(bands.names)}
    if np.isfinite(bands.fwhm).any():
        coords["fwhm"] = (dim, bands.fwhm, {"units": "nm"})
    if not bands.good.all():
        coords["good"] = (dim, bands.good)
    t, columns, rows = grid.transform, np.arange(grid.width), np.arange(grid.height)
    if t.b == t.d == 0:
        coords |= {"x": t.c + t.a * (columns + 0.5), "y": t.f + t.e * (rows + 0.5)}
    else:  # a turned grid has no x and y axes, so pixel numbers keep track of where a slice lies
        coords |= {"column": ("x", columns, {"transform": list(t[:6])}), "row": ("y", rows)}
    array = xarray.DataArray(lazy_array(raster), coords, (dim, "y", "x"), attrs=dict(raster.tags))
    array.name = None
    array.rio.write_transform(t, inplace=True)
    if grid.crs:
        array.rio.write_crs(grid.crs, inplace=True)
    array.rio.write_nodata(np.nan, inplace=True)
    array.encoding["inputs"] = [str(path) for path in raster.inputs]
    return array


def to_dataset(raster: Raster) -> "xarray.Dataset":
    """One variable a band. All are slices of one array, so computing them together does the work once."""
    import xarray

    array = to_array(raster)
    variables = {name: array.isel(band=i, drop=True) for i, name in enumerate(raster.bands.names)}
    for layer in raster.layers:
        variable = variables[layer.name]
        if layer.role == "flags":
            variable = variable.copy(data=variable.data.astype(np.uint8)).assign_attrs(_FillValue=np.uint8(255))
        variables[layer.name] = variable.assign_attrs({ROLE: layer.role, "units": layer.unit})
    if clash := set(variables) & {"x", "y", *array.coords} - {"band"}:
        raise HsmapError(f"xarray keeps the name '{clash.pop()}' for a coordinate. Give the layer another name.")
    return xarray.Dataset(variables, attrs=dict(raster.tags))


@dataclass(frozen=True, eq=False)
class ArraySource:
    """Pixels in a numpy, Dask or lazily indexed array of bands by rows by columns."""

    values: "xarray.Variable"

    @property
    def dtype(self) -> np.dtype:
        return self.values.dtype

    @property
    def tile(self) -> tuple[int, int]:
        chunks = self.values.chunks
        return (max(chunks[1]), max(chunks[2])) if chunks else (1, self.values.shape[2])

    def read(self, window: Window, bands: np.ndarray) -> np.ndarray:
        part = self.values[:, *window.slices]
        if not np.array_equal(bands, np.arange(len(part))):
            part = part[bands]
        return np.array(part.compute(scheduler="synchronous").data, np.float32, order="C")


def array_cube(array: "xarray.DataArray") -> Cube:
    """A cube that reads from a DataArray, with its wavelengths and georeferencing."""
    from rioxarray.exceptions import MissingSpatialDimensionError

    try:
        y, x = array.rio.y_dim, array.rio.x_dim
        array = array.expand_dims("band") if array.ndim == 2 else array
        (dim,) = (name for name in array.dims if name not in (y, x))
    except (MissingSpatialDimensionError, ValueError):
        raise HsmapError(f"The array has dims {array.dims}. Give it the dims (wavelength, y, x).") from None
    inputs = [*array.encoding.get("inputs", []), *filter(None, [array.encoding.get("source")])]
    return Cube(
        name="The array",
        grid=_grid(array),
        bands=_bands(array, dim),
        source=ArraySource(array.variable.transpose(dim, y, x)),
        stored=np.arange(array.sizes[dim]),
        layout="xarray",
        files=tuple(map(Path, inputs)),
        gain=array.attrs.get("scale_factor", 1.0),
        offset=array.attrs.get("add_offset", 0.0),
        scale=float(array.attrs.get("reflectance_scale_factor", 1.0)),
        nodata=None if array.rio.nodata is None else float(array.rio.nodata),
    )


def _bands(array: "xarray.DataArray", dim: Any) -> Bands:
    along = {str(name).lower(): coord.values for name, coord in array.coords.items() if coord.dims == (dim,)}
    names = along.get(str(dim).lower(), np.arange(array.sizes[dim]))
    centres = along.get("wavelength", along.get("wavelengths", names))
    bands = bands_from(centres, along.get("fwhm")) if centres.dtype.kind in "fiu" else None
    if bands is None:
        described = np.atleast_1d(names if names.dtype.kind in "OUT" else array.attrs.get("long_name", array.name))
        bands = bands_from_names(
            [str(n or "") for n in described] if len(described) == len(names) else [""] * len(names)
        )
    return bands.without(along["good"] == 0) if "good" in along else bands


def _grid(array: "xarray.DataArray") -> Grid:
    rio = array.rio
    if "transform" in getattr(array.coords.get("column"), "attrs", {}):
        columns, rows = array["column"].values, array["row"].values
        across, down = (int(v[1] - v[0]) if len(v) > 1 else 1 for v in (columns, rows))
        corner = Affine.translation(columns[0] + (1 - across) / 2, rows[0] + (1 - down) / 2)
        transform = Affine(*array["column"].attrs["transform"]) @ corner @ Affine.scale(across, down)
    else:
        transform = rio.transform()
        if transform.is_rectilinear and min(rio.shape) > 1 and rio.x_dim in array.coords:
            # Slicing with a step leaves the stored transform stale. Otherwise it is the more exact one.
            fresh = rio.transform(recalc=True)
            transform = transform if (~transform @ fresh).almost_equals(Affine.identity(), 1e-4) else fresh
    return Grid(rio.width, rio.height, transform, rio.crs)


def as_raster(data: "xarray.Dataset | xarray.DataArray") -> Raster:
    """The raster that `write` stores. A Dataset's variables are computed together, block by block."""
    import xarray

    variables = list(data.data_vars.values()) if isinstance(data, xarray.Dataset) else [data]
    if len(variables) == 1 and variables[0].ndim == 3:
        return cube_raster(array_cube(variables[0]).ascending())
    if not variables or any(variable.ndim != 2 for variable in variables):
        raise HsmapError("Only an array of (wavelength, y, x), or variables of (y, x), can be written. Select those.")
    first, names = variables[0], [str(variable.name or "band_1") for variable in variables]
    stack = xarray.Variable.concat([v.variable.transpose(*first.dims).astype(np.float32) for v in variables], "band")
    stacked = xarray.DataArray(stack, first.drop_vars("band", errors="ignore").coords).assign_coords(band=names)
    stacked.attrs, stacked.encoding = {}, dict(first.encoding)
    cube = replace(array_cube(stacked), bands=Bands.named(names))
    layers = [
        Layer(n, v.attrs[ROLE], v.attrs.get("units", ""))
        for n, v in zip(names, variables, strict=True)
        if ROLE in v.attrs
    ]
    tags = {
        key: str(value) for key, value in (first.attrs | data.attrs).items() if key.startswith("hsmap_") and key != ROLE
    }
    # Results are written as they are, with none of the guesses about fill values that suit a sensor's file.
    raster = replace(cube_raster(cube), compute=functools.partial(cube.source.read, bands=cube.stored), tags=tags)
    return replace(raster, layers=tuple(layers)) if len(layers) == len(names) else raster
