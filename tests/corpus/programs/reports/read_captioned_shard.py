"""TarFile remembers the header of every member it has passed, so memory climbs until each epoch closes the shard.
https://github.com/python/cpython/issues/102120"""

import io
import sys
import tarfile
import time


def write_shard(path):
    with tarfile.open(path, "w:gz", compresslevel=1) as shard:
        for number in range(2400):
            member = tarfile.TarInfo(f"{number:06}.bin")
            member.size = 256
            member.pax_headers = {"comment": f"region {number:06} of the page; " * 1500}
            shard.addfile(member, io.BytesIO(bytes(256)))
            shard.members.clear()


def run_epoch(path):
    words = 0
    with tarfile.open(path, "r:gz", stream="--fixed" in sys.argv) as shard:
        while member := shard.next():  # GUILTY
            words += member.pax_headers["comment"].count(";") + len(shard.extractfile(member).read())
            time.sleep(0.0012)
    return words


write_shard("shard.tar.gz")
for epoch in range(3):
    print(f"epoch {epoch}: {run_epoch('shard.tar.gz')}", flush=True)
