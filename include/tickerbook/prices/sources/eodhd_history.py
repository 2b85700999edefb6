"""EODHD's whole history of one code, which it keeps after the listing has gone. Only its volume is adjusted."""

from datetime import date, timedelta
from typing import Any
from urllib.parse import quote

import numpy as np

from tickerbook import clock
from tickerbook.core.run import Run
from tickerbook.errors import SourceError
from tickerbook.prices.rules.as_traded import cut_after, sound_bars, undo_volume
from tickerbook.prices.rules.bars import OHLC, Action, ActionKey, Origin, PriceAnswer, Rank, day_number
from tickerbook.prices.sources.columns import bars_from, last_finished_at
from tickerbook.prices.sources.source import AskedSecurity, HistoryAsking, PriceSource
from tickerbook.transport.messages import excerpt, parse_json
from tickerbook.universe.reads.former import former_securities
from tickerbook.vendors import eodhd
from tickerbook.warehouse.connection import Connection
from tickerbook.warehouse.pulls import Pull

ORIGIN = Origin(id=3, rank=Rank.HISTORY)


def ask(run: Run, code: str) -> bytes:
    """Ask for a code's bars, splits and dividends, and return the three answers as one JSON list."""

    def ask_for(path: str) -> bytes:
        body = eodhd.ask(run, f"{path}/{quote(code, safe='')}", may_be_empty=True).body
        return b"[]" if eodhd.is_empty(body) else body

    bars = ask_for("eod")
    if bars == b"[]":  # Each call counts against the day's allowance, so the other two are saved.
        return b"[[],[],[]]"
    return b"[%b,%b,%b]" % (bars, ask_for("splits"), ask_for("div"))


def read_history(pull: Pull) -> PriceAnswer:
    """Read what `ask` returned. If any dividend is in another currency, all the dividends count as unknown."""
    try:
        rows, splits, dividends = parse_json(pull.body)
        actions = _actions(splits, dividends)
        columns = {name: [row.get(name) for row in rows] for name in (*OHLC, "volume")}
        bars = sound_bars(bars_from(np.array([_day(row) for row in rows]), columns, ORIGIN, pull.pull_id))
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
        raise SourceError(f"expected bars, splits and dividends, got {excerpt(pull.body[1:])[:80]}") from None
    answer = PriceAnswer(undo_volume(bars, actions), actions, has_dividends=all(map(_is_in_dollars, dividends)))
    return cut_after(answer, last_finished_at(pull.fetched_at))


def _actions(splits: list[dict[str, Any]], dividends: list[dict[str, Any]]) -> dict[ActionKey, Action]:
    """The splits, which are written like "4.000000/1.000000", and each day's sum of the dividends in dollars."""
    actions: dict[ActionKey, Action] = {}
    for split in splits:
        new_shares, old_shares = map(float, split["split"].split("/"))
        ratio = new_shares / old_shares
        if ratio > 0 and ratio != 1:
            actions[_day(split), "ratio"] = Action(ratio)
    for dividend in dividends:
        amount = float(dividend["unadjustedValue"] or 0)
        if amount > 0 and _is_in_dollars(dividend):
            earlier = actions.get((_day(dividend), "dividend"), Action(0))
            actions[_day(dividend), "dividend"] = Action(round(earlier.value + amount, 6))
    return actions


def _is_in_dollars(dividend: dict[str, Any]) -> bool:
    return dividend.get("currency") in ("USD", None)


def _day(row: dict[str, str]) -> int:
    return day_number(date.fromisoformat(row["date"]))


def _subjects(conn: Connection) -> list[AskedSecurity]:
    """The securities that have left, which Yahoo has erased."""
    return [
        AskedSecurity(each.security_id, each.ticker, each.last_day, each.code, each.left_on)
        for each in former_securities(conn)
    ]


def _probe(run: Run) -> str:
    body = eodhd.ask(run, "eod/AAPL.US", {"from": str(clock.today() - timedelta(days=10))}).body
    answer = read_history(Pull(0, EODHD_HISTORY.name, "AAPL.US", clock.today(), clock.now(), b"[%b, [], []]" % body))
    return f"{len(answer.bars)} bars of AAPL"


EODHD_HISTORY = PriceSource(
    "eodhd_history",
    ORIGIN,
    vendor=eodhd.NAME,
    title="EODHD",
    read=read_history,
    histories=HistoryAsking(_subjects, ask, needs_key=True),
    probe=_probe,
)
