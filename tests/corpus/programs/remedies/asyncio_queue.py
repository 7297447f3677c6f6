"""A producer outruns its consumer through an asyncio.Queue that has no limit."""

import asyncio
import sys
import time

FIXED = "--fixed" in sys.argv


async def consume(messages):
    while True:
        await messages.get()
        await asyncio.sleep(0.05)


async def main():
    messages = asyncio.Queue(maxsize=8 if FIXED else 0)
    consumer = asyncio.create_task(consume(messages))
    end = time.monotonic() + 6
    while time.monotonic() < end:
        await messages.put(b"m" * 130_000)  # GUILTY
        await asyncio.sleep(0.01)
    consumer.cancel()


asyncio.run(main())
