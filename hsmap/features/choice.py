"""From the words of `--features` to a recipe."""

import re
from collections.abc import Sequence

import numpy as np

from hsmap.core.bands import Bands
from hsmap.core.radiometry import is_reflectance
from hsmap.errors import HsmapError, choices
from hsmap.features.formula import index_formulas
from hsmap.features.indices import INDICES
from hsmap.features.recipe import Recipe
from hsmap.features.texture import Texture
from hsmap.features.transforms import FLOOR

KINDS = ("bands", "indices", "pcs:10", "texture")
_NUMBER = r"(\d+(?:\.\d+)?)"


def choose_recipe(
    requests: Sequence[str], bands: Bands, columns: Sequence[str], texture: Texture | None, level: float
) -> Recipe:
    """The recipe for these features, holding only the good bands that they need.

    `columns` are the table's other columns, `texture` says how its texture columns were made, and `level`
    is the brightness of its spectra.
    """
    spectrum = np.zeros(len(bands), bool)
    indices: list[str] = []
    extra: list[str] = []
    pcs = 0
    spelling = {column.casefold(): column for column in columns}
    for request in requests or ["bands"]:
        word = request.casefold()
        if word == "bands":
            spectrum |= bands.good
        elif word == "indices":
            indices.append("all")
        elif count := re.fullmatch(r"pcs(?::([1-9]\d*))?", word):
            pcs = int(count[1] or 10)
        elif word == "texture":
            extra += _texture_columns(columns)
        elif single := re.fullmatch(rf"r?{_NUMBER}\s*(?:nm)?", word):
            spectrum[bands.nearest(float(single[1]))] = True
        elif span := re.fullmatch(rf"{_NUMBER}[:-]{_NUMBER}\s*(?:nm)?", word):
            inside = bands.between(float(span[1]), float(span[2]))
            if not len(inside):
                raise HsmapError(f"it has no good band in the range {request} ({bands}). Change --features.")
            spectrum[inside] = True
        elif word.upper() in INDICES or "=" in word:
            indices.append(request)
        elif word in spelling:
            extra.append(spelling[word])
        else:
            raise HsmapError(f"there is no feature '{request}'. {choices(request, [*KINDS, *columns, *INDICES])}")

    formulas = index_formulas(indices, bands)
    texture = texture.only(extra) if texture and set(extra) & set(texture.names) else None
    needed = spectrum.copy()
    for positions in [formula.needs for formula in formulas] + ([texture.needs(bands)] if texture else []):
        needed[positions] = True
    if pcs or not needed.any():  # the domain is always judged on some bands
        needed = bands.good
    return Recipe(
        bands=bands.take(needed),
        spectrum=np.flatnonzero(spectrum[needed]),
        floor=FLOOR if is_reflectance(level) else FLOOR * 2 * abs(level),
        indices=tuple((formula.name, formula.text) for formula in formulas),
        pcs=pcs,
        columns=tuple(dict.fromkeys(extra)),
        texture=texture,
    )


def _texture_columns(columns: Sequence[str]) -> list[str]:
    found = [column for column in columns if column.startswith("glcm_")]
    if not found:
        raise HsmapError("it has no texture columns. Run `hsmap extract` with --texture default.")
    return found
