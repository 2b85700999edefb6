"""A whole source of prices, as someone would add one: this module, and an entry in the list."""

from datetime import date, timedelta

import numpy as np

from tickerbook import clock
from tickerbook.prices.rules.bars import Origin, PriceAnswer, Rank, day_number
from tickerbook.prices.sources.columns import bars_from
from tickerbook.prices.sources.source import AskedSecurity, HistoryAsking, PriceSource
from tickerbook.transport.client import Vendor
from tickerbook.transport.messages import parse_json

ORIGIN = Origin(id=99, rank=Rank.HISTORY - 1)


def subjects(conn):
    listed = conn.execute("SELECT security_id, ticker FROM universe.eras WHERE is_active")
    return [AskedSecurity(security_id, ticker, clock.today(), ticker.lower()) for security_id, ticker in listed]


def ask(run, code):
    return run.http.get(Vendor("toy", interval=1), f"https://toy.example.com/closes/{code}").body


def read(pull):
    closes = parse_json(pull.body) or {}
    days = np.array([day_number(date.fromisoformat(day)) for day in closes])
    bars = bars_from(days, {"close": list(closes.values())}, ORIGIN, pull.pull_id)
    return PriceAnswer(bars, {}, has_dividends=False, has_splits=False)


TOY = PriceSource(
    "toy_closes",
    ORIGIN,
    "toy",
    "Toy Data",
    read,
    HistoryAsking(subjects, ask, again_after=timedelta(hours=12)),
    probe=lambda run: f"{len(parse_json(ask(run, 'aa')))} closes",
)
