"""A sender writes frames without awaiting drain(), so the transport buffers all that a slow peer has yet to read.
https://github.com/python/cpython/issues/116279"""

import asyncio
import os
import sys
import time


async def view(reader, writer):
    while await reader.read(65_536):
        await asyncio.sleep(0.02)


async def main():
    server = await asyncio.start_server(view, "127.0.0.1", 0)
    _, writer = await asyncio.open_connection(*server.sockets[0].getsockname())
    end = time.monotonic() + 11
    while time.monotonic() < end:
        frame = os.urandom(400_000)  # GUILTY
        writer.write(frame)
        if "--fixed" in sys.argv:
            await writer.drain()
        await asyncio.sleep(0.02)
    writer.transport.abort()
    server.close()


asyncio.run(main())
