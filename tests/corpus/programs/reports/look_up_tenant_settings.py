"""Each request builds a client whose cache starts a cleaning thread; the thread never ends and keeps the cache alive.
https://github.com/Yiling-J/theine/issues/18"""

import sys
import threading
import time

from cachetools import LRUCache


class SettingsClient:
    def __init__(self):
        self.cache = LRUCache(16)
        self.closed = threading.Event()
        threading.Thread(target=self.clean, daemon=True).start()  # GUILTY

    def clean(self):
        while not self.closed.wait(600):
            self.cache.clear()

    def get(self, tenant):
        if tenant not in self.cache:
            self.cache[tenant] = f"tenant-{tenant:05}=enabled;".encode() * 25_000  # GUILTY
        return self.cache[tenant]


def handle(tenant):
    client = SettingsClient()
    size = len(client.get(tenant))
    if "--fixed" in sys.argv:
        client.closed.set()
    return size


for request in range(260):
    handle(request % 40)
    time.sleep(0.04)
