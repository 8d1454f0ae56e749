"""`map`: a model applied across a cube, at the finest scale at which it holds."""

import math
from dataclasses import dataclass, replace
from typing import Unpack

import numpy as np

import hsmap
from hsmap.core.bands import Bands
from hsmap.core.cube import Cube
from hsmap.core.grid import Window
from hsmap.core.layer import Layer
from hsmap.core.resampling import Resampling
from hsmap.core.settings import Items, interval, numbers
from hsmap.core.statistic import noise_left
from hsmap.errors import HsmapError, listed, notice
from hsmap.io import records
from hsmap.io.files import PathName, with_companions
from hsmap.io.model_file import as_model
from hsmap.model.model import Flag, Model
from hsmap.workflows.blocks import Raster, block_shapes
from hsmap.workflows.labelled import public, to_dataset
from hsmap.workflows.masks import Mask, MaskLike, formula_mask, make_masks, shapes_mask
from hsmap.workflows.matching import match, model_inputs
from hsmap.workflows.pixels import Pixels
from hsmap.workflows.reading import CubeLike, Reading, open_cube
from hsmap.workflows.survey import Survey

UNKNOWN_GRAIN = 1.0  # metres


def plan_map(
    cube: CubeLike,
    model: Model | PathName,
    *,
    cell_size: str | float = "auto",
    mask: "MaskLike | None" = None,
    plots: "MaskLike | None" = None,
    plots_crs: str | None = None,
    keep_flagged: bool = False,
    range: Items | None = None,
    **reading: Unpack[Reading],
) -> Raster:
    """A lazy Dataset of the trait, `<trait>_uncertainty` and `<trait>_flags`, for `hsmap.write`.

    The uncertainty is half the width of the 90% interval, in the trait's unit. Flags are 0 (predicted),
    1 (unlike the training data), 2 (masked) and 255 (no data).

    cell_size: "auto" for the model's grain, "native" for every pixel, or metres. Each cell is reduced with
        the statistic and the mask that the model's plots were.
    mask: what else to keep, as for `extract`.
    plots: polygons; only the pixels inside them are used, which keeps alleys out of the cells.
    keep_flagged: keep the values of cells with flag 1.
    range: "LO:HI", the ends of the colour scale in QGIS.
    """
    fitted, survey = as_model(model), Survey([open_cube(cube, **reading)])
    survey.require_data()
    cube, recipe = replace(survey.cubes[0], bands=survey.bands), fitted.recipe
    texture_names = recipe.texture.names if recipe.texture else []
    if foreign := [name for name in recipe.columns if name not in texture_names]:
        raise HsmapError(
            f"The model uses {listed(foreign, 3)} from its table, which cannot be computed from a cube. Train it "
            "without, or, for texture, on tables with their sidecars and one --grey-range."
        )
    resampling = match(fitted, cube.name, cube.bands, survey.level, cube.grid.pixel_size)
    cell = _cell(cell_size, fitted, cube)
    noise = np.zeros(len(recipe.bands)) if survey.noise is None else resampling.noise(survey.noise[resampling.needs])
    noise = noise * noise_left(fitted.sampling.statistic, cell)
    _refuse_noise(fitted, noise, cell, cube)

    keep = make_masks(mask, survey, plots_crs)[0]
    if fitted.sampling.mask:
        keep &= formula_mask(fitted.sampling.mask, survey)
    if fitted.sampling.mask_file and mask is None:
        raise HsmapError(
            f"The model's plots were masked by {fitted.sampling.mask_file}, so its map must be masked likewise. "
            "Pass this flight's mask with --mask."
        )
    inside = Mask() if plots is None else shapes_mask(plots, cube, plots_crs)
    pixels = Pixels(cube, resampling.needs, recipe.texture, keep)
    columns = np.array([len(pixels.bands) + texture_names.index(name) for name in recipe.columns], int)
    layers = _layers(fitted)
    tags = _provenance(fitted, cube, cell, keep)
    if range is not None:
        tags["hsmap_range"] = "{!r}:{!r}".format(*interval(range, "--range", "0:300"))
    return Raster(
        cube.grid.coarsened(cell),
        Bands.named([layer.name for layer in layers]),
        _Job(pixels, inside, cell, resampling, columns, fitted.for_cells(noise), keep_flagged),
        *block_shapes(cube, len(pixels), len(layers), cell),
        inputs=(*cube.files, *keep.files, *inside.files, *with_companions(model)),
        tags=tags,
        layers=layers,
    )


map_trait = public("map_trait", plan_map, to_dataset)


