"""Has the named habit, which has broken some profiler, and keeps 40 MiB meanwhile: habits.py NAME [LIBRARY]."""

import asyncio
import ctypes
import os
import subprocess
import sys
import threading
import time
import tracemalloc

kept = []


def churn():
    return sum(len(str(number) * 20) for number in range(30_000))


def keep():
    churn()
    kept.append(bytearray(40 << 20))  # KEPT


def greenlets():
    import greenlet

    def take_turns(depth):
        if depth:
            return max(map(take_turns, [depth - 1]))
        for _ in range(5):
            churn()
            main.switch()
        return 0

    main = greenlet.getcurrent()
    others = [greenlet.greenlet(take_turns) for _ in range(4)]
    for _ in range(3):
        for depth, other in enumerate(others):
            other.switch(10 * depth)
    # The others are left suspended, and are killed when they are collected.
    greenlet.greenlet(keep).switch()


def monkey_patched():
    import gevent
    import gevent.monkey

    gevent.monkey.patch_all(ssl=False)

    def work():
        for _ in range(3):
            churn()
            gevent.sleep(0.01)

    gevent.joinall([*(gevent.spawn(work) for _ in range(8)), gevent.spawn_later(0.02, keep)], raise_error=True)


def event_loop():
    async def numbers():
        for _ in range(3):
            yield await asyncio.to_thread(churn)

    async def work():
        return [number async for number in numbers()]

    async def main():
        cancelled = asyncio.create_task(work())
        await asyncio.gather(*(work() for _ in range(3)))
        cancelled.cancel()
        keep()

    asyncio.run(main())


def covered():
    import coverage

    for _ in range(2):
        measure = coverage.Coverage(data_file=None, branch=True)
        measure.start()
        churn()
        measure.stop()
    print(sorted(measure.get_data().arcs(__file__)))
    keep()


def traced():
    for _ in range(4):
        tracemalloc.start(3)
        block = bytes(1 << 20)
        churn()
        print(tracemalloc.get_object_traceback(block)[-1].lineno)
        tracemalloc.stop()
        churn()
    keep()


def profiled():
    calls = []
    sys.setprofile(lambda frame, event, _: calls.append((event, frame.f_code.co_name)))
    keep()
    sys.setprofile(None)
    print(len(calls), set(calls) == {*calls[:8], *calls[-8:]})


def holding_the_gil():
    """While a native thread allocates, which would hang if its hook wanted the GIL."""
    ctypes.PyDLL(sys.argv[2]).wait_for_allocating_thread()
    keep()


def deep():
    def descend(depth):
        return descend(depth - 1) if depth else keep()

    sys.setrecursionlimit(100_000)
    threading.stack_size(200 << 20)
    thread = threading.Thread(target=descend, args=[50_000])
    thread.start()
    thread.join()


def subinterpreters():
    module = __import__("_interpreters" if sys.version_info >= (3, 13) else "_xxsubinterpreters")

    def work():
        module.run_string(interpreter, "rows = [str(number) * 20 for number in range(30_000)]")

    interpreter = module.create()
    thread = threading.Thread(target=work)
    thread.start()
    churn()
    thread.join()
    work()
    module.destroy(interpreter)
    keep()


def daemons():
    """They are deep in the stack and inside hooks, while finalisation frees their states and the memory is reused."""

    def descend(depth):
        return descend(depth - 1) if depth else ctypes.CDLL(sys.argv[2]).allocate_for_ever()

    class SlowToGo:
        def __del__(self, sleep=time.sleep):
            self.litter = [b"\xf0" * length for length in range(100, 3000, 8)]
            sleep(0.1)

    keep()
    for _ in range(8):
        threading.Thread(target=descend, args=[200], daemon=True).start()
    sys.slow_to_go = SlowToGo()
    time.sleep(0.1)


def children():
    def start_some():
        for _ in range(5):
            subprocess.run(["true"], check=True)
            os.waitpid(os.posix_spawnp("true", ["true"], {}), 0)
            churn()

    threads = [threading.Thread(target=start_some) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    keep()


globals()[sys.argv[1]]()
print("unharmed")
