"""A model's recipe: which inputs it needs, and how they become its features."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np

from hsmap.core.bands import Bands
from hsmap.features.components import Components
from hsmap.features.formula import Formula
from hsmap.features.texture import Texture
from hsmap.features.transforms import absorbance, snv

View = Literal["all", "spectrum", "log", "snv", "others"]


@dataclass(eq=False)
class Features:
    """Samples by features: the chosen bands, and the others (indices, components, texture, columns)."""

    spectrum: np.ndarray
    others: np.ndarray
    floor: float
    _views: dict[View, np.ndarray] = field(default_factory=dict)

    def view(self, name: View) -> np.ndarray:
        """The features as one member of a model sees them. Members that share a view share its cost."""
        if name not in self._views:
            self._views[name] = self._compute(name)
        return self._views[name]

    def _compute(self, name: View) -> np.ndarray:
        if name == "log":
            return absorbance(self.spectrum, self.floor)
        if name == "snv":
            return snv(self.spectrum)
        if name == "all" and self.spectrum.shape[1] and self.others.shape[1]:
            return np.vstack([self.spectrum.T, self.others.T]).T
        return self.others if name == "others" or not self.spectrum.shape[1] else self.spectrum


@dataclass(frozen=True, eq=False)
class Recipe:
    """Its input is a matrix of samples by `bands` and then `columns`, be they plots, cells or pixels.

    `spectrum` gives the positions in `bands` that are features themselves, and `indices` pairs of name and
    formula. With `pcs`, components of all the bands are added once `fitted` has found them. `columns` are
    texture layers, computed as `texture` says, or other columns of a table.
    """

    bands: Bands
    spectrum: np.ndarray
    floor: float
    indices: tuple[tuple[str, str], ...] = ()
    pcs: int = 0
    components: Components | None = None
    columns: tuple[str, ...] = ()
    texture: Texture | None = None

    @cached_property
    def formulas(self) -> list[Formula]:
        return [Formula(text, self.bands, name) for name, text in self.indices]

    @property
    def names(self) -> list[str]:
        """The features' names, in the order of the view `all`."""
        pcs = [f"PC{i + 1}" for i in range(len(self.components or ()))]
        return [*self.bands.take(self.spectrum).names, *(name for name, _ in self.indices), *pcs, *self.columns]

    def fitted(self, inputs: np.ndarray) -> "Recipe":
        """The recipe with all that it learns from training samples."""
        if not self.pcs:
            return self
        return replace(self, components=Components.fit(inputs[:, : len(self.bands)], self.pcs))

    def __call__(self, inputs: np.ndarray) -> Features:
        spectra = inputs[:, : len(self.bands)]
        others = [formula(spectra[:, formula.needs])[None] for formula in self.formulas]
        if self.components:
            others.append(self.components(spectra).T)
        others.append(inputs[:, len(self.bands) :].T)
        chosen = spectra if len(self.spectrum) == len(self.bands) else spectra[:, self.spectrum]
        return Features(chosen, np.vstack(others).T, self.floor)