@dataclass(frozen=True, eq=False)
class _Job:
    """One block, from reading to prediction."""

    pixels: Pixels
    plots: Mask
    cell: int
    resampling: Resampling
    columns: np.ndarray  # where the recipe's columns are among the layers that are read
    model: Model
    keep_flagged: bool

    def __call__(self, window: Window) -> np.ndarray:
        cells, flags = self.pixels.cells(window.scaled(self.cell), self.cell, self.model.sampling.statistic, self.plots)
        # Picking cells out costs about as much as predicting a few that are then thrown away.
        wanted = flags == Flag.PREDICTED
        which = slice(None) if wanted.mean() > 0.6 else np.flatnonzero(wanted)
        cells = cells if isinstance(which, slice) else cells.T.take(which, axis=1).T
        inputs = model_inputs(self.resampling(cells[:, : len(self.pixels.bands)]), cells[:, self.columns])
        prediction = self.model.evaluate(inputs)
        flags[which] = np.where(wanted[which], prediction.flags, flags[which])
        block = np.empty((2 * len(self.model.traits) + 1, window.size), np.float32)
        block[0:-1:2, which], block[1:-1:2, which] = prediction.values.T, prediction.half_widths.T
        block[:-1, flags > (Flag.UNFAMILIAR if self.keep_flagged else Flag.PREDICTED)] = np.nan
        block[-1] = flags
        return block.reshape(-1, *window.shape)


def _cell(size: str | float, model: Model, cube: Cube) -> int:
    """The side of a cell, in pixels."""
    pixel, grain, word = cube.grid.pixel_size, model.grain, str(size).strip().lower()
    widest = max(cube.grid.width, cube.grid.height)
    if word == "auto":
        return min(max(1, round((grain or UNKNOWN_GRAIN) / pixel)), widest)
    metres = pixel if word == "native" else numbers(word.removesuffix("m"), "--cell-size", "auto, native or 0.5", 1)[0]
    if not 0 < metres <= widest * pixel:
        raise HsmapError(
            f"--cell-size must be above zero and within the image, which is {widest * pixel:.4g} m across."
        )
    cell = max(1, round(metres / pixel))
    if grain and cell < round(grain / pixel):
        notice(
            f"Cells of {cell * pixel:.3g} m are finer than the model's grain of {grain:.3g} m. They are unlike "
            "its plots, so expect a biased map and too narrow intervals. --cell-size auto avoids that."
        )
    return cell


def _refuse_noise(model: Model, noise: np.ndarray, cell: int, cube: Cube) -> None:
    """Refuse a map whose cells' noise would more than double the model's error."""
    # Cells finer than the grain are the user's own choice, and expected to be that much noisier.
    finer = max(1, (model.grain or 0) / (cell * cube.grid.pixel_size))
    for trait, error, planned in zip(model.traits, *map(model.noise_errors, (noise, model.noise)), strict=True):
        record = trait.validation
        # Noise that the model was tuned for may dwarf a tiny error on plots and still leave a good map.
        bearable = max(math.sqrt(3) * record.rmse, finer * min(1.5 * planned, record.observed.std() / 2))
        if error > bearable:
            larger = math.ceil(1.25 * error / bearable / noise_left(model.sampling.statistic, cell))
            raise HsmapError(
                f"The noise of {cube.name} would add an error of {error:.3g} to the model's "
                f"{record.rmse:.3g}. Average it away with --cell-size {larger * cube.grid.pixel_size:.3g}, or "
                "prepare the default model for this cube with `hsmap train --sensor CUBE`."
            )


def _layers(model: Model) -> tuple[Layer, ...]:
    layers = []
    for trait in model.traits:
        layers += [
            Layer(trait.name, "trait", trait.unit),
            Layer(f"{trait.name}_uncertainty", "uncertainty", trait.unit),
        ]
    return (*layers, Layer(f"{model.target}_flags", "flags"))


def _provenance(model: Model, cube: Cube, cell: int, mask: Mask) -> dict[str, str]:
    return {
        "hsmap_version": hsmap.__version__,
        "hsmap_cube": cube.name,
        "hsmap_calibration": ", ".join(panel.name for panel in cube.calibration.panels) if cube.calibration else "none",
        "hsmap_model": f"{model.name}, fitted to {model.samples} samples",
        "hsmap_validation": records.as_json(model.validation.scores),
        "hsmap_verdict": model.validation.verdict,
        "hsmap_cell_pixels": str(cell),
        "hsmap_statistic": model.sampling.statistic,
        "hsmap_mask": " and ".join([f.text for f in mask.formulas] + [file.name for file in mask.files[:1]]) or "none",
    }
