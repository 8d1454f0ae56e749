"""`--select` and `--drop-outliers`, on one training fold."""

import re
from dataclasses import replace

import numpy as np
from sklearn.ensemble import IsolationForest

from hsmap.errors import HsmapError
from hsmap.features.pairs import every_step
from hsmap.features.recipe import Recipe
from hsmap.learn import selectors
from hsmap.learn.folds import tuning_groups
from hsmap.learn.training import Samples

OUTLIER_SHARE = 0.05


def selected(select: str, recipe: Recipe, samples: Samples, seed: int) -> Recipe:
    """The recipe with only the chosen features.

    `vip` and `importance` judge them all. The others choose among the bands, if any are features.
    """
    words = re.fullmatch(r"(vip|importance)|(pearson|spa|pairs)(?::([1-9]\d{0,3}))?", select.strip().lower())
    if not words:
        raise HsmapError(f"--select cannot be '{select}'. Use vip, importance, pearson:30, spa:30 or pairs.")
    features, count = recipe(samples.inputs), {"count": int(words[3])} if words[3] else {}
    if words[2] == "pairs":
        bands = recipe.bands.take(recipe.spectrum)
        some = every_step(bands.wavelengths)
        if len(some) < 2:
            raise HsmapError("--select pairs needs bands among the features. Add bands to --features.")
        search, names = (
            selectors.BandPairs(**count).fit(features.spectrum[:, some], samples.target),
            bands.take(some).names,
        )
        pairs = tuple((kind, names[a], names[b]) for kind, a, b in search.pairs_)
        return replace(recipe, spectrum=recipe.spectrum[:0], pairs=pairs)
    selector = {
        "vip": selectors.VIPSelector(),
        "importance": selectors.ImportanceSelector(random_state=seed),
        "pearson": selectors.PearsonSelector(**count),
        "spa": selectors.SuccessiveProjections(**count),
    }[words[1] or words[2]]
    judged = features.spectrum if words[2] and len(recipe.spectrum) else features.view("all")
    keep = np.ones(len(recipe.names), bool)
    keep[: judged.shape[1]] = selector.fit(judged, samples.target, tuning_groups(samples.groups)).get_support()
    return recipe.keeping(keep)


def inliers(recipe: Recipe, samples: Samples, seed: int) -> np.ndarray:
    """The rows that are left once an isolation forest has dropped the oddest twentieth of the spectra."""
    values = recipe(samples.inputs).view("all")
    oddness = -IsolationForest(random_state=seed).fit(values).score_samples(values)
    return np.sort(np.argsort(oddness, kind="stable")[: len(values) - int(OUTLIER_SHARE * len(values))])
