"""The mean of the 50 best of 50,000 simulations, by a flat faiss index, for the last rows: peer_lookup.py ROWS

Only the search is timed, and scaled up to the whole cube.
"""

import sys
import time
from pathlib import Path

import faiss
import numpy as np

import hsmap

cube, rows = hsmap.open_cube("flight.bil", calibration="line.json"), int(sys.argv[1])
table = hsmap.simulate(50_000, sensor=cube, sun_zenith=32)
pixels = np.ascontiguousarray(cube.to_xarray()[:, -rows:].values.reshape(len(cube.bands), -1).T)
faiss.omp_set_num_threads(2)
index = faiss.IndexFlatL2(len(cube.bands))
index.add(table.loc[:, "400":].to_numpy())
start = time.perf_counter()
_, entries = index.search(pixels, 50)
Path("peer_seconds.txt").write_text(str((time.perf_counter() - start) * cube.grid.height / rows))
np.save("peer.npy", table["ccc"].to_numpy()[entries].mean(axis=1).reshape(rows, -1))
