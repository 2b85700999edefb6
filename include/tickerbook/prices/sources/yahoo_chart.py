"""Yahoo's chart: one symbol's daily bars, splits and dividends, adjusted for splits up to the moment of asking."""

from datetime import UTC, date, datetime, time
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

import numpy as np
import orjson

from tickerbook import clock
from tickerbook.errors import SourceError
from tickerbook.prices.rules.as_traded import sound_bars, undo_splits, until, without_junk
from tickerbook.prices.rules.bars import Action, Kind, Origin, Served, day_number, no_bars
from tickerbook.prices.sources.columns import bars_from, last_finished_at
from tickerbook.transport.messages import excerpt
from tickerbook.warehouse.pulls import Pull

if TYPE_CHECKING:
    from tickerbook.vendors.yahoo import Session

SOURCE = "yahoo_chart"
# `range=max` gives a bar a quarter, so all history is asked for as the days since 1900.
EARLIEST = date(1900, 1, 1)
_SECONDS_TO_DAY_ZERO, _DAY = 946_684_800, 86_400
_PAYMENTS: dict[str, Kind] = {"dividends": "dividend", "capitalGains": "capital_gain"}


def ask(session: "Session", symbol: str, since: date | None) -> bytes:
    """Empty where Yahoo knows no such symbol, or has no bar in the window.

    The window always ends now. Prices are adjusted for every split until then, but only those in it are listed.
    """
    from tickerbook.vendors.yahoo import CHART_URL

    start, end = datetime.combine(since or EARLIEST, time(), UTC).timestamp(), clock.now().timestamp()
    query = f"period1={start:.0f}&period2={end:.0f}&interval=1d&events=div,splits,capitalGains&includePrePost=false"
    try:
        return session.get(f"{CHART_URL}/{quote(symbol, safe='')}?{query}").body
    except SourceError as error:
        if '"chart"' in str(error) and (error.status == 404 or (error.status == 400 and "Data doesn" in str(error))):
            return b""
        raise


def read_chart(pull: Pull) -> Served:
    """The pull's request is the symbol."""
    try:
        (result,) = orjson.loads(pull.body)["chart"]["result"] if pull.body else [{}]
        if not result.get("timestamp"):  # A stub, for a symbol that is dead or unknown.
            return Served(no_bars(), {})
        meta = result["meta"]
        _require_daily_dollars(meta, pull.request)
        (columns,) = result["indicators"]["quote"]
        adjusted = sound_bars(bars_from(_days(result["timestamp"]), columns, Origin.YAHOO_CHART, pull.pull_id))
        served = undo_splits(without_junk(adjusted), _actions(result.get("events") or {}), is_single_precision=True)
        return until(served, min(last_finished_at(pull.fetched_at), _last_day_over(meta)))
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
        raise SourceError(f"expected a chart, got {excerpt(pull.body)[:80]}") from None


def _require_daily_dollars(meta: dict[str, Any], symbol: str) -> None:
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
    """New York's days. In winter this is an hour ahead, which no stamp of a trading day shows."""
    return (np.array(stamps, dtype=np.int64) - _SECONDS_TO_DAY_ZERO - 4 * 3600) // _DAY


def _actions(events: dict[str, Any]) -> dict[tuple[int, Kind], Action]:
    """An event's key can be years off its date."""
    actions: dict[tuple[int, Kind], Action] = {}
    for split in (events.get("splits") or {}).values():
        if (ratio := split["numerator"] / split["denominator"]) <= 0:
            raise ValueError(ratio)
        if ratio != 1:
            actions[int(_days(split["date"])), "ratio"] = Action(ratio)
    for name, kind in _PAYMENTS.items():
        paid = (each for each in (events.get(name) or {}).values() if each["amount"] > 0)
        actions |= {(int(_days(each["date"])), kind): Action(float(each["amount"])) for each in paid}
    return actions


def _last_day_over(meta: dict[str, Any]) -> int:
    """While the market is open, the newest bar holds the last trade."""
    session = (meta.get("currentTradingPeriod") or {}).get("regular")
    if session and session["start"] <= meta.get("regularMarketTime", 0) < session["end"]:
        return int(_days(session["start"])) - 1
    return day_number(date.max)
