import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hsmap import HsmapError
from hsmap.core.statistic import check_statistic, reduce, reduce_cells

NUMPY = {
    "median": np.nanmedian,
    "mean": np.nanmean,
    "sd": np.nanstd,
    "min": np.nanmin,
    "max": np.nanmax,
    "p10": lambda values, axis: np.nanpercentile(values, 10, axis),
}


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@given(
    st.sampled_from(list(NUMPY)),
    st.integers(1, 40) | st.integers(199, 260),
    st.floats(0, 1) | st.floats(0, 0.005),
    st.integers(0, 2**16),
)
def test_statistics_equal_numpy_s_with_any_share_missing(name, count, missing, seed):
    random = np.random.default_rng(seed)
    values = np.where(random.random((7, count)) < missing, np.nan, random.normal(size=(7, count))).astype("f4")
    np.testing.assert_allclose(reduce(values.copy(), name), NUMPY[name](values, axis=1), atol=1e-6)


def test_cells_are_squares_of_pixels():
    values = np.arange(24, dtype="f4").reshape(1, 4, 6)
    assert reduce_cells(values, 2, "median").tolist() == [[[3.5, 5.5, 7.5], [15.5, 17.5, 19.5]]]


def test_an_unknown_statistic_is_refused():
    with pytest.raises(HsmapError, match="p10"):
        check_statistic("p101")
