"""What a sample of spectra tells of their scale and their noise."""

import numpy as np

from hsmap.core.bands import Bands
from hsmap.errors import HsmapError

REFLECTANCE_LEVELS = (0.01, 1.6)
FEWEST_BANDS_FOR_NOISE = 20  # with fewer, what the other bands cannot explain is mostly real


def level(spectra: np.ndarray, bands: Bands) -> float:
    """How bright the bright values are: the 95th percentile, outside the water-vapour bands."""
    values = spectra if bands.water_vapour.all() else spectra[:, ~bands.water_vapour]
    values = values[:: max(1, len(values) // 1000)]
    values = values[np.isfinite(values)]
    return float(np.percentile(values, 95)) if len(values) else float("nan")


def check_scale(scale: float) -> float:
    if not 0 < scale < np.inf:
        raise HsmapError(f"--scale must be above zero, not {scale:g}. It is the stored value for a reflectance of 1.")
    return scale


def is_reflectance(brightness: float) -> bool:
    return REFLECTANCE_LEVELS[0] <= brightness <= REFLECTANCE_LEVELS[1]


def require_reflectance(brightness: float, purpose: str) -> None:
    """Refuse values that cannot be reflectance. Nothing is rescaled by guess."""
    if np.isnan(brightness) or is_reflectance(brightness):
        return
    fix = (
        "Pass --calibration for raw counts or radiance, or --scale (such as 10000) for scaled reflectance."
        if brightness > 1
        else "Check that no --scale or --calibration is applied to data that is already corrected."
    )
    raise HsmapError(f"{purpose} needs reflectance from 0 to 1, but its values reach {brightness:.4g}. {fix}")


def sensor_noise(spectra: np.ndarray) -> np.ndarray | None:
    """Each band's noise as the sd of its residual on the other bands, or None if the sample cannot tell.

    A small sample cannot support a regression on hundreds of bands, so they are then taken in stretches.
    """
    usable = np.flatnonzero(np.isfinite(spectra).mean(axis=0) > 0.5) if len(spectra) else np.arange(0)
    values = spectra[:, usable].astype(float)
    values = values[np.isfinite(values).all(axis=1)]
    stretch = min(len(values) // 4, len(usable), 400)
    if stretch < FEWEST_BANDS_FOR_NOISE:
        return None
    values -= values.mean(axis=0)
    noise = np.zeros(spectra.shape[1])
    for part in np.array_split(np.arange(len(usable)), -(-len(usable) // stretch)):
        products = values[:, part].T @ values[:, part]
        size = np.sqrt(np.diag(products))
        unit = np.where(size > 0, size, 1)
        precision = np.linalg.inv(products / np.outer(unit, unit) + 1e-11 * np.eye(len(part)))
        noise[usable[part]] = size / np.sqrt(np.abs(np.diag(precision)) * (len(values) - len(part)))
    return noise
