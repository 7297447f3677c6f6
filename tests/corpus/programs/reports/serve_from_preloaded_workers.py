"""Forked workers never read the preloaded rules, but their full collections write to every one and so copy the pages.
https://github.com/livekit/agents/issues/7117"""

import gc
import multiprocessing
import sys
import time


def serve(requests_between_cleanups):
    for request in range(1, 211):
        sum(range(2000))
        if request % requests_between_cleanups == 0:
            gc.collect()  # GUILTY
        time.sleep(0.05)


def main():
    rules = [[number, number + 1, None] for number in range(160_000)]
    if "--fixed" in sys.argv:
        gc.freeze()
    context = multiprocessing.get_context("fork")
    workers = [context.Process(target=serve, args=(20 + 20 * n,)) for n in range(10)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    print(len(rules))


main()
