"""Writes a day of events to Parquet, reads it back, cleans and joins it in pandas, and sums it up in Arrow."""

import tempfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

ROWS = 1_000_000
pa.set_cpu_count(1)
random = np.random.default_rng(0)
pages = pa.array([f"/Shop/{number % 97}/Item-{number}" for number in range(20_000)])
users = pd.DataFrame({"user": np.arange(100_000), "country": random.choice(list("ABCDEFGH"), 100_000)})
rows = 0
with tempfile.NamedTemporaryFile(suffix=".parquet") as file:
    for _ in range(65):
        columns = {
            "user": random.integers(0, len(users), ROWS),
            "page": pages.take(random.integers(0, len(pages), ROWS)),
            "seconds": random.exponential(20, ROWS),
        }
        pq.write_table(pa.table(columns), file.name)
        events = pd.read_parquet(file.name)
        events["page"] = events["page"].str.lower().str.replace("/shop/", "", regex=False)
        events = events[events["seconds"] > 1].merge(users, on="user").sort_values("seconds")
        rows += len(pa.Table.from_pandas(events).group_by(["country", "page"]).aggregate([("seconds", "sum")]))
print(rows)
