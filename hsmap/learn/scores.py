"""From out-of-fold predictions to a validation record and an interval."""

from collections.abc import Sequence

import numpy as np

from hsmap.model.intervals import conformal_half_width
from hsmap.model.validation import Validation, r_squared

REDRAWS = 400


def score(
    scheme: str,
    ids: Sequence[str],
    observed: np.ndarray,
    predicted: np.ndarray,
    groups: np.ndarray,
    widening: np.ndarray,
) -> tuple[Validation, float]:
    """The record, and the interval's half-width before it is widened for each sample's distance."""
    errors = predicted - observed
    sizes = np.abs(errors) / widening
    groups = np.unique(groups, return_inverse=True)[1]
    # Each sample is checked against an interval that was set without its own group.
    fold = groups % 20 if groups.max() else np.arange(len(groups)) % 20
    covered = sum(np.sum(sizes[fold == k] <= conformal_half_width(sizes[fold != k])) for k in np.unique(fold))
    validation = Validation(
        scheme=scheme,
        ids=tuple(ids),
        observed=observed,
        predicted=predicted,
        r2=r_squared(observed, predicted),
        rmse=float(np.sqrt(np.mean(errors**2))),
        mae=float(np.mean(np.abs(errors))),
        mape=float(100 * np.mean(np.abs(errors / observed))) if observed.all() else None,
        bias=float(errors.mean()),
        coverage=float(covered / len(errors)),
        r2_low=_lowest_likely_r2(observed, errors, groups),
    )
    return validation, conformal_half_width(sizes)


def r_squared_within(observed: np.ndarray, predicted: np.ndarray, labels: np.ndarray) -> float | None:
    """R2 against the mean of each label's own samples, where there are a few labels with several samples."""
    _, codes, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    spread = np.sum((observed - (np.bincount(codes, observed) / sizes)[codes]) ** 2)
    if len(sizes) < 2 or np.median(sizes) < 5 or spread == 0:
        return None
    return float(1 - np.sum((predicted - observed) ** 2) / spread)


def _lowest_likely_r2(observed: np.ndarray, errors: np.ndarray, groups: np.ndarray) -> float:
    """The 5th percentile of R2 over bootstrap draws of whole groups."""
    count = groups.max() + 1
    sse, sst = np.bincount(groups, errors**2), np.bincount(groups, (observed - observed.mean()) ** 2)
    random = np.random.default_rng(0)
    draws = (random.integers(count, size=count) for _ in range(REDRAWS))
    return float(np.percentile([1 - sse[draw].sum() / max(sst[draw].sum(), 1e-300) for draw in draws], 5))
