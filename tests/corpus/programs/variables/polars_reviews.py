"""Healthy: a feature job holds Polars frames with text, list and numeric columns."""

import time

import polars as pl


def in_batches(build, rows, size=50_000):
    return pl.concat([build(pl.int_range(start, start + size)) for start in range(0, rows, size)], rechunk=False)


def review_batch(key):
    return pl.select(review_id=key, text=key.cast(pl.String) + " sturdy and quiet, would buy again;" * 4)


def history_batch(key):
    return pl.select(user_id=key, item_ids=pl.int_ranges(key, key + 24))


def price_batch(key):
    return pl.select(item_id=key, price=key.sqrt(), discount=key.cos())


def build_features():
    reviews = in_batches(review_batch, 1_000_000)
    histories = in_batches(history_batch, 600_000)
    prices = in_batches(price_batch, 3_000_000)
    print(reviews.height, histories.height, prices.height)
    time.sleep(9)


build_features()
