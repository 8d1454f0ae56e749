import numpy as np
import pytest
from skimage.color import lab2xyz

import hsmap
from tests.makers import envi

NM = np.arange(400, 701, 10)


def colours(tmp_path, *spectra):
    values = np.array(spectra, "f4").T[:, None]
    layers = hsmap.layers(envi(tmp_path / "x.bil", values, NM), colour=True)
    return {name.removeprefix("colour_"): layer.values[0] for name, layer in layers.items()}


def test_an_18_percent_grey_card_is_middle_grey(tmp_path):
    found = colours(tmp_path, np.full(len(NM), 0.18), np.full(len(NM), np.nan))
    grey = 1.055 * 0.18 ** (1 / 2.4) - 0.055
    expected = [grey] * 4 + [116 * 0.18 ** (1 / 3) - 16, 0, 0, 1 - grey]
    assert [found[name][0] for name in "RGBVLabC"] == pytest.approx(expected, abs=0.01)
    assert all(np.isnan(channel[1]) for channel in found.values())


def test_a_narrow_green_light_lies_on_the_spectrum_s_locus(tmp_path):
    found = colours(tmp_path, (NM == 550) * 1.0, np.full(len(NM), 0.18))
    x, y, z = lab2xyz([found[name][0] for name in "Lab"])
    assert [x / (x + y + z), y / (x + y + z)] == pytest.approx([0.3016, 0.6923], abs=0.005)  # CIE 1931, 550 nm
