"""An import adds every row to one SQLAlchemy session, which holds them until it flushes."""

import sys
import tempfile
import time

from sqlalchemy import Column, Integer, Text, create_engine
from sqlalchemy.orm import DeclarativeBase, Session

FIXED = "--fixed" in sys.argv


class Base(DeclarativeBase):
    pass


class Article(Base):
    __tablename__ = "articles"
    id = Column(Integer, primary_key=True)
    body = Column(Text)


with tempfile.TemporaryDirectory(dir=".") as folder:
    engine = create_engine(f"sqlite:///{folder}/articles.db")
    Base.metadata.create_all(engine)
    with Session(engine) as session:
        for step in range(100):
            for row in range(20):
                session.add(Article(body=f"{step:03}:{row:02}" * 5000))  # GUILTY
            if FIXED:
                session.flush()
            time.sleep(0.06)
    engine.dispose()
