"""What every regressor is given to fit."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from hsmap.core.bands import Bands
from hsmap.features.recipe import Features


@dataclass(frozen=True, eq=False)
class Training:
    """One training fold. Tuners keep each of `groups` whole, and use a setting in `params` as it is.

    Where the pixels' noise is known, `noisy` holds the features of noisy copies of the rows `noisy_rows`,
    and a tuner adds to each candidate's error what that noise does to its predictions. Plot spectra are
    smooth, so without this a model can validate well and still map noise.
    """

    features: Features
    bands: Bands  # those of `features.spectrum`
    target: np.ndarray
    groups: np.ndarray
    noisy: Features | None
    noisy_rows: np.ndarray
    params: Mapping[str, float]
    seed: int
