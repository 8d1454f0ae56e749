"""Feeds a parser seeded mutations of a sound input. It runs as a process of its own, under a cap on memory."""

import io
import random
import re
import resource
import sys
import time
import warnings
import zipfile
from collections import Counter
from pathlib import Path

import numpy as np

import hsmap
from hsmap.core.bands import Bands
from hsmap.features.formula import index_formulas
from tests.io import scan_makers as scans
from tests.makers import braces, envi

MOST_MEMORY, MOST_SECONDS = 2 << 30, 5
NUMBERS = [
    b"0",
    b"-1",
    b"1",
    b"3",
    b"0.5",
    b"1e308",
    b"1e-320",
    b"nan",
    b"inf",
    b"4294967296",
    b"9" * 400,
    b"null",
    b"",
]
WORDS = [bytes([mark]) for mark in b'{}[]()=,;:"\'\n\t \0\xff<*^.-'] + [
    b"NDVI", b" and ", b"mean(", b"R800", b"__import__('os')", b"lambda:", b"rotation=", b"file compression = 1\n",
]  # fmt: skip


def mutated(data, chance):
    for _ in range(chance.choice([1, 1, 2, 4])):
        start = chance.randrange(len(data) + 1)
        end, kind = start + chance.randrange(12), chance.randrange(8)
        if kind < 3 and (numbers := list(re.finditer(rb"\d+(\.\d+)?", data[:20_000]))):
            (start, end), new = chance.choice(numbers).span(), chance.choice(NUMBERS)
        elif kind == 3:
            new = chance.randbytes(end - start)
        elif kind == 4:
            new = data[start:end] * chance.choice([0, 2, 50, 3000])
        elif kind == 5:
            new, end = b"", chance.choice([end, len(data)])
        else:
            new, end = chance.choice(WORDS) * chance.choice([1, 1, 1, 300]), start
        data = data[:start] + new + data[end:]
    return data


def header(folder):
    lists = {key: braces([1, 1, 1]) for key in ("fwhm", "bbl", "data_gain_values", "band_names")}
    more = {"header_offset": 0, "data_ignore_value": -1, "reflectance_scale_factor": 100}
    path = envi(folder / "x.img", np.ones((3, 4, 5), "<i2"), [450, 550, 650], **lists, **more).with_suffix(".hdr")
    sound = path.read_bytes()

    def attempt(chance):
        path.write_bytes(mutated(sound, chance))
        hsmap.info(path)

    return attempt


def formula(_):
    bands = Bands.at(scans.NM)
    sound = [b"x=sqrt(abs(R750.5/R705-1))**2+mean(750,800)", b"0.2<NDVI<=0.9 and not max(R800,0.1)>1 | R550==0"]

    def attempt(chance):
        for one in index_formulas([mutated(chance.choice(sound), chance).decode(errors="surrogateescape")], bands):
            one(np.full((2, len(one.needs)), 0.3, "f4"))

    return attempt


def model(folder):
    path, table = folder / "x.hsmap", hsmap.read_spectra(folder / "spectra.csv")
    models = []
    for source in sorted(folder.glob("sound*.hsmap")):
        with zipfile.ZipFile(source) as archive:
            models.append({name: archive.read(name) for name in archive.namelist()})

    def attempt(chance):
        entries, buffer, kind = dict(chance.choice(models)), io.BytesIO(), chance.randrange(5)
        name = "model.json" if kind < 2 else chance.choice([name for name in entries if name.endswith(".npy")])
        if kind == 2:
            array = np.load(io.BytesIO(entries[name]))
            changes = [array[:0], array[1:], array[None], array.T, array.astype("i1"), array.astype(bool), array * 0]
            np.save(buffer, chance.choice([*changes, np.float64(1), array + 1e30, array * np.nan]))
            entries[name] = buffer.getvalue()
        elif kind < 4:
            entries[name] = mutated(entries[name], chance)
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for name, content in entries.items():
                archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
        if kind == 4:
            path.write_bytes(mutated(path.read_bytes(), chance))
        loaded = hsmap.load_model(path)
        hsmap.info(loaded)
        loaded.predict(table)

    return attempt


def spectra(folder):
    leaf = np.linspace(0.1, 0.5, len(scans.NM))
    sound = {
        "x.asd": scans.asd(leaf),
        "x.sig": scans.svc(leaf),
        "x.sed": scans.sed({"Wvl": scans.NM, "Reflect. %": leaf}),
        "x.csv": b'Trial 7\nid,cab,550,600.5\n"a",41.5,0.1,0.2\nb,n.d.,0.3,0.4\n',
        "x.txt": b"Wavelength;a;b\n550;0,1;0,3\n600,5;0,2;0,4\n700;0,2;0,4\n",
    }

    def attempt(chance):
        name = chance.choice(list(sound))
        (folder / name).write_bytes(mutated(sound[name], chance))
        hsmap.read_spectra(folder / name)

    return attempt


def main(parser, folder, rounds):
    warnings.simplefilter("ignore")
    resource.setrlimit(resource.RLIMIT_DATA, (MOST_MEMORY, MOST_MEMORY))
    attempt, ends = globals()[parser](Path(folder)), Counter()
    for seed in range(int(rounds)):
        start = time.process_time()
        try:
            attempt(random.Random(seed))
            ends["read"] += 1
        except hsmap.HsmapError:
            ends["refused"] += 1
        except Exception as error:
            error.add_note(f"The seed was {seed}.")
            raise
        # The first result may have to compile a kernel.
        assert time.process_time() - start < MOST_SECONDS or ends["read"] <= 5, f"seed {seed} is slow"
    print(ends["read"], ends["refused"])


if __name__ == "__main__":
    main(*sys.argv[1:])
