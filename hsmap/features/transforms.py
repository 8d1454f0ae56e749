"""Transforms of whole spectra, each on samples by bands."""

import math

import numpy as np

from hsmap.core.bands import Bands

FLOOR = 0.005  # reflectance under the log: dark pixels often have bands at or below zero


def absorbance(spectra: np.ndarray, floor: float) -> np.ndarray:
    """log(1/R), to base 10."""
    result = np.maximum(spectra, np.float32(floor))
    np.log(result, out=result)
    result *= np.float32(-1 / math.log(10))
    return result


def snv(spectra: np.ndarray) -> np.ndarray:
    """The standard normal variate: each spectrum less its mean, over its standard deviation."""
    result = spectra - spectra.mean(axis=1, keepdims=True)
    spread = np.sqrt(np.einsum("ij,ij->i", result, result) / spectra.shape[1])
    result *= (1 / np.where(spread > 0, spread, 1))[:, None]
    return result


def savitzky_golay(bands: Bands, points: int, degree: int, derivative: int) -> np.ndarray:
    """The matrix M for which spectra @ M is a local polynomial's value or derivative per nm.

    The polynomial is fitted at the bands' own wavelengths and never reaches across a gap.
    """
    matrix = np.zeros((len(bands), len(bands)))
    for run in bands.runs():
        size = min(points, len(run))
        if size <= derivative:
            continue
        near = run[np.clip(np.arange(len(run)) - size // 2, 0, len(run) - size)[:, None] + np.arange(size)]
        offsets = bands.wavelengths[near] - bands.wavelengths[run, None]
        fits = np.linalg.pinv(offsets[..., None] ** np.arange(min(degree, size - 1) + 1))
        matrix[near, run[:, None]] = fits[:, derivative] * math.factorial(derivative)
    return matrix
