"""A local Dask cluster whose three workers each keep what their tasks load."""

import time

from distributed import Client, LocalCluster, get_worker


def load(number):
    worker = get_worker()
    worker.partitions = getattr(worker, "partitions", [])
    worker.partitions.append(bytes([number % 251 + 1]) * (1 << 20))  # GUILTY
    time.sleep(0.1)


if __name__ == "__main__":
    options = {"n_workers": 3, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(**options) as cluster, Client(cluster) as client:
        client.gather(client.map(load, range(450)))
