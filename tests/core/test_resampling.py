import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hsmap.core.bands import Bands
from hsmap.core.resampling import Resampling


def resample(source, values, target, **options):
    resampling = Resampling.between(source, target, **options)
    return resampling(np.asarray(values, "f4")[None, resampling.needs])[0]


def test_a_coarser_band_has_a_gaussian_response():
    nm = np.arange(400.0, 700)
    # A Gaussian of variance s2 turns (x - c)^2 into s2, and FWHM = sqrt(8 ln 2) s.
    found = resample(Bands.at(nm), (nm - 550) ** 2, Bands.at([550], [20]))
    assert found[0] == pytest.approx(20**2 / (8 * np.log(2)), rel=5e-3)


@given(st.integers(0, 2**16))
def test_finer_bands_are_interpolated(seed):
    random = np.random.default_rng(seed)
    nm, values = np.arange(400.0, 700, 10), random.random(30)
    wanted = np.arange(400 + random.random(), 690, 3)
    assert resample(Bands.at(nm), values, Bands.at(wanted)) == pytest.approx(np.interp(wanted, nm, values), abs=2e-3)


def test_nothing_is_extrapolated_or_carried_over_a_gap():
    nm = np.arange(400.0, 500, 10)
    source = Bands.at(nm).without((nm == 440) | (nm == 450))
    found = resample(source, nm, Bands.at([395, 405, 435, 445, 465, 495], np.full(6, 5)))
    np.testing.assert_allclose(found, [np.nan, 405, np.nan, np.nan, 465, np.nan])


def test_a_sensor_is_not_blurred_to_match_itself():
    nm = np.arange(400.0, 500, 2)
    assert Resampling.between(Bands.at(nm), Bands.at(nm, np.full(50, 6)).take(np.array([3, 30]))).weights is None


def test_five_broad_bands_do_not_stand_for_a_spectrum():
    camera = Bands.at([475, 560, 668, 717, 842])
    assert not Resampling.between(camera, Bands.at(np.arange(480, 840, 5)), resolved=True).covered.all()


def test_a_missing_value_spoils_only_the_bands_that_use_it():
    found = resample(Bands.at([400, 410, 420, 430]), [np.nan, 1, 2, 3], Bands.at([405, 415, 425]))
    np.testing.assert_allclose(found, [np.nan, 1.5, 2.5])
