"""A structure class is defined for each packet, and ctypes.POINTER caches every one for good (before Python 3.14).
https://github.com/python/cpython/issues/100926"""

import ctypes
import os
import sys
import time


def checksum(packet):
    fields = [("kind", ctypes.c_uint16), ("flags", ctypes.c_uint16), ("body", ctypes.c_ubyte * (len(packet) - 4))]
    layout = type("Packet", (ctypes.Structure,), {"_fields_": fields})  # GUILTY
    view = ctypes.cast(packet, ctypes.POINTER(layout)).contents  # GUILTY
    return view.kind ^ view.flags ^ view.body[0]


def checksum_in_place(packet):
    kind, flags = (ctypes.c_uint16 * 2).from_buffer_copy(packet)
    return kind ^ flags ^ packet[4]


decode = checksum_in_place if "--fixed" in sys.argv else checksum
total = 0
for _burst in range(200):
    for number in range(80):
        total ^= decode(os.urandom(64 + number % 8))
    time.sleep(0.048)
print(total)
