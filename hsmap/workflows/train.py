"""`train`: fit one model, and validate it with everything fitted inside the folds."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Unpack

import numpy as np
import pandas as pd

from hsmap.core.radiometry import level, require_reflectance
from hsmap.core.settings import Items, items, numbers, one_or_more
from hsmap.core.statistic import noise_left
from hsmap.errors import HsmapError, about, listed, notice
from hsmap.features.choice import choose_recipe
from hsmap.features.extraction import Cells, Sampling
from hsmap.features.recipe import Recipe
from hsmap.io.spectra import Spectra, Table, as_spectra
from hsmap.io.tables import as_text, find_column, numeric_columns
from hsmap.learn.folds import Fold, clusters, joined, outer_folds
from hsmap.learn.learner import Learner
from hsmap.learn.scores import r_squared_within, score
from hsmap.learn.training import Samples
from hsmap.model.domain import Domain
from hsmap.model.intervals import widening
from hsmap.model.model import Model, Trait, blend
from hsmap.model.validation import r_squared
from hsmap.workflows import samples as prep
from hsmap.workflows.blocks import gather
from hsmap.workflows.join import date_column
from hsmap.workflows.matching import model_inputs
from hsmap.workflows.reading import CubeLike, Reading, open_cube
from hsmap.workflows.survey import Survey

FEWEST_SAMPLES = 6
FEWEST_OWN_CELLS = 100
PROBES = 64


def train(
    spectra: Table | Sequence[Table],
    target: str,
    *,
    model: str = "auto",
    features: Items = "bands",
    unit: str = "",
    cv: str | None = None,
    group: str | None = None,
    param: Mapping[str, float] | Items | None = None,
    seed: int = 0,
    table: Table | None = None,
    id: str | None = None,
    sheet: str | None = None,
    sensor: "CubeLike | None" = None,
    workers: int | None = None,
    **reading: Unpack[Reading],
) -> Model:
    """Fit a model to one or more tables of spectra. Its cross-validation is in `Model.validation`.

    target: a column, or a formula of columns like "ccc=cab*lai". `unit` labels it.
    model: auto, linear, pls, ridge or forest. `param` fixes a setting, like {"trees": 500}.
    features: any of "bands", "indices", "pcs:10", "texture", an index, a wavelength, a range like
        "436:780" (in nm) or a column.
    cv: "loo", "kfold:10" or "split:0.7". Rows that share a `group`, or a plot, stay in one fold.
    table, id: lab values to join to the spectra, and the column to join them by.
    sensor: a cube whose bands and noise the model is prepared for. The reading options apply to it;
        with no sensor, `scale` applies to the spectra.
    """
    if not 0 <= seed < 2**32:
        raise HsmapError(f"--seed must be from 0 to {2**32 - 1}.")
    if sensor is None and any(value is not None for key, value in reading.items() if key != "scale"):
        raise HsmapError("--calibration, --wavelengths and --nodata describe a cube. Pass it with --sensor.")
    scale = reading.get("scale") if sensor is None else None
    data = prep.pooled([as_spectra(one, None if table is not None else sheet, scale) for one in one_or_more(spectra)])
    id = prep.id_column(data, id)
    if table is not None:
        data = prep.with_lab_values(data, table, id, sheet)
    if sensor is not None:
        data = prep.for_sensor(data, Survey([open_cube(sensor, **reading)]))

    with about(data.name):
        name, observed, sources = prep.target_values(data.columns, target)
        rows, bands = prep.usable(data, np.isfinite(observed))
        _require_samples(name, observed[rows])
        brightness = level(data.values[rows], data.bands)
        texture = data.extraction.texture if data.extraction else None
        recipe = choose_recipe(items(features), bands, [str(c) for c in data.columns], texture, brightness)
        _check_recipe(recipe, sources, brightness)
        chosen = np.isin(bands.names, recipe.bands.names)
        inputs = model_inputs(data.values[:, chosen], numeric_columns(data.columns, recipe.columns, "--features"))
        rows &= np.isfinite(replace(recipe, pcs=0)(inputs).others).all(axis=1)
        _require_samples(name, observed[rows])
        ids = np.array(as_text(data.columns[id]) if id else [f"row {i + 1}" for i in range(len(rows))])
        if (lost := np.isfinite(observed) & ~rows).any():
            notice(f"Samples with no spectrum or a missing feature are left out: {listed(ids[lost])}.")
        columns, ids, inputs, observed = data.columns[rows], ids[rows], inputs[rows], observed[rows]
        groups = _groups(columns, ids, inputs, group)

    sampling, grain, noise, cells = _imagery(data, recipe, chosen)
    samples, familiar = _with_cells(Samples(inputs, observed, groups, inputs[:0], groups[:0]), recipe, cells)
    learner = Learner(model.strip().lower(), _params(param), recipe, noise, seed)
    domain = Domain.fit(familiar[:, : len(recipe.bands)])
    scheme, folds = outer_folds(cv, groups, seed)
    tested, predicted = _cross_validate(learner, samples, folds, workers, "Validating")
    widths = widening(domain(inputs[tested, : len(recipe.bands)]))
    if np.ptp(observed[tested]) == 0:
        raise HsmapError(f"The test samples of --cv {scheme} all have the same {name}. Use --cv loo.")
    validation, half_width = score(scheme, ids[tested].tolist(), observed[tested], predicted, groups[tested], widths)
    if dates := date_column(columns):
        labels = np.array(as_text(columns[dates]))[tested]
        validation = replace(validation, r2_within=r_squared_within(observed[tested], predicted, labels))
    if group is None and (places := _clusters(columns, groups)) is not None:
        _, folds = outer_folds("kfold:10", places, seed)
        tested, predicted = _cross_validate(learner, replace(samples, groups=places), folds, workers, "By cluster")
        validation = replace(validation, r2_clusters=r_squared(observed[tested], predicted))

    ((recipe, members),) = gather(learner.fit, [samples], workers)
    scatter = 0.0
    if len(samples.cells) and grain and sampling.pixel_size and grain > 1.5 * sampling.pixel_size:
        differences = blend(members, recipe(samples.cells)) - blend(members, recipe(inputs))[samples.cell_rows]
        scatter = float(np.sqrt(np.mean(differences**2)))
    probes = inputs[np.argsort(observed)[np.linspace(0, len(inputs) - 1, min(PROBES, len(inputs))).astype(int)]]
    trait = Trait(name, unit, half_width, validation, scatter)
    return Model(
        learner.name, len(inputs), (trait,), recipe, tuple(members), domain, sampling, grain, brightness, noise, probes
    )


def _require_samples(name: str, observed: np.ndarray) -> None:
    if len(observed) < FEWEST_SAMPLES:
        raise HsmapError(
            f"only {len(observed)} rows have both a spectrum and a value for {name}, and a model needs "
            f"{FEWEST_SAMPLES} at the very least. Add samples, or check the join to the lab table."
        )
    if np.ptp(observed) == 0:
        raise HsmapError(f"{name} is {observed[0]:g} in every row, so there is nothing to learn. Check --target.")


def _check_recipe(recipe: Recipe, target_columns: list[str], brightness: float) -> None:
    if leaked := set(recipe.columns) & set(target_columns):
        raise HsmapError(
            f"{listed(leaked)} is part of the target, so it cannot be a feature. Remove it from --features."
        )
    for formula in recipe.formulas:
        require_reflectance(brightness, formula.name)


def _params(param: Mapping[str, float] | Items | None) -> dict[str, float]:
    pairs = param.items() if isinstance(param, Mapping) else (item.partition("=")[::2] for item in items(param))
    return {key.strip(): numbers(value, "--param", "trees=500", 1)[0] for key, value in pairs}


def _groups(columns: pd.DataFrame, ids: np.ndarray, inputs: np.ndarray, group: str | None) -> np.ndarray:
    """Codes for what must share a fold: rows of one group, rows of one plot, and copies of one spectrum."""

    def codes(labels: Sequence[object]) -> np.ndarray:
        return pd.factorize(np.array([label or i for i, label in enumerate(labels)], object))[0]

    groups = joined(codes(ids.tolist()), codes([row.tobytes() for row in inputs]))
    if group is not None:
        labels = as_text(columns[find_column(columns, group, "--group")])
        if "" in labels:
            raise HsmapError(f"{listed(ids[np.equal(labels, '')])} have no value for --group {group}. Fill it in.")
        # Leaving out a date is a test of its own, so a named group outranks a plot that recurs across groups.
        merged = joined(groups, codes(labels))
        groups = merged if merged.max() > 0 else codes(labels)
    if groups.max() == 0:
        raise HsmapError("all its rows belong to one group or plot, so none can be held out. Change --group or --id.")
    return groups


def _clusters(columns: pd.DataFrame, groups: np.ndarray) -> np.ndarray | None:
    if not {"centre_x", "centre_y"} <= set(columns):
        return None
    labels = clusters(numeric_columns(columns, ["centre_x", "centre_y"], "clusters"))
    places = None if labels is None else joined(groups, labels)
    return places if places is not None and len(places) - np.bincount(places).max() >= 3 else None


def _imagery(
    data: Spectra, recipe: Recipe, chosen: np.ndarray
) -> tuple[Sampling, float | None, np.ndarray, Cells | None]:
    """How a map should take its cells, their size, the noise that they will have, and a sample of them."""
    record, quiet = data.extraction, np.zeros(len(recipe.bands), np.float32)
    if record is None:
        return Sampling(), None, quiet, None
    sampling, cells = record.sampling, record.texture_cells if recipe.texture else record.cells
    grain = cells.grain if cells else None
    cell = max(1, round(grain / sampling.pixel_size)) if grain and sampling.pixel_size else 1
    noise = quiet if record.noise is None else record.noise[chosen] * noise_left(sampling.statistic, cell)
    names = [*record.bands.names, *(record.texture.names if record.texture and recipe.texture else [])]
    layers = [names.index(name) for name in (*recipe.bands.names, *recipe.columns) if name in names]
    cells = cells and replace(cells, plots=cells.plots[:, layers], values=cells.values[:, layers].astype(np.float32))
    return sampling, grain, noise.astype(np.float32), cells


def _with_cells(samples: Samples, recipe: Recipe, cells: Cells | None) -> tuple[Samples, np.ndarray]:
    """The samples with their plots' cells, and the inputs that the model's domain is fitted to."""
    if cells is None or cells.values.shape[1] < samples.inputs.shape[1]:  # a model of table columns is not mapped
        return samples, samples.inputs
    complete = np.isfinite(cells.values).all(axis=1) & np.isfinite(replace(recipe, pcs=0)(cells.values).others).all(
        axis=1
    )
    rows = cells.rows_in(samples.inputs[:, : len(recipe.bands)], np.arange(len(recipe.bands)))
    own, inside = complete & (rows >= 0), complete & cells.inside
    familiar = cells.values[inside & own if np.sum(inside & own) >= FEWEST_OWN_CELLS else inside]
    return replace(samples, cells=cells.values[own], cell_rows=rows[own]), np.vstack([samples.inputs, familiar])


def _cross_validate(
    learner: Learner, samples: Samples, folds: list[Fold], workers: int | None, label: str
) -> tuple[np.ndarray, np.ndarray]:
    """The rows that were tested, in order, and their out-of-fold predictions."""
    predicted = np.concatenate(gather(partial(learner.held_out, samples), folds, workers, label))
    tested = np.concatenate([test for _, test in folds])
    return np.sort(tested), predicted[np.argsort(tested)]
