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
from tickerbook.panel.rows import PanelRows
from tickerbook.prices.reads.loaded import first_provisional_day
from tickerbook.timelines import NOT_FOUND, Array
from tickerbook.universe.reads.holders_by_day import NO_ID
from tickerbook.universe.reads.spells import last_departures
from tickerbook.warehouse.connection import Connection
from tickerbook.warehouse.reader import DAY_DTYPE

Cells = dict[str, Array | pd.Categorical]  # By column.
ALL_FIELDS = ""  # Stands in a count's key in place of a field, where the count is of rows.


@dataclass(frozen=True)
class PieceCounts:
    # By field and by what is counted, a count for each day.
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
    """Work out every field for one piece's rows, and count by day what is missing or estimated."""
    columns = Columns(conn, rows, request)
    is_dead = _have_since_left(conn, rows)
    cells: Cells = {}
    flags: dict[tuple[str, str], Array] = {(ALL_FIELDS, "rows"): rows.is_asked_for}
    for field in request.fields:
        own_cells = _cells_of(field, columns, rows)
        cells |= own_cells
        flags |= _flags_of_field(field, own_cells, rows, is_dead)
    if request.price_days:
        flags |= _flags_of_closes(columns, request, rows, is_gone=is_dead | (rows.ids == NO_ID))
    if any(field.name in EARNINGS for field in request.fields):
        flags[ALL_FIELDS, "after the last reading"] = columns.earnings.are_after_the_last_reading()
    by_day = {
        key: np.bincount(rows.day_numbers[holds & rows.is_asked_for], minlength=len(rows.days))
        for key, holds in flags.items()
    }

    has_dividends = any(isinstance(field, Return) and field.has_dividends for field in request.fields)
    provisional_day = first_provisional_day(columns.series, request.price_days[-1]) if has_dividends else None

    # The issuers' other classes were there only to check prices. A slice keeps all rows without copying them.
    asked: Any = slice(None) if rows.is_asked_for.all() else rows.is_asked_for
    asked_cells = {name: values[asked] for name, values in cells.items()}
    return Piece(rows.places[asked], asked_cells, PieceCounts(by_day, provisional_day))


def _flags_of_field(field: Field, cells: Cells, rows: PanelRows, is_dead: Array) -> dict[tuple[str, str], Array]:
    """The rows to count for one field: the missing, those of them that bias a backtest, and the estimates."""
    values = cells[field.name] if cells else rows.details[field.name]
    is_missing = np.asarray(pd.isna(values))
    # A missing rate, or a return that is still to come, is missing for the living and the dead alike.
    if isinstance(field, RateField):
        is_a_bias = np.zeros(len(is_missing), bool)
    else:
        is_a_bias = is_missing & np.asarray(cells.get(f"{field.name}_reason") != NOT_YET)
    flags = {
        (field.name, "missing"): is_missing,
        (field.name, "dead"): is_a_bias & is_dead,
        (field.name, "no_id"): is_a_bias & (rows.ids == NO_ID),
    }
    bases = cells.get(f"{field.name}_basis")
    if isinstance(bases, pd.Categorical):
        for code, basis in enumerate(bases.categories):
            flags[field.name, basis] = bases.codes == code
    return flags


def _have_since_left(conn: Connection, rows: PanelRows) -> Array:
    """For each row, whether its security has been delisted since the row's day."""
    left_on = pd.Series(last_departures(conn, rows.securities), dtype=DAY_DTYPE).reindex(rows.securities)
    places = np.searchsorted(rows.securities, rows.ids)
    return np.asarray(left_on.to_numpy("M8[D]")[places] > rows.close_days)


def _flags_of_closes(
    columns: Columns, request: PanelRequest, rows: PanelRows, is_gone: Array
) -> dict[tuple[str, str], Array]:
    """The rows to count for the notes on missing closes, and on the bias of lacking the prices of the dead.

    A close is expected from a security's first bar until the last day that is loaded. A row `is_gone` if its security
    has since been delisted, or has no id.
    """
    market = columns.market
    has_begun = market.has_bars_by(rows.close_days)
    is_expected = has_begun & (rows.close_days <= np.datetime64(request.loaded_until or date.min))
    return {
        (ALL_FIELDS, "close expected"): is_expected,
        (ALL_FIELDS, "expected close missing"): is_expected & market.lacking["no close"],
        (ALL_FIELDS, "gone"): is_gone,
        (ALL_FIELDS, "gone and unpriced"): is_gone & market.lacking["no close"],
    }


def _cells_of(field: Field, columns: Columns, rows: PanelRows) -> Cells:
    """A field's own column, and those beside it. A detail such as `name` gives none, since the roster has it."""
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
    """Turn a `Column` into the frame's cells: null wherever a reason holds, with FIELD_reason and FIELD_basis."""
    reasons = _first_that_holds(column.reasons, len(column.values))
    lacking = np.flatnonzero(reasons.codes != NOT_FOUND)
    cells = {name: _blanked(column.values, lacking)}
    cells |= {f"{name}_{suffix}": _blanked(values, lacking) for suffix, values in column.beside.items()}
    if column.bases is not None:
        cells[f"{name}_basis"] = _blanked(_first_that_holds(column.bases, len(column.values)), lacking)
    return cells | {f"{name}_reason": reasons}


def _first_that_holds(kinds: Reasons, row_count: int) -> pd.Categorical:
    """For each row, the name of the first flag that is set, or null."""
    codes = np.full(row_count, NOT_FOUND, "int8")
    for code, holds in reversed(list(enumerate(kinds.values()))):
        codes[holds] = code
    return pd.Categorical.from_codes(codes, pd.Index(list(kinds), dtype=object), validate=False)


def _blanked(values: Array | pd.Categorical, places: Array) -> Array | pd.Categorical:
    """A copy of the values, in the type that the frame will have, with nulls at `places`."""
    if isinstance(values, pd.Categorical):
        codes = values.codes.copy()
        codes[places] = NOT_FOUND
        return pd.Categorical.from_codes(codes, dtype=values.dtype, validate=False)
    is_a_day = values.dtype.kind == "M"
    cells = values.astype(DAY_DTYPE if is_a_day else float)
    cells[places] = np.datetime64("NaT") if is_a_day else np.nan
    return cells
