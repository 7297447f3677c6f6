"""An httpx response and its stream refer to each other, so dropped bodies wait for the cycle collector.
https://github.com/encode/httpx/pull/3733"""

import gc
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx

SNAPSHOT = b"0123456789" * 600_000


class Camera(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Length", str(len(SNAPSHOT)))
        self.end_headers()
        self.wfile.write(SNAPSHOT)

    def log_message(self, *details):
        pass


server = HTTPServer(("127.0.0.1", 0), Camera)
threading.Thread(target=server.serve_forever, daemon=True).start()
with httpx.Client(base_url=f"http://127.0.0.1:{server.server_port}", trust_env=False) as client:
    gc.collect()
    for _ in range(21):
        size = len(client.get("/snapshot").content)  # GUILTY
        if "--fixed" in sys.argv:
            gc.collect()
        time.sleep(0.49)
