"""Plot medians from rasterio's window reads: peer_medians.py OUT.csv"""

import os
import sys

os.environ["GDAL_CACHEMAX"] = "256"

import geopandas as gpd
import numpy as np
import pandas as pd
import rasterio
from rasterio.mask import raster_geometry_mask

plots, medians = gpd.read_file("plots.gpkg"), []
with rasterio.open("flight.bil") as cube:
    for shape in plots.geometry:
        outside, _, window = raster_geometry_mask(cube, [shape], crop=True)
        medians.append(np.median(cube.read(window=window)[:, ~outside], axis=1))
pd.DataFrame(medians, index=plots["plot"]).to_csv(sys.argv[1])
