"""A pandas pipeline: few calls, large temporary arrays."""

import numpy as np
import pandas as pd

rng = np.random.default_rng(0)
total = 0
for _ in range(60):
    sales = pd.DataFrame({"shop": rng.integers(0, 2000, 200_000), "price": rng.random(200_000)})
    means = sales.groupby("shop")["price"].mean().rename("mean").reset_index()
    joined = sales.merge(means, on="shop").sort_values("price")
    total += int((joined["price"] > joined["mean"]).sum())
print(total)
