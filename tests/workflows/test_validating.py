import warnings

from sklearn.linear_model import Ridge

import hsmap
from tests.makers import spectra_table


class Noisy(Ridge):
    def fit(self, X, y):
        warnings.resetwarnings()  # as a forest's workers do
        warnings.warn("from a library", stacklevel=1)
        return super().fit(X, y)


def test_a_library_that_empties_the_warning_filters_stays_quiet():
    with warnings.catch_warnings(record=True, action="always") as heard:
        hsmap.train(spectra_table(20), "cab", model=Noisy(), cv="kfold:2")
    assert [str(one.message) for one in heard] == []
