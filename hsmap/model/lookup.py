"""A look-up table: simulated spectra, searched for those nearest to a measured one."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from hsmap.features.components import Components
from hsmap.features.recipe import Features, View
from hsmap.model.forms import Linear

WORST_MISFIT = 0.15  # beyond this, nothing that was simulated resembles the spectrum


class Assessment(NamedTuple):
    """The tables' share of each trait and its spread; the best match's RMS misfit over the mean reflectance."""

    values: np.ndarray
    spread: np.ndarray
    misfit: np.ndarray
    leafless: np.ndarray


class Matches(NamedTuple):
    """The mean and the sd of the best matches' traits, samples by traits, and their entries, the closest first."""

    mean: np.ndarray
    spread: np.ndarray
    entries: np.ndarray


@dataclass(frozen=True, eq=False)
class LookUp:
    """Entries are `points` in the space that `projection` maps a view to, with `values` for each trait.

    `serves` says which traits take their spread from this table, and `weight` what share of their value.
    """

    view: View
    projection: Linear
    points: np.ndarray
    values: np.ndarray
    best: int
    serves: np.ndarray
    weight: float

    def __post_init__(self) -> None:
        if self.points.ndim != 2 or self.values.shape != (len(self.points), len(self.serves)):
            raise ValueError("the look-up's entries do not fit their traits")
        if not 1 <= self.best <= len(self.points) or not np.isfinite(self.points).all():
            raise ValueError("the look-up has too few sound entries")

    @cached_property
    def _tree(self) -> Any:
        from hsmap.model.nearest import Tree

        return Tree(self.points)

    def nearest(self, features: Features) -> np.ndarray:
        """Samples by `best`: the entries that match, the closest first."""
        return self._tree.query(np.nan_to_num(self.projection(features.view(self.view))), self.best)

    def __call__(self, features: Features) -> Matches:
        entries = self.nearest(features)
        values = self.values.T.take(entries, axis=1)
        return Matches(values.mean(axis=2).T, values.std(axis=2).T, entries)


@dataclass(frozen=True, eq=False)
class Simulations:
    """The tables of a physical model. The first spans all the bands, and `scores` hold its entries' spectra.

    Where a trait of the leaves is asked for, `leafless` marks the entries with too few to show it.
    """

    tables: tuple[LookUp, ...]
    components: Components
    scores: np.ndarray
    leafless: np.ndarray

    def spectra(self, entries: np.ndarray) -> np.ndarray:
        return self.scores[entries] @ self.components.loadings + self.components.mean

    def __call__(self, features: Features) -> Assessment:
        found = [table(features) for table in self.tables]
        values = sum(t.weight * t.serves * m.mean for t, m in zip(self.tables, found, strict=True))
        spread = sum(t.serves * m.spread for t, m in zip(self.tables, found, strict=True))
        difference = features.spectrum.T - self.spectra(found[0].entries[:, 0]).T
        size = np.sqrt(np.einsum("ij,ij->j", difference, difference) / len(difference))
        misfit = size / np.maximum(features.spectrum.mean(axis=1), 1e-3)
        return Assessment(
            np.asarray(values), np.asarray(spread), misfit, self.leafless[found[0].entries].mean(axis=1) > 0.5
        )
