"""Healthy: a segmentation data set is decoded into lists of Pillow images, masks and encoded files."""

import io
import time

import numpy as np
from PIL import Image


def encode(rng):
    buffer = io.BytesIO()
    Image.fromarray(rng.integers(0, 256, (384, 512, 3), dtype=np.uint8)).save(buffer, "BMP")
    return buffer.getvalue()


class StreetScenes:
    def __init__(self, count):
        rng = np.random.default_rng(4)
        self.encoded = [encode(rng) for _ in range(count)]
        self.photos = [Image.open(io.BytesIO(blob)).convert("RGB").resize((640, 480), 0) for blob in self.encoded]
        self.masks = [photo.convert("L").point(lambda value: value // 32) for photo in self.photos]

    def __len__(self):
        return len(self.photos)


scenes = StreetScenes(160)
print(len(scenes))
time.sleep(8.5)
