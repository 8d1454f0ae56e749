"""The empirical line: reflectance = gain x value + offset, per band."""

from dataclasses import dataclass
from os import PathLike
from typing import TYPE_CHECKING

import numpy as np

from hsmap.core.bands import Bands

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False)
class Panel:
    """A reference surface: per band, what the sensor recorded (NaN if saturated) and what is certified."""

    name: str
    pixels: int
    measured: np.ndarray
    certified: np.ndarray


@dataclass(frozen=True, eq=False)
class Calibration:
    """A line per band, with its diagnostics in reflectance. A band with no line has NaN.

    `gain` and `offset` have one value a band or, from a line scanner's frames, bands by columns.
    `residual` is the RMS misfit of the panels and `left_out` the RMS error of predicting each from the
    others; both need three panels.
    """

    bands: Bands
    gain: np.ndarray
    offset: np.ndarray
    residual: np.ndarray
    left_out: np.ndarray
    panels: tuple[Panel, ...]

    def __post_init__(self) -> None:
        if self.gain.shape != self.offset.shape or self.gain.ndim > 2 or len(self.gain) != len(self.bands):
            raise ValueError("the gains and offsets do not fit the bands")

    @property
    def columns(self) -> int | None:
        """The width of the scanner that it is for, or None where one line serves every column."""
        return self.gain.shape[1] if self.gain.ndim == 2 else None

    @property
    def fitted(self) -> np.ndarray:
        """Whether each band has a line."""
        return np.isfinite(self.gain).reshape(len(self.bands), -1).any(axis=1)

    def __repr__(self) -> str:
        return f"<Calibration of {self.bands}, from {', '.join(panel.name for panel in self.panels)}>"

    def save(self, path: str | PathLike[str], *, overwrite: bool = False) -> None:
        """Write the JSON file that `--calibration` reads."""
        from hsmap.io.calibration_file import save_calibration

        save_calibration(self, path, overwrite=overwrite)

    def plot(self) -> "Figure":
        """The panels, the lines and their errors."""
        from hsmap.report.figures import calibration_figure

        return calibration_figure(self)
