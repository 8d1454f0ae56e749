import json
import os
import shutil
import subprocess

import pytest

import hsmap
from tests.makers import spectra_table

BROWSER = shutil.which("chromium")
QUIET = [f"--disable-{part}" for part in ("gpu", "quic", "background-networking", "component-update", "sync")]
PROBE = """<script>addEventListener("load", () => { document.body.textContent = JSON.stringify({
    text: document.body.innerText, bold: document.querySelectorAll("b").length,
    widths: [...document.images].map(image => image.naturalWidth),
    requests: performance.getEntriesByType("resource").map(entry => entry.name),
    links: [...document.querySelectorAll("[src], [href]")].map(node => (node.src || node.href).slice(0, 5)),
})})</script>"""


@pytest.mark.skipif(not BROWSER, reason="chromium is not installed")
@pytest.mark.parametrize("kind", ["train", "compare"])
def test_a_report_opens_with_no_error_and_no_request_and_shows_ids_as_typed(tmp_path, kind):
    table = spectra_table(10).assign(id=[f"<b>{i}" for i in range(10)])
    if kind == "train":
        hsmap.write(hsmap.train(table, "cab", model="ridge", cv="kfold:3", repeats=3), tmp_path / "x.hsmap")
    else:
        hsmap.write(hsmap.compare(table, "cab", models="ridge,pls", cv="kfold:3"), tmp_path / "x.html")
    with (tmp_path / "x.html").open("a") as page:
        page.write(PROBE)
    options = [*QUIET, "--no-first-run", *["--no-sandbox"] * (os.geteuid() == 0), f"--user-data-dir={tmp_path}/profile"]
    line = [BROWSER, "--headless", "--enable-logging=stderr", "--dump-dom", *options, (tmp_path / "x.html").as_uri()]
    done = subprocess.run(line, capture_output=True, text=True, timeout=120, check=True)
    seen = json.loads(done.stdout.split("<body>")[1].split("</body>")[0])
    assert "CONSOLE" not in done.stderr
    assert (seen["requests"], set(seen["links"]), seen["bold"]) == ([], {"data:"}, 0)
    assert min(seen["widths"]) > 500
    assert "&lt;b&gt;1" in seen["text"]
