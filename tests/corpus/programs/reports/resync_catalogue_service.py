"""Every resync runs the FastAPI route setup again, and each superseded route keeps the catalogue it closed over.
https://github.com/port-labs/ocean/pull/1141"""

import sys
import threading
import time

import httpx
import uvicorn
from fastapi import FastAPI

app = FastAPI()


def load_catalogue(version):
    return [f"item {n} of version {version}: " + "specification " * 25 for n in range(4000)]  # GUILTY


def set_up_routes(catalogue):
    @app.get("/items/{number}")
    async def read_item(number: int):
        return {"text": catalogue[number]}


served = load_catalogue(0)
set_up_routes(served)
config = uvicorn.Config(app, host="127.0.0.1", port=0, log_level="error")
listener = config.bind_socket()
listener.listen()
threading.Thread(target=uvicorn.Server(config).run, args=([listener],), daemon=True).start()
with httpx.Client(base_url=f"http://127.0.0.1:{listener.getsockname()[1]}", trust_env=False) as client:
    for version in range(1, 76):
        if "--fixed" in sys.argv:
            served[:] = load_catalogue(version)
        else:
            set_up_routes(load_catalogue(version))
        client.get(f"/items/{version}").raise_for_status()
        time.sleep(0.125)
