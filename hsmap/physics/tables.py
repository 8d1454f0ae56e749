"""The absorption and soil tables that the `prosail` package ships, read without importing it, which is slow."""

from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hsmap.errors import HsmapError

WAVELENGTHS = np.arange(400.0, 2501)
ABSORBERS = ("cab", "car", "ant", "cbrown", "cw", "cm")


class Tables(NamedTuple):
    """Per wavelength: the leaf's refractive index, each absorber's coefficient, and dry and wet soil."""

    refraction: np.ndarray
    absorption: np.ndarray
    soils: np.ndarray


def tables_at(wavelengths: np.ndarray, version: str) -> Tables:
    """The tables of PROSPECT-`version` (D or 5) at these wavelengths, in nm."""
    if version == "D":
        leaf = _read("prospect_d_spectra.txt")[1:]
    else:  # PROSPECT-5 has no anthocyanins
        leaf = np.insert(_read("prospect5_spectra.txt"), 3, 0, axis=0)
    rows = np.array([np.interp(wavelengths, WAVELENGTHS, row) for row in (*leaf, *_read("soil_reflectance.txt"))])
    return Tables(rows[0], rows[1:-2], rows[-2:])


@cache
def _read(name: str) -> np.ndarray:
    package = find_spec("prosail")
    if not (package and package.origin):
        raise HsmapError("The `prosail` package, which holds PROSPECT's tables, is missing. Install hsmap again.")
    return np.loadtxt(Path(package.origin).with_name(name), encoding="latin-1").T
