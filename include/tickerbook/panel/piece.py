"""One piece of a panel, finished: its cells with their reasons, and its counts."""

from dataclasses import dataclass
from datetime import date
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from tickerbook.panel.column import NOT_YET, Column, Reasons
from tickerbook.panel.columns import Columns
from tickerbook.panel.fields import DETAILS, EARNINGS, INDUSTRY, Field, RateField, Return
from tickerbook.panel.request import PanelRequest
from tickerbook.panel.roster import NO_ID
from tickerbook.panel.rows import PanelRows
from tickerbook.prices.reads.loaded import first_provisional_day
from tickerbook.timelines import EVER, NOT_FOUND, Array
from tickerbook.universe.reads.spells import last_departures
from tickerbook.warehouse.connection import Connection
from tickerbook.warehouse.reader import DAY_DTYPE

Cells = dict[str, Array | pd.Categorical]  # By column.


@dataclass(frozen=True)
class PieceCounts:
    # By field and by what is counted, a count for each day. The field is empty where it is the rows that are counted.
    by_day: dict[tuple[str, str], Array]
    first_provisional_day: date | None

    def __add__(self, other: Self) -> "PieceCounts":
        days = [day for day in (self.first_provisional_day, other.first_provisional_day) if day]
        return PieceCounts({key: own + other.by_day[key] for key, own in self.by_day.items()}, min(days, default=None))


class Piece(NamedTuple):
    places: Array  # In the roster, of its rows that were asked for.
    cells: Cells
    counts: PieceCounts


def work_out(conn: Connection, request: PanelRequest, rows: PanelRows) -> Piece:
    columns, cells = Columns(conn, rows, request), Cells()
    has_no_id, is_dead = rows.ids == NO_ID, _have_since_left(conn, rows)
    counted: dict[tuple[str, str], Array] = {("", "rows"): rows.is_asked_for}
    for field in request.fields:
        own = _cells_of(field, columns, rows)
        is_missing = np.asarray(pd.isna(own[field.name] if own else rows.details[field.name]))
        # A missing rate, or a return that is still to come, is missing for the living and the dead alike.
        is_a_bias = (
            is_missing & np.asarray(own.get(f"{field.name}_reason") != NOT_YET) & (not isinstance(field, RateField))
        )
        counted[field.name, "missing"] = is_missing
        counted[field.name, "dead"], counted[field.name, "no_id"] = is_a_bias & is_dead, is_a_bias & has_no_id
        if isinstance(bases := own.get(f"{field.name}_basis"), pd.Categorical):
            counted |= {(field.name, basis): bases.codes == code for code, basis in enumerate(bases.categories)}
        cells |= own
    if request.price_days:
        counted |= _of_the_closes(columns, request, rows, is_gone=is_dead | has_no_id)
    if any(field.name in EARNINGS for field in request.fields):
        counted["", "after the last reading"] = columns.earnings.are_after_the_last_reading()
    by_day = {
        key: np.bincount(rows.day_numbers[holds & rows.is_asked_for], minlength=len(rows.days))
        for key, holds in counted.items()
    }
    has_dividends = any(isinstance(field, Return) and field.has_dividends for field in request.fields)
    provisional_day = first_provisional_day(columns.series, request.price_days[-1]) if has_dividends else None
    asked: Any = slice(None) if rows.is_asked_for.all() else rows.is_asked_for
    asked_cells = {name: values[asked] for name, values in cells.items()}
    return Piece(rows.places[asked], asked_cells, PieceCounts(by_day, provisional_day))


def _have_since_left(conn: Connection, rows: PanelRows) -> Array:
    left_on = pd.Series(last_departures(conn, rows.securities), dtype=DAY_DTYPE).reindex(rows.securities)
    places = np.searchsorted(rows.securities, rows.ids)
    return np.asarray(left_on.to_numpy("M8[D]")[places] > rows.closes)


def _of_the_closes(
    columns: Columns, request: PanelRequest, rows: PanelRows, is_gone: Array
) -> dict[tuple[str, str], Array]:
    market = columns.market
    has_begun = market.closes.steps("first_bar").has_any(rows.ids, np.full(len(rows.ids), EVER), rows.closes)
    is_expected = has_begun & (rows.closes <= np.datetime64(request.loaded_until or date.min))
    return {
        ("", "close expected"): is_expected,
        ("", "expected close missing"): is_expected & market.lacking["no close"],
        ("", "gone"): is_gone,
        ("", "gone and unpriced"): is_gone & market.lacking["no close"],
    }


def _cells_of(field: Field, columns: Columns, rows: PanelRows) -> Cells:
    """The field's own column, and then those beside it. A detail has none here, since the roster has it."""
    if field.name in DETAILS:
        return {}
    if field.name in INDUSTRY:
        return {field.name: pd.Categorical(columns.industry[field.name])}
    if field.name == "country":
        return {field.name: columns.countries}
    column = columns.of(field)
    if not isinstance(field, RateField):
        column = column._replace(reasons={"no id": rows.ids == NO_ID, **column.reasons})
    return _with_reasons(field.name, column)


def _with_reasons(name: str, column: Column) -> Cells:
    reasons = _first_that_holds(column.reasons, len(column.values))
    lacking = np.flatnonzero(reasons.codes != NOT_FOUND)
    cells = {name: _blanked(column.values, lacking)}
    cells |= {f"{name}_{suffix}": _blanked(values, lacking) for suffix, values in column.beside.items()}
    if column.bases is not None:
        cells[f"{name}_basis"] = _blanked(_first_that_holds(column.bases, len(column.values)), lacking)
    return cells | {f"{name}_reason": reasons}


def _first_that_holds(kinds: Reasons, row_count: int) -> pd.Categorical:
    codes = np.full(row_count, NOT_FOUND, "int8")
    for code, holds in reversed(list(enumerate(kinds.values()))):
        codes[holds] = code
    return pd.Categorical.from_codes(codes, pd.Index(list(kinds), dtype=object), validate=False)


def _blanked(values: Array | pd.Categorical, places: Array) -> Array | pd.Categorical:
    """A copy, as the frame will have it, with nulls at some places."""
    if isinstance(values, pd.Categorical):
        codes = values.codes.copy()
        codes[places] = NOT_FOUND
        return pd.Categorical.from_codes(codes, dtype=values.dtype, validate=False)
    is_a_day = values.dtype.kind == "M"
    cells = values.astype(DAY_DTYPE if is_a_day else float)
    cells[places] = np.datetime64("NaT") if is_a_day else np.nan
    return cells
