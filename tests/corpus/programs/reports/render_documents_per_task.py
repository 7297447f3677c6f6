"""A scoped_session keyed by the current task is closed but never removed, so its registry keeps each task's result.
https://github.com/sqlalchemy/sqlalchemy/issues/8340"""

import asyncio
import sys

from sqlalchemy import create_engine, text
from sqlalchemy.orm import scoped_session, sessionmaker

engine = create_engine("sqlite:///documents.db")
Session = scoped_session(sessionmaker(engine), scopefunc=asyncio.current_task)
with engine.begin() as connection:
    connection.execute(text("create table if not exists document (id integer primary key, body text)"))
    rows = [{"id": n, "body": f"clause {n:03}\n" * 20_000} for n in range(20)]
    connection.execute(text("insert or replace into document values (:id, :body)"), rows)


async def render(number):
    try:
        body = Session.scalar(text("select body from document where id = :id"), {"id": number % 20})
        await asyncio.sleep(0.08)
        return body.replace("\n", "<br>")  # GUILTY
    finally:
        if "--fixed" in sys.argv:
            Session.remove()
        else:
            Session.close()


async def main():
    sent = 0
    for first in range(0, 500, 4):
        pages = await asyncio.gather(*(render(first + n) for n in range(4)))
        sent += sum(map(len, pages))
    print(sent)


asyncio.run(main())
