"""Cross-validation schemes. Rows of one group always share a fold."""

import re

import numpy as np

from hsmap.errors import HsmapError

Fold = tuple[np.ndarray, np.ndarray]  # the rows that train, and the rows that test
DEFAULTS = ((30, "loo"), (2000, "kfold:10"), (np.inf, "split:0.8"))  # each for up to this many groups
INNER_FOLDS = 5
FEWEST_TO_TRAIN = 3
CLUSTER_GAP = 4


def outer_folds(
    cv: str | None, groups: np.ndarray, seed: int, strata: np.ndarray | None = None
) -> tuple[str, list[Fold]]:
    """The scheme's name and its folds. The default suits the number of groups.

    With `strata`, a number for each row, every fold gets its share of each level.
    """
    count, turn = len(np.unique(groups)), _turns(groups, seed, strata)
    scheme = str(cv).strip().lower() if cv else next(name for most, name in DEFAULTS if count <= most)
    if scheme == "loo":
        folds = _deal(turn, count)
    elif (k := re.fullmatch(r"kfold(?::([2-9]|[1-9]\d+))?", scheme)) is not None:
        folds = _deal(turn, min(int(k[1] or 10), count))
        scheme = f"kfold:{len(folds)}"
    elif share := re.fullmatch(r"split:(0?\.\d+)", scheme):
        # Evenly spaced turns train, so that this is stratified if they are.
        trains = (turn * round(float(share[1]) * count) + seed) % count < round(float(share[1]) * count)
        folds = [(np.flatnonzero(trains), np.flatnonzero(~trains))]
    else:
        raise HsmapError(f"--cv cannot be '{cv}'. Use loo, kfold:10 or split:0.7.")
    if min(len(train) for train, _ in folds) < FEWEST_TO_TRAIN or sum(len(test) for _, test in folds) < 3:
        raise HsmapError(
            f"--cv {scheme} on {count} independent samples or groups leaves too few to train or test on. "
            "Add samples, or change --cv or --group."
        )
    return scheme, folds


def tuning_groups(groups: np.ndarray) -> np.ndarray:
    """The groups that tuning keeps whole. With too few to tune on, rows stand alone."""
    return groups if len(np.unique(groups)) >= 3 else np.arange(len(groups))


def inner_folds(groups: np.ndarray, seed: int, count: int = INNER_FOLDS) -> list[Fold]:
    return _deal(_turns(groups, seed), min(count, len(np.unique(groups))))


def clusters(points: np.ndarray) -> np.ndarray | None:
    """A label per point where the points lie in three or more clumps, far apart for their size."""
    from scipy.cluster.hierarchy import fcluster, linkage

    distinct, place = np.unique(points, axis=0, return_inverse=True)
    if not 6 <= len(distinct) <= 5000 or not np.isfinite(distinct).all():
        return None
    tree = linkage(distinct, "single")
    links = tree[:, 2]
    jumps = np.flatnonzero(links[1:-1] > CLUSTER_GAP * links[:-2])
    jumps = jumps[jumps + 1 >= len(distinct) / 3]
    if not len(jumps):
        return None
    labels = fcluster(tree, links[jumps[0]], "distance")[place.ravel()]
    return labels if np.bincount(labels).max() <= 0.6 * len(labels) else None  # else one site and some strays


def joined(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """The finest groups that split none of `one` and none of `other`. Both are codes counted from zero."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    size = one.max() + other.max() + 2
    links = coo_array((np.ones(len(one)), (one, one.max() + 1 + other)), shape=(size, size))
    return connected_components(links, directed=False)[1][one]


def _turns(groups: np.ndarray, seed: int, strata: np.ndarray | None = None) -> np.ndarray:
    """For each row, its group's place in a random order, which runs through the strata one by one."""
    labels, first, codes = np.unique(groups, return_index=True, return_inverse=True)
    shuffled = np.random.default_rng(seed).permutation(len(labels))
    return (shuffled if strata is None else np.argsort(np.lexsort((shuffled, strata[first]))))[codes]


def _deal(turns: np.ndarray, count: int) -> list[Fold]:
    return [(np.flatnonzero(turns % count != k), np.flatnonzero(turns % count == k)) for k in range(count)]
