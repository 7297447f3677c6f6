"""Each chunk is concatenated onto one DataFrame that is only written at the end."""

import sys
import tempfile
import time

import numpy as np
import pandas as pd

FIXED = "--fixed" in sys.argv
table = None
with tempfile.TemporaryFile(dir=".") as output:
    for step in range(60):
        chunk = pd.DataFrame(np.full((10_000, 8), float(step)))
        if FIXED:
            chunk.to_pickle(output)
        else:
            table = pd.concat([table, chunk], ignore_index=True)  # GUILTY
        time.sleep(0.1)
    if table is not None:
        table.to_pickle(output)
