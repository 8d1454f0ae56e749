import io
import json
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest

import hsmap
from tests.makers import spectra_table


@pytest.fixture(scope="module")
def entries(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "x.hsmap"
    hsmap.train(spectra_table(), "cab", model="forest", param="trees=5", cv="kfold:2").save(path)
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def load(tmp_path, entries):
    with zipfile.ZipFile(tmp_path / "x.hsmap", "w") as archive:
        for name, content in entries.items():
            archive.writestr(name, content)
    return hsmap.load_model(tmp_path / "x.hsmap")


def changed(entries, field, change):
    name = json.loads(entries["model.json"])["model"]["members"][0]["form"][field]
    buffer = io.BytesIO()
    np.save(buffer, change(np.load(io.BytesIO(entries[name]))))
    return entries | {name: buffer.getvalue()}


def test_a_model_is_json_and_arrays(tmp_path, entries):
    assert {Path(name).suffix for name in entries} == {".json", ".npy"}
    assert load(tmp_path, entries).target == "cab"


@pytest.mark.parametrize(
    ("field", "change"),
    [
        ("child", lambda array: array + np.uint32(10**6)),
        ("feature", lambda array: array + np.uint32(10**6)),
        ("roots", lambda array: array + np.uint32(10**6)),
        ("threshold", lambda array: array[:-1]),
        ("value", lambda array: 2 * array),
        ("value", lambda array: array.astype(object)),
    ],
)
def test_tampered_arrays_are_refused_before_they_do_harm(tmp_path, entries, field, change):
    with pytest.raises(hsmap.HsmapError, match="damaged"):
        load(tmp_path, changed(entries, field, change))


def test_a_newer_format_asks_for_an_upgrade(tmp_path, entries):
    record = json.loads(entries["model.json"]) | {"version": 99}
    with pytest.raises(hsmap.HsmapError, match="Upgrade"):
        load(tmp_path, entries | {"model.json": json.dumps(record)})


def test_a_pickle_is_not_a_model(tmp_path):
    (tmp_path / "x.hsmap").write_bytes(pickle.dumps({}))
    with pytest.raises(hsmap.HsmapError, match="not an hsmap model"):
        hsmap.load_model(tmp_path / "x.hsmap")
