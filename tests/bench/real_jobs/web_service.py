"""FastAPI under uvicorn answers a fixed number of requests, from four connections of a client beside it."""

import http.client
import json
import os
import signal
import socket
from concurrent.futures import ThreadPoolExecutor

import uvicorn
from fastapi import FastAPI
from pydantic import BaseModel

REQUESTS = 320_000
CONNECTIONS = 4
app = FastAPI()


class Item(BaseModel):
    name: str
    price: float
    count: int


class Order(BaseModel):
    customer: str
    items: list[Item]


@app.post("/orders")
async def price(order: Order):
    lines = [{"name": item.name.title(), "total": round(item.price * item.count, 2)} for item in order.items]
    return {"customer": order.customer, "lines": lines, "total": sum(line["total"] for line in lines)}


def send_orders(port):
    connection = http.client.HTTPConnection("127.0.0.1", port)
    for number in range(REQUESTS // CONNECTIONS):
        items = [{"name": f"part {number + line}", "price": line * 1.5, "count": line} for line in range(10)]
        body = json.dumps({"customer": f"customer {number}", "items": items}).encode()
        connection.request("POST", "/orders", body, {"Content-Type": "application/json"})
        assert len(json.load(connection.getresponse())["lines"]) == 10


listener = socket.create_server(("127.0.0.1", 0))
listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
server = os.fork()
if server == 0:
    uvicorn.Server(uvicorn.Config(app, log_level="error")).run([listener])
    os._exit(0)
try:
    with ThreadPoolExecutor(CONNECTIONS) as pool:
        list(pool.map(send_orders, [listener.getsockname()[1]] * CONNECTIONS))
finally:
    os.kill(server, signal.SIGTERM)
    os.wait()
