"""The samples that a model is fitted to, and what a regressor is given of them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from hsmap.core.bands import Bands
from hsmap.features.recipe import Features


@dataclass(frozen=True, eq=False)
class Samples:
    """A recipe's inputs with their targets. `cells` are the inputs of map cells from the plots `cell_rows`."""

    inputs: np.ndarray
    target: np.ndarray
    groups: np.ndarray
    cells: np.ndarray
    cell_rows: np.ndarray

    def take(self, rows: np.ndarray) -> "Samples":
        """Some rows, in rising order, with their own cells and no others."""
        kept = np.isin(self.cell_rows, rows)
        cell_rows = np.searchsorted(rows, self.cell_rows[kept])
        return Samples(self.inputs[rows], self.target[rows], self.groups[rows], self.cells[kept], cell_rows)


@dataclass(frozen=True, eq=False)
class Training:
    """One training fold. Tuners keep each of `groups` whole, and use a setting in `params` as it is.

    `noisy` holds the features of copies of the rows `noisy_rows` with the pixels' noise added; there are none
    if that is unknown. A tuner adds to each candidate's error what the noise does to its predictions. Plot
    spectra are smooth, so without this a model can validate well and still map noise.
    """

    features: Features
    bands: Bands  # those of `features.spectrum`
    transformed: bool  # whether those are no longer reflectance
    target: np.ndarray
    groups: np.ndarray
    noisy: Features
    noisy_rows: np.ndarray
    cells: Features
    cell_rows: np.ndarray
    params: Mapping[str, Any]
    seed: int

    def noise_error(self, clean: np.ndarray, noisy: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The mean squared error that noise adds, for each column of weights on these features."""
        return np.sum(((noisy - clean[self.noisy_rows]) @ weights) ** 2, axis=0) / max(len(noisy), 1)
