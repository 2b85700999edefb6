"""The panel as one DataFrame, with a count of what it lacks."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import date
from functools import reduce
from operator import add
from typing import Any, Self

import numpy as np
import pandas as pd

from tickerbook.days import Day
from tickerbook.panel.assembly import Assembly
from tickerbook.panel.calendar import close_of, closing_time, ends_of_return, read_days
from tickerbook.panel.fields import (
    DETAILS,
    INDUSTRY,
    YEAR,
    Field,
    RateField,
    Return,
    WindowField,
    needs_prices,
    read_fields,
)
from tickerbook.panel.market_index import market_returns
from tickerbook.panel.notes import count_estimates, count_missing, write_notes
from tickerbook.panel.piece import Piece, PieceCounts, work_out
from tickerbook.panel.request import PanelOptions, PanelRequest
from tickerbook.panel.risk_free import RiskFree
from tickerbook.panel.roster import Roster, Universe, read_roster
from tickerbook.panel.rows import pieces_of
from tickerbook.panel.windows import days_of_windows
from tickerbook.prices.reads.loaded import loaded_until
from tickerbook.rates.reads.published import last_published
from tickerbook.timelines import Array
from tickerbook.universe.reads.holders_by_day import NO_ID
from tickerbook.warehouse.connection import Connection, one_moment
from tickerbook.warehouse.reader import DAY_DTYPE

THREADS = 2  # They share the connection, so the server reads for one piece while Python works on another.
MOST_DAYS_IN_A_GRID = 600_000  # Of all a piece's securities together, where a field looks at every day.


class Counts(list[dict[str, Any]]):
    """A list that is never copied. pandas copies `attrs` at each operation, and that would slow every one.

    A pickled panel names this class, so it stays in this module.
    """

    def __deepcopy__(self, memo: object) -> Self:
        return self


def read_panel(
    conn: Connection, days: Day | Iterable[Any], universe: Universe, names: str | Iterable[str], options: PanelOptions
) -> pd.DataFrame:
    """The panel for a caller's days, universe and field names, all read from one moment of the warehouse."""
    asked, fields = read_days(days), read_fields(names)
    with one_moment(conn):
        return _read(conn, asked, universe, fields, options)


def _read(
    conn: Connection, days: Sequence[date], universe: Universe, fields: Sequence[Field], options: PanelOptions
) -> pd.DataFrame:
    """Find the rows, work them out piece by piece straight into the frame's order, and add the notes and counts."""
    roster = read_roster(conn, universe, days, options.on)
    request = _prepare(conn, days, fields, options)
    order = _by_day_and_ticker(roster)
    positions = np.empty(len(roster.rows), "int32")  # For each of the roster's rows, its place in the frame.
    positions[order] = np.arange(len(order), dtype="int32")

    assembly = Assembly(len(order))
    counts: list[PieceCounts] = []
    for piece in _pieces(conn, request, roster):
        assembly.put(positions[piece.places], piece.cells)
        counts.append(piece.counts)
    total = reduce(add, counts)
    columns = assembly.columns()

    notes = [*roster.notes, *write_notes(conn, days, request, total, columns)]
    frame = _frame(roster, order, fields, columns)
    frame.attrs = {
        "notes": notes,
        "missing": Counts(count_missing(days, request, total)),
        "estimated": Counts(count_estimates(days, total)),
    }
    return frame


def _prepare(conn: Connection, days: Sequence[date], fields: Sequence[Field], options: PanelOptions) -> PanelRequest:
    """Read once what is the same for every security."""
    price_days = _price_days(days, fields)
    closing_times = [closing_time(day) for day in days]
    betas = [field for field in fields if isinstance(field, WindowField) and field.measure == "beta"]

    def read_values(month_ends: list[date]) -> pd.DataFrame:
        return _read(conn, month_ends, "operating", read_fields("kind market_value"), options)

    rates = [field for field in fields if isinstance(field, RateField)]
    has_excess_returns = any(isinstance(field, Return) and field.is_excess for field in fields)
    return PanelRequest(
        fields,
        options,
        price_days,
        loaded_until=loaded_until(conn, price_days[-1]) if price_days else None,
        rates={rate.name: last_published(conn, rate.subject, closing_times) for rate in rates},
        risk_free=RiskFree(conn, price_days) if has_excess_returns else None,
        market_returns=market_returns(conn, days_of_windows(days, betas)[1:], read_values) if betas else {},
    )


def _price_days(days: Sequence[date], fields: Sequence[Field]) -> list[date]:
    """Every day whose closes the fields need: the panel's own, and those on which its returns begin or end."""
    if not any(map(needs_prices, fields)):
        return []
    returns = [field for field in fields if isinstance(field, Return)]
    if any(field.name == "dividend_yield" for field in fields):
        returns.append(YEAR)
    needed = {close_of(day) for day in days}
    for field in returns:
        for day in days:
            needed.update(ends_of_return(day, field))
    return sorted(needed)


def _by_day_and_ticker(roster: Roster) -> Array:
    """The places in the roster of the rows that were asked for, sorted as the frame is: by day, then ticker."""
    tickers = roster.details["ticker"].cat
    asked = np.flatnonzero(roster.rows["is_asked_for"]).astype("int32")
    keys = roster.rows["day_number"][asked].astype("int64") * (len(tickers.categories) + 1)
    keys += tickers.codes.to_numpy()[roster.rows["details"][asked]]
    return asked[np.argsort(keys, kind="stable")]


def _pieces(conn: Connection, request: PanelRequest, roster: Roster) -> Iterator[Piece]:
    """Work the pieces out on two threads. Only a few are under way at once, which is what bounds the memory."""
    windows = [field for field in request.fields if isinstance(field, WindowField)]
    most_securities = len(roster.rows)
    if windows:
        most_securities = MOST_DAYS_IN_A_GRID // len(days_of_windows(roster.days, windows))
    under_way = deque[Future[Piece]]()
    with ThreadPoolExecutor(THREADS) as pool:
        for rows in pieces_of(roster, most_securities):
            under_way.append(pool.submit(work_out, conn, request, rows))
            if len(under_way) > THREADS:
                yield under_way.popleft().result()
        while under_way:
            yield under_way.popleft().result()


def _frame(roster: Roster, order: Array, fields: Sequence[Field], columns: dict[str, Any]) -> pd.DataFrame:
    """Put the columns in order: day, id and ticker, the fields as named, and then the columns beside those."""
    ids, details = roster.rows["security_id"][order], roster.rows["details"][order]
    leading: dict[str, Any] = {
        "day": np.array(roster.days, DAY_DTYPE)[roster.rows["day_number"][order]],
        "security_id": pd.arrays.IntegerArray(ids, ids == NO_ID),
    }
    for name in ("ticker", *(field.name for field in fields)):
        if name in DETAILS:
            leading[name] = roster.details[name].astype("string").array.take(details)
        else:
            leading[name] = columns.pop(name)
    cells = leading | columns
    # The pieces passed texts as categories, and flags as numbers. Users get them as strings and booleans.
    for name in cells:
        if name in (*INDUSTRY, "country") or name.endswith("_currency"):
            cells[name] = cells[name].categories.astype("string").array.take(cells[name].codes, allow_fill=True)
        elif name == "is_domestic":
            cells[name] = pd.array(cells[name], dtype="boolean")
    return pd.DataFrame(cells, copy=False)
