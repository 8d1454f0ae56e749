"""Whole jobs beside their peers, in one run: python -m benchmarks.speed FOLDER [ROWS [JOB]]

The inputs are built in FOLDER on first use; 1500 rows make a cube of 1.35 GB. Each job is a fresh process with
two workers, timed from start to exit, and the best of three counts. Needs Linux or macOS.
"""

import os
import shlex
import subprocess
import sys
import time
from pathlib import Path

NO_CACHE = os.environ | {"HSMAP_CACHE": os.devnull}  # so that every inversion simulates afresh
HERE = Path(__file__).parent.absolute()
MAP = "-m hsmap map flight.bil --calibration line.json --cell-size native --keep-flagged -o ours.tif --model"
API = (
    "import hsmap; maps = hsmap.map_trait('flight.bil', 'pls.hsmap', calibration='line.json', cell_size='native', "
    "keep_flagged=True); hsmap.write(maps, 'ours.tif', overwrite=True, workers=2)"
)
INVERT = "-m hsmap invert flight.bil --calibration line.json --sun-zenith 32 -o traits"
OPTIONS = "--workers 2 --overwrite --quiet"
PEER_PLS = f"{shlex.quote(str(HERE / 'peer_map.py'))} pls.pickle peer.tif"
JOBS = {  # hsmap's arguments to Python, the peer's, and the largest RMS difference, as a share of the values' sd
    "map, PLSR": (f"{MAP} pls.hsmap {OPTIONS}", PEER_PLS, 1e-3),
    "map, PLSR, from Python": (f'-c "{API}"', PEER_PLS, 1e-3),
    "map, auto (peer: PLSR)": (f"{MAP} auto.hsmap {OPTIONS}", PEER_PLS, 0.3),
    "map, 500 trees": (f"{MAP} forest.hsmap {OPTIONS}", PEER_PLS.replace("pls.pickle", "forest.pickle"), 0.03),
    "extract, medians": (
        f"-m hsmap extract flight.bil --plots plots.gpkg --id plot -o ours.csv {OPTIONS}",
        f"{shlex.quote(str(HERE / 'peer_medians.py'))} peer.csv",
        1e-6,
    ),
    "train, auto, 100 plots": (
        f"-m hsmap train samples.csv --target ccc -o ours.hsmap {OPTIONS}",
        f"{shlex.quote(str(HERE / 'peer_train.py'))} samples.csv",
        None,
    ),
    "train, with its sidecar": (
        f"-m hsmap train plots.csv --target ccc -o ours.hsmap {OPTIONS}",
        f"{shlex.quote(str(HERE / 'peer_train.py'))} samples.csv",
        None,
    ),
    "invert, 1 m cells": (f"{INVERT} {OPTIONS}", None, None),
    "invert, every pixel": (f"{INVERT} --cell-size native {OPTIONS}", None, None),
    "layers, 56 textures": (f"-m hsmap layers flight.bil --texture default -o texture.tif {OPTIONS}", None, None),
}
COMPARE = """
import sys, numpy, pandas, rasterio
read = lambda f: rasterio.open(f).read(1) if 'tif' in f else pandas.read_csv(f).iloc[:, -301:].to_numpy()
ours, peer = read('ours' + sys.argv[1]), read('peer' + sys.argv[1])
print(numpy.sqrt(numpy.mean((ours - peer) ** 2)) / peer.std())
"""


def measure(arguments, folder):
    """Seconds and peak resident megabytes. This process stays small, since a child inherits its peak."""
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, *shlex.split(arguments)], cwd=folder, env=NO_CACHE)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {arguments}")
    return time.perf_counter() - start, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


def main(folder, rows="1500", only=""):
    if not Path(folder, "forest.pickle").exists():
        subprocess.run([sys.executable, "-m", "benchmarks.flight", folder, rows], check=True)
    print(f"{Path(folder, 'flight.bil').stat().st_size / 1e9:.2f} GB\n")
    print("| Job | hsmap | Peak | Peer | Peak | Ratio |\n|---|---|---|---|---|---|")
    for name, (ours, peer, tolerance) in JOBS.items():
        if only not in name:
            continue
        runs = [[measure(arguments, folder) for arguments in (ours, peer) if arguments] for _ in range(3)]
        best = [(min(s for s, _ in side), max(mb for _, mb in side)) for side in zip(*runs, strict=True)]
        cells = [f"{seconds:.1f} s | {peak:.0f} MB" for seconds, peak in best]
        if tolerance:
            command = [sys.executable, "-c", COMPARE, peer[-4:]]
            if not (difference := float(subprocess.check_output(command, cwd=folder))) <= tolerance:
                sys.exit(f"{name}: the answers differ by {difference:.2g} of their spread")
        print("|", " | ".join([name, *cells, f"{best[1][0] / best[0][0]:.1f}x" if peer else "| |"]), "|", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
