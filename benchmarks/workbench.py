"""How long `compare` takes on 100 simulated samples of 301 bands: python -m benchmarks.workbench [STUDY...]"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import hsmap

STUDIES = ("default", "chess", "jujube", "anthocyanin", "pear", "grassland")


def main(*studies):
    sensor = pd.DataFrame(np.full((1, 301), 0.1), columns=range(400, 1001, 2))
    with tempfile.TemporaryDirectory() as folder:
        hsmap.write(hsmap.simulate(100, sensor=sensor, noise=True), Path(folder, "x.csv"))
        for study in studies or STUDIES:
            line = f"-m hsmap compare x.csv --target ccc --study {study} -o {study}.html --quiet"
            start = np.array(os.times())
            subprocess.run([sys.executable, *line.split()], cwd=folder, check=True)
            *_, user, system, wall = np.array(os.times()) - start
            models = len(pd.read_csv(Path(folder, f"{study}.csv")))
            print(f"{study}: {models} models in {wall:.0f} s, with {user + system:.0f} s of processor time", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
