"""Build the speed benchmark's inputs in a folder: python -m benchmarks.flight FOLDER ROWS"""

import pickle
import sys
import warnings
from pathlib import Path

import numpy as np
from sklearn.cross_decomposition import PLSRegression
from sklearn.ensemble import RandomForestRegressor

import hsmap
from benchmarks import trials

COLUMNS, STEP, PLOT_SIDE, PITCH = 1500, 2, 50, 60
SAMPLED, COMPONENTS, TREES = 100, 5, 500


def build(folder, rows):
    """A closed canopy of 1500 columns and 301 bands, with 24 plots every 60 rows, and a model of each kind."""
    random = np.random.default_rng(0)
    shape = rows, COLUMNS
    cab, lai = (
        middle + reach * np.tanh(0.7 * trials.smooth_field(random, shape, 50))
        for middle, reach in [(45, 28), (3.2, 2.2)]
    )
    corners = [(x, y) for y in range(PITCH, rows - PLOT_SIDE, PITCH) for x in range(30, COLUMNS - PITCH, PITCH)]
    boxes = [(x, y, x + PLOT_SIDE, y + PLOT_SIDE) for x, y in corners]
    plot = np.full(shape, -1)
    for i, (left, top, right, bottom) in enumerate(boxes):
        plot[top:bottom, left:right] = i
    axes = np.linspace(15, 75, 240), np.linspace(0.9, 5.5, 240)
    table = trials.canopy_model(STEP)((*np.meshgrid(*axes, indexing="ij"), 52, 0.005)).astype(np.float32)
    strips = (
        table[np.searchsorted(axes[0], cab[top : top + PITCH]), np.searchsorted(axes[1], lai[top : top + PITCH])]
        for top in range(0, rows, PITCH)
    )
    panels = [(40 * i + 10, 10, 40 * i + 40, 40) for i in range(3)]
    trials.record(trials.Scene(folder, 0.04, cab * lai, plot, plot < 0), strips, STEP, boxes, panels, 0.004, random)

    line = hsmap.calibrate(folder / "flight.bil", panels=folder / "panels.gpkg", reference=folder / "panels.csv")
    line.save(folder / "line.json")
    plots = hsmap.extract(
        folder / "flight.bil", folder / "plots.gpkg", id="plot", table=folder / "lab.csv", calibration=line
    ).sample(SAMPLED, random_state=0)
    hsmap.write(plots, folder / "plots.csv")
    plots[["plot", "ccc", *line.bands.names]].to_csv(folder / "samples.csv", index=False)
    settings = {"auto": None, "pls": {"components": COMPONENTS}, "forest": {"trees": TREES}}
    for name, param in settings.items():
        hsmap.train(plots, "ccc", model=name, param=param, cv="kfold:3").save(folder / f"{name}.hsmap")
    spectra = plots[list(line.bands.names)].to_numpy()
    peers = {"pls": PLSRegression(COMPONENTS, scale=False), "forest": RandomForestRegressor(TREES, random_state=0)}
    for name, estimator in peers.items():
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(estimator.fit(spectra, plots["ccc"])))


if __name__ == "__main__":
    warnings.simplefilter("ignore", hsmap.HsmapWarning)
    build(Path(sys.argv[1]), int(sys.argv[2]))
