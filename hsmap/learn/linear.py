"""Least squares, ridge and partial least squares."""

import warnings

import numpy as np
from sklearn.cross_decomposition import PLSRegression
from sklearn.linear_model import LinearRegression

from hsmap.learn.folds import inner_folds
from hsmap.learn.ridge_path import best_ridge
from hsmap.learn.scaling import Scaling
from hsmap.learn.training import Training
from hsmap.model.model import Member

MOST_COMPONENTS = 25

# Fewer components already fit exactly. It is set here, as `catch_warnings` is not safe among threads.
warnings.filterwarnings("ignore", "[yY] residual is constant")


def fit_linear(training: Training) -> list[Member]:
    scaling, values, _ = _scaled(training)
    line = LinearRegression().fit(values, training.target)
    return [Member("all", scaling.then(line.coef_[:, None], line.intercept_))]


def fit_ridge(training: Training) -> list[Member]:
    scaling, values, noisy = _scaled(training, each=True)
    line = best_ridge(values, noisy, training)
    return [Member("all", scaling.then(line.weights, line.intercept))]


def fit_pls(training: Training) -> list[Member]:
    """PLSR with the number of components that has the least PRESS."""
    scaling, values, noisy = _scaled(training)
    target = training.target
    weights = _pls_path(values, target, int(training.params.get("components", MOST_COMPONENTS)))
    best = -1
    if "components" not in training.params:
        errors = np.zeros(weights.shape[1])
        for train, test in inner_folds(training.groups, training.seed):
            path = _pls_path(values[train], target[train], len(errors))
            predicted = (values[test] - values[train].mean(axis=0)) @ path + target[train].mean()
            press = np.sum((predicted - target[test, None]) ** 2, axis=0)
            errors += np.pad(press, (0, len(errors) - len(press)), constant_values=np.inf) / len(target)
        best = int(np.argmin(errors + training.noise_error(values, noisy, weights)))
    return [Member("all", scaling.then(weights[:, [best]], target.mean()))]


def _pls_path(values: np.ndarray, target: np.ndarray, most: int) -> np.ndarray:
    """Features by counts of components: the weights with 1, 2, ... of them. The components nest."""
    centred = values - values.mean(axis=0)
    rank = np.linalg.matrix_rank(centred, rtol=1e-6) if np.ptp(target) else 0
    if rank == 0:
        return np.zeros((values.shape[1], 1))
    pls = PLSRegression(max(1, min(most, rank)), scale=False).fit(values, target)
    return np.cumsum(pls.x_rotations_ * pls.y_loadings_, axis=1)


def _scaled(training: Training, each: bool = False) -> tuple[Scaling, np.ndarray, np.ndarray]:
    """Bands alone keep their relative spread, as is usual. Features in mixed units are each standardised."""
    values = training.features.view("all")
    scaling = Scaling(values, each=each or training.features.others.shape[1] > 0)
    return scaling, scaling(values), scaling(training.noisy.view("all"))
