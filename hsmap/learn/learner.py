"""One way of fitting, applied alike to each training fold and to all the samples."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pkgutil import resolve_name

import numpy as np

from hsmap.errors import HsmapError, choices
from hsmap.features.recipe import Features, Recipe
from hsmap.learn.folds import Fold, tuning_groups
from hsmap.learn.regressors import REGRESSORS
from hsmap.learn.training import Samples, Training
from hsmap.model.forms import Form, Kernel, Linear
from hsmap.model.model import Member, blend, noisy_copies

MOST_OF_A_COUNT = 10_000


@dataclass(frozen=True, eq=False)
class Learner:
    """A model's name and settings, its recipe before fitting, and the pixel noise it must withstand."""

    name: str
    params: Mapping[str, float]
    recipe: Recipe
    noise: np.ndarray
    seed: int

    def __post_init__(self) -> None:
        if self.name not in REGRESSORS:
            raise HsmapError(f"There is no model '{self.name}'. {choices(self.name, REGRESSORS)}")
        known = REGRESSORS[self.name].params
        for key, value in self.params.items():
            if key not in known:
                raise HsmapError(f"The model '{self.name}' has no setting '{key}'. {choices(key, known)}")
            if key == "alpha" and not 0 < value < math.inf:
                raise HsmapError("--param alpha must be above zero.")
            if key != "alpha" and (value % 1 or not 1 <= value <= MOST_OF_A_COUNT):
                raise HsmapError(f"--param {key} must be a whole number from 1 to {MOST_OF_A_COUNT}.")

    def fit(self, samples: Samples) -> tuple[Recipe, list[Member]]:
        """Everything that is learnt, from these samples alone."""
        recipe = self.recipe.fitted(samples.inputs)
        features = recipe(samples.inputs)
        copies, rows = noisy_copies(samples.inputs, self.noise, self.seed)
        noisy = recipe(copies)
        noisy.others = np.where(np.isfinite(noisy.others), noisy.others, features.others[rows])
        training = Training(
            features, recipe.bands.take(recipe.spectrum), samples.target, tuning_groups(samples.groups),
            noisy, rows, recipe(samples.cells), samples.cell_rows, self.params, self.seed,
        )  # fmt: skip
        members = resolve_name(REGRESSORS[self.name].function)(training)
        return recipe, [_compact(member, features, 3e-5 * samples.target.std()) for member in members]

    def held_out(self, samples: Samples, fold: Fold) -> np.ndarray:
        """Predictions for a fold's test rows, from a fit that never saw them or their cells."""
        train, test = fold
        recipe, members = self.fit(samples.take(train))
        return blend(members, recipe(samples.inputs[test]))[:, 0]


def _compact(member: Member, features: Features, tolerance: float) -> Member:
    """The member in float32, which maps twice as fast, if its predictions survive that."""
    view, single = features.view(member.view), _single(member.form)
    return replace(member, form=single) if np.abs(single(view) - member.form(view)).max() <= tolerance else member


def _single(form: Form) -> Form:
    def line(form: Linear) -> Linear:
        return Linear(form.weights.astype(np.float32), form.intercept.astype(np.float32))

    if isinstance(form, Kernel):
        return Kernel(line(form.projection), form.support.astype(np.float32), form.gamma, line(form.output))
    return line(form) if isinstance(form, Linear) else form
