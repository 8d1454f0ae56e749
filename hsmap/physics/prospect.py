"""PROSPECT (Jacquemoud and Baret 1990; Feret et al. 2008, 2017): a leaf as a pile of N absorbing plates."""

import numpy as np

INCIDENT_CONE = 40  # degrees
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(10)
# 2 E3(k) = 2 x integral of mu exp(-k / mu) over 0 < mu < 1. With mu = u^1.5 it suits Gauss's rule.
_SLANT = (((_NODES + 1) / 2) ** -1.5).tolist()
_SHARE = (1.5 * _WEIGHTS * ((_NODES + 1) / 2) ** 2).tolist()


def surfaces(refraction: np.ndarray) -> np.ndarray:
    """The transmissivity of a leaf's surface per wavelength: inwards for the incident cone, inwards for
    diffuse light, and outwards."""
    nodes, weights = np.polynomial.legendre.leggauss(40)

    def mean_over(cone: float) -> np.ndarray:
        angle = np.radians(cone) * (nodes[:, None] + 1) / 2
        outside, inside = np.cos(angle), np.sqrt(1 - (np.sin(angle) / refraction) ** 2)
        across = (outside - refraction * inside) / (outside + refraction * inside)
        along = (refraction * outside - inside) / (refraction * outside + inside)
        return np.average(1 - (across**2 + along**2) / 2, axis=0, weights=weights * np.sin(2 * angle[:, 0]))

    return np.array([mean_over(INCIDENT_CONE), mean_over(90), mean_over(90) / refraction**2])


def prospect(plates: np.ndarray, absorption: np.ndarray, surface: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Reflectance and transmittance, samples by wavelengths, in the precision of `absorption`.

    `plates` is N as a column, `absorption` the leaf's contents times their coefficients, and `surface`
    comes from `surfaces`.
    """
    cone_in, diffuse_in, out = surface.astype(absorption.dtype)
    plates = plates.astype(absorption.dtype)
    depth = np.clip(absorption / plates, 1e-10, 25)
    through = np.zeros_like(depth)
    for slant, share in zip(_SLANT, _SHARE, strict=True):
        through += share * np.exp(np.maximum(-slant * depth, -40))

    bounced = (1 - out) * through
    passed = through * out / (1 - bounced * bounced)  # of the light that enters a plate
    returned = passed * bounced
    r, t = 1 - diffuse_in + diffuse_in * returned, diffuse_in * passed

    # Stokes' solution for the N - 1 plates below the first.
    difference = r * r - t * t
    root = np.sqrt(np.maximum((1 + r + t) * (1 - r - t) * (1 - (r - t) ** 2), 1e-20))
    a = (1 + difference + root) / (2 * r)
    fade = np.exp(np.maximum((plates - 1) * np.log(2 * t / (1 - difference + root)), -20))
    a_squared, fade_squared = a * a, fade * fade
    below = 1 / (a_squared - fade_squared)
    pile_r, pile_t = a * (1 - fade_squared) * below, fade * (a_squared - 1) * below

    entering = cone_in * passed / (1 - pile_r * r)
    return 1 - cone_in + cone_in * returned + entering * pile_r * t, entering * pile_t
