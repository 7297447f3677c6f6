"""Healthy: xarray and dask reduce a lazy array on a pool of threads, each of which has its own malloc arena."""

import time

import dask.array as da
import xarray as xr

end = time.monotonic() + 11
while time.monotonic() < end:
    cube = xr.DataArray(da.random.random((24, 400, 400), chunks=(4, 400, 400)), dims=("time", "y", "x"))
    spread = (cube - cube.mean("time")).max().compute(scheduler="threads", num_workers=4)
    print(f"{float(spread):.4f}", flush=True)
    time.sleep(0.45)
