"""The record of how a table's spectra were taken from imagery, which a map must repeat."""

from dataclasses import dataclass, replace

import numpy as np

from hsmap.core.bands import Bands
from hsmap.errors import HsmapError
from hsmap.features.texture import Texture

SAME_PIXEL = 0.05  # two flights at one height differ by about this share


@dataclass(frozen=True)
class Sampling:
    """How pixels become one spectrum. Lengths are in metres, and None where unknown.

    `mask` is a formula of what to keep. A mask from a file belongs to one flight, so only its name is kept.
    `grain` is the smallest cell that resembles a plot.
    """

    statistic: str = "median"
    mask: str | None = None
    mask_file: str | None = None
    pixel_size: float | None = None
    grain: float | None = None

    def same_pixels(self, pixel_size: float | None) -> bool:
        return not (self.pixel_size and pixel_size) or abs(pixel_size / self.pixel_size - 1) <= SAME_PIXEL


@dataclass(frozen=True, eq=False)
class Extraction:
    """What `extract` leaves beside a table.

    `noise` is the sensor's standard deviation per band and pixel. `cells` are spectra at the grain from
    inside the plots. `texture_grain` is the grain for a model that uses texture.
    """

    id: str
    sampling: Sampling
    bands: Bands
    noise: np.ndarray | None
    cells: np.ndarray
    texture: Texture | None = None
    texture_grain: float | None = None

    def __post_init__(self) -> None:
        if self.cells.size % len(self.bands) or (self.noise is not None and len(self.noise) != len(self.bands)):
            raise ValueError("the cells or the noise do not fit the bands")

    def on(self, bands: Bands) -> "Extraction | None":
        """The record for some of its bands, or None if it does not have them all."""
        place = {name: i for i, name in enumerate(self.bands.names)}
        if not all(name in place for name in bands.names):
            return None
        kept = np.array([place[name] for name in bands.names], int)
        noise = None if self.noise is None else self.noise[kept]
        cells = self.cells.reshape(-1, len(self.bands))[:, kept]
        return replace(self, bands=self.bands.take(kept), noise=noise, cells=cells)

    def scaled(self, scale: float) -> "Extraction":
        """The record for spectra that are divided by `scale`. Texture is unchanged if its grey range is too."""
        texture = self.texture and replace(
            self.texture, grey_ranges=tuple((low / scale, high / scale) for low, high in self.texture.grey_ranges)
        )
        noise = None if self.noise is None else self.noise / scale
        return replace(self, noise=noise, cells=self.cells / scale, texture=texture)

    def merged(self, other: "Extraction") -> "Extraction":
        """The record of two tables on the same bands, pooled. Texture that differs is dropped."""
        mine, theirs = self.sampling, other.sampling
        if (mine.statistic, mine.mask) != (theirs.statistic, theirs.mask):
            raise HsmapError(
                f"the tables were extracted in different ways ({mine.statistic}, mask {mine.mask}; "
                f"{theirs.statistic}, mask {theirs.mask}). Extract them with the same --stat and --mask."
            )
        noises = [noise for noise in (self.noise, other.noise) if noise is not None]
        same_texture = self.texture == other.texture and mine.same_pixels(theirs.pixel_size)
        return replace(
            self,
            sampling=replace(mine, grain=_larger(mine.grain, theirs.grain)),
            noise=np.max(noises, axis=0) if noises else None,
            cells=np.vstack([self.cells, other.cells]),
            texture=self.texture if same_texture else None,
            texture_grain=_larger(self.texture_grain, other.texture_grain),
        )


def _larger(one: float | None, other: float | None) -> float | None:
    return max(one or 0, other or 0) or None
