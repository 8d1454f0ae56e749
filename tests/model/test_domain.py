import numpy as np

from hsmap.model.domain import Domain
from tests.makers import leaf_spectra

NM = np.arange(400, 901, 5)


def leaves(count, seed, noise=0.002):
    random = np.random.default_rng(seed)
    return (leaf_spectra(NM, random.random(count)) + random.normal(0, noise, (count, len(NM)))).astype("f4")


def outside(domain, spectra):
    return np.mean((domain(spectra) > 1).any(axis=0))


def test_a_small_training_set_still_admits_its_own_kind():
    assert outside(Domain.fit(leaves(25, 0)), leaves(1000, 1)) < 0.02


def test_a_spectrum_is_outside_by_either_distance():
    domain = Domain.fit(leaves(200, 0))
    ripple = 0.01 * (-1) ** np.arange(len(NM))  # which the first components do not see
    assert outside(domain, leaves(50, 1) + ripple) == 1
    assert outside(domain, domain.components.mean + 20 * domain.components.loadings[:1]) == 1


def test_known_noise_does_not_put_spectra_outside():
    domain, noisy = Domain.fit(leaves(200, 0)), leaves(500, 1, noise=0.01)
    assert outside(domain, noisy) > 0.9
    assert outside(domain.allowing(np.full(len(NM), 0.01)), noisy) < 0.02
