"""A project's models: trained on its plots, or ready-made."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

import hsmap
from hsmap.core.settings import interval, items
from hsmap.errors import HsmapError, choices
from hsmap.features.formula import definition
from hsmap.io.model_file import load_model
from hsmap.io.project_file import ModelSection, PlotsSection
from hsmap.io.spectra import read_spectra
from hsmap.io.tables import as_text
from hsmap.workflows.campaign.flights import Flight, file_name
from hsmap.workflows.campaign.labs import Known
from hsmap.workflows.campaign.steps import Step
from hsmap.workflows.matching import match

TRAINING = "unit model features transform select drop_outliers param cv repeats group stratify seed"


@dataclass(frozen=True, eq=False)
class Predictor:
    """A model with its file for each flight, and the steps that make those. A `physical` one has several traits."""

    name: str
    traits: list[str]
    files: dict[Flight, Path]
    steps: list[Step]
    mapped: bool
    physical: bool = False
    range: tuple[float, float] | None = None
    sources: list[Path] = field(default_factory=list)
    check: Callable[[Flight], object] = lambda _: None  # refuses a flight that it cannot be applied to

    def label(self, trait: str) -> str:
        """What a trait's columns and layers are called."""
        return f"{self.name}_{trait}" if self.physical else self.name


def model_predictor(
    section: ModelSection, known: Mapping[Flight, Known], plots: PlotsSection, folder: Path, workers: int | None
) -> Predictor:
    ends = interval(section.range, "range", '"0:300"') if section.range else None
    if section.file and not section.given("target", *TRAINING.split()):
        return _ready(section, section.file, list(known), ends)
    if section.file or not section.target:
        raise HsmapError("give either a target to train for, with its settings, or the file of a ready model.")
    target, options = section.target, section.given(*TRAINING.split())
    flights, known = list(known), {flight: own for flight, own in known.items() if own.sampled} or _from_plots(known)
    # Only the columns that the settings mention are passed on, so a change in another one retrains nothing.
    words = " ".join([target, *items(section.features), section.group or "", section.stratify or ""]).casefold()
    every = list(dict.fromkeys(name for own in known.values() for name in own.table))
    used = [name for name in every if name.casefold() in words]
    tables = {flight: own.table.reindex(columns=used) for flight, own in known.items()}
    trait = next((name for name in every if name.casefold() == target.strip().casefold()), None)
    if trait is None and "=" not in target:
        raise HsmapError(f"no lab table has a column '{target}' for its target. {choices(target, every)}")
    trait = trait or definition(target)[0]
    name = file_name(section.name or trait)
    path = folder / "models" / f"{name}.hsmap"

    def check() -> None:
        from hsmap.workflows.campaign.rehearsal import rehearse_training

        rehearse_training(section, target, plots, {flight: own.table for flight, own in known.items()}, flights)

    def make() -> dict[str, Any]:
        pooled = [with_columns(flight, table) for flight, table in tables.items()]
        model = hsmap.train(pooled, target, workers=workers, **options)
        hsmap.write(model, path, overwrite=True)
        return {
            "model": model.name,
            "n": model.samples,
            "cv": model.validation.scores,
            "verdict": model.validation.verdict,
        }

    data = [(f.spectra, f.sidecar, {name: as_text(table[name]) for name in used}) for f, table in tables.items()]
    step = Step(f"train {name}", (target, options, data), [path, path.with_suffix(".html")], make, check)
    return Predictor(name, [trait], dict.fromkeys(flights, path), [step], section.map, range=ends)


def _from_plots(known: Mapping[Flight, Known]) -> dict[Flight, Known]:
    """With no lab table the target is a column of the plots, which can describe only one date."""
    if len({flight.section.plots for flight in known}) < len(known):
        raise HsmapError("it has no samples to be trained on. Add a [[lab]] section.")
    return dict(known)


def _ready(section: ModelSection, file: Path, flights: Sequence[Flight], ends: tuple[float, float] | None) -> Predictor:
    model = load_model(file)
    traits, physical = [trait.name for trait in model.traits], model.simulations is not None

    def check(flight: Flight) -> None:
        survey = flight.stand_in
        match(model, survey.name, survey.bands, survey.level, flight.raw.grid.pixel_size)

    name = file_name(section.name or (file.stem if physical else model.target))
    return Predictor(name, traits, dict.fromkeys(flights, file), [], section.map, physical, ends, [file], check)


def with_columns(flight: Flight, columns: pd.DataFrame) -> pd.DataFrame:
    """The flight's spectra, with these columns of its plots after the id and the date."""
    spectra = read_spectra(flight.spectra)
    ids = as_text(spectra[flight.id])
    head = pd.DataFrame({flight.id: ids, "date": flight.date})
    table = pd.concat([head, columns.reindex(ids).reset_index(drop=True), spectra.drop(columns=list(head))], axis=1)
    table.attrs = spectra.attrs
    return table
