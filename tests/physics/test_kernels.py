import numpy as np
import pandas as pd
import prosail
import pytest
from hypothesis import given
from hypothesis import strategies as st
from prosail.FourSAIL import verhoef_bimodal

import hsmap
from hsmap.core.bands import Bands
from hsmap.physics.prospect import prospect, surfaces
from hsmap.physics.sail import sail, structure
from hsmap.physics.tables import WAVELENGTHS, tables_at

RANGES = {
    "n": (1, 3), "cab": (0, 100), "car": (0, 25), "ant": (0, 30), "cbrown": (0, 1), "cw": (0.0005, 0.05),
    "cm": (0.0005, 0.02), "lai": (0, 8), "leaf_angle": (10, 85), "hot_spot": (0, 0.5), "soil_brightness": (0.3, 1.5),
    "soil_dry": (0, 1), "sun_zenith": (0, 70), "view_zenith": (0, 50), "azimuth": (0, 180),
}  # fmt: skip
EDGES = [
    {},
    {"lai": 0},
    {"cab": 0, "car": 0, "ant": 0, "cbrown": 0},
    {"sun_zenith": 30, "view_zenith": 30, "azimuth": 0},
    {"hot_spot": 0},
    {"sun_zenith": 0, "view_zenith": 0},
    {"n": 1},
]


def spectrum(**options):
    return hsmap.simulate(1, **options).loc[0, "400":].to_numpy(float)


def oracle(p, version):
    leaf = [p[name] for name in ("n", "cab", "car", "cbrown", "cw", "cm")]
    canopy = [p[name] for name in ("lai", "leaf_angle", "hot_spot", "sun_zenith", "view_zenith", "azimuth")]
    soil = {"rsoil": p["soil_brightness"], "psoil": p["soil_dry"]}
    return prosail.run_prosail(*leaf, *canopy, ant=p["ant"], prospect_version=version, **soil)


@given(st.sampled_from(EDGES), st.sampled_from("D5"), st.integers(0, 2**16))
def test_canopies_match_the_prosail_package(edge, version, seed):
    random = np.random.default_rng(seed)
    parameters = {name: random.uniform(*ends) for name, ends in RANGES.items()} | edge
    parameters["ant"] *= version == "D"
    found = spectrum(prior="textbook", set=parameters, prospect=version)
    np.testing.assert_allclose(found, oracle(parameters, version), rtol=0, atol=1e-4)


def test_the_azimuth_is_folded():
    fixed = {name: sum(ends) / 2 for name, ends in RANGES.items()}
    one, other = (spectrum(prior="textbook", set=fixed | {"azimuth": angle}) for angle in (100, 260))
    np.testing.assert_allclose(one, other, atol=1e-6)


def test_a_leaf_that_absorbs_nothing_loses_no_light():
    reflectance, transmittance = prospect(np.array([[1.7]]), np.zeros((1, 3)), surfaces(np.array([1.3, 1.4, 1.5])))
    np.testing.assert_allclose(reflectance + transmittance, 1, atol=1e-6)
    assert np.isfinite(spectrum(set=dict.fromkeys(["cab", "ant", "cbrown", "cm", "cw"], 0))).all()


def leaf(version, plates, *contents):
    tables = tables_at(WAVELENGTHS, version)
    return prospect(np.array([[plates]]), np.array([contents]) @ tables.absorption, surfaces(tables.refraction))


def test_leaves_match_the_fortran_outputs(real):
    five = np.loadtxt(real / "references/prospect5_spectrum.txt")
    np.testing.assert_allclose(np.vstack(leaf("5", 2.1, 40, 10, 0, 0.1, 0.015, 0.009)).T, five[:, 1:], atol=1e-4)
    dynamic = np.loadtxt(real / "references/prospect_d_test.csv", delimiter=",", skiprows=1)
    np.testing.assert_allclose(np.vstack(leaf("D", 1.2, 30, 10, 1, 0, 0.015, 0.009)).T, dynamic[:, 1:], atol=1e-4)


def test_a_canopy_matches_the_fortran_output(real):
    lai, *geometry = np.array([[3], [0.01], [30], [10], [0]], float)
    edges = np.array([*range(0, 80, 10), *range(80, 91, 2)])  # the Fortran code's 13 classes of leaf angle
    shares = np.add.reduceat(verhoef_bimodal(-0.35, -0.15, 90), edges[:-1])
    canopy = structure(lai, shares[None], *geometry, np.radians(edges[:-1] + edges[1:]) / 2)
    found = sail(*leaf("5", 1.5, 40, 8, 0, 0, 0.01, 0.009), tables_at(WAVELENGTHS, "5").soils[0], canopy)
    np.testing.assert_allclose(found[0], np.loadtxt(real / "references/REFL_CAN.txt")[:, 3], atol=1e-4)


@pytest.mark.parametrize("step", [2, 10])
def test_a_sensor_sees_the_spectrum_through_its_bands(step):
    bands = Bands.at(np.arange(450.5, 950, step))
    response = np.exp(-4 * np.log(2) * ((WAVELENGTHS - bands.wavelengths[:, None]) / step) ** 2)
    found = hsmap.simulate(1, sensor=pd.DataFrame([[0.2] * len(bands)], columns=bands.names))[list(bands.names)]
    np.testing.assert_allclose(found.iloc[0], response @ spectrum() / response.sum(axis=1), atol=5e-4)
