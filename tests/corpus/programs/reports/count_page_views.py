"""Polars keeps one shared table of categories, which takes in each batch's unique URLs while any such column lives.
https://github.com/pola-rs/polars/issues/24308"""

import sys
import time

import polars as pl

URL_TYPE = pl.String if "--fixed" in sys.argv else pl.Categorical
regions = pl.Series("region", ["north", "south", "east", "west"], dtype=pl.Categorical)


def fetch(batch):
    visit = pl.int_range(batch * 8000, (batch + 1) * 8000).cast(pl.String)
    return pl.select(url="/shop/item?campaign=" + visit.str.zfill(120))


for batch in range(110):
    views = fetch(batch)
    views = views.with_columns(pl.col("url").cast(URL_TYPE))  # GUILTY
    print(batch, views["url"].n_unique() // len(regions), flush=True)
    time.sleep(0.09)
