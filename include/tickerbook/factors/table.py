"""The factors as a user gets them: a range of days is refused, or a value is null with its reason, where it would be
biased.
"""

import warnings
from collections.abc import Sequence
from datetime import date
from itertools import groupby, pairwise
from typing import Any

import numpy as np
import pandas as pd

from tickerbook.days import require_in_order
from tickerbook.errors import ParamError, TickerbookError
from tickerbook.factors import coverage
from tickerbook.factors.coverage import FirstDays
from tickerbook.factors.method import factor_returns
from tickerbook.panel.frames import PanelReads
from tickerbook.prices.reads.loaded import series_waiting
from tickerbook.timelines import Array
from tickerbook.trading_days import month_end, trading_day_after
from tickerbook.warehouse.connection import scalar
from tickerbook.warehouse.reader import DAY_DTYPE

FACTORS = ("market", "smb", "hml", "momentum")
SHARES = ("priced_share", "book_share", "price_only_share")
SIZE_ALONE = "size alone"
# Of the market's value. With less, as when an exchange's file is missing, the rest no longer stands for the whole.
LEAST_PRICED, LEAST_WITH_A_SIGNAL = 0.9, 2 / 3
LEAST_STOCKS_PRICED = 0.5  # By number, since a stock that has long had no price has no known value either.
NO_FILINGS = "no filings are loaded"
_REMEDIES = {NO_FILINGS: " To load them: tickerbook run filings_build"}


def read_factors(book: PanelReads, start: date | None, end: date | None, every: str) -> pd.DataFrame:
    if every not in ("day", "month"):
        raise ParamError(f"Factors are by day or by month, and not by {every!r}.")
    require_in_order(start, end)
    by_month, loaded = every == "month", coverage.loaded_days(book)
    if start and start > loaded[-1]:
        raise TickerbookError(f"Prices are loaded only until {loaded[-1]}. See: tickerbook status")
    # The panel's warnings are about single stocks. What they mean for the factors is in the shares and the notes.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        # The earliest close that a day can need is December's, for the sort of the June before it.
        needed = [day for day in loaded if not start or day >= date(max(start.year - 2, 1), 12, 1)]
        since = coverage.first_unbiased_day(book, needed)
        calendar = [day for day in needed if day >= since]
        first = coverage.first_days(book, since, calendar[-1], by_month=by_month)
        periods = _periods(calendar, start, end, first.market, by_month=by_month)
        formed_on = list(periods)
        found = factor_returns(book, _index(formed_on), _index(calendar), by_month=by_month)
        is_biased = _are_in_biased_months(book, formed_on, calendar)
    has_filings = bool(scalar(book.conn, "SELECT true FROM filings.figures LIMIT 1"))
    frame = _with_reasons(found, first, is_biased, has_filings=has_filings)
    frame.insert(0, "day", _index(list(periods.values())))
    frame.attrs["notes"] = _notes(frame, f"{every}s")
    if end and trading_day_after(loaded[-1]) <= end:
        frame.attrs["notes"].append(f"Prices are loaded only until {loaded[-1]}. See: tickerbook status")
    if waiting := series_waiting(book.conn):
        frame.attrs["notes"].append(f"A load of the screener is unfinished: {waiting:,} securities wait for prices.")
    return frame


def _periods(
    calendar: Sequence[date], start: date | None, end: date | None, first: date, *, by_month: bool
) -> dict[date, date]:
    """By the close at which each period begins, the one at which it ends."""
    first_served = trading_day_after(first)
    if start and start <= first:
        raise TickerbookError(
            f"The first day that can be served without bias is {first_served}. Before it, we do not know who was "
            f"listed, or lack the prices of those that have since left. {coverage.HOW_TO_LOAD}"
        )
    closes = [day for day in calendar if not by_month or day == month_end(day)]
    periods = {begin: last for begin, last in pairwise(closes) if (start or last) <= last <= (end or last)}
    if not periods:
        raise TickerbookError(
            f"No {'month' if by_month else 'trading day'} that can be served ends in that range. "
            f"The first day that can is {first_served}, and prices are loaded until {calendar[-1]}."
        )
    return periods


def _are_in_biased_months(book: PanelReads, days: Sequence[date], calendar: Sequence[date]) -> Array:
    """The prices of the dead can have a hole of months, as where the screener was loaded only until some day."""
    months = {day.replace(day=1) for day in days}
    by_month = groupby(calendar, lambda day: day.replace(day=1))
    tried = [day for month, own in by_month if month in months for day in list(own)[-coverage.DAYS_TRIED :]]
    unbiased = {day.replace(day=1) for day in coverage.unbiased_days(book, tried)}
    return np.array([day.replace(day=1) not in unbiased for day in days])


def _with_reasons(found: pd.DataFrame, first: FirstDays, is_biased: Array, *, has_filings: bool) -> pd.DataFrame:
    """Of the reasons that hold for a value, the first is given."""

    def too_early(day: date) -> dict[str, Array]:
        return {f"history too short: it begins on {trading_day_after(day)}": found.index < pd.Timestamp(day)}

    is_priced = (found["priced_share"] >= LEAST_PRICED) & (found["stocks_priced"] >= LEAST_STOCKS_PRICED)
    unpriced = {"too few prices": ~is_priced, "too few prices in its month": is_biased}
    lacks_books = ~(found["book_share"] >= LEAST_WITH_A_SIGNAL)
    lacks_priors = ~(found["prior_share"] >= LEAST_WITH_A_SIGNAL)
    no_filings = {NO_FILINGS: np.full(len(found), not has_filings)}
    reasons: dict[str, dict[str, Any]] = {
        "market": unpriced,
        "smb": too_early(first.smb) | unpriced,
        "hml": no_filings | too_early(first.hml) | unpriced | {"too few have book equity": lacks_books},
        "momentum": too_early(first.momentum) | unpriced | {"too few have a year's return": lacks_priors},
    }
    is_by_size = lacks_books | found["smb"].isna()
    frame = found[list(FACTORS)].assign(smb=found["smb"].mask(is_by_size, found["smb_by_size_alone"]))
    for name, own in reasons.items():
        own = own | {"too few stocks to sort": frame[name].isna()}
        reason = pd.Series(np.select(list(own.values()), list(own), ""), found.index, "string")
        frame[name], frame[f"{name}_reason"] = frame[name].where(reason == "").round(10), reason.mask(reason == "")
    frame["smb_basis"] = pd.Series(SIZE_ALONE, found.index, "string").where(is_by_size & frame["smb"].notna())
    return frame.join(found[list(SHARES)].round(4)).reset_index(drop=True)


def _notes(frame: pd.DataFrame, periods: str) -> list[str]:
    notes = [
        f"{name} is null on {count:,} of {len(frame):,} {periods}: {reason}.{_REMEDIES.get(str(reason), '')}"
        for name in FACTORS
        for reason, count in frame[f"{name}_reason"].value_counts(sort=False).items()
    ]
    if count := frame["smb_basis"].count():
        notes.append(
            f"On {count:,} {periods}, smb is all small stocks less all big ones, since too few can be sorted by "
            f"book-to-market. smb_basis marks them as `{SIZE_ALONE}`."
        )
    if (share := frame["price_only_share"].mean()) >= 0.01:
        notes.append(f"{share:.0%} of the market's value has returns without dividends, so market is a little too low.")
    return notes


def _index(days: Sequence[date]) -> pd.DatetimeIndex:
    return pd.DatetimeIndex(np.array(days, DAY_DTYPE))
