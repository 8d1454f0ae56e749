import gzip
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

import hsmap
from hsmap.core.bands import Bands
from hsmap.features.formula import Formula
from hsmap.io import model_file
from tests.makers import envi, spectra_table


@pytest.mark.parametrize(("parser", "rounds"), [("header", 500), ("formula", 2000), ("model", 250), ("spectra", 500)])
def test_mutated_input_ends_in_a_result_or_a_refusal(tmp_path, parser, rounds):
    if parser == "model":
        table = spectra_table(12)
        hsmap.write(table, tmp_path / "spectra.csv")
        hsmap.train(table, "cab", model="forest", param="trees=3", cv="kfold:2").save(tmp_path / "sound1.hsmap")
        hsmap.train(table, "cab", model="ridge", features="NDVI,pcs:3", cv="kfold:2").save(tmp_path / "sound2.hsmap")
        hsmap.train(
            table,
            "cab",
            model="svr+mlp+adaboost",
            param="trees=2,c=1,gamma=1,alpha=1",
            features="colour,500:560",
            transform="d1",
            select="pairs:2",
            cv="kfold:2",
        ).save(tmp_path / "sound3.hsmap")
        hsmap.fit_inversion(table, sun_zenith=30, n=300, traits="ccc").save(tmp_path / "sound4.hsmap")
    line = [sys.executable, "-m", "tests.io.fuzzing", parser, tmp_path, str(rounds)]
    done = subprocess.run(line, capture_output=True, text=True, timeout=120, cwd=Path(__file__).parents[2])
    assert done.returncode == 0, done.stderr
    read, refused = map(int, done.stdout.split())
    assert min(read, refused) > rounds / 50


@pytest.mark.parametrize("text", ["R550" + "+1" * 3000, "-" * 300 + "R550", "0<(" * 60 + "R550" + ")<1" * 60], ids=len)
def test_a_formula_past_a_limit_is_refused(text):
    with pytest.raises(hsmap.HsmapError, match="at most"):
        Formula(text, Bands.at([550]))


def test_a_header_past_the_limit_is_refused(tmp_path):
    with pytest.raises(hsmap.HsmapError, match="larger than 4 MB"):
        hsmap.open_cube(envi(tmp_path / "x.img", np.ones((1, 2, 2), "u1"), description="x" * (4 << 20)))


def test_gzip_is_not_unpacked_far_beyond_what_the_header_describes(tmp_path):
    path = envi(tmp_path / "x.img", np.ones((1, 2, 2), "u1"), file_compression=1)
    path.write_bytes(gzip.compress(bytes(8 << 20)))
    with pytest.raises(hsmap.HsmapError, match=f"has {1 << 20} bytes"):
        hsmap.open_cube(path)


def test_a_model_that_unpacks_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(model_file, "LARGEST_UNPACKED", 1 << 20)
    with zipfile.ZipFile(tmp_path / "x.hsmap", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("arrays/1.npy", bytes(2 << 20))
    with pytest.raises(hsmap.HsmapError, match="unpacks to more"):
        hsmap.load_model(tmp_path / "x.hsmap")
