"""Keeps Arrow buffers, and prints how many bytes Arrow itself counts."""

import time

import pyarrow as pa

kept = []
for _ in range(80):
    kept.append(pa.repeat(7, 125_000))  # kept
    pa.repeat(8, 250_000)
    time.sleep(0.07)
print(pa.total_allocated_bytes())
