"""`write`: any result to disk, whole or not at all."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from hsmap.core.calibration import Calibration
from hsmap.core.cube import Cube
from hsmap.core.grid import Window
from hsmap.core.layer import Layer, LayerStatistics
from hsmap.core.settings import interval
from hsmap.errors import HsmapError, notice
from hsmap.io.calibration_file import write_calibration
from hsmap.io.cog import write_cog
from hsmap.io.envi import DATA_SUFFIXES, envi_files, write_envi
from hsmap.io.files import PathName
from hsmap.io.geotiff import write_stack
from hsmap.io.model_file import write_model
from hsmap.io.qml import write_style
from hsmap.io.staging import staged
from hsmap.model.model import Flag, Model
from hsmap.workflows.blocks import Raster, gather, run
from hsmap.workflows.labelled import as_raster, cube_raster

COMPARISON = "hsmap_comparison"  # the key in a ranking's attrs
TIFF_SUFFIXES = (".tif", ".tiff")


@dataclass(frozen=True)
class Written:
    """The files that were written and, for a map, each layer's statistics."""

    files: list[Path]
    statistics: dict[Layer, LayerStatistics] = field(default_factory=dict, repr=False)


@dataclass(frozen=True)
class _Destination:
    path: Path
    overwrite: bool
    inputs: list[Path]
    beside: Mapping[Path, Callable[[Path], object]]

    @contextmanager
    def staged(self, files: list[Path], inputs: Iterable[Path] = ()) -> Iterator[list[Path]]:
        """Yield the drafts of these files. `files` is extended by those that are written beside them."""
        own = len(files)
        files += self.beside
        if len({file.absolute() for file in files}) < len(files):
            raise HsmapError(f"Two of the outputs of {self.path} would share a name. Choose others.")
        with staged(files, [*self.inputs, *inputs], self.overwrite) as drafts:
            yield drafts[:own]
            for draft, writer in zip(drafts[own:], self.beside.values(), strict=True):
                writer(draft)


def write(
    result: Any,
    path: PathName,
    *,
    overwrite: bool = False,
    workers: int | None = None,
    figures: PathName | None = None,
    predictions: PathName | None = None,
    command: str | None = None,
    inputs: Iterable[Path] = (),
    beside: Mapping[Path, Callable[[Path], object]] | None = None,
) -> Written:
    """Write a result with its companion files. Nothing is replaced without `overwrite`, and an input never.

    A map becomes a styled cloud-optimised GeoTIFF a layer, all computed in one pass and named after `path`,
    or put in it if it is a folder. Layers or a cube become one GeoTIFF or ENVI file, by the ending. A table
    gets its sidecar, a calibration its picture, and a model or a comparison its HTML report.

    With a report, its `figures` can be saved in a folder, its out-of-fold `predictions` as a table, and the
    `command` that made it is shown in it.

    `inputs` names further files that must not be replaced, and `beside` further outputs with their writers.
    """
    to = _Destination(Path(path).expanduser(), overwrite, list(inputs), beside or {})
    if isinstance(result, Calibration):
        from hsmap.report.figures import calibration_figure

        with to.staged(files := calibration_files(to.path)) as (draft, picture):
            write_calibration(result, draft)
            calibration_figure(result).savefig(picture, format="png")
        return Written(files)
    ranked = to.path.suffix.lower() == ".html" and COMPARISON in getattr(result, "attrs", {})
    if ranked or isinstance(result, Model):
        from hsmap.io.spectra import INPUTS
        from hsmap.io.tables import write_table
        from hsmap.workflows.write_report import report_writers

        main, page = comparison_files(to.path)[::-1] if ranked else model_files(to.path)
        extras = (None if name is None else Path(name) for name in (figures, predictions))
        writers = report_writers(
            result.attrs[COMPARISON] if ranked else result, page, next(extras), next(extras), command
        )
        sources = map(Path, result.attrs.get(INPUTS, []) if ranked else [])
        with replace(to, beside={**to.beside, **writers}).staged(files := [main], sources) as (draft,):
            write_table(result, draft, main) if ranked else write_model(result, draft)
        return Written(files)
    if hasattr(result, "iloc") and hasattr(result, "columns"):
        return _write_table(result, to)
    if isinstance(result, Cube):
        result = cube_raster(result)
    elif hasattr(result, "dims"):
        result = as_raster(result)
    if not isinstance(result, Raster):
        raise HsmapError(f"A {type(result).__name__} cannot be written. Give the result of an hsmap function.")
    return (_write_map if result.layers else _write_stack)(result, to, workers or result.workers)


def names_a_folder(path: Path) -> bool:
    return path.is_dir() or not path.suffix[1:].isalpha()


def calibration_files(path: Path) -> list[Path]:
    return _with_companion(path, ".png", ".json")


