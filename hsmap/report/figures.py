"""Figures. They are made without pyplot, so they need no screen and leave no global state."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hsmap.core.bands import Bands
from hsmap.core.calibration import Calibration
from hsmap.core.grid import Grid
from hsmap.model.model import Model
from hsmap.report.notebook import Picture, facts_table
from hsmap.report.text import calibration_summary

BLUE, GREY, RED = "#2166ac", "#777777", "#d6604d"


def literal(text: str) -> str:
    """Users' text, kept from being read as mathematics or as a hidden label."""
    return text.replace("$", r"\$").lstrip("_")


def image_figure(name: str, picture: np.ndarray, grid: Grid, bands: Bands, spectra: np.ndarray) -> Figure:
    """A cube's picture, and the spread of a sample of its spectra."""
    figure = Picture(figsize=(11, 4.5), dpi=100, layout="constrained")
    image, spread = figure.subplots(1, 2)
    image.imshow(picture)
    across = f", {grid.width * grid.pixel_size:.4g} m across" if grid.crs else ""
    image.set(title=literal(name) + across, xticks=[], yticks=[])
    x, levels = bands.wavelengths if bands.spectral else np.arange(len(bands)) + 1, np.full((3, len(bands)), np.nan)
    filled = bands.good & np.isfinite(spectra).any(axis=0)
    levels[:, filled] = np.nanpercentile(spectra[:, filled], [5, 50, 95], axis=0)
    spread.fill_between(x, levels[0], levels[2], color=BLUE, alpha=0.25, linewidth=0, label="90% of pixels")
    spread.plot(x, levels[1], color=BLUE, label="Median")
    spread.set(title="Spectra", xlabel="Wavelength (nm)" if bands.spectral else "Band", ylabel="Value")
    spread.legend()
    return figure


def calibration_table(line: Calibration) -> str:
    return facts_table(calibration_summary(line)[1])


def _draw_light(light: Axes, trends: Axes, calibration: Calibration) -> None:
    u = np.linspace(-1, 1, 41)
    lit = next((line for line in calibration.lines if line.panels), calibration)
    for line in sorted(calibration.lines, key=lambda line: line.name):
        light.plot(calibration.bands.wavelengths, lit.gain / line.gain, label=literal(line.name))
        factor = np.ones((1, len(u))) if line.trend is None else np.polynomial.polynomial.polyval(u, line.trend.T)
        trends.plot(u, 1 / np.median(factor, axis=0))
    light.set(title="Light in each flight line", xlabel="Wavelength (nm)", ylabel="Against the panels' line")
    trends.set(title="Brightness across the track", xlabel="From edge to edge", ylabel="Against the middle")
    if len(calibration.lines) <= 10:
        light.legend()


def calibration_figure(line: Calibration) -> Figure:
    rows = 3 if line.lines else 2
    figure = Picture(figsize=(11, 3.75 * rows), dpi=100, layout="constrained")
    (recorded, fits), (gains, errors), *further = figure.subplots(rows, 2)
    for light, trends in further:
        _draw_light(light, trends, line)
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
    fits.locator_params(nbins=6)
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
    figure = Picture(figsize=(12, 4.8), dpi=100, layout="constrained")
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
