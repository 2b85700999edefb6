"""Giving each row of a user's file to the security that held its ticker."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import NamedTuple

import numpy as np

from tickerbook import clock
from tickerbook.array_types import Flags, Numbers
from tickerbook.prices.rules.bars import DAY_ZERO, as_date, day_number
from tickerbook.prices.rules.file_rows import FileRows, joined
from tickerbook.prices.sources.columns import last_finished_at
from tickerbook.prices.sources.user_file import PriceFile
from tickerbook.prices.tables.series import last_days
from tickerbook.trading_days import is_trading_day
from tickerbook.universe.reads.resolve import REASONS, VACANT, resolve
from tickerbook.warehouse.connection import Connection

NOBODY = 0  # The security id of a row whose ticker had no holder on its day.
FEWEST_VACANT_ROWS = 3  # A vendor and the directory can differ by a day or two on when a ticker changed hands.
_TWO_HOLDERS = (
    "its rows run on through a change of the ticker's holder, so some would go to the wrong security. Pass "
    "--tickers-on with a day on which the file's security had that ticker"
)


class FilePart(NamedTuple):
    """One security's rows, under all its tickers."""

    security_id: int
    held_on: date  # A day on which it had the last of those tickers.
    rows: FileRows
    last_day: int  # Later rows do not land, but the earlier ones can be adjusted for their splits and dividends.


@dataclass
class Divided:
    """A file's rows by security, and what could be given to none."""

    parts: list[FilePart] = field(default_factory=list)
    skipped: Counter[tuple[str, str]] = field(default_factory=Counter)  # Rows, by reason and ticker.
    refused: dict[str, str] = field(default_factory=dict)  # By ticker, the cause.


class Owners:
    """The holders of all the rows of some files. They are looked up at once, since each look-up reads every era."""

    def __init__(self, conn: Connection, files: Sequence[PriceFile], tickers_on: date | None) -> None:
        every = [(ticker, rows) for file in files for ticker, rows in file.rows.items()]
        counts = [len(rows.days) for _, rows in every]
        tickers = np.repeat(np.array([ticker for ticker, _ in every], dtype=object), counts)
        days = np.concatenate([np.empty(0, int), *(rows.days for _, rows in every)]) + np.datetime64(DAY_ZERO, "D")
        resolved = resolve(conn, tickers, np.full_like(days, tickers_on) if tickers_on else days)
        ids = resolved["security_id"].fillna(NOBODY).to_numpy(int)
        reasons = resolved["reason"].cat.codes.to_numpy().astype(np.int64)  # Places in `REASONS`.
        ends = np.cumsum(counts, dtype=int)
        # The ids and reasons of each file's tickers, in order. `divide` takes them from here one ticker at a time.
        self._resolved = zip(np.split(ids, ends), np.split(reasons, ends), strict=True)
        self._tickers_on = tickers_on
        self._last_finished = last_finished_at(clock.now())
        self._left_on = {security_id: day_number(day) for security_id, day in last_days(conn).items()}

    def divide(self, file: PriceFile) -> Divided:
        """Divide a file's rows among their securities. It must be called once for each file, in the order given."""
        divided = Divided()
        by_security = defaultdict[int, list[FilePart]](list)
        for (ticker, rows), (ids, reasons) in zip(file.rows.items(), self._resolved, strict=False):
            if _changes_hands(rows.days, ids, reasons, is_one_security=not file.has_ticker_column):
                divided.refused[ticker] = _TWO_HOLDERS
                continue
            for part in self._parts_of(ticker, rows, ids, reasons, divided.skipped):
                by_security[part.security_id].append(part)
        for parts in by_security.values():  # A security that was renamed has a part for each ticker.
            *earlier, last = sorted(parts, key=lambda part: part.last_day)
            rows = joined([*(part.rows.take(part.rows.days <= part.last_day) for part in earlier), last.rows])
            divided.parts.append(last._replace(rows=rows))
        return divided

    def _parts_of(
        self, ticker: str, rows: FileRows, ids: Numbers, reasons: Numbers, skipped: Counter[tuple[str, str]]
    ) -> list[FilePart]:
        """Cut one ticker's rows into a part for each of its holders. Count the rows that do not land in `skipped`.

        `ids` has each row's holder, and `reasons` why a row has none.
        """
        holders = [holder for holder in np.unique(ids).tolist() if holder != NOBODY]
        no_bars = self._rows_that_are_no_bars(rows)
        last_own_days = np.full(len(ids), np.inf)
        for holder in holders:
            last_own_days[ids == holder] = self._left_on.get(holder, np.inf)
        not_its_own = {"after it left": rows.days > last_own_days}
        not_its_own |= {REASONS[reason]: reasons == reason for reason in np.unique(reasons[ids == NOBODY])}

        lands = ~np.isnan(rows.values["close"])
        for reason, is_skipped in (no_bars | not_its_own).items():  # A row counts under its first reason.
            if count := int((lands & is_skipped).sum()):
                skipped[reason, ticker] += count
            lands &= ~is_skipped

        rows = rows.without_closes(np.any(list(no_bars.values()), axis=0))
        parts = []
        for holder in holders:
            days_that_land = rows.days[lands & (ids == holder)]
            if len(days_that_land):
                last_day = int(days_that_land.max())
                its_rows = rows.take(_are_of_holder(rows.days, ids, holder, last_day))
                parts.append(FilePart(holder, self._tickers_on or as_date(last_day), its_rows, last_day))
        return parts

    def _rows_that_are_no_bars(self, rows: FileRows) -> dict[str, Flags]:
        """By reason, the rows whose prices are no day's bar, whoever held the ticker."""
        return {
            "not finished": rows.is_unfinished | (rows.days > self._last_finished),
            "no trading day": np.array([not is_trading_day(as_date(day)) for day in rows.days.tolist()], dtype=bool),
            "no price": rows.values["close"] <= 0,
        }


def _are_of_holder(days: Numbers, ids: Numbers, holder: int, last_day: int) -> Flags:
    """Which rows go into a holder's part: its own, and those after its `last_day` until another security's begin.

    Those later rows do not land, but the earlier ones may be adjusted for their splits and dividends.
    """
    is_later = days > last_day
    after_every_day = 2**30
    next_holders_day = days[is_later & (ids != holder) & (ids != NOBODY)].min(initial=after_every_day)
    is_its: Flags = (ids == holder) | (is_later & (days < next_holders_day))
    return is_its


def _changes_hands(days: Numbers, ids: Numbers, reasons: Numbers, *, is_one_security: bool) -> bool:
    """Whether one security's history stands under a ticker that another had for some of those days.

    Yahoo's META has Facebook's bars of 2021, when the ticker was a fund's, and of the months when it was nobody's.
    A file with a column of tickers may rightly have two holders of one, but not rows for the days between them.
    """
    held = days[ids != NOBODY]
    if len(np.unique(ids[ids != NOBODY])) < 2:
        return False
    is_vacant_between = (reasons == VACANT) & (days > held.min()) & (days < held.max())
    return is_one_security or bool(is_vacant_between.sum() >= FEWEST_VACANT_ROWS)
