"""A dataset scan pre-buffers the row groups it reads and holds them to the end of the file, though batches are dropped.
https://github.com/apache/arrow/issues/39808"""

import sys
import time

import numpy as np
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq

ROWS = 160_000


def write_events(path):
    group = pa.table({"value": np.random.default_rng(0).random(ROWS)})
    with pq.ParquetWriter(path, group.schema, compression="none", use_dictionary=False) as writer:
        for _ in range(130):
            writer.write_table(group)


write_events("events.parquet")
options = ds.ParquetFragmentScanOptions(pre_buffer="--fixed" not in sys.argv)
events = ds.dataset("events.parquet")
scanner = events.scanner(
    batch_size=ROWS, batch_readahead=0, fragment_readahead=0, fragment_scan_options=options, use_threads=False
)
total = 0.0
for batch in scanner.to_batches():  # GUILTY
    total += batch["value"].to_numpy().sum()
    time.sleep(0.08)
print(total)
