"""Healthy: Polars joins and sorts partitions of uneven size, and its allocator gives pages back only after a delay."""

import time

import numpy as np
import polars as pl

random = np.random.default_rng(1)
products = pl.DataFrame({"product": np.arange(50_000), "margin": random.random(50_000)})
end = time.monotonic() + 11
while time.monotonic() < end:
    rows = int(random.integers(200_000, 700_000))
    orders = pl.DataFrame({"product": random.integers(0, 50_000, rows), "amount": random.random(rows)})
    profit = orders.lazy().join(products.lazy(), on="product").with_columns(profit=pl.col("amount") * pl.col("margin"))
    profit.group_by("product").agg(pl.sum("profit")).sort("profit").collect().write_parquet("profit.parquet")
    time.sleep(0.3)
