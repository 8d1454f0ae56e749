import os
import shlex
import shutil
import signal
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, settings

import hsmap
from hsmap.cli.main import main

settings.register_profile(
    "quick", max_examples=40, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")
os.environ["HSMAP_CACHE"] = (CACHE := tempfile.TemporaryDirectory()).name
SCENE = Path(__file__).parent.parent / "sample_scenes"


@pytest.fixture(scope="session")
def real():
    """The folder of real public data, which is not part of the project."""
    if not os.environ.get("HSMAP_TEST_DATA"):
        pytest.skip("HSMAP_TEST_DATA is not set")
    return Path(os.environ["HSMAP_TEST_DATA"])


@pytest.fixture(scope="session")
def job(tmp_path_factory):
    """The main job's steps on the sample scene, as values and as files in `folder`."""
    folder = tmp_path_factory.mktemp("job")
    shutil.copytree(SCENE, folder, dirs_exist_ok=True)
    line = hsmap.calibrate(folder / "flight.bil", panels=folder / "panels.gpkg", reference=folder / "panels.csv")
    cube = hsmap.open_cube(folder / "flight.bil").calibrated(line)
    plots = hsmap.extract(cube, folder / "plots.gpkg", id="plot", table=folder / "lab.csv", texture=[550, 800])
    model = hsmap.train(plots, "ccc", unit="ug/cm2")
    line.save(folder / "line.json")
    model.save(folder / "ccc.hsmap")
    hsmap.write(plots, folder / "plots.csv")
    return SimpleNamespace(folder=folder, line=line, cube=cube, plots=plots, model=model)


@pytest.fixture
def here(job, tmp_path, monkeypatch):
    """A working directory with its own copy of the job's files."""
    shutil.copytree(job.folder, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def command(monkeypatch, capsys):
    """Run a command line in this process, and give its exit code and output."""
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")

    def run(line):
        monkeypatch.setattr(sys, "argv", ["hsmap", *shlex.split(line)])
        with pytest.raises(SystemExit) as stop:
            main()
        out, err = capsys.readouterr()
        code = stop.value.code
        return SimpleNamespace(code=int(bool(code)), out=out, err=err + (code if isinstance(code, str) else ""))

    return run
