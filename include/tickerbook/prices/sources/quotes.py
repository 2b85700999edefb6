"""Answers with one day's bar for many securities: Yahoo's batch quotes, and EODHD's whole market."""

from collections.abc import Sequence
from datetime import UTC, date, datetime
from math import nan
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import quote

import numpy as np

from tickerbook import clock
from tickerbook.core.run import Run
from tickerbook.errors import SourceError
from tickerbook.prices.rules.as_traded import sound_bars
from tickerbook.prices.rules.bars import Bars, Origin, Rank, day_number
from tickerbook.prices.sources.columns import bars_from, last_finished_at
from tickerbook.prices.sources.source import PriceSource
from tickerbook.transport.messages import excerpt, parse_json
from tickerbook.vendors import eodhd
from tickerbook.warehouse.pulls import Pull

if TYPE_CHECKING:
    from tickerbook.vendors.yahoo import Session

SYMBOLS_IN_A_BATCH = 50  # Calls have failed from 65 up.
_FIELDS = {"open": "Open", "high": "DayHigh", "low": "DayLow", "close": "Price", "volume": "Volume"}


class Quote(NamedTuple):
    bar: Bars  # An array of one bar.
    previous_close: float  # NaN where it is not given.

    @property
    def day(self) -> int:
        return int(self.bar["day"][0])


def ask_quotes(session: "Session", symbols: Sequence[str]) -> bytes:
    from tickerbook.vendors.yahoo import QUOTE_URL

    fields = ",".join(f"regularMarket{name}" for name in (*_FIELDS.values(), "Time", "PreviousClose"))
    return session.get(f"{QUOTE_URL}?symbols={quote(','.join(symbols), safe=',')}&fields={fields},currency").body


def ask_bulk(run: Run, day: date) -> bytes:
    return eodhd.ask(run, "eod-bulk-last-day/US", {"date": day.isoformat()}).body


def read_quotes(pull: Pull) -> dict[str, Quote]:
    """Read Yahoo's quotes of finished days in dollars, by symbol.

    A quote is dated by its last trade, since an idle ticker repeats an old day.
    """
    quotes = {}
    last_day = last_finished_at(pull.fetched_at)
    try:
        for row in parse_json(pull.body)["quoteResponse"]["result"]:
            is_dead = row.get("quoteType") in ("NONE", "MUTUALFUND") or not row.get("regularMarketTime")
            is_market_open = row.get("marketState") == "REGULAR"
            if is_dead or is_market_open or row.get("currency", "USD") != "USD":
                continue
            day = clock.new_york_day(datetime.fromtimestamp(row["regularMarketTime"], UTC))
            values = {name: row.get(f"regularMarket{field}") for name, field in _FIELDS.items()}
            if found := _quote(day, values, row.get("regularMarketPreviousClose"), QUOTES.origin, pull, last_day):
                quotes[str(row["symbol"]).upper()] = found
    except (AttributeError, LookupError, OSError, OverflowError, TypeError, ValueError):
        raise SourceError(f"expected quotes, got {excerpt(pull.body)[:80]}") from None
    return quotes


def read_bulk(pull: Pull) -> dict[str, Quote]:
    """Read EODHD's bars of one day for the whole market, by EODHD's code."""
    quotes = {}
    last_day = last_finished_at(pull.fetched_at)
    try:
        rows = parse_json(pull.body)
        if not isinstance(rows, list) or not rows:
            raise ValueError(rows)
        for row in rows:
            day = date.fromisoformat(row["date"])
            if found := _quote(day, row, row.get("prev_close"), BULK.origin, pull, last_day):
                quotes[str(row["code"]).upper()] = found
    except (AttributeError, LookupError, TypeError, ValueError):
        raise SourceError(f"expected a day's bars, got {excerpt(pull.body)[:80]}") from None
    return quotes


def _quote(day: date, values: dict[str, Any], previous: Any, origin: Origin, pull: Pull, last_day: int) -> Quote | None:
    """A quote from one row's values. None if it has no close, or is of a weekend or of a day after `last_day`."""
    columns = {name: [values.get(name)] for name in _FIELDS}
    bar = sound_bars(bars_from(np.array([day_number(day)]), columns, origin, pull.pull_id))
    is_weekend = day.weekday() >= 5
    if not len(bar) or is_weekend or day_number(day) > last_day:
        return None
    return Quote(bar, previous_close=float(previous or nan))


def _probe_quotes(run: Run) -> str:
    from tickerbook.vendors.yahoo import Session

    body = ask_quotes(Session(run.http, run.settings), ["AAPL"])
    read_quotes(Pull(0, QUOTES.name, "AAPL", clock.today(), clock.now(), body))
    if not parse_json(body)["quoteResponse"]["result"]:  # While the market is open, no quote is read as a bar.
        raise SourceError("AAPL has no quote")
    return "it quotes AAPL"


def _probe_bulk(run: Run) -> str:
    body = eodhd.ask(run, "eod-bulk-last-day/US", {"symbols": "AAPL"}).body
    return f"{len(read_bulk(Pull(0, BULK.name, 'AAPL', clock.today(), clock.now(), body)))} bars"


QUOTES = PriceSource(
    "yahoo_quotes", Origin(id=1, rank=Rank.QUOTE, is_provisional=True), "yahoo", "Yahoo Finance", probe=_probe_quotes
)
BULK = PriceSource(
    "eodhd_bulk", Origin(id=2, rank=Rank.QUOTE + 1, is_provisional=True), eodhd.NAME, "EODHD", probe=_probe_bulk
)
READERS = {QUOTES.name: read_quotes, BULK.name: read_bulk}
