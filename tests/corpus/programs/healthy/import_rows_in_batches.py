"""Healthy: SQLAlchemy commits rows in batches to a file that grows, while SQLite's page cache fills to its limit."""

import time

from sqlalchemy import create_engine, text
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column


class Base(DeclarativeBase):
    pass


class Message(Base):
    __tablename__ = "message"
    id: Mapped[int] = mapped_column(primary_key=True)
    body: Mapped[str]


engine = create_engine("sqlite:///messages.db")
Base.metadata.create_all(engine)
with engine.connect() as connection:
    connection.execute(text("pragma cache_size = -32000"))
    connection.execute(text("pragma synchronous = off"))
end = time.monotonic() + 11
while time.monotonic() < end:
    with Session(engine) as session, session.begin():
        session.add_all(Message(body=f"line {n:04} " * 800) for n in range(300))
    time.sleep(0.12)
