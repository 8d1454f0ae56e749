"""Figures. They are made without pyplot, so they need no screen and leave no global state."""

import numpy as np
from matplotlib.figure import Figure

from hsmap.core.calibration import Calibration
from hsmap.model.model import Model

BLUE, GREY, RED = "#2166ac", "#777777", "#d6604d"


def literal(text: str) -> str:
    """Users' text, kept from being read as mathematics or as a hidden label."""
    return text.replace("$", r"\$").lstrip("_")


def calibration_figure(line: Calibration) -> Figure:
    figure = Figure(figsize=(11, 7.5), dpi=100, layout="constrained")
    (recorded, fits), (gains, errors) = figure.subplots(2, 2)
    nm, count = line.bands.wavelengths, len(line.bands)
    gain, offset = (np.ma.masked_invalid(part.reshape(count, -1)).mean(axis=1) for part in (line.gain, line.offset))

    for panel in line.panels:
        recorded.plot(nm, panel.measured, label=literal(f"{panel.name} ({panel.pixels} pixels)"))
    recorded.set(title="What the sensor recorded", xlabel="Wavelength (nm)", ylabel="Stored value")
    recorded.legend()

    fitted = np.flatnonzero(line.fitted)
    for i in np.unique(fitted[(np.array([0.15, 0.45, 0.75]) * len(fitted)).astype(int)]):
        x, y = np.array([(panel.measured[i], panel.certified[i]) for panel in line.panels]).T
        ends = np.array([-offset[i] / gain[i], 1.1 * np.nanmax(x)])
        (drawn,) = fits.plot(ends, gain[i] * ends + offset[i], label=f"{nm[i]:.0f} nm")
        fits.plot(x, y, "o", color=drawn.get_color())
    fits.set(title="The line in three bands", xlabel="Stored value", ylabel="Certified reflectance")
    fits.legend()

    gains.semilogy(nm, gain, color=BLUE)
    gains.set(title="Gain and offset", xlabel="Wavelength (nm)")
    gains.set_ylabel("Gain (reflectance per stored unit)", color=BLUE)
    offsets = gains.twinx()
    offsets.plot(nm, offset, color=GREY)
    offsets.set_ylabel("Offset (reflectance)", color=GREY)

    errors.set(title="Error of the line", xlabel="Wavelength (nm)", ylabel="RMS error (reflectance)")
    if np.isfinite(line.residual).any():
        errors.plot(nm, line.residual, color=BLUE, label="Residual")
        errors.plot(nm, line.left_out, color=RED, label="Each panel left out")
        errors.set_ylim(bottom=0)
        errors.legend()
    else:
        errors.text(0.5, 0.5, "Checking the line takes three panels", ha="center", transform=errors.transAxes)
        errors.set(xticks=[], yticks=[])
    return figure


def fit_figure(model: Model, spectra: np.ndarray) -> Figure:
    """Measured spectra against all that was simulated, and against their own best matches."""
    figure = Figure(figsize=(12, 4.8), dpi=100, layout="constrained")
    envelope, fits = figure.subplots(1, 2, sharey=True)
    simulations, nm = model.simulations, model.recipe.bands.wavelengths
    spectra = spectra[np.isfinite(spectra).all(axis=1)]
    if simulations is None or not len(spectra):
        return figure
    gaps = [run[0] for run in model.recipe.bands.runs()[1:]]

    def broken(values: np.ndarray) -> np.ndarray:
        return np.insert(values, gaps, np.nan, axis=-1).T

    entries = simulations.spectra(np.arange(min(len(simulations.scores), 3000)))
    for share, alpha in [(99, 0.15), (50, 0.3)]:
        bounds = broken(np.percentile(entries, [50 - share / 2, 50 + share / 2], axis=0)).T
        envelope.fill_between(
            broken(nm), *bounds, color=BLUE, alpha=alpha, linewidth=0, label=f"{share}% of simulations"
        )
    lines = envelope.plot(
        broken(nm), broken(spectra[:: 1 + len(spectra) // 40]), color="black", linewidth=0.4, alpha=0.6
    )
    lines[0].set_label("Measured")
    envelope.set(title="Measured and simulated spectra", xlabel="Wavelength (nm)", ylabel="Reflectance")
    envelope.legend()

    features = model.recipe(spectra)
    misfit, best = simulations(features).misfit, simulations.spectra(simulations.tables[0](features).entries[:, 0])
    for rank in dict.fromkeys((np.array([0.1, 0.5, 0.9]) * len(spectra)).astype(int)):
        i = np.argsort(misfit)[rank]
        (drawn,) = fits.plot(broken(nm), broken(spectra[i]), linewidth=1, label=f"Misfit {misfit[i]:.1%}")
        fits.plot(broken(nm), broken(best[i]), "--", linewidth=1, color=drawn.get_color())
    fits.set(title="A good, a typical and a poor fit (dashed: the best match)", xlabel="Wavelength (nm)")
    fits.legend()
    return figure
