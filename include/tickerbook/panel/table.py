"""The panel as one DataFrame, with a count of what it lacks."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import date
from typing import Any, Self

import numpy as np
import pandas as pd

from tickerbook.days import Day
from tickerbook.panel.assembly import Assembly
from tickerbook.panel.calendar import close_of, closing_time, read_days, span_of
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
from tickerbook.panel.roster import NO_ID, Roster, Universe, read_roster
from tickerbook.panel.rows import pieces_of
from tickerbook.panel.windows import days_of_windows
from tickerbook.prices.reads.loaded import loaded_until
from tickerbook.rates.reads.published import last_published
from tickerbook.timelines import Array
from tickerbook.warehouse.connection import Connection, one_moment
from tickerbook.warehouse.reader import DAY_DTYPE

THREADS = 2  # They share the connection, so the server reads for one piece while Python works on another.
MOST_DAYS_IN_A_GRID = 600_000  # Of all a piece's securities together, where a field looks at every day.


class Counts(list[dict[str, Any]]):
    """pandas copies a frame's `attrs` at each operation, which would take longer than most of those do.

    A pickled panel names this class, so it stays in this module.
    """

    def __deepcopy__(self, memo: object) -> Self:
        return self


def read_panel(
    conn: Connection, days: Day | Iterable[Any], universe: Universe, names: str | Iterable[str], options: PanelOptions
) -> pd.DataFrame:
    asked, fields = read_days(days), read_fields(names)
    with one_moment(conn):
        return _read(conn, asked, universe, fields, options)


def _read(
    conn: Connection, days: Sequence[date], universe: Universe, fields: Sequence[Field], options: PanelOptions
) -> pd.DataFrame:
    roster, request = read_roster(conn, universe, days, options.on), _prepare(conn, days, fields, options)
    order = _by_day_and_ticker(roster)
    positions = np.empty(len(roster.rows), "int32")  # Each of the roster's rows' place in the frame.
    positions[order] = np.arange(len(order), dtype="int32")
    assembly, counts = Assembly(len(order)), list[PieceCounts]()
    for piece in _pieces(conn, request, roster):
        assembly.put(positions[piece.places], piece.cells)
        counts.append(piece.counts)
    total, columns = sum(counts[1:], counts[0]), assembly.columns()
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

    return PanelRequest(
        fields,
        options,
        price_days,
        loaded_until=loaded_until(conn, price_days[-1]) if price_days else None,
        rates={
            each.name: last_published(conn, each.subject, closing_times)
            for each in fields
            if isinstance(each, RateField)
        },
        risk_free=RiskFree(conn, price_days)
        if any(isinstance(each, Return) and each.is_excess for each in fields)
        else None,
        market_returns=market_returns(conn, days_of_windows(days, betas)[1:], read_values) if betas else {},
    )


def _price_days(days: Sequence[date], fields: Sequence[Field]) -> list[date]:
    if not any(map(needs_prices, fields)):
        return []
    returns = [field for field in fields if isinstance(field, Return)]
    if any(field.name == "dividend_yield" for field in fields):
        returns.append(YEAR)
    return sorted({*map(close_of, days), *(edge for field in returns for day in days for edge in span_of(day, field))})


def _by_day_and_ticker(roster: Roster) -> Array:
    """The places of the rows that were asked for, in the frame's order."""
    tickers = roster.details["ticker"].cat
    asked = np.flatnonzero(roster.rows["is_asked_for"]).astype("int32")
    keys = roster.rows["day_number"][asked].astype("int64") * (len(tickers.categories) + 1)
    keys += tickers.codes.to_numpy()[roster.rows["details"][asked]]
    return asked[np.argsort(keys, kind="stable")]


def _pieces(conn: Connection, request: PanelRequest, roster: Roster) -> Iterator[Piece]:
    """Only as many are under way as there are threads, which is what bounds the memory."""
    windows = [field for field in request.fields if isinstance(field, WindowField)]
    most_securities = MOST_DAYS_IN_A_GRID // len(days_of_windows(roster.days, windows)) if windows else len(roster.rows)
    under_way = deque[Future[Piece]]()
    with ThreadPoolExecutor(THREADS) as pool:
        for rows in pieces_of(roster, most_securities):
            under_way.append(pool.submit(work_out, conn, request, rows))
            if len(under_way) > THREADS:
                yield under_way.popleft().result()
        while under_way:
            yield under_way.popleft().result()


def _frame(roster: Roster, order: Array, fields: Sequence[Field], columns: dict[str, Any]) -> pd.DataFrame:
    """The fields come first, and then the columns beside each."""
    ids, details = roster.rows["security_id"][order], roster.rows["details"][order]
    first: dict[str, Any] = {
        "day": np.array(roster.days, DAY_DTYPE)[roster.rows["day_number"][order]],
        "security_id": pd.arrays.IntegerArray(ids, ids == NO_ID),
    }
    for name in ("ticker", *(field.name for field in fields)):
        first[name] = (
            roster.details[name].astype("string").array.take(details) if name in DETAILS else columns.pop(name)
        )
    cells = first | columns
    for name in cells:
        if name in (*INDUSTRY, "country") or name.endswith("_currency"):
            cells[name] = cells[name].categories.astype("string").array.take(cells[name].codes, allow_fill=True)
        elif name == "is_domestic":
            cells[name] = pd.array(cells[name], dtype="boolean")
    return pd.DataFrame(cells, copy=False)
