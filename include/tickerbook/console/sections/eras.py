"""Who held each of a security's tickers when, and when nobody did."""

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
    span: ShownRow
    lane: int
    x: float
    width: float


class EraBars(NamedTuple):
    axis: Axis
    tickers: list[str]  # One a lane.
    bars: list[Bar]


class Eras(NamedTuple):
    life: list[ShownRow]
    others: list[ShownRow]  # The other holders of its tickers. A span with no holder has no `security_id`.
    timeline: EraBars | None


def read_eras(conn: Connection, security_id: int, observed: date | None) -> Eras:
    """`observed` is the day of the last directory, for a security that the directory lists."""
    life, others = _as_shown(records(history(conn, security_id))), records(other_holders(conn, security_id))
    if not (dated := [span for span in (*life, *others) if span["valid_from"]]):
        return Eras(life, others, None)
    end = max(observed or clock.today(), *(span["valid_to"] or span["valid_from"] for span in dated)) + DAY
    unheld = _unheld_spans(conn, dated, end, is_listed=observed is not None)
    others = sorted([*others, *unheld], key=lambda span: (span["ticker"], span["valid_from"] or date.min))
    return Eras(life, others, _timeline([*dated, *unheld], end))


def _as_shown(life: list[ShownRow]) -> list[ShownRow]:
    """Join the spans of one era that differ only in what the table does not show, such as a CUSIP."""
    shown, joined = itemgetter("ticker", "name", "kind", "is_spac", "is_when_issued", "exchange", "cik"), life[:1]
    for span in life[1:]:
        if span["date_basis"] is None and shown(span) == shown(last := joined[-1]):
            joined[-1] = span | {name: last[name] for name in ("valid_from", "date_basis", "evidence")}
        else:
            joined.append(span)
    return joined


def _unheld_days(spans: list[ShownRow], end: date) -> Iterator[tuple[str, date]]:
    """Each ticker's days without a holder, from its first holder on."""
    for ticker, holders in groupby(sorted(spans, key=itemgetter("ticker", "valid_from")), itemgetter("ticker")):
        held = list(holders)
        for span, next_start in zip(held, [*(span["valid_from"] for span in held[1:]), end], strict=True):
            if free_from := span["valid_to"]:
                yield from ((ticker, free_from + count * DAY) for count in range((next_start - free_from).days))


def _unheld_spans(conn: Connection, spans: list[ShownRow], end: date, *, is_listed: bool) -> list[ShownRow]:
    """They are named by `resolve`, which calls a ticker vacant only on days when we would have seen a holder."""
    days = list(_unheld_days(spans, end))
    reasons = ["vacant"] * len(days)
    if is_listed and days:
        answers = resolve(conn, [ticker for ticker, _ in days], [day for _, day in days])
        reasons = ["vacant" if reason == "vacant" else "not observed" for reason in answers["reason"]]
    unheld: list[ShownRow] = []
    for (ticker, day), reason in zip(days, reasons, strict=True):
        if not unheld or itemgetter("ticker", "name", "valid_to")(unheld[-1]) != (ticker, reason, day):
            unheld.append({"security_id": None, "ticker": ticker, "name": reason, "valid_from": day, "end_basis": None})
        unheld[-1]["valid_to"] = day + DAY
    return [span | {"valid_to": None} if span["valid_to"] == end else span for span in unheld]


def _timeline(spans: list[ShownRow], end: date) -> EraBars:
    """A lane for each ticker, and a bar for each span in it. One that has not ended reaches `end`."""
    axis = day_axis(min(span["valid_from"] for span in spans), end)
    tickers = list(dict.fromkeys(span["ticker"] for span in spans))

    def bar(span: ShownRow) -> Bar:
        left, right = (axis.at((day or end).toordinal()) for day in (span["valid_from"], span["valid_to"]))
        return Bar(span, tickers.index(span["ticker"]), left, round(max(right - left, 0.4), 3))

    return EraBars(axis, tickers, [*map(bar, spans)])
