"""The default model: a blend of linear and Gaussian kernel ridge regressions on several views of the spectrum."""

from collections.abc import Iterator

import numpy as np

from hsmap.features.components import principal_axes
from hsmap.features.recipe import View
from hsmap.features.transforms import savitzky_golay
from hsmap.learn.ridge_path import best_ridge
from hsmap.learn.scaling import Scaling
from hsmap.learn.training import Training
from hsmap.model.forms import Form, Kernel, Linear, gaussian
from hsmap.model.model import Member

GAMMAS = (0.01, 0.05, 0.25)
SHARPNESS = 4  # a member's weight is (best MSE / its MSE) to this power
NEGLIGIBLE = 0.03  # share of the total weight below which a member is not worth computing for every pixel
MOST_SUPPORT = 600  # beyond this many rows the kernel is of low rank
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
    scaling = Scaling(training.features.view(view), matrix)
    values = scaling(training.features.view(view))
    noisy = scaling(training.noisy.view(view)) if training.noisy else None
    line = best_ridge(values, noisy, training)
    yield line.error, scaling.then(line.weights, line.intercept)

    # Distances are taken along the leading axes. That is cheaper, and it sheds most of a pixel's noise.
    axes = principal_axes(values)[1][: MOST_AXES if noisy is None else MOST_AXES_FOR_PIXELS].T
    points = values @ axes
    noisy_points = None if noisy is None else noisy @ axes
    support = points[np.sort(np.random.default_rng(training.seed).permutation(len(points))[:MOST_SUPPORT])]
    bumps = []
    for gamma in GAMMAS:
        sizes, vectors = np.linalg.eigh(gaussian(support, support, gamma))
        kept = sizes > 1e-12 * sizes[-1]
        whitening = vectors[:, kept] / np.sqrt(sizes[kept])  # ridge on these features is kernel ridge
        lifted = None if noisy_points is None else gaussian(noisy_points, support, gamma) @ whitening
        fit = best_ridge(gaussian(points, support, gamma) @ whitening, lifted, training)
        output = Linear(whitening @ fit.weights, fit.intercept)
        bumps.append((fit.error, Kernel(scaling.then(axes), support, gamma, output)))
    yield min(bumps, key=lambda bump: bump[0])
