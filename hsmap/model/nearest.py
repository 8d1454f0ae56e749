"""Exact nearest neighbours in a few dimensions: a k-d tree whose leaves are scanned with vector instructions.

SciPy's tree takes one point at a time in float64, which is several times slower at 50 neighbours.
"""

import numpy as np

from hsmap.core.jit import kernel

LEAF = 64
FAR = 1e15  # where the points that fill up the leaves lie


class Tree:
    """A complete binary tree in heap order: node i has the children 2i and 2i + 1, and the root is 1."""

    def __init__(self, points: np.ndarray) -> None:
        leaves = 1 << int(np.ceil(np.log2(max(len(points) / LEAF, 1))))
        groups = [np.arange(len(points))]
        self._boxes = np.zeros((2 * leaves, 2, points.shape[1]), np.float32)
        for node in range(1, 2 * leaves):
            own = points[groups[node - 1]]
            self._boxes[node] = own.min(axis=0), own.max(axis=0)
            if node < leaves:
                order = np.argpartition(own[:, own.var(axis=0).argmax()], len(own) // 2)
                groups += np.split(groups[node - 1][order], [len(own) // 2])
        self._entries = np.zeros((leaves, LEAF), np.int32)
        self._points = np.full((leaves, points.shape[1], LEAF), FAR, np.float32)
        for leaf, group in enumerate(groups[leaves - 1 :]):
            self._entries[leaf, : len(group)], self._points[leaf, :, : len(group)] = group, points[group].T

    def query(self, points: np.ndarray, count: int) -> np.ndarray:
        """For each point, the positions of the `count` nearest, the closest first."""
        if points.shape[1] != self._points.shape[1]:
            raise ValueError("the points do not fit the tree")
        queries = np.ascontiguousarray(np.clip(points, -1e6, 1e6), np.float32)
        return _search(self._boxes, self._points, self._entries, queries, count)


@kernel
def _search(boxes: np.ndarray, points: np.ndarray, entries: np.ndarray, queries: np.ndarray, count: int) -> np.ndarray:
    leaves, dimensions = points.shape[:2]
    found = np.zeros((len(queries), count), np.int32)
    best, distances = np.empty(count, np.float32), np.empty(LEAF, np.float32)
    nodes, gaps = np.empty(64, np.int64), np.empty(64, np.float32)
    for q in range(len(queries)):
        query, result = queries[q], found[q]
        best[:] = np.inf
        nodes[0], gaps[0], waiting = 1, 0, 1
        while waiting:
            waiting -= 1
            node = nodes[waiting]
            if gaps[waiting] >= best[count - 1]:
                continue
            if node < leaves:
                left, right = _gap(boxes, 2 * node, query), _gap(boxes, 2 * node + 1, query)
                nodes[waiting], gaps[waiting] = 2 * node + (left < right), max(left, right)
                nodes[waiting + 1], gaps[waiting + 1] = 2 * node + (left >= right), min(left, right)
                waiting += 2
                continue
            leaf = node - leaves
            distances[:] = 0
            for d in range(dimensions):
                for i in range(LEAF):
                    step = points[leaf, d, i] - query[d]
                    distances[i] += step * step
            for i in range(LEAF):
                if distances[i] < best[count - 1]:
                    _insert(best, result, distances[i], entries[leaf, i])
    return found


@kernel
def _gap(boxes: np.ndarray, node: int, query: np.ndarray) -> float:
    """The squared distance from a point to a node's box."""
    total = np.float32(0)
    for d in range(len(query)):
        step = max(boxes[node, 0, d] - query[d], query[d] - boxes[node, 1, d], np.float32(0))
        total += step * step
    return total  # type: ignore[return-value]


@kernel
def _insert(best: np.ndarray, result: np.ndarray, distance: float, entry: int) -> None:
    place = len(best) - 1
    while place and best[place - 1] > distance:
        best[place], result[place] = best[place - 1], result[place - 1]
        place -= 1
    best[place], result[place] = distance, entry
