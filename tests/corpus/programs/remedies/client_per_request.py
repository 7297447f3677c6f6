"""Each request makes an httpx.Client, whose SSL context waits in a reference cycle for the collector."""

import gc
import http.server
import sys
import threading
import time

import httpx

FIXED = "--fixed" in sys.argv


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(204)
        self.end_headers()

    def log_message(self, *_):
        pass


server = http.server.HTTPServer(("127.0.0.1", 0), Handler)
threading.Thread(target=server.serve_forever, daemon=True).start()
# A common tuning for servers. With the default, memory rises in a sawtooth.
gc.set_threshold(50_000)
shared = httpx.Client(trust_env=False)


def poll():
    client = shared if FIXED else httpx.Client(trust_env=False)  # GUILTY
    return client.get(f"http://127.0.0.1:{server.server_port}/").status_code


for _ in range(60):
    poll()
    time.sleep(0.1)
