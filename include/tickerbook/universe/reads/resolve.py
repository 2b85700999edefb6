"""Tickers and days to ids, a million at a time."""

from collections.abc import Iterable, Sequence
from datetime import date, datetime
from typing import Any

import numpy as np
import pandas as pd

from tickerbook import clock
from tickerbook.array_types import Flags, Numbers
from tickerbook.days import as_day_column
from tickerbook.errors import TickerbookError
from tickerbook.universe.reads.coverage import LOAD_HISTORY, last_observed, maybe_off_nasdaq, unobserved
from tickerbook.universe.reads.holders_by_day import NO_ID, HoldersByDay
from tickerbook.universe.reads.spelling import Spellings, with_class_parted
from tickerbook.warehouse.connection import Connection

REASONS = ("vacant", "never seen", "before coverage", "not observed", "ambiguous spelling", "no ticker", "no date")
VACANT, NEVER_SEEN, BEFORE_COVERAGE, NOT_OBSERVED, AMBIGUOUS, NO_TICKER, NO_DATE = range(len(REASONS))
_FOUND = -1
_NOT_A_TIME = np.iinfo(np.int64).min


def resolve(
    conn: Connection, tickers: Any, days: Any, known_at: datetime | None = None, spelling: str | None = None
) -> pd.DataFrame:
    """One row a pair, in order, with `security_id`, and the `reason` where that is null.

    With None for `days`, the answer is as last observed, and the `day` column says when that was.
    """
    if days is None:
        days = last_observed(conn, known_at) or clock.today()
    frame = _pairs(tickers, days)
    day_numbers = frame["day"].to_numpy().astype("datetime64[D]").astype(np.int64)
    positions, distinct = pd.factorize(frame["ticker"])
    by_day = ticker_holders(conn, known_at)
    codes = _codes(by_day, Spellings(conn, spelling), distinct)
    ids = by_day.holders(codes[positions, 0], day_numbers)
    is_ambiguous = np.zeros(len(ids), dtype=bool)
    if len(rest := np.flatnonzero((ids == NO_ID) & codes[:, 1:].max(axis=1).astype(bool)[positions])):
        held = np.stack([by_day.holders(column[positions[rest]], day_numbers[rest]) for column in codes.T[1:]])
        is_ambiguous[rest] = ((held != NO_ID) & (held != held.max(axis=0))).any(axis=0)
        ids[rest] = np.where(is_ambiguous[rest], NO_ID, held.max(axis=0))
    blind = unobserved(conn, known_at)
    is_too_late = day_numbers > _day_number(blind.after)
    ids[is_too_late] = NO_ID
    is_unseen = is_too_late | _within(blind.gaps, day_numbers)
    if blind.partial and len(missed := np.flatnonzero((ids == NO_ID) & _within(blind.partial, day_numbers))):
        is_unseen[missed] |= _may_be_hidden(
            conn, by_day, codes[positions[missed], 0], codes.max(axis=1)[positions[missed]], day_numbers[missed]
        )
    is_early = day_numbers < _day_number(blind.before)
    is_blank = np.array([*(not str(ticker).strip() for ticker in distinct), True])
    conditions = {
        _FOUND: ids != NO_ID,
        NO_TICKER: is_blank[positions],
        NO_DATE: day_numbers == _NOT_A_TIME,
        AMBIGUOUS: is_ambiguous & ~is_too_late,
        BEFORE_COVERAGE: day_numbers < _day_number(min([blind.before, *(first for first, _ in blind.sighted)])),
        NOT_OBSERVED: is_unseen | is_early,
        NEVER_SEEN: (codes.max(axis=1) == 0)[positions],
    }
    reasons = np.select(list(conditions.values()), list(conditions), VACANT)
    frame["security_id"] = pd.arrays.IntegerArray(ids, ids == NO_ID)
    frame["reason"] = pd.Categorical.from_codes(reasons, categories=pd.Index(REASONS))
    frame.attrs["notes"] = []
    if (reasons == BEFORE_COVERAGE).any():
        frame.attrs["notes"].append(f"Some days are before coverage. {LOAD_HISTORY}")
    return frame


def ticker_holders(conn: Connection, known_at: datetime | None) -> HoldersByDay:
    rows = conn.execute(
        """SELECT ticker, security_id, valid_from, valid_to FROM universe.beliefs WHERE space = 'listed'
           AND known_from <= coalesce(%(at)s::timestamptz, 'infinity') AND (known_to IS NULL OR %(at)s < known_to)""",
        {"at": known_at},
        binary=True,
    )
    return HoldersByDay(rows.fetchall())


def _within(ranges: Sequence[tuple[date, date]], days: Numbers) -> Flags:
    if not ranges:
        return np.zeros(len(days), dtype=bool)
    is_within: Flags = (
        HoldersByDay([("", 1, first, end) for first, end in ranges]).holders(np.ones_like(days), days) != NO_ID
    )
    return is_within


def _may_be_hidden(conn: Connection, by_day: HoldersByDay, codes: Numbers, any_codes: Numbers, days: Numbers) -> Flags:
    """On a partial directory's day, a ticker is vacant only if we know it, and nothing hints at an ETF off Nasdaq."""
    tickers = ["", *by_day.codes]
    hints = maybe_off_nasdaq(conn, [tickers[code] for code in np.unique(codes)])
    hinted = HoldersByDay([(ticker, 1, start, end) for ticker, start, end in hints])
    recoded = np.array([hinted.codes.get(ticker, 0) for ticker in tickers], dtype=np.int64)
    is_hidden: Flags = (any_codes == 0) | (hinted.holders(recoded[codes], days) != NO_ID)
    return is_hidden


def _day_number(day: date) -> np.int64:
    return np.datetime64(day, "D").astype(np.int64)


def _codes(by_day: HoldersByDay, spellings: Spellings, tickers: Iterable[object]) -> Numbers:
    """A row for each ticker: its literal meaning's code, then the others'. A last row of zeros serves missing ones."""
    rows = []
    for ticker in list(tickers):
        literal, others = spellings.meanings(str(ticker))
        if literal and literal not in by_day.codes:
            literal = with_class_parted(literal)
        rows.append([by_day.codes.get(meant or "", 0) for meant in (literal, *others)])
    width = max([2, *map(len, rows)])
    return np.array([row + [0] * (width - len(row)) for row in (*rows, [])], dtype=np.int64)


def _pairs(tickers: Any, days: Any) -> pd.DataFrame:
    """Either side may be one value for all. A Series keeps its index, so that the result can be assigned back."""
    index = next((side.index for side in (tickers, days) if isinstance(side, pd.Series)), None)
    columns = [pd.Series(side).array if pd.api.types.is_list_like(side) else None for side in (tickers, days)]
    lengths = {len(column) for column in columns if column is not None} or {1}
    if len(lengths) > 1:
        raise TickerbookError(f"There are {len(tickers):,} tickers but {len(days):,} days.")
    index = pd.RangeIndex(lengths.pop()) if index is None else index
    moments = as_day_column(pd.Series([days] if columns[1] is None else columns[1]))
    return pd.DataFrame(
        {
            "ticker": tickers if columns[0] is None else columns[0],
            "day": moments[0] if columns[1] is None else moments.array,
        },
        index=index,
        copy=False,
    )
