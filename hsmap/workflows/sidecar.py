"""What `extract` records beside its table."""

from dataclasses import replace
from functools import partial

import numpy as np

from hsmap.features.extraction import Cells, Extraction, Sampling
from hsmap.features.texture import Texture
from hsmap.workflows.grain import band_sample, draw_cells, measure_grain
from hsmap.workflows.patches import find_patches
from hsmap.workflows.pixels import Patch, Pixels
from hsmap.workflows.recall import remember
from hsmap.workflows.survey import Survey


def describe(
    id: str,
    survey: Survey,
    pixels: Pixels,
    shapes: np.ndarray,
    values: np.ndarray,
    statistic: str,
    workers: int | None,
) -> Extraction:
    """The sidecar: how these plots were taken, their grain, and a sample of cells at that grain."""
    size = survey.cube.grid.pixel_size
    bands, mask = survey.bands.take(pixels.bands), pixels.mask
    formula = mask.formulas[0].text if mask.formulas else None
    region = (mask.files[0].name if mask.files else "shapes") if mask.regions else None
    record = Extraction(id, Sampling(statistic, formula, region, size), bands, texture=pixels.texture)
    if not bands.spectral:
        return record

    def patch(i: int, bands: np.ndarray, texture: Texture | None) -> Patch:
        largest = max(find_patches(shapes[i], pixels), key=lambda patch: patch.inside.sum())
        return replace(largest, pixels=replace(largest.pixels, bands=bands, texture=texture))

    def cells(grain: int, texture: Texture | None) -> Cells | None:
        layers = values if texture else values[:, : len(bands)]
        return draw_cells(partial(patch, bands=pixels.bands, texture=texture), layers, grain, statistic, workers)

    record = replace(record, noise=None if survey.noise is None else survey.noise[pixels.bands].astype(np.float32))
    some = band_sample(np.flatnonzero(~bands.water_vapour | bands.water_vapour.all()))
    spectral = partial(patch, bands=pixels.bands[some], texture=None)
    grain = measure_grain(spectral, values[:, some], np.ones(1), statistic, workers)
    if grain and pixels.texture:
        ends = pixels.texture.only([pixels.texture.names[0], pixels.texture.names[-1]])
        layers = values[:, [len(bands) + pixels.texture.names.index(name) for name in ends.names]]
        spread = np.nanstd(layers, axis=0)
        textured = partial(patch, bands=pixels.bands[:0], texture=ends)
        rough = measure_grain(textured, layers, np.where(spread > 0, spread, np.inf), statistic, workers)
        record = replace(record, texture_cells=cells(max(grain, rough or 1), pixels.texture))
    remember(record := replace(record, cells=cells(grain, None)) if grain else record)
    return record
