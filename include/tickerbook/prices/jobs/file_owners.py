"""Giving each row of a user's file to the security that held its ticker."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import NamedTuple

import numpy as np

from tickerbook import clock
from tickerbook.array_types import Numbers
from tickerbook.prices.rules.bars import DAY_ZERO, as_date, day_number
from tickerbook.prices.rules.file_rows import FileRows, joined
from tickerbook.prices.sources.columns import last_finished_at
from tickerbook.prices.sources.user_file import PriceFile
from tickerbook.prices.tables.series import last_days
from tickerbook.trading_days import is_trading_day
from tickerbook.universe.reads.resolve import REASONS, VACANT, resolve
from tickerbook.warehouse.connection import Connection

NOBODY = 0
FEWEST_VACANT_ROWS = 3  # A vendor and the directory can differ by a day or two on when a ticker changed hands.
_TWO_HOLDERS = (
    "its rows run on through a change of the ticker's holder, so some would go to the wrong security. Pass "
    "--tickers-on with a day on which the file's security had that ticker"
)


class FilePart(NamedTuple):
    """One security's rows, under all its tickers."""

    security_id: int
    held_on: date  # A day on which it had the last of those.
    rows: FileRows
    last_day: int  # Later rows do not land, but the earlier ones can be adjusted for their splits and dividends.


@dataclass
class Divided:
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
        ids, reasons = (
            resolved["security_id"].fillna(NOBODY).to_numpy(int),
            resolved["reason"].cat.codes.to_numpy().astype(np.int64),
        )
        ends = np.cumsum(counts, dtype=int)
        self._resolved = zip(np.split(ids, ends), np.split(reasons, ends), strict=True)
        self._tickers_on, self._last_finished = tickers_on, last_finished_at(clock.now())
        self._left_on = {security_id: day_number(day) for security_id, day in last_days(conn).items()}

    def divide(self, file: PriceFile) -> Divided:
        """Call it for each of the files, in their order."""
        divided, by_security = Divided(), defaultdict[int, list[FilePart]](list)
        for (ticker, rows), (ids, reasons) in zip(file.rows.items(), self._resolved, strict=False):
            if _changes_hands(rows.days, ids, reasons, is_one_security=not file.has_ticker_column):
                divided.refused[ticker] = _TWO_HOLDERS
                continue
            for part in self._parts_of(ticker, rows, ids, reasons, divided.skipped):
                by_security[part.security_id].append(part)
        for parts in by_security.values():
            *earlier, last = sorted(parts, key=lambda part: part.last_day)
            rows = joined([*(part.rows.take(part.rows.days <= part.last_day) for part in earlier), last.rows])
            divided.parts.append(last._replace(rows=rows))
        return divided

    def _parts_of(
        self, ticker: str, rows: FileRows, ids: Numbers, reasons: Numbers, skipped: Counter[tuple[str, str]]
    ) -> list[FilePart]:
        closes, last_own_days = rows.values["close"], np.full(len(ids), np.inf)
        holders = [holder for holder in np.unique(ids).tolist() if holder != NOBODY]
        for holder in holders:
            last_own_days[ids == holder] = self._left_on.get(holder, np.inf)
        no_bars = {
            "not finished": rows.is_unfinished | (rows.days > self._last_finished),
            "no trading day": np.array([not is_trading_day(as_date(day)) for day in rows.days.tolist()], dtype=bool),
            "no price": closes <= 0,
        }
        not_its_own = {"after it left": rows.days > last_own_days}
        not_its_own |= {REASONS[reason]: reasons == reason for reason in np.unique(reasons[ids == NOBODY])}
        lands = ~np.isnan(closes)
        for reason, is_skipped in (no_bars | not_its_own).items():
            if count := int((lands & is_skipped).sum()):
                skipped[reason, ticker] += count
            lands &= ~is_skipped
        rows, parts = rows.without_closes(np.any(list(no_bars.values()), axis=0)), []
        for holder in (holder for holder in holders if (lands & (ids == holder)).any()):
            last_day = int(rows.days[lands & (ids == holder)].max())
            next_holders_day = rows.days[(ids != holder) & (ids != NOBODY) & (rows.days > last_day)].min(initial=2**30)
            is_its = (ids == holder) | ((rows.days > last_day) & (rows.days < next_holders_day))
            parts.append(FilePart(holder, self._tickers_on or as_date(last_day), rows.take(is_its), last_day))
        return parts


def _changes_hands(days: Numbers, ids: Numbers, reasons: Numbers, *, is_one_security: bool) -> bool:
    """Whether one security's history stands under a ticker that another had for some of those days.

    Yahoo's META has Facebook's bars of 2021, when the ticker was a fund's, and of the months when it was nobody's.
    """
    held = days[ids != NOBODY]
    if len(np.unique(ids[ids != NOBODY])) < 2:
        return False
    is_vacant_between = (reasons == VACANT) & (days > held.min()) & (days < held.max())
    return is_one_security or bool(is_vacant_between.sum() >= FEWEST_VACANT_ROWS)
