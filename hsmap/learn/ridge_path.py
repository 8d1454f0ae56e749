"""Ridge regression at every strength from one decomposition, scored by its closed-form held-out error."""

from typing import NamedTuple

import numpy as np

from hsmap.features.components import principal_axes
from hsmap.learn.training import Training

STRENGTHS = np.logspace(-6, 3, 19)
FEWEST_GROUPS = 3


class RidgeFit(NamedTuple):
    error: float  # the mean squared held-out error, with that from pixel noise
    strength: float
    weights: np.ndarray  # features by 1
    intercept: np.ndarray


def best_ridge(features: np.ndarray, noisy: np.ndarray | None, training: Training) -> RidgeFit:
    """The ridge fit with the least error. `noisy` holds the same features of the noisy copies."""
    strengths = np.array([training.params["alpha"]]) if "alpha" in training.params else STRENGTHS
    mean, centre = features.mean(axis=0), training.target.mean()
    centred, target = features - mean, training.target - centre
    squares, axes = principal_axes(centred)
    basis = centred @ axes.T / np.sqrt(squares)
    shrinkage = squares / (squares + strengths[:, None])  # strengths by components
    fitted = shrinkage * (basis.T @ target)
    errors = np.mean(_held_out(basis, shrinkage, target - fitted @ basis.T, training.groups) ** 2, axis=1)
    weights = (fitted / np.sqrt(squares)) @ axes
    if noisy is not None:
        errors += np.mean(((noisy - features[training.noisy_rows]) @ weights.T) ** 2, axis=0)
    best = int(np.nan_to_num(errors, nan=np.inf).argmin())
    return RidgeFit(errors[best], strengths[best], weights[best, :, None], np.array([centre - mean @ weights[best]]))


def _held_out(basis: np.ndarray, shrinkage: np.ndarray, residuals: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Each sample's residual had its group been left out: (I - H_gg)^-1 r_g, with H the hat matrix."""
    with np.errstate(divide="ignore", invalid="ignore"):
        result = residuals / (1 - 1 / len(basis) - shrinkage @ (basis**2).T)
    labels, sizes = np.unique(groups, return_counts=True)
    for label in labels[sizes > 1] if len(labels) >= FEWEST_GROUPS else ():
        rows = np.flatnonzero(groups == label)
        for i, shrunk in enumerate(shrinkage):
            hat = (basis[rows] * shrunk) @ basis[rows].T + 1 / len(basis)
            result[i, rows] = np.linalg.solve((1 + 1e-12) * np.eye(len(rows)) - hat, residuals[i, rows])
    return result
