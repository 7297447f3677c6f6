"""xarray caches an accessor on its array and the accessor points back, so dropped grids wait for a rare collection.
https://github.com/pydata/xarray/issues/3268"""

import sys
import time

import numpy as np
import xarray as xr


@xr.register_dataarray_accessor("climate")
class Climate:
    def __init__(self, grid):
        self.grid = grid

    def hot_share(self):
        return float((self.grid.values > 0.9).mean())


def process(day):
    readings = np.random.default_rng(day).random((360, 720))  # GUILTY
    grid = xr.DataArray(readings, dims=("lat", "lon"))
    return (Climate(grid) if "--fixed" in sys.argv else grid.climate).hot_share()


for day in range(90):
    print(f"day {day}: {process(day):.3f}", flush=True)
    time.sleep(0.115)
