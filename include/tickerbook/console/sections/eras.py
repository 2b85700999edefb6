"""Who held each of a security's tickers when, and when nobody did.

A *stretch* is one row of the page's table: a range of days in which a ticker had one holder with the same details, or
had no holder.
"""

from collections.abc import Iterator
from datetime import date
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from tickerbook import clock
from tickerbook.console.axes import Axis, day_axis
from tickerbook.console.rendering import ShownRow, records
from tickerbook.trading_days import DAY
from tickerbook.universe.reads.history import history, other_holders
from tickerbook.universe.reads.resolve import resolve
from tickerbook.warehouse.connection import Connection


class Bar(NamedTuple):
    stretch: ShownRow
    lane: int
    x: float
    width: float


class EraBars(NamedTuple):
    axis: Axis
    tickers: list[str]  # One a lane.
    bars: list[Bar]


class Eras(NamedTuple):
    life: list[ShownRow]
    others: list[ShownRow]  # The other holders of its tickers. A stretch with no holder has no `security_id`.
    timeline: EraBars | None


def read_eras(conn: Connection, security_id: int, observed: date | None) -> Eras:
    """`observed` is the day of the last directory, for a security that the directory lists."""
    life, others = _as_shown(records(history(conn, security_id))), records(other_holders(conn, security_id))
    if not (dated := [stretch for stretch in (*life, *others) if stretch["valid_from"]]):
        return Eras(life, others, None)
    end = max(observed or clock.today(), *(stretch["valid_to"] or stretch["valid_from"] for stretch in dated)) + DAY
    unheld = _unheld_stretches(conn, dated, end, is_listed=observed is not None)
    others = sorted([*others, *unheld], key=lambda stretch: (stretch["ticker"], stretch["valid_from"] or date.min))
    return Eras(life, others, _timeline([*dated, *unheld], end))


def _as_shown(life: list[ShownRow]) -> list[ShownRow]:
    """Join the stretches of one era that differ only in what the table does not show, such as a CUSIP."""
    shown_details = itemgetter("ticker", "name", "kind", "is_spac", "is_when_issued", "exchange", "cik")
    joined = life[:1]
    for stretch in life[1:]:
        last = joined[-1]
        is_same_era = stretch["date_basis"] is None  # Only an era's first stretch says how its start is known.
        if is_same_era and shown_details(stretch) == shown_details(last):
            joined[-1] = stretch | {name: last[name] for name in ("valid_from", "date_basis", "evidence")}
        else:
            joined.append(stretch)
    return joined


def _unheld_days(stretches: list[ShownRow], end: date) -> Iterator[tuple[str, date]]:
    """Each ticker's days without a holder, from its first holder on."""
    for ticker, holders in groupby(sorted(stretches, key=itemgetter("ticker", "valid_from")), itemgetter("ticker")):
        held = list(holders)
        for stretch, next_start in zip(held, [*(stretch["valid_from"] for stretch in held[1:]), end], strict=True):
            if free_from := stretch["valid_to"]:
                yield from ((ticker, free_from + count * DAY) for count in range((next_start - free_from).days))


def _unheld_stretches(conn: Connection, stretches: list[ShownRow], end: date, *, is_listed: bool) -> list[ShownRow]:
    """They are named by `resolve`, which calls a ticker vacant only on days when we would have seen a holder."""
    days = list(_unheld_days(stretches, end))
    reasons = ["vacant"] * len(days)
    if is_listed and days:
        answers = resolve(conn, [ticker for ticker, _ in days], [day for _, day in days])
        reasons = ["vacant" if reason == "vacant" else "not observed" for reason in answers["reason"]]
    unheld: list[ShownRow] = []
    for (ticker, day), reason in zip(days, reasons, strict=True):
        if not unheld or itemgetter("ticker", "name", "valid_to")(unheld[-1]) != (ticker, reason, day):
            unheld.append({"security_id": None, "ticker": ticker, "name": reason, "valid_from": day, "end_basis": None})
        unheld[-1]["valid_to"] = day + DAY
    return [stretch | {"valid_to": None} if stretch["valid_to"] == end else stretch for stretch in unheld]


def _timeline(stretches: list[ShownRow], end: date) -> EraBars:
    """A lane for each ticker, and a bar for each stretch in it. One that has not ended reaches `end`."""
    axis = day_axis(min(stretch["valid_from"] for stretch in stretches), end)
    tickers = list(dict.fromkeys(stretch["ticker"] for stretch in stretches))

    def bar(stretch: ShownRow) -> Bar:
        left, right = (axis.at((day or end).toordinal()) for day in (stretch["valid_from"], stretch["valid_to"]))
        return Bar(stretch, tickers.index(stretch["ticker"]), left, round(max(right - left, 0.4), 3))

    return EraBars(axis, tickers, [*map(bar, stretches)])
