"""Ridge regression at every strength from one decomposition, scored by its closed-form held-out error."""

from typing import NamedTuple

import numpy as np

from hsmap.features.components import principal_axes
from hsmap.learn.training import Training

STRENGTHS = np.logspace(-6, 3, 19)


class RidgeFit(NamedTuple):
    error: float  # the mean squared held-out error, with that from pixel noise
    weights: np.ndarray  # features by 1
    intercept: np.ndarray


def best_ridge(features: np.ndarray, noisy: np.ndarray, training: Training) -> RidgeFit:
    """The ridge fit with the least error. `noisy` holds the same features of the noisy copies."""
    strengths = np.array([training.params["alpha"]]) if "alpha" in training.params else STRENGTHS
    mean, centre = features.mean(axis=0), training.target.mean()
    centred, target = features - mean, training.target - centre
    squares, axes = principal_axes(centred)
    basis = centred @ axes.T / np.sqrt(squares)
    shrinkage = squares / (squares + strengths[:, None])  # strengths by components
    fitted = shrinkage * (basis.T @ target)
    errors = np.mean(_held_out(basis, shrinkage, target - fitted @ basis.T, training.groups) ** 2, axis=1)
    weights = axes.T @ (fitted / np.sqrt(squares)).T
    errors += training.noise_error(features, noisy, weights)
    best = int(np.nan_to_num(errors, nan=np.inf).argmin())
    return RidgeFit(errors[best], weights[:, [best]], centre - mean @ weights[:, [best]])


def _held_out(basis: np.ndarray, shrinkage: np.ndarray, residuals: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Each sample's residual had its group been left out: (I - H_gg)^-1 r_g, with H the hat matrix."""
    with np.errstate(divide="ignore", invalid="ignore"):
        result = residuals / (1 - 1 / len(basis) - shrinkage @ (basis**2).T)
    labels, sizes = np.unique(groups, return_counts=True)
    for label in labels[sizes > 1]:
        rows = np.flatnonzero(groups == label)
        for some in np.array_split(np.arange(len(shrinkage)), 1 if len(rows) < 300 else len(shrinkage)):
            hat = (basis[rows] * shrinkage[some, None]) @ basis[rows].T + 1 / len(basis)
            left = (1 + 1e-12) * np.eye(len(rows)) - hat
            result[np.ix_(some, rows)] = np.linalg.solve(left, residuals[np.ix_(some, rows)][..., None])[..., 0]
    return result
