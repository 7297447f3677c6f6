"""Holds /dev/kfd and counts up its own VRAM, as the driver would. It needs its own /dev and /sys/class."""

import os
import time
from pathlib import Path

node = Path("/sys/class/kfd/kfd/topology/nodes/1")
own = Path(f"/sys/class/kfd/kfd/proc/{os.getpid()}")
for folder in (node, own):
    folder.mkdir(parents=True)
(node / "gpu_id").write_text("9\n")
(node / "properties").write_text("location_id 768\ndomain 0\n")
os.open("/dev/kfd", os.O_RDONLY)
start = time.monotonic()
while (elapsed := time.monotonic() - start) < 7:
    (own / "next").write_text(f"{int(elapsed * 10 * 2**20)}\n")
    (own / "next").rename(own / "vram_9")
    time.sleep(0.02)
