import numpy as np
import pytest
from scipy.ndimage import gaussian_filter1d

from hsmap.core.radiometry import sensor_noise
from tests.makers import leaf_spectra


@pytest.mark.parametrize("pixels", [300, 4000])
def test_noise_is_told_from_real_variation_even_in_a_small_sample(pixels):
    random, nm = np.random.default_rng(0), np.arange(400, 1000, 2)
    sd = np.linspace(0.002, 0.01, len(nm))
    spectra = leaf_spectra(nm, random.random(pixels)) * random.uniform(0.5, 1.5, (pixels, 1))
    found = sensor_noise(spectra + random.normal(0, sd, spectra.shape))
    assert np.median(found / sd) == pytest.approx(1, abs=0.05)


def test_noise_that_smoothing_has_spread_over_bands_is_still_seen():
    random, nm = np.random.default_rng(0), np.arange(400, 1000, 3)
    spectra = leaf_spectra(nm, random.random(3000)) + random.normal(0, 0.01, (3000, len(nm)))
    assert np.median(sensor_noise(gaussian_filter1d(spectra, 1.0))) == pytest.approx(0.01, rel=0.25)


def test_a_few_bands_tell_their_noise_from_neighbouring_pixels():
    random, nm = np.random.default_rng(0), np.array([475, 560, 668, 717, 842])
    slowly = gaussian_filter1d(random.normal(size=(3, 3000)), 30) * 10
    spectra = leaf_spectra(nm, 0.5 + 0.2 * slowly[0]) * (1 + 0.1 * slowly[1, :, None])
    assert sensor_noise(spectra + random.normal(0, 0.004, spectra.shape)) == pytest.approx([0.004] * 5, rel=0.1)
