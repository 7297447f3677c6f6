"""Healthy: pandas reads a file in chunks again and again, and folds each into totals over a fixed set of keys."""

import time

import numpy as np
import pandas as pd


def write_sales(path):
    random = np.random.default_rng(0)
    shops = [f"shop-{n}" for n in random.integers(0, 20_000, 300_000)]
    pd.DataFrame({"shop": shops, "cents": random.integers(0, 10_000, 300_000)}).to_csv(path, index=False)


write_sales("sales.csv")
totals = pd.Series(dtype="float64")
end = time.monotonic() + 10
while time.monotonic() < end:
    with pd.read_csv("sales.csv", chunksize=60_000) as chunks:
        for chunk in chunks:
            totals = totals.add(chunk.groupby("shop")["cents"].sum(), fill_value=0)
            time.sleep(0.22)
print(totals.idxmax())
