"""Healthy: a support report holds pandas frames with text, object and categorical columns."""

import time

import numpy as np
import pandas as pd


def load_tickets(rows):
    parts = []
    for start in range(0, rows, 20_000):
        bodies = [f"Ticket {n}: " + "the parcel was late. " * 9 for n in range(start, start + 20_000)]
        parts.append(pd.DataFrame({"body": pd.array(bodies, dtype="string[pyarrow]")}))
    return pd.concat(parts, ignore_index=True)


def load_customers(rows):
    return pd.DataFrame(
        {
            "email": pd.Series([f"customer.{n}@mail.example.org" for n in range(rows)], dtype=object),
            "street": pd.Series([f"{n} Long Meadow Lane, Upper Westbrook" for n in range(rows)], dtype=object),
        }
    )


def load_clicks(rows):
    rng = np.random.default_rng(0)
    pages = [f"/help/{n}" for n in range(2000)]
    columns = {
        name: pd.Categorical.from_codes(rng.integers(0, 2000, rows, dtype=np.int16), pages)
        for name in ("landing", "previous", "current", "exit")
    }
    columns["dwell"] = rng.random(rows, dtype=np.float32)
    return pd.DataFrame(columns, copy=False)


tickets = load_tickets(600_000)
customers = load_customers(500_000)
clicks = load_clicks(6_000_000)
print(len(tickets), len(customers), len(clicks))
time.sleep(8)
