"""One BytesIO is reused for every message, and is never rewound or truncated."""

import io
import sys
import time
import zlib

FIXED = "--fixed" in sys.argv
buffer = io.BytesIO()
message = b"m" * 600_000
for _ in range(100):
    if FIXED:
        buffer.seek(0)
        buffer.truncate()
    start = buffer.tell()
    buffer.write(message)  # GUILTY
    buffer.seek(start)
    zlib.crc32(buffer.read())
    time.sleep(0.06)
