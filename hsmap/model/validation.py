"""The record of a model's cross-validation, and what it means in plain words."""

from dataclasses import dataclass

import numpy as np

LEAST_SKILL, GOOD_SKILL = 0.1, 0.5


def r_squared(observed: np.ndarray, predicted: np.ndarray) -> float:
    """1 - SSE/SST, which is not a squared correlation: it falls below zero for a model worse than the mean."""
    return float(1 - np.sum((predicted - observed) ** 2) / np.sum((observed - observed.mean()) ** 2))


@dataclass(frozen=True, eq=False)
class Validation:
    """Out-of-fold predictions and their scores, in the trait's unit.

    `mape` is in percent, and None if an observed value is zero. `coverage` is the share of samples inside
    their 90% interval. `r2_low` is the 5th percentile of R2 when samples, or their groups, are redrawn.
    `r2_clusters` is the R2 with clusters of neighbouring samples left out, and `r2_within` the R2 about
    the mean of each date, where those apply.
    """

    scheme: str
    ids: tuple[str, ...]
    observed: np.ndarray
    predicted: np.ndarray
    r2: float
    rmse: float
    mae: float
    mape: float | None
    bias: float
    coverage: float
    r2_low: float
    r2_clusters: float | None = None
    r2_within: float | None = None
    simulated: bool = False
    group: str | None = None  # the column whose rows were held out together

    @property
    def scores(self) -> dict[str, str | float | None]:
        names = "scheme", "r2", "rmse", "mae", "mape", "bias", "coverage"
        return {name: getattr(self, name) for name in names}

    @property
    def skilful(self) -> bool:
        """Whether the model is shown to beat the mean at places that it has not seen."""
        return (
            self.r2_low > 0 and min(self.r2, self.r2 if self.r2_clusters is None else self.r2_clusters) >= LEAST_SKILL
        )

    @property
    def verdict(self) -> str:
        if self.r2 < LEAST_SKILL:
            return (
                f"The model has no skill: on held-out samples it does no better than their mean "
                f"(R2 {self.r2:.2f}). Do not rely on its predictions or maps."
            )
        if self.simulated:
            return (
                f"The model was fitted to simulations, and explains {self.r2:.0%} of the variation in held-out "
                "ones. That says little of real plants: check it against a few measured values."
            )
        if self.r2_low <= 0:
            text = (
                f"The model shows no skill beyond chance: with so few independent samples, its R2 of "
                f"{self.r2:.2f} could as well be zero. Add samples before you rely on it."
            )
        else:
            strength = "only " if self.r2 < GOOD_SKILL else ""
            text = f"The model explains {strength}{self.r2:.0%} of the variation in held-out samples."
        if self.r2_clusters is not None:
            meaning = ", so it has no skill at new places" if self.r2_clusters < LEAST_SKILL else ""
            text += (
                f" The samples cluster on the ground, and with whole clusters left out R2 is "
                f"{self.r2_clusters:.2f}{meaning}. Name the clusters with --group."
            )
        if self.r2_within is not None:
            meaning = ", so its skill comes from telling dates apart" if self.r2_within < LEAST_SKILL else ""
            text += f" Within dates R2 is {self.r2_within:.2f}{meaning}."
        return text
