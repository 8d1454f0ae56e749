"""The default model: a blend of linear and Gaussian kernel ridge regressions on several views of the spectrum."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from hsmap.features.components import principal_axes
from hsmap.features.recipe import View
from hsmap.features.transforms import savitzky_golay
from hsmap.learn.ridge_path import RidgeFit, best_ridge
from hsmap.learn.scaling import Scaling
from hsmap.learn.training import Training
from hsmap.model.forms import Form, Kernel, Linear, gaussian
from hsmap.model.model import Member

GAMMAS = (0.01, 0.05, 0.25)
SHARPNESS = 4  # a member's weight is (best MSE / its MSE) to this power
NEGLIGIBLE = 0.03  # share of the total weight below which a member is not worth computing for every pixel
FEWEST_SUPPORT, MOST_SUPPORT = 96, 600  # cells make up the fewest; beyond the most, the kernel is of low rank
SCATTER = 0.35  # the share of a cell's difference from its plot's mean that counts as error
MOST_AXES, MOST_AXES_FOR_PIXELS = 128, 24
FEWEST_BANDS_FOR_SHAPE = 5


def fit_auto(training: Training) -> list[Member]:
    candidates = [(view, *fit) for view, matrix in _views(training) for fit in _fits(training, view, matrix)]
    errors = np.array([error for _, error, _ in candidates]) + 1e-30
    weights = (errors.min() / errors) ** SHARPNESS
    weights[weights < NEGLIGIBLE * weights.sum()] = 0
    weights /= weights.sum()
    return [Member(view, form, float(w)) for (view, _, form), w in zip(candidates, weights, strict=True) if w]


def _views(training: Training) -> Iterator[tuple[View, np.ndarray | None]]:
    if len(training.bands):
        yield from (("spectrum", None), ("log", None))
    if len(training.bands) >= FEWEST_BANDS_FOR_SHAPE:
        yield from (("snv", None), ("log", savitzky_golay(training.bands, 9, 2, 1)))
    if training.features.others.shape[1]:
        yield "others", None


def _fits(training: Training, view: View, matrix: np.ndarray | None) -> Iterator[tuple[float, Form]]:
    """The linear fit and the best Gaussian one on a view, each with its error."""
    seen = np.vstack([training.features.view(view), training.cells.view(view)])
    scaling = Scaling(seen, matrix)
    values, noisy = scaling(seen), scaling(training.noisy.view(view))
    line = _ridge(values, noisy, training)
    yield line.error, scaling.then(line.weights, line.intercept)

    # Distances are taken along the leading axes. That is cheaper, and it sheds most of a pixel's noise.
    axes = principal_axes(values)[1][: MOST_AXES_FOR_PIXELS if len(noisy) else MOST_AXES].T
    points, noisy = values @ axes, noisy @ axes
    plots, random = len(training.target), np.random.default_rng(training.seed)
    order = np.append(random.permutation(plots), plots + random.permutation(len(training.cell_rows)))
    support = points[order[: np.clip(plots, FEWEST_SUPPORT, MOST_SUPPORT)]]
    bumps = []
    for gamma in GAMMAS:
        sizes, vectors = np.linalg.eigh(gaussian(support, support, gamma))
        kept = sizes > 1e-12 * sizes[-1]
        whitening = vectors[:, kept] / np.sqrt(sizes[kept])  # ridge on these features is kernel ridge
        fit = _ridge(
            gaussian(points, support, gamma) @ whitening, gaussian(noisy, support, gamma) @ whitening, training
        )
        output = Linear(whitening @ fit.weights, fit.intercept)
        bumps.append((fit.error, Kernel(scaling.then(axes), support, gamma, output)))
    yield min(bumps, key=lambda bump: bump[0])


def _ridge(features: np.ndarray, noisy: np.ndarray, training: Training) -> RidgeFit:
    """Ridge on the features of the plots and then their cells.

    A lab value holds for the mean of a plot's cells, not for each. Drawing the cells toward that mean makes the
    loss the error of the mean plus a small share of the scatter, which does not flatten real variation.
    """
    plots, rows = len(training.target), training.cell_rows
    means = np.zeros((plots, features.shape[1]))
    np.add.at(means, rows, features[plots:] / np.bincount(rows)[rows, None])
    drawn = np.vstack([features[:plots], means[rows] + SCATTER * (features[plots:] - means[rows])])
    target, groups = (np.append(values, values[rows]) for values in (training.target, training.groups))
    return best_ridge(drawn, noisy, replace(training, target=target, groups=groups))
