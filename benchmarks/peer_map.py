"""The map that a skilled user would script with rioxarray, Dask and scikit-learn: peer_map.py MODEL.pickle OUT.tif"""

import json
import os
import pickle
import sys
import threading
from pathlib import Path

os.environ.update(GDAL_ONE_BIG_READ="YES", GDAL_CACHEMAX="256", OPENBLAS_NUM_THREADS="1")

import dask
import numpy as np
import rioxarray

line = json.loads(Path("line.json").read_text())["calibration"]
gain, offset = (np.array(line[key], np.float32)[:, None] for key in ("gain", "offset"))
model = pickle.loads(Path(sys.argv[1]).read_bytes())


def predict(block):
    reflectance = block.reshape(len(block), -1).astype(np.float32)
    reflectance *= gain
    reflectance += offset
    return model.predict(reflectance.T).astype(np.float32).reshape(block.shape[1:])


cube = rioxarray.open_rasterio("flight.bil", chunks={"band": -1, "y": 16, "x": -1}, lock=False, cache=False)
trait = cube.isel(band=0, drop=True).copy(data=cube.data.map_blocks(predict, drop_axis=0, dtype=np.float32))
trait.attrs, trait.encoding = {}, {}
with dask.config.set(num_workers=2):
    trait.rio.to_raster(sys.argv[2], lock=threading.Lock())
