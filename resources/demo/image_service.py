"""A small image service with a leak, for trying memtide on.

Two workers decode images into shared memory and throw their scratch space away. The parent keeps a thumbnail of every
image that it has ever served. Start it with `memtide run`, which provides the `memtide` module.
"""

import argparse
import mmap
import multiprocessing
import time
from multiprocessing.connection import Connection

import memtide

IMAGE_BYTES = 6 << 20
THUMBNAIL_BYTES = 1 << 20


def decode_images(frame: mmap.mmap, requests: Connection) -> None:
    while (number := requests.recv()) is not None:
        pixels = bytearray([number % 256]) * IMAGE_BYTES
        sharpened = pixels[::-1]
        frame[:] = sharpened
        time.sleep(0.03)
        del pixels, sharpened
        requests.send(number)


class Gallery:
    def __init__(self) -> None:
        self.thumbnails: dict[int, bytes] = {}

    def serve(self, number: int, frame: mmap.mmap) -> int:
        response = frame[:]
        thumbnail = response[:THUMBNAIL_BYTES]
        # Meant as a cache, but nothing is ever evicted.
        self.thumbnails[number] = thumbnail
        time.sleep(0.01)
        return len(response)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("images", nargs="?", type=int, default=160, help="how many to serve")
    images = parser.parse_args().images

    fork = multiprocessing.get_context("fork")
    workers = []
    for _ in range(2):
        frame = mmap.mmap(-1, IMAGE_BYTES)
        ours, theirs = fork.Pipe()
        fork.Process(target=decode_images, args=(frame, theirs), daemon=True).start()
        workers.append((frame, ours))

    gallery = Gallery()
    served = 0
    for number in range(images):
        if number % 40 == 0:
            memtide.mark(f"album {number // 40}")
        frame, requests = workers[number % len(workers)]
        requests.send(number)
        served += gallery.serve(requests.recv(), frame)
        memtide.step()
        if number % 10 == 9:
            print(f"image {number + 1} of {images}")
    for _, requests in workers:
        requests.send(None)
    print(f"served {images} images, {served >> 20} MiB")


if __name__ == "__main__":
    main()