def model_files(path: Path) -> list[Path]:
    return _with_companion(path, ".html", ".hsmap")


def comparison_files(path: Path) -> list[Path]:
    if path.suffix.lower() != ".html":
        raise HsmapError(f"{path}: a comparison is written as a web page. End the name in .html.")
    return [path, path.with_suffix(".csv")]


def _with_companion(path: Path, companion: str, usual: str) -> list[Path]:
    if not path.name or path.suffix.lower() == companion:
        raise HsmapError(f"'{path}' cannot be the output's name. Give one that ends in {usual}.")
    return [path, path.with_suffix(companion)]


def _write_table(table: Any, to: _Destination) -> Written:
    from hsmap.io.spectra import INPUTS, SIDECAR, table_files
    from hsmap.io.tables import write_table

    path, files = to.path, table_files(to.path)
    with to.staged(files, map(Path, table.attrs.get(INPUTS, []))) as (draft, sidecar):
        write_table(table, draft, path)
        if SIDECAR in table.attrs:
            sidecar.write_text(table.attrs[SIDECAR], "utf-8")
    return Written([file for file in files if file.exists()])


def _write_stack(raster: Raster, to: _Destination, workers: int | None) -> Written:
    path, suffix = to.path, to.path.suffix.lower()
    if suffix not in (*TIFF_SUFFIXES, ".hdr", *DATA_SUFFIXES[1:7]):
        raise HsmapError(f"{path}: end the name in .tif for GeoTIFF, or .img, .bil, .bip or .bsq for ENVI.")
    files = [path] if suffix in TIFF_SUFFIXES else envi_files(path.with_suffix(".img") if suffix == ".hdr" else path)
    with to.staged(files, raster.inputs) as drafts:
        if suffix in TIFF_SUFFIXES:
            writing = write_stack(drafts[0], raster.grid, raster.bands, raster.tags)
        else:
            interleave = suffix[1:] if suffix in (".bip", ".bsq") else "bil"
            about = "; ".join(f"{key}: {value}" for key, value in raster.tags.items()) or "Written by hsmap"
            writing = write_envi(drafts[0], drafts[1], raster.grid, raster.bands, interleave, about)
        with writing as store:
            run(raster.read, raster.windows, store, workers, "Writing")
    return Written(files)


def _map_paths(layers: tuple[Layer, ...], path: Path) -> list[Path]:
    """`x.tif` is the first trait, `x_uncertainty.tif` its uncertainty, and `x_<name>.tif` any other layer."""
    if names_a_folder(path):
        return [path / (re.sub(r"[^\w.-]", "_", layer.name) + ".tif") for layer in layers]
    if path.suffix.lower() not in TIFF_SUFFIXES:
        raise HsmapError(f"{path}: a map is written as GeoTIFF. End the name in .tif, or give a folder.")
    main = next((layer for layer in layers if layer.role == "trait"), layers[0]).name
    endings = [a.name.removeprefix(main) if f"{a.name}_".startswith(f"{main}_") else f"_{a.name}" for a in layers]
    return [path.with_stem(path.stem + ending) for ending in endings]


def _write_map(raster: Raster, to: _Destination, workers: int | None) -> Written:
    layers, grid = raster.layers, raster.grid
    images = _map_paths(layers, to.path)
    files = images + [image.with_suffix(".qml") for image in images]
    statistics = [LayerStatistics(grid, layer) for layer in layers]

    with to.staged(files, raster.inputs) as drafts:
        raw = drafts[0].with_name("blocks.raw")
        with write_envi(raw, raw.with_suffix(".hdr"), grid.bare(), raster.bands, "bsq", "scratch") as store:

            def keep(window: Window, block: np.ndarray) -> None:
                store(window, block)
                for gathered, values in zip(statistics, block, strict=True):
                    gathered.add(values)

            run(raster.read, raster.windows, keep, workers, "Mapping")

        def finish(i: int) -> None:
            write_cog(drafts[i], raw, i, grid, layers[i], statistics[i], raster.tags)
            chosen = raster.tags.get("hsmap_range") if layers[i].role == "trait" else None
            stretch = interval(chosen, "--range", "0:300") if chosen else statistics[i].stretch
            write_style(drafts[len(layers) + i], layers[i], stretch)

        gather(finish, range(len(layers)), workers, "Compressing")
    for counts in (gathered.flags for gathered in statistics if gathered.flags is not None):
        if counts[Flag.PREDICTED] <= 0.01 * counts[Flag.UNFAMILIAR]:
            notice(
                "Next to no cell was predicted: the image is masked, or unlike the model's training data. "
                "Check the calibration, --mask and --plots, or train on samples from this flight."
            )
    return Written(files, dict(zip(layers, statistics, strict=True)))
