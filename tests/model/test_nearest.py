import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import KDTree

from hsmap.model.nearest import Tree


@given(st.sampled_from([1, 63, 65, 700]), st.integers(1, 12), st.integers(1, 60), st.integers(0, 2**16))
def test_neighbours_are_those_of_scipy_s_tree(entries, dimensions, count, seed):
    random, count = np.random.default_rng(seed), min(count, entries)
    points, queries = (random.normal(size=(n, dimensions)).round(1).astype("f4") for n in (entries, 20))
    found = np.linalg.norm(points[Tree(points).query(queries, count)] - queries[:, None], axis=2)
    np.testing.assert_allclose(found, KDTree(points).query(queries, [*range(1, count + 1)])[0], atol=1e-5)
