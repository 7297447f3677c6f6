"""Each request starts a task that waits for shutdown, and nothing cancels it."""

import asyncio
import sys

FIXED = "--fixed" in sys.argv


async def watch(shutdown, body):
    await shutdown.wait()
    return len(body)


async def serve(shutdown):
    body = b"x" * 60_000  # GUILTY
    watcher = asyncio.create_task(watch(shutdown, body))
    await asyncio.sleep(0.006)
    if FIXED:
        watcher.cancel()


async def main():
    shutdown = asyncio.Event()
    for _ in range(900):
        await serve(shutdown)


asyncio.run(main())
