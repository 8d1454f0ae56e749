"""Run the notebooks and store their outputs compactly: python notebooks/refresh.py"""

import base64
import io
from pathlib import Path

import nbclient
import nbformat
from PIL import Image


def in_few_colours(png):
    """The picture at about a third of its size."""
    small = io.BytesIO()
    picture = Image.open(io.BytesIO(base64.b64decode(png))).convert("RGB")
    picture.quantize(255, Image.Quantize.FASTOCTREE).save(small, "png", optimize=True)
    return base64.b64encode(small.getvalue()).decode()


for path in sorted(Path(__file__).parent.glob("*.ipynb")):
    notebook = nbclient.execute(nbformat.read(path, 4), cwd=path.parent, record_timing=False)
    for output in (output for cell in notebook.cells for output in cell.get("outputs", [])):
        if "image/png" in output.get("data", {}):
            output.data["image/png"] = in_few_colours(output.data["image/png"])
    nbformat.write(notebook, path)
