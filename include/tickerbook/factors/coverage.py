"""The days for which a warehouse can give factors without bias: it knows who was listed, and prices the dead too."""

from bisect import bisect_left
from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

import pandas as pd

from tickerbook.errors import TickerbookError
from tickerbook.panel.calendar import close_of, last_close, trading_days_until
from tickerbook.panel.frames import PanelReads
from tickerbook.prices.reads.loaded import loaded_until
from tickerbook.trading_days import DAY, month_end, trading_day_after
from tickerbook.universe.reads.coverage import unobserved
from tickerbook.universe.reads.spells import last_departures

DAYS_TRIED = 3  # In a row. The screener's archive misses an evening a few times a year.
LEAST_VALUED = 0.7  # Of a day's stocks.
MOST_DEAD_UNVALUED = 0.5  # Of the stocks that have since left.
NEGLIGIBLE = 0.01  # Of a day's stocks. A few that have just left were halted before, and so had no price.
MOMENTUM_DAYS = 250
HOW_TO_LOAD = "With no key, from February 2021: tickerbook run universe_history_build, and then prices_build"


class FirstDays(NamedTuple):
    """The first close at which each factor's portfolios can be formed."""

    market: date
    smb: date
    hml: date
    momentum: date


def loaded_days(book: PanelReads) -> list[date]:
    """The trading days from the start of the listings' history to the last close that is loaded."""
    observed, last = unobserved(book.conn), loaded_until(book.conn)
    if last is None or observed.before > last:
        raise TickerbookError(f"Factors need listings and their prices, and none are loaded. {HOW_TO_LOAD}")
    first = min([observed.before, *(day for day, _ in observed.sighted)])
    last = close_of(min(last, last_close(), observed.after))
    return trading_days_until(trading_day_after(first - DAY), last, 0)


def first_unbiased_day(book: PanelReads, days: Sequence[date]) -> date:
    """Prices of the dead begin on some day and go on from there, so it is found by halving."""

    def unbiased_from(place: int) -> list[date]:
        try:
            return unbiased_days(book, days[place : place + DAYS_TRIED])
        except TickerbookError:  # We do not know who was listed then.
            return []

    if found := unbiased_from(0):
        return found[0]
    place = bisect_left(range(len(days)), True, key=lambda place: bool(unbiased_from(place)))
    if place < len(days):
        return unbiased_from(place)[0]
    raise TickerbookError(
        f"No day from {days[0]} on can be served without bias: too few stocks have a price and a market value, "
        f"or those that have since left have none. {HOW_TO_LOAD}"
    )


def unbiased_days(book: PanelReads, days: Sequence[date]) -> list[date]:
    """Those on which most stocks have a market value, and so do most of those that have since left."""
    panel = book.panel(days, "listed", "market_value")
    left_on = pd.Series(last_departures(book.conn, panel["security_id"].dropna().unique().tolist()), dtype="M8[us]")
    is_dead = left_on.reindex(panel["security_id"]).to_numpy() > panel["day"]
    is_unvalued = panel["market_value"].isna() & (panel["market_value_reason"] != "counted under another class")
    kinds = pd.DataFrame({"unvalued": is_unvalued, "dead": is_dead, "dead_unvalued": is_dead & is_unvalued})
    shares = kinds.groupby(panel["day"]).mean()
    favours_survivors = shares["dead_unvalued"] > (MOST_DEAD_UNVALUED * shares["dead"]).clip(lower=NEGLIGIBLE)
    return [day.date() for day in shares.index[(1 - shares["unvalued"] >= LEAST_VALUED) & ~favours_survivors]]


def first_days(book: PanelReads, since: date, last: date, *, by_month: bool) -> FirstDays:
    """From `since` on the warehouse is unbiased. A day may lie after the `last` that it has."""
    june = _end_of_june(since.year if since <= _end_of_june(since.year) else since.year + 1)
    # Before November 2021 no listing has an exchange, so NYSE's breakpoints cannot be had.
    while june <= last and book.panel(june, "listed", "exchange")["exchange"].isna().all():
        june = _end_of_june(june.year + 1)
    a_year_on = since
    for _ in range(MOMENTUM_DAYS):
        a_year_on = trading_day_after(a_year_on)
    with_december = max(june, _end_of_june(since.year + 1))
    if by_month:
        return FirstDays(month_end(since), june, with_december, month_end(date(since.year + 1, since.month, 1)))
    return FirstDays(since, june, with_december, a_year_on)


def _end_of_june(year: int) -> date:
    return month_end(date(year, 6, 1))
