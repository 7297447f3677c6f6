"""Two worker threads put sparse matrices on an audit queue that nobody drains."""

import queue
import threading
import time

import numpy as np
from scipy import sparse


class PairCounter(threading.Thread):
    def __init__(self, seed, audit_queue):
        super().__init__(name=f"pair-counter-{seed}")
        self.rng = np.random.default_rng(seed)
        self.audit_queue = audit_queue
        self.pairs = 0

    def next_baskets(self):
        shoppers = np.repeat(np.arange(1000), 10)
        items = self.rng.integers(0, 5000, len(shoppers))
        return sparse.csr_matrix((np.ones(len(items)), (shoppers, items)), shape=(1000, 5000))

    def run(self):
        for batch in range(55):
            baskets = self.next_baskets()
            together = baskets.T @ baskets  # GUILTY
            self.pairs += together.nnz
            self.audit_queue.put((batch, together))  # HOLDER
            time.sleep(0.17)


def main():
    audit_queue = queue.Queue()
    workers = [PairCounter(seed, audit_queue) for seed in range(2)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    print(sum(worker.pairs for worker in workers))


main()
