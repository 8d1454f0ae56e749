"""The parameters of the physical models: their defaults, what values are possible, and their units."""

from typing import NamedTuple


class Parameter(NamedTuple):
    default: float
    lowest: float
    highest: float
    unit: str = ""


LEAF = {
    "n": Parameter(1.5, 1, 10),  # plates in the leaf
    "cab": Parameter(40, 0, 300, "ug/cm2"),
    "car": Parameter(8, 0, 100, "ug/cm2"),
    "ant": Parameter(0, 0, 200, "ug/cm2"),
    "cbrown": Parameter(0, 0, 10),
    "cw": Parameter(0.01, 0, 0.5, "cm"),
    "cm": Parameter(0.005, 0, 0.2, "g/cm2"),
}
CANOPY = LEAF | {
    "lai": Parameter(3, 0, 20, "m2/m2"),  # of green leaves, over the whole ground
    "leaf_angle": Parameter(57, 5, 88, "degrees"),  # the mean inclination
    "hot_spot": Parameter(0.1, 0, 2),
    "green_share": Parameter(1, 0.02, 1),  # of the leaf area; the rest is dead
    "dead_cbrown": Parameter(2, 0, 10),
    "row_cover": Parameter(1, 0.02, 1),  # the share of the ground that the plants stand over
    "gap_shade": Parameter(0, 0, 1),  # the share of the ground between them that is shaded
    "soil_brightness": Parameter(1, 0, 4),
    "soil_dry": Parameter(1, 0, 1),
    "sun_zenith": Parameter(30, 0, 85, "degrees"),
    "view_zenith": Parameter(0, 0, 85, "degrees"),
    "azimuth": Parameter(0, -360, 360, "degrees"),  # between sun and view
}
DERIVED_UNITS = {"fcover": "", "ccc": "ug/cm2"}
UNITS = {name: parameter.unit for name, parameter in CANOPY.items()} | DERIVED_UNITS
LEAF_TRAITS = tuple(LEAF)
CANOPY_TRAITS = (*LEAF, "lai", *DERIVED_UNITS)
