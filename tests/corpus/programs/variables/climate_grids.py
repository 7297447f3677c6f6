"""Healthy: a downscaling job holds an xarray dataset, a data array and a dict of station arrays."""

import time

import numpy as np
import xarray as xr

GRID = ("time", "lat", "lon")


def load_reanalysis(rng):
    fields = {name: (GRID, rng.random((240, 180, 360), dtype=np.float32)) for name in ("t2m", "u10", "v10")}
    return xr.Dataset(fields, coords={"lat": np.arange(-89.5, 90), "lon": np.arange(0.5, 360)})


def downscale():
    rng = np.random.default_rng(8)
    reanalysis = load_reanalysis(rng)
    anomaly = reanalysis["t2m"] - reanalysis["t2m"].mean("time", skipna=False)
    stations = {f"WMO{number:05}": rng.normal(12, 6, 35_000) for number in range(400)}
    print(anomaly.shape, len(stations))
    time.sleep(8.5)


if __name__ == "__main__":
    downscale()
