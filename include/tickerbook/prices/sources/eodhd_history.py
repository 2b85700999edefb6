"""EODHD's whole history of one code, which it keeps after the listing has gone. Only its volume is adjusted."""

from datetime import date, timedelta
from urllib.parse import quote

import numpy as np

from tickerbook import clock
from tickerbook.core.run import Run
from tickerbook.errors import SourceError
from tickerbook.prices.rules.as_traded import cut_after, sound_bars, undo_volume
from tickerbook.prices.rules.bars import OHLC, Action, ActionKind, Origin, PriceAnswer, Rank, day_number
from tickerbook.prices.sources.columns import bars_from, last_finished_at
from tickerbook.prices.sources.source import AskedSecurity, HistoryAsking, PriceSource
from tickerbook.transport.messages import excerpt, parse_json
from tickerbook.universe.reads.former import former_securities
from tickerbook.vendors import eodhd
from tickerbook.warehouse.connection import Connection
from tickerbook.warehouse.pulls import Pull

ORIGIN = Origin(id=3, rank=Rank.HISTORY)


def ask(run: Run, code: str) -> bytes:
    """Its bars, splits and dividends, as one list of the three answers."""
    bodies: list[bytes] = []
    for path in ("eod", "splits", "div"):
        body = (
            b"[]" if bodies[:1] == [b"[]"] else eodhd.ask(run, f"{path}/{quote(code, safe='')}", may_be_empty=True).body
        )
        bodies.append(b"[]" if eodhd.is_empty(body) else body)
    return b"[" + b",".join(bodies) + b"]"


def read_history(pull: Pull) -> PriceAnswer:
    try:
        rows, splits, dividends = parse_json(pull.body)
        actions: dict[tuple[int, ActionKind], Action] = {}
        for split in splits:
            new, old = map(float, split["split"].split("/"))
            actions |= {(_day(split), "ratio"): Action(new / old)} if 0 < new / old != 1 else {}
        for each in dividends:
            if (amount := float(each["unadjustedValue"] or 0)) > 0 and each.get("currency") in ("USD", None):
                earlier = actions.get((_day(each), "dividend"), Action(0))
                actions[_day(each), "dividend"] = Action(round(earlier.value + amount, 6))
        columns = {name: [row.get(name) for row in rows] for name in (*OHLC, "volume")}
        bars = sound_bars(bars_from(np.array([_day(row) for row in rows]), columns, ORIGIN, pull.pull_id))
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
        raise SourceError(f"expected bars, splits and dividends, got {excerpt(pull.body[1:])[:80]}") from None
    is_all_dollars = all(each.get("currency") in ("USD", None) for each in dividends)
    return cut_after(
        PriceAnswer(undo_volume(bars, actions), actions, has_dividends=is_all_dollars),
        last_finished_at(pull.fetched_at),
    )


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
    answer = read_history(Pull(0, HISTORY.name, "AAPL.US", clock.today(), clock.now(), b"[%b, [], []]" % body))
    return f"{len(answer.bars)} bars of AAPL"


HISTORY = PriceSource(
    "eodhd_history", ORIGIN, eodhd.NAME, "EODHD", read_history, HistoryAsking(_subjects, ask, needs_key=True), _probe
)
