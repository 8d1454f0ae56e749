"""Haralick textures from Orfeo ToolBox, a band at a time: peer_texture.py NM..."""

import os
import subprocess
import sys

import rasterio

SETTINGS = {"xrad": 2, "yrad": 2, "xoff": 1, "yoff": 1, "min": 0, "max": 16383, "nbbin": 64}


def haralick(source, target):
    options = [part for name, value in SETTINGS.items() for part in (f"-parameters.{name}", str(value))]
    command = ["otbcli_HaralickTextureExtraction", "-in", source, "-texture", "simple", "-out", target, *options]
    environment = os.environ | {"ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS": "2"}
    subprocess.run(command, check=True, env=environment, capture_output=True)


if __name__ == "__main__":
    with rasterio.open("flight.bil") as cube:
        for nm in map(int, sys.argv[1:]):
            # Given the cube itself, it would read every band to use one.
            with rasterio.open("band.tif", "w", **cube.meta | {"driver": "GTiff", "count": 1}) as band:
                band.write(cube.read([(nm - 400) // 2 + 1]))
            haralick("band.tif", f"peer_{nm}.tif")
