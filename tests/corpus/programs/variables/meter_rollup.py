"""A rollup job swaps each site's pandas frame for a longer one, in a dict that always has four keys."""

import time

import numpy as np
import pandas as pd

CHANNELS = ["voltage", "current", "power", "frequency", "phase", "temperature"]
SITES = ["leeds", "porto", "graz", "turku"]
rng = np.random.default_rng(11)


def read_meters():
    return pd.DataFrame(rng.random((25_000, len(CHANNELS))), columns=CHANNELS)


class Rollup:
    def __init__(self):
        self.readings_by_site = {site: read_meters() for site in SITES}

    def update(self, site):
        combined = pd.concat([self.readings_by_site[site], read_meters()], ignore_index=True)  # GUILTY
        self.readings_by_site[site] = combined  # HOLDER
        return combined["power"].iloc[-100:].mean()


def run():
    rollup = Rollup()
    for _ in range(25):
        for site in SITES:
            rollup.update(site)
            time.sleep(0.085)


run()
