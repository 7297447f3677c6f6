"""An upload handler subscribes a closure for each photo and never unsubscribes, so each Pillow image stays."""

import time
from collections import defaultdict

from PIL import Image


class EventBus:
    def __init__(self):
        self._listeners = defaultdict(list)

    def on(self, event, callback):
        self._listeners[event].append(callback)  # HOLDER

    def emit(self, event, *arguments):
        for callback in self._listeners[event]:
            callback(*arguments)


def handle_upload(bus, upload_id, original):
    preview = original.resize((640, 480), Image.Resampling.BILINEAR)  # GUILTY

    def on_approved(approved_id):
        if approved_id == upload_id:
            print(upload_id, preview.getextrema())

    bus.on("approved", on_approved)


bus = EventBus()
for upload_id in range(96):
    handle_upload(bus, upload_id, Image.effect_noise((160, 120), 40).convert("RGB"))
    if upload_id % 16 == 0:
        bus.emit("approved", upload_id)
    time.sleep(0.1)
