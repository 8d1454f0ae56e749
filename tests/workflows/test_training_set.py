import warnings

import pytest

import hsmap


@pytest.mark.parametrize(("cover", "told"), [(0.5, True), (0.9, False)])
def test_medians_of_half_bare_plots_are_warned_of(job, cover, told):
    with warnings.catch_warnings(record=True, action="always") as heard:
        hsmap.train(job.plots.assign(cover=cover), "ccc", model="ridge", cv="kfold:2")
    assert any("--stat mean" in str(notice.message) for notice in heard) == told
