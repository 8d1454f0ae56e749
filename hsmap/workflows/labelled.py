"""To and from xarray. Only the Python API pays for importing it."""

import functools
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar
from weakref import WeakValueDictionary

import numpy as np

from hsmap.core.bands import Bands
from hsmap.core.cube import Cube
from hsmap.core.layer import Layer
from hsmap.errors import HsmapError
from hsmap.io.arrays import array_cube
from hsmap.workflows.blocks import Raster, block_shapes, lazy_array

if TYPE_CHECKING:
    import xarray

ROLE = "hsmap_role"
Options = ParamSpec("Options")
Plan = TypeVar("Plan")
Labelled = TypeVar("Labelled")
_origins: WeakValueDictionary[tuple[str | None, ...], Cube | Raster] = WeakValueDictionary()


def public(name: str, plan: Callable[Options, Plan], label: Callable[[Plan], Labelled]) -> Callable[Options, Labelled]:
    """The public form of a function that plans a raster: the same options, with lazy xarray as the result."""

    @functools.wraps(plan)
    def function(*args: Options.args, **kwargs: Options.kwargs) -> Labelled:
        return label(plan(*args, **kwargs))

    function.__name__ = function.__qualname__ = name
    return function


def cube_raster(cube: Cube) -> Raster:
    shapes = block_shapes(cube, len(cube.bands), len(cube.bands))
    return Raster(cube.grid, cube.bands, cube.read, *shapes, inputs=cube.files, cover=cube.cover)


def cube_array(cube: Cube) -> "xarray.DataArray":
    array = to_array(cube_raster(cube))
    _remember(cube, array)
    return array


def as_cube(array: "xarray.DataArray") -> Cube:
    """A cube that reads from the array; or, if that is a cube's own and unchanged, straight from its file."""
    cube, origin = array_cube(array), _origin(array)
    if not isinstance(origin, Cube) or (cube.grid, cube.gain, cube.offset, cube.scale) != (origin.grid, 1, 0, 1):
        return cube
    same = cube.bands.names == origin.bands.names and np.isnan(cube.nodata or 0)
    return replace(origin, bands=cube.bands.without(~origin.bands.good)) if same else cube


def _remember(origin: Cube | Raster, *arrays: "xarray.DataArray") -> None:
    _origins[tuple(array.data.name for array in arrays)] = origin


def _origin(*arrays: "xarray.DataArray") -> Cube | Raster | None:
    """What these lazy arrays came from. Any change to their values gives them other names."""
    return _origins.get(tuple(array.data.name if array.chunks else None for array in arrays))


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
    array.encoding["workers"] = raster.workers
    _remember(raster, array)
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
    _remember(raster, *variables.values())
    if clash := set(variables) & {"x", "y", *array.coords} - {"band"}:
        raise HsmapError(f"xarray keeps the name '{clash.pop()}' for a coordinate. Give the layer another name.")
    return xarray.Dataset(variables, attrs=dict(raster.tags))


def as_raster(data: "xarray.Dataset | xarray.DataArray") -> Raster:
    """The raster that `write` stores. A Dataset's variables are computed together, block by block."""
    import xarray

    variables = list(data.data_vars.values()) if isinstance(data, xarray.Dataset) else [data]
    if len(variables) == 1 and variables[0].ndim == 3:
        return _unchanged(cube_raster(as_cube(variables[0]).ascending()), variables)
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
    raster = replace(
        cube_raster(cube),
        compute=functools.partial(cube.source.read, bands=cube.stored),
        tags=tags,
        layers=tuple(layers) if len(layers) == len(names) else (),
        workers=first.encoding.get("workers"),
    )
    return _unchanged(raster, variables)


def _unchanged(raster: Raster, variables: list["xarray.DataArray"]) -> Raster:
    """The raster that was planned, if these variables are all of it: that one can be resumed, and has its backdrop."""
    origin = _origin(*variables)
    if not isinstance(origin, Raster) or (raster.grid, raster.bands.names) != (origin.grid, origin.bands.names):
        return raster
    return replace(origin, bands=raster.bands, tags=raster.tags or origin.tags, layers=raster.layers)
