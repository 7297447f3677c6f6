"""Healthy: a threaded Flask server whose time-limited cache fills for two seconds and then turns over."""

import io
import logging
import threading
import time

import requests
from cachetools import TTLCache, cached
from flask import Flask
from PIL import Image
from werkzeug.serving import make_server

app = Flask(__name__)
logging.getLogger("werkzeug").setLevel(logging.ERROR)


@cached(TTLCache(maxsize=10_000, ttl=2), lock=threading.Lock())
def original(number):
    return Image.new("RGB", (640, 480), (number % 256, 90, 160))


@app.get("/thumbnails/<int:number>")
def thumbnail(number):
    encoded = io.BytesIO()
    original(number).reduce(8).save(encoded, "PNG")
    return encoded.getvalue()


server = make_server("127.0.0.1", 0, app, threaded=True)
threading.Thread(target=server.serve_forever, daemon=True).start()
with requests.Session() as session:
    session.trust_env = False
    number = 0
    end = time.monotonic() + 11
    while time.monotonic() < end:
        number += 1
        session.get(f"http://127.0.0.1:{server.server_port}/thumbnails/{number}").raise_for_status()
        time.sleep(0.03)
