"""Six asyncio sessions keep each Arrow batch until an acknowledgement that never arrives."""

import asyncio
import itertools

import pyarrow as pa
import pyarrow.compute as pc

RAW_AMOUNTS = pa.array(range(160_000), pa.float64())


class Session:
    __slots__ = ("client", "sequence", "unacked")

    def __init__(self, client):
        self.client = client
        self.sequence = itertools.count()
        self.unacked = {}

    async def send(self, batch):
        self.unacked[next(self.sequence)] = batch  # HOLDER
        await asyncio.sleep(0.1)

    def acknowledge(self, number):
        self.unacked.pop(number, None)


def convert_currency(rate):
    amounts = pc.multiply(RAW_AMOUNTS, rate)  # GUILTY
    return pa.record_batch([amounts], names=["amount"])


async def stream(session):
    await asyncio.sleep(session.client * 0.09)
    for update in range(18):
        await session.send(convert_currency(1.1 + update / 100))
        await asyncio.sleep(0.44)


async def serve():
    sessions = [Session(client) for client in range(6)]
    await asyncio.gather(*(stream(session) for session in sessions))


asyncio.run(serve())
