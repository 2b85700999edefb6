"""Saying what came of each ticker, after a run for named ones."""

from collections.abc import Callable

from tickerbook.core import asks
from tickerbook.errors import ParamError
from tickerbook.financials.rules.sweeps import Sweep
from tickerbook.financials.tables.fetches import SOURCE
from tickerbook.warehouse.connection import Connection

MOST_IN_A_MESSAGE = 20


def report_named(conn: Connection, sweep: Sweep, say: Callable[[str], object]) -> None:
    """Say a line for each, and fail if none has landed. The fault may be a typo, so it opens no issue."""
    if not sweep.named:
        return
    if sweep.left_out:
        raise ParamError(f"No ticker landed: Yahoo is {sweep.left_out}.")
    last_asks = asks.last_asks(conn, SOURCE)
    of_this_run = {ticker: ask for ticker, ask in last_asks.items() if ask.asked_at >= sweep.planned_at}
    lines = [f"{ticker}: {_what_came_of(of_this_run.get(ticker))}" for ticker in sweep.named]
    for line in lines:
        say(line)
    if not any(of_this_run[ticker].outcome == "answered" for ticker in sweep.named if ticker in of_this_run):
        raise ParamError(f"No ticker landed. {'; '.join(lines[:MOST_IN_A_MESSAGE])}")


def _what_came_of(ask: asks.Ask | None) -> str:
    if ask is None:
        return "not asked"
    if ask.outcome == "answered":
        return "landed"
    return ask.cause or "Yahoo has no such statements"
