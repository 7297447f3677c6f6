"""A market feed glues each poll onto a Polars frame, though only the last rows are ever read."""

import time

import polars as pl


def poll_exchange(offset, rows=80_000):
    sequence = pl.int_range(offset, offset + rows)
    return pl.select(sequence=sequence, price=sequence.sin() + 100, volume=sequence % 900)  # GUILTY


class OrderBook:
    def __init__(self):
        self.trades = poll_exchange(0)

    def absorb(self, fresh):
        self.trades = pl.concat([self.trades, fresh], rechunk=False)  # HOLDER

    def moving_price(self):
        return self.trades.tail(500)["price"].mean()


book = OrderBook()
for poll in range(1, 96):
    book.absorb(poll_exchange(poll * 80_000))
    book.moving_price()
    time.sleep(0.1)
