"""Starts a process in every way there is. Each keeps its own amount, in MiB, until the file $FAMILY_STOP exists."""

import multiprocessing
import os
import subprocess
import sys
import time


def hold(mebibytes):
    kept = b"x" * (int(mebibytes) << 20)  # HELD
    os.write(1, f"{os.getpid()} {mebibytes}\n".encode())
    while not os.path.exists(os.environ["FAMILY_STOP"]):
        time.sleep(0.02)
    return kept


def start_all():
    again = [sys.executable, __file__]
    inherited = b"x" * (100 << 20)  # INHERITED
    workers = [
        multiprocessing.get_context(method).Process(target=hold, args=(size,))
        for method, size in [("fork", 20), ("spawn", 21), ("forkserver", 22)]
    ]
    for worker in workers:
        worker.start()
    children = [subprocess.Popen([*again, "23"]), subprocess.Popen(["sh", "-c", '"$@"; true', "sh", *again, "24"])]
    subprocess.run(["sh", "-c", '"$@" &', "sh", *again, "25"], check=True)
    if os.fork() == 0:
        os.execv(sys.executable, [*again, "26"])
    hold(27)
    for child in children:
        child.wait()
    return inherited


if __name__ == "__main__":
    if len(sys.argv) > 1:
        hold(sys.argv[1])
    else:
        print("ready", flush=True)
        sys.stdin.readline()
        start_all()
