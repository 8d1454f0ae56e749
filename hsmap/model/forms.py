"""The array forms that every fitted regressor is exported to. Each maps features to samples by traits.

A form computes in the precision of its own arrays: float32, unless the fit needs more.
"""

import msgspec
import numpy as np

DEEPEST_TREE = 1000


class Linear(msgspec.Struct, frozen=True, eq=False, tag="linear"):
    """features @ weights + intercept."""

    weights: np.ndarray
    intercept: np.ndarray

    def __call__(self, features: np.ndarray) -> np.ndarray:
        return features @ self.weights + self.intercept


class Kernel(msgspec.Struct, frozen=True, eq=False, tag="kernel"):
    """Gaussian bumps round `support` points, in the space that `projection` maps the features to."""

    projection: Linear
    support: np.ndarray
    gamma: float
    output: Linear

    def __call__(self, features: np.ndarray) -> np.ndarray:
        return self.output(gaussian(self.projection(features), self.support, self.gamma))


def gaussian(points: np.ndarray, support: np.ndarray, gamma: float) -> np.ndarray:
    """exp(-gamma x squared distance), points by support."""
    exponent = (2 * gamma * support) @ points.T
    exponent -= gamma * np.einsum("ij,ij->i", support, support)[:, None]
    exponent -= gamma * np.einsum("ij,ij->i", points, points)
    return np.exp(exponent, out=exponent).T


class Trees(msgspec.Struct, frozen=True, eq=False, tag="trees"):
    """The sum of the trees' leaves, plus `offset`.

    From a node, a sample moves to `child`, or to the node after it if its `feature` exceeds `threshold`.
    A leaf is its own child, with an infinite threshold, so a tree is walked for its depth with no branch.
    """

    roots: np.ndarray
    depths: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    child: np.ndarray
    value: np.ndarray  # nodes by traits
    offset: np.ndarray

    def __post_init__(self) -> None:
        # The kernel checks no index, and these arrays may come from a stranger's file.
        nodes = len(self.child)
        links = self.roots, self.depths, self.feature, self.child
        if not (
            all(array.dtype == np.uint32 and array.ndim == 1 for array in links)
            and self.threshold.dtype == self.value.dtype == np.float32
            and self.feature.shape == self.threshold.shape == (nodes,) == self.value.shape[:-1]
            and self.roots.shape == self.depths.shape
            and self.roots.max() < nodes
            and self.depths.max() <= DEEPEST_TREE
            and (self.child.astype(np.int64) + (self.threshold != np.inf)).max() < nodes
        ):
            raise ValueError("the trees' links are broken")

    def __call__(self, features: np.ndarray) -> np.ndarray:
        from hsmap.model.tree_walk import walk

        if self.feature.max() >= features.shape[1]:
            raise ValueError("the trees use a feature that the recipe lacks")
        by_feature = np.ascontiguousarray(features.T, np.float32)
        arrays = self.roots, self.depths, self.feature, self.threshold, self.child, self.value
        return walk(by_feature, *arrays).T + self.offset


Form = Linear | Kernel | Trees
