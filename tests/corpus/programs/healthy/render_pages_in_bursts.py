"""Healthy: an aiohttp server renders jinja2 pages for bursts of clients, and loads its search index on first use."""

import asyncio
import functools
import itertools
import time

import aiohttp
import jinja2
from aiohttp import web

PAGE = jinja2.Template("<h1>{{ title }}</h1>{% for row in rows %}<p>{{ row }}</p>{% endfor %}")


@functools.cache
def search_index():
    return {f"term-{n}": f"document {n} " * 12 for n in range(200_000)}


async def home(request):
    page = PAGE.render(title="Home", rows=["news " * 400] * 300)
    await asyncio.sleep(0.1)
    return web.Response(text=page)


async def search(request):
    return web.Response(text=PAGE.render(title="Results", rows=[search_index()["term-7"]]))


async def visit(session, path):
    async with session.get(path, raise_for_status=True) as response:
        return len(await response.read())


async def main():
    app = web.Application()
    app.add_routes([web.get("/", home), web.get("/search", search)])
    runner = web.AppRunner(app)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    start = time.monotonic()
    async with aiohttp.ClientSession(f"http://127.0.0.1:{runner.addresses[0][1]}") as session:
        for clients in itertools.cycle([4, 24, 8, 16]):
            await asyncio.gather(*(visit(session, "/") for _ in range(clients)))
            if time.monotonic() - start > 4.5:
                await visit(session, "/search")
            if time.monotonic() - start > 11:
                break
            await asyncio.sleep(0.2)
    await runner.cleanup()


asyncio.run(main())
