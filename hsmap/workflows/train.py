"""`train`: fit one model, and validate it with everything fitted inside the folds."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Unpack

import numpy as np

from hsmap.core.settings import Items, items, numbers, one_or_more
from hsmap.errors import HsmapError, about
from hsmap.io.spectra import Table, as_spectra
from hsmap.io.tables import as_text, numeric_columns
from hsmap.learn.folds import FEWEST_TO_TRAIN, Fold, clusters, joined, outer_folds
from hsmap.learn.learner import Learner
from hsmap.learn.scores import r_squared_within, score
from hsmap.learn.training import Samples
from hsmap.model.domain import Domain
from hsmap.model.intervals import widening
from hsmap.model.model import Model, Trait, blend
from hsmap.model.validation import Validation, r_squared
from hsmap.workflows.blocks import gather
from hsmap.workflows.join import date_column
from hsmap.workflows.reading import CubeLike, Reading, open_cube
from hsmap.workflows.recall import recalled
from hsmap.workflows.survey import Survey
from hsmap.workflows.training_set import TrainingSet, training_set
from hsmap.workflows.training_tables import for_sensor, id_column, pooled, with_lab_values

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
    pool = pooled(
        [recalled(as_spectra(one, None if table is not None else sheet, scale)) for one in one_or_more(spectra)]
    )
    id = id_column(pool, id)
    if table is not None:
        pool = with_lab_values(pool, table, id, sheet)
    if sensor is not None:
        pool = for_sensor(pool, Survey([open_cube(sensor, **reading)]))
    with about(pool.name):
        data = training_set(pool, target, items(features), id, group)

    learner = Learner(model.strip().lower(), _params(param), data.recipe, data.noise, seed)
    domain = Domain.fit(data.familiar[:, : len(data.recipe.bands)])
    if sensor is not None or len(data.familiar) == len(data.ids):  # no cells have shown it this noise
        domain = domain.allowing(data.noise)
    validation, half_width = _validate(learner, data, domain, cv, workers)
    validation = replace(validation, group=group, simulated="simulated" in data.columns)
    if group is None and (places := _clusters(data)) is not None:
        _, folds = outer_folds("kfold:10", places, seed)
        tested, predicted = _held_out(learner, replace(data.samples, groups=places), folds, workers, "By cluster")
        validation = replace(validation, r2_clusters=r_squared(data.samples.target[tested], predicted))

    samples = data.samples
    ((recipe, members),) = gather(learner.fit, [samples], workers)
    strays = blend(members, recipe(samples.cells)) - blend(members, recipe(samples.inputs))[samples.cell_rows]
    scatter = float(np.sqrt(np.mean(strays**2))) if data.cell > 1 and len(strays) else 0.0
    spread = np.linspace(0, len(samples.target) - 1, min(PROBES, len(samples.target))).astype(int)
    return Model(
        name=learner.name,
        samples=len(samples.target),
        traits=(Trait(data.target, unit, half_width, validation, scatter),),
        recipe=recipe,
        members=tuple(members),
        domain=domain,
        sampling=data.sampling,
        grain=data.grain,
        level=data.level,
        noise=data.noise,
        probes=samples.inputs[np.argsort(samples.target)[spread]],
        least_cover=_least_cover(data),
    )


def _validate(
    learner: Learner, data: TrainingSet, domain: Domain, cv: str | None, workers: int | None
) -> tuple[Validation, float]:
    """The record of the cross-validation, and the half-width of the interval that it sets."""
    scheme, folds = outer_folds(cv, data.samples.groups, learner.seed)
    rows, predicted = _held_out(learner, data.samples, folds, workers, "Validating")
    tested = data.samples.take(rows)
    if np.ptp(tested.target) == 0:
        raise HsmapError(f"The test samples of --cv {scheme} all have the same {data.target}. Use --cv loo.")
    widths = widening(domain(tested.inputs[:, : len(data.recipe.bands)]))
    validation, half_width = score(scheme, data.ids[rows].tolist(), tested.target, predicted, tested.groups, widths)
    if dates := date_column(data.columns):
        labels = np.array(as_text(data.columns[dates]))[rows]
        validation = replace(validation, r2_within=r_squared_within(tested.target, predicted, labels))
    return validation, half_width


def _least_cover(data: TrainingSet) -> float:
    if data.grain is None or "cover" not in data.columns:
        return 0.0
    return float(np.nan_to_num(numeric_columns(data.columns, ["cover"], "cover")).min())


def _params(param: Mapping[str, float] | Items | None) -> dict[str, float]:
    pairs = param.items() if isinstance(param, Mapping) else (item.partition("=")[::2] for item in items(param))
    return {key.strip(): numbers(value, "--param", "trees=500", 1)[0] for key, value in pairs}


def _clusters(data: TrainingSet) -> np.ndarray | None:
    """Groups of samples that lie together on the ground, if they do."""
    if not {"centre_x", "centre_y"} <= set(data.columns):
        return None
    labels = clusters(numeric_columns(data.columns, ["centre_x", "centre_y"], "clusters"))
    places = None if labels is None else joined(data.samples.groups, labels)
    return places if places is not None and len(places) - np.bincount(places).max() >= FEWEST_TO_TRAIN else None


def _held_out(
    learner: Learner, samples: Samples, folds: list[Fold], workers: int | None, label: str
) -> tuple[np.ndarray, np.ndarray]:
    """The rows that were tested, in order, and their out-of-fold predictions."""
    predicted = np.concatenate(gather(partial(learner.held_out, samples), folds, workers, label))
    tested = np.concatenate([test for _, test in folds])
    return np.sort(tested), predicted[np.argsort(tested)]
