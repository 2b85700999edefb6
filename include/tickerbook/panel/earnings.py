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
# A day's filings are read that night. For this long without that, the last known announcement stands, with a note.
LONGEST_UNREAD = 7  # Days.


class Earnings:
    def __init__(self, conn: Connection, rows: PanelRows, max_age: int) -> None:
        self._conn, self._rows, self._max_age = conn, rows, max_age
        self._filers = list(rows.details["cik"].dropna().unique())
        known = announcements(conn, rows.securities)
        places = Timeline(known["security_id"], known["first_close"]).last_until(rows.ids, rows.closes)
        self._last = np.take(with_blank(known), places)

    def last_day(self) -> Column:
        return Column(self._last["filed_on"], self._reasons, {"first_close": self._last["first_close"]})

    def days_since(self) -> Column:
        """It is 0 at the first close at which the announcement was public."""
        first_closes = np.where(np.isnat(self._last["first_close"]), self._rows.closes, self._last["first_close"])
        first_day = np.append(first_closes, np.datetime64(self._rows.days[0])).min().item()
        span = (first_day + timedelta(days=count) for count in range((self._rows.days[-1] - first_day).days + 1))
        calendar = np.array([day for day in span if is_trading_day(day)], "M8[D]")
        counts = np.searchsorted(calendar, self._rows.closes) - np.searchsorted(calendar, first_closes)
        return Column(counts.astype(float), self._reasons)

    def first_days_return(self, series: OwnedSeries) -> Column:
        is_recent = self._last["first_close"] >= self._rows.closes - self._max_age
        days = np.where(is_recent, self._last["first_close"], np.datetime64("NaT"))
        found = day_returns(series, self._rows.ids, days)
        reasons = {**self._reasons, "no close": ~found["has_closes"], DAY_IN_DOUBT: np.isnan(found["value"])}
        return Column(np.round(found["value"], 12), reasons, bases={PRICE_ONLY: found["is_price_only"]})

    def are_after_the_last_reading(self) -> Array:
        return np.asarray(self._rows.closes > self._covered["last_day"])

    @cached_property
    def _covered(self) -> Array:
        """The days for which we hold each row's filer's filings."""
        coverage = filing_coverage(self._conn, self._filers)
        places: Array = pd.Index(coverage["cik"]).get_indexer(pd.Index(self._rows.ciks))
        return np.asarray(with_blank(coverage)[places])

    @cached_property
    def _reasons(self) -> Reasons:
        closes, covered = self._rows.closes, self._covered
        is_read = (closes >= covered["first_day"]) & (closes <= covered["last_day"] + LONGEST_UNREAD)
        forms = filer_forms(self._conn, self._filers)
        last_form = with_blank(forms)[Timeline(forms["cik"], forms["first_close"]).last_until(self._rows.ciks, closes)]
        return {
            "no filer": self._rows.ciks == NO_CIK,
            "filings not read": ~is_read,
            "foreign filer": last_form["is_foreign"],
            "no recent announcement": ~(self._last["first_close"] >= closes - self._max_age),
        }
