"""Random forests, and the export of scikit-learn's trees."""

from collections.abc import Sequence

import numpy as np
from sklearn.ensemble import RandomForestRegressor
from sklearn.tree import DecisionTreeRegressor

from hsmap.learn.training import Training
from hsmap.model.forms import DEEPEST_TREE, Trees
from hsmap.model.model import Member

TREES = 200


def fit_forest(training: Training) -> list[Member]:
    forest = RandomForestRegressor(
        int(training.params.get("trees", TREES)),
        min_samples_leaf=int(training.params.get("leaf", 1)),
        max_depth=DEEPEST_TREE,
        random_state=training.seed,
    ).fit(training.features.view("all"), training.target)
    return [Member("all", export_trees(forest.estimators_, 1 / len(forest.estimators_)))]


def export_trees(estimators: Sequence[DecisionTreeRegressor], weight: float) -> Trees:
    """The form for the sum of these trees, each times `weight`."""
    trees = [estimator.tree_ for estimator in estimators]
    roots = np.cumsum([0] + [tree.node_count for tree in trees[:-1]])
    parts = []
    for root, tree in zip(roots, trees, strict=True):
        splits = tree.children_left >= 0
        # Renumber the nodes so that each right child follows its left one.
        order = np.append(0, np.column_stack([tree.children_left, tree.children_right])[splits])
        place = np.argsort(order)
        child = root + np.where(splits, place[tree.children_left], place)
        threshold = np.where(splits, tree.threshold, np.inf)
        parts.append([part[order] for part in (tree.feature * splits, threshold, child, tree.value[:, :, 0])])
    feature, threshold, child, value = map(np.concatenate, zip(*parts, strict=True))
    rounded = threshold.astype(np.float32)
    return Trees(
        roots=roots.astype(np.uint32),
        depths=np.array([tree.max_depth for tree in trees], np.uint32),
        feature=feature.astype(np.uint32),
        # Rounding down keeps every float32 feature on the side of the split that it was on.
        threshold=np.where(rounded > threshold, np.nextafter(rounded, -np.float32(np.inf)), rounded),
        child=child.astype(np.uint32),
        value=(weight * value).astype(np.float32),
        offset=np.zeros(value.shape[1], np.float32),
    )
