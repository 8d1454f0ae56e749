import contextlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hsmap import HsmapError, HsmapWarning
from hsmap.core.bands import Bands
from hsmap.features.formula import Formula, index_formulas

BANDS = Bands.at([550, 670, 700, 710, 800])
VALUES = np.array([[0.1, 0.05, 0.2, 0.3, 0.45]])


def value(text, values=VALUES):
    formula = Formula(text, BANDS)
    return formula(values[:, formula.needs])[0]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("R800/r670-1", 8),
        ("R702.5", 0.225),
        ("-R550^2", -0.01),
        ("max(R550, R670) + mean(700,710)", 0.35),
        ("ndvi > 0.5 & R550 < 0.2", 1),
        ("0.9 < NDVI < 1 or not R800 > 0.1", 0),
    ],
)
def test_formulas_are_evaluated(text, expected):
    assert value(text) == pytest.approx(expected)


def test_division_by_zero_and_missing_data_give_nan():
    assert np.isnan(value("1/(1/(R550-R550))"))
    assert np.isnan(value("not R550 > 1", VALUES * np.nan))


@pytest.mark.parametrize(
    "text",
    ["__import__('os').getcwd()", "R550.real", "[R550]", "R550 if 1 else 2", "lambda: R550", "1+1", "", "sqrt(R550, 2)",
     "R550" + "+1" * 1000, "(" * 500 + "R550" + ")" * 500, "R550+1" + "0" * 400],
)  # fmt: skip
def test_anything_but_band_arithmetic_is_refused(text):
    with pytest.raises(HsmapError):
        Formula(text, BANDS)


@settings(max_examples=300)
@given(st.lists(st.sampled_from([*"+-*/()^,<>=&|. 9", "**", "R550", "R9", "NDVI", "mean(", "sqrt(", "not ", "1e99"])))
def test_any_text_ends_in_a_number_or_a_refusal(tokens):
    with contextlib.suppress(HsmapError):
        assert not np.isinf(value("".join(tokens)))


def test_a_misspelt_index_gets_a_suggestion():
    with pytest.raises(HsmapError, match="Did you mean 'NDVI'"):
        Formula("NDVII", BANDS)


def test_an_index_without_its_bands_is_refused_by_name_and_skipped_by_all():
    with pytest.raises(HsmapError, match=r"MTCI.*754"):
        index_formulas(["mtci"], BANDS)
    with pytest.warns(HsmapWarning, match="MTCI"):
        names = [formula.name for formula in index_formulas(["all", "mine=R800/R550"], BANDS)]
    assert {"NDVI", "mine"} <= set(names)
    assert "MTCI" not in names
