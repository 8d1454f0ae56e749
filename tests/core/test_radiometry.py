import numpy as np
import pytest

from hsmap.core.radiometry import sensor_noise
from tests.makers import leaf_spectra


@pytest.mark.parametrize("pixels", [300, 4000])
def test_noise_is_told_from_real_variation_even_in_a_small_sample(pixels):
    random, nm = np.random.default_rng(0), np.arange(400, 1000, 2)
    sd = np.linspace(0.002, 0.01, len(nm))
    spectra = leaf_spectra(nm, random.random(pixels)) * random.uniform(0.5, 1.5, (pixels, 1))
    found = sensor_noise(spectra + random.normal(0, sd, spectra.shape))
    assert np.median(found / sd) == pytest.approx(1, abs=0.05)


def test_a_few_bands_cannot_tell_their_noise():
    assert sensor_noise(np.random.default_rng(0).random((1000, 5))) is None
