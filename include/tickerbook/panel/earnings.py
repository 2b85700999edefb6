"""The last earnings announcement that was public at each row's close."""

from datetime import timedelta
from functools import cached_property

import numpy as np
import pandas as pd

from tickerbook.filings.reads.earnings import announcements, filer_forms, filing_coverage
from tickerbook.panel.column import DAY_IN_DOUBT, PRICE_ONLY, Column, Reasons
from tickerbook.panel.rows import PanelRows
from tickerbook.prices.reads.day_returns import day_returns
from tickerbook.prices.reads.series import OwnedSeries
from tickerbook.timelines import Array, Timeline, with_blank
from tickerbook.trading_days import is_trading_day
from tickerbook.warehouse.connection import Connection

NO_CIK = 0
# Each day's filings are read that night. If that stops, the last known announcement stands for this long, with a note.
LONGEST_UNREAD = 7  # Days.


class Earnings:
    """The earnings fields. An announcement's *first close* is the first at which it was public.

    Apple announces after the close, so the first close of its announcement is the next trading day's.
    """

    def __init__(self, conn: Connection, rows: PanelRows, max_age: int) -> None:
        self._conn, self._rows, self._max_age = conn, rows, max_age
        self._filers = list(rows.details["cik"].dropna().unique())
        known = announcements(conn, rows.securities)
        places = Timeline(known["security_id"], known["first_close"]).last_until(rows.ids, rows.close_days)
        self._last = np.take(with_blank(known), places)

    def last_day(self) -> Column:
        """The day on which each row's last announcement was filed."""
        return Column(self._last["filed_on"], self._reasons, {"first_close": self._last["first_close"]})

    def days_since(self) -> Column:
        """The trading days since each row's last announcement: 0 at its first close."""
        closes = self._rows.close_days
        # A row without an announcement counts from its own day here, and its reason then makes it null.
        first_closes = np.where(np.isnat(self._last["first_close"]), closes, self._last["first_close"])
        first_day = np.append(first_closes, np.datetime64(self._rows.days[0])).min().item()
        all_days = (first_day + timedelta(days=count) for count in range((self._rows.days[-1] - first_day).days + 1))
        trading_days = np.array([day for day in all_days if is_trading_day(day)], "M8[D]")
        counts = np.searchsorted(trading_days, closes) - np.searchsorted(trading_days, first_closes)
        return Column(counts.astype(float), self._reasons)

    def first_days_return(self, series: OwnedSeries) -> Column:
        """The one day's return that ends at the announcement's first close: the market's reaction."""
        is_recent = self._last["first_close"] >= self._rows.close_days - self._max_age
        days = np.where(is_recent, self._last["first_close"], np.datetime64("NaT"))
        found = day_returns(series, self._rows.ids, days)
        reasons = {**self._reasons, "no close": ~found["has_closes"], DAY_IN_DOUBT: np.isnan(found["value"])}
        return Column(np.round(found["value"], 12), reasons, bases={PRICE_ONLY: found["is_price_only"]})

    def are_after_the_last_reading(self) -> Array:
        """The rows whose day is later than their filer's filings have been read."""
        return np.asarray(self._rows.close_days > self._covered["last_day"])

    @cached_property
    def _covered(self) -> Array:
        """For each row, the first and the last day for which we hold its filer's filings."""
        coverage = filing_coverage(self._conn, self._filers)
        places: Array = pd.Index(coverage["cik"]).get_indexer(pd.Index(self._rows.ciks))
        return np.asarray(with_blank(coverage)[places])

    @cached_property
    def _reasons(self) -> Reasons:
        """Why a row has no announcement. A foreign filer has none that we can find, since it files no form 8-K."""
        closes, covered = self._rows.close_days, self._covered
        is_read = (closes >= covered["first_day"]) & (closes <= covered["last_day"] + LONGEST_UNREAD)
        forms = filer_forms(self._conn, self._filers)
        last_form = with_blank(forms)[Timeline(forms["cik"], forms["first_close"]).last_until(self._rows.ciks, closes)]
        return {
            "no filer": self._rows.ciks == NO_CIK,
            "filings not read": ~is_read,
            "foreign filer": last_form["is_foreign"],
            "no recent announcement": ~(self._last["first_close"] >= closes - self._max_age),
        }
