"""Yahoo's chart: one symbol's daily bars, splits and dividends, adjusted for splits up to the moment of asking."""

from dataclasses import replace
from datetime import UTC, date, datetime, time, timedelta
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

import numpy as np
import orjson

from tickerbook import clock
from tickerbook.core.run import Run
from tickerbook.errors import SourceError
from tickerbook.prices.rules.as_traded import cut_after, sound_bars, undo_splits, without_junk
from tickerbook.prices.rules.bars import (
    Action,
    ActionKey,
    ActionKind,
    Origin,
    PriceAnswer,
    Rank,
    as_date,
    day_number,
    no_bars,
)
from tickerbook.prices.sources.columns import bars_from, last_finished_at
from tickerbook.prices.sources.source import PriceSource
from tickerbook.transport.messages import excerpt
from tickerbook.warehouse.pulls import Pull

if TYPE_CHECKING:
    from tickerbook.vendors.yahoo import Session

ORIGIN = Origin(id=4, rank=Rank.HISTORY + 1)
# `range=max` gives a bar a quarter, so all history is asked for by its days. Yahoo's oldest are of 1962, and for a
# symbol with no history it refuses a range of over 100 years.
ALL_HISTORY = timedelta(days=99 * 365)
_SECONDS_TO_DAY_ZERO = 946_684_800  # From 1970, where Yahoo's stamps begin, to 2000, where our days' numbers do.
_SECONDS_IN_A_DAY = 86_400
_SECONDS_BEHIND_UTC = 4 * 3600  # New York's, in summer.
_PAYMENTS: dict[str, ActionKind] = {"dividends": "dividend", "capitalGains": "capital_gain"}


def ask(session: "Session", symbol: str, since: date | None) -> bytes:
    """Ask for a symbol's chart from a day on, or for all of it. It is empty if Yahoo has no such symbol or bars.

    The window always ends now. Prices are adjusted for every split until then, but only those in it are listed.
    """
    from tickerbook.vendors.yahoo import CHART_URL

    start = datetime.combine(since or clock.today() - ALL_HISTORY, time(), UTC).timestamp()
    end = clock.now().timestamp()
    query = f"period1={start:.0f}&period2={end:.0f}&interval=1d&events=div,splits,capitalGains&includePrePost=false"
    try:
        return session.get(f"{CHART_URL}/{quote(symbol, safe='')}?{query}").body
    except SourceError as error:
        is_yahoos_own_answer = '"chart"' in str(error)
        has_no_bars = error.status == 400 and "Data doesn" in str(error)
        if is_yahoos_own_answer and (error.status == 404 or has_no_bars):
            return b""
        raise


def read_chart(pull: Pull) -> PriceAnswer:
    """Read a chart into the bars and actions of finished days, as traded. The pull's request is the symbol."""
    try:
        (result,) = orjson.loads(pull.body)["chart"]["result"] if pull.body else [{}]
        if not result.get("timestamp"):  # A stub, for a symbol that is dead or unknown.
            return PriceAnswer(no_bars(), {})
        meta = result["meta"]
        _require_daily_dollars(meta, pull.request)
        (columns,) = result["indicators"]["quote"]
        adjusted = sound_bars(bars_from(_days(result["timestamp"]), columns, ORIGIN, pull.pull_id))
        events = result.get("events") or {}
        answer = undo_splits(without_junk(adjusted), _actions(events), is_single_precision=True)
        foreign = (each for name in _PAYMENTS for each in _payments(events, name) if not _is_in_dollars(each))
        answer = replace(answer, unknown_dividends=frozenset(int(_days(each["date"])) for each in foreign))
        return cut_after(answer, min(last_finished_at(pull.fetched_at), _last_day_over(meta)))
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
        raise SourceError(f"expected a chart, got {excerpt(pull.body)[:80]}") from None


def _require_daily_dollars(meta: dict[str, Any], symbol: str) -> None:
    """Refuse a chart that is not this symbol's, in daily bars, in dollars and on a New York exchange's time."""
    expected = {
        "symbol": symbol,
        "dataGranularity": "1d",
        "currency": "USD",
        "exchangeTimezoneName": clock.NEW_YORK.key,
    }
    for name, value in expected.items():
        if str(meta.get(name)).upper() != value.upper():
            raise SourceError(f"its {name} is {str(meta.get(name))[:30]}, not {value}")


def _days(stamps: Any) -> Any:
    """The numbers of New York's days for one or many Unix times.

    Summer time is used all year. In winter that is an hour ahead, which moves no stamp of a trading day to another day.
    """
    return (np.array(stamps, dtype=np.int64) - _SECONDS_TO_DAY_ZERO - _SECONDS_BEHIND_UTC) // _SECONDS_IN_A_DAY


def _actions(events: dict[str, Any]) -> dict[ActionKey, Action]:
    """A chart's splits, and its payments in dollars. Each goes by its `date`, since its key can be years off."""
    actions: dict[ActionKey, Action] = {}
    for split in (events.get("splits") or {}).values():
        ratio = split["numerator"] / split["denominator"]
        if ratio <= 0:
            raise ValueError(ratio)
        if ratio != 1:
            actions[int(_days(split["date"])), "ratio"] = Action(ratio)
    for name, kind in _PAYMENTS.items():
        paid = filter(_is_in_dollars, _payments(events, name))
        actions |= {(int(_days(each["date"])), kind): Action(float(each["amount"])) for each in paid}
    return actions


def _payments(events: dict[str, Any], name: str) -> list[dict[str, Any]]:
    return [each for each in (events.get(name) or {}).values() if each["amount"] > 0]


def _is_in_dollars(payment: dict[str, Any]) -> bool:
    """A payment names its currency only where that is not the price's."""
    return (payment.get("currency") or "USD") == "USD"


def _last_day_over(meta: dict[str, Any]) -> int:
    """The last day whose bar can be final. While the market is open, the newest bar only holds the last trade."""
    session = (meta.get("currentTradingPeriod") or {}).get("regular")
    if session and session["start"] <= meta.get("regularMarketTime", 0) < session["end"]:
        return int(_days(session["start"])) - 1
    return day_number(date.max)


def _probe(run: Run) -> str:
    from tickerbook.vendors.yahoo import Session

    body = ask(Session(run.http, run.settings), "AAPL", clock.today() - timedelta(days=10))
    bars = read_chart(Pull(0, CHART.name, "AAPL", clock.today(), clock.now(), body)).bars
    if not len(bars):
        raise SourceError("AAPL has no bar in the last ten days")
    return f"AAPL closed at {bars['close'][-1]:g} on {as_date(bars['day'][-1])}"


CHART = PriceSource("yahoo_chart", ORIGIN, "yahoo", "Yahoo Finance", read_chart, probe=_probe)
