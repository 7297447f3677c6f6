"""Keeps 30 MiB or more at each marked line, in every way that a Python frame can be reached."""

import asyncio
import ctypes
import os
import sys
import threading

MIB = 1 << 20
KEPT = []
native = ctypes.CDLL(sys.argv[1])


class Cache:
    def fill(self):
        for number in range(120_000):
            text = "x" * 200 + str(number)  # SMALL
            KEPT.append(text)


def données_訓練():
    return b"x" * (30 * MIB)  # UNICODE


def produce():
    yield None
    yield b"x" * (31 * MIB)  # GENERATOR


async def fetch():
    await asyncio.sleep(0)
    KEPT.append(b"x" * (32 * MIB))  # COROUTINE


def without_gil():
    native.keep(ctypes.c_size_t(33 * MIB))  # WITHOUT GIL


def inner():
    KEPT.append(b"x" * (34 * MIB))  # INNER


def middle():
    inner()  # MIDDLE


def outer():
    native.call_back(ctypes.CFUNCTYPE(None)(middle))  # OUTER


def deep(levels):
    return deep(levels - 1) if levels else b"x" * (35 * MIB)  # DEEP


def short_lived_code():
    """Each function dies before the next is compiled, so its addresses are used again."""
    for number in range(8):
        names = {}
        exec(
            compile("\n" * 400 * number + "def make():\n    return b'x' * (10 << 20)", f"/gone/{number}.py", "exec"),
            names,
        )
        KEPT.append(names.pop("make")())


Cache().fill()
KEPT.append(données_訓練())
KEPT.extend(produce())
asyncio.run(fetch())
thread = threading.Thread(target=without_gil)
thread.start()
thread.join()
outer()
KEPT.append(deep(600))
short_lived_code()
os._exit(0)
