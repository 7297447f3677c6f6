"""A C function returns a string that its caller must free, but restype c_char_p copies it and discards the pointer.
https://github.com/krypton-byte/neonize/pull/186"""

import ctypes
import json
import sys
import time

FIXED = "--fixed" in sys.argv
libc = ctypes.CDLL(None)
libc.strndup.argtypes = [ctypes.c_char_p, ctypes.c_size_t]
libc.strndup.restype = ctypes.c_void_p if FIXED else ctypes.c_char_p
libc.free.argtypes = [ctypes.c_void_p]


def first_line(message):
    line = libc.strndup(message, message.index(b"\n"))  # GUILTY
    if FIXED:
        address, line = line, ctypes.string_at(line)
        libc.free(address)
    return json.loads(line)


for _poll in range(500):
    for number in range(20):
        first_line(json.dumps({"id": number, "text": "hello " * (1500 + 50 * number)}).encode() + b"\ntrailer")
    time.sleep(0.02)
