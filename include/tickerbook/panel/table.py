"""The panel as one DataFrame, with a count of what it lacks."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from itertools import pairwise
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
import pandas as pd

from tickerbook.days import Day
from tickerbook.errors import ParamError
from tickerbook.panel.calendar import close_of, read_days
from tickerbook.panel.column import (
    ASSUMED_LOSS,
    DAY_IN_DOUBT,
    DIVIDENDS_IN_DOUBT,
    LAST_DAYS_MISSED,
    LAST_TRADE,
    NOT_YET,
    OVER_THE_COUNTER,
    PRICE_ONLY,
    SCREENER,
    Column,
)
from tickerbook.panel.columns import Columns
from tickerbook.panel.fields import DETAILS, Field, Rate, Return, read_fields
from tickerbook.panel.rows import NO_ID, Rows, read_rows
from tickerbook.timelines import Array
from tickerbook.universe.reads.spells import last_departures
from tickerbook.warehouse.connection import Connection, one_moment
from tickerbook.warehouse.reader import DAY_DTYPE

LONGEST_AGE = 36_500
ESTIMATES = {
    PRICE_ONLY: "Some returns are of the price alone on the days whose dividends are unknown",
    LAST_TRADE: "Some returns begin or end at a last trade, since the stock did not trade on the day itself",
    ASSUMED_LOSS: "Some returns end with an assumed loss, since the company failed and no later price is known",
    OVER_THE_COUNTER: "Some returns end at the first price over the counter, which is known only to the cent",
    SCREENER: "Some market values are from the share count of Nasdaq's screener, since the filings give none to use",
}


class Counts(list[dict[str, Any]]):
    """pandas copies a frame's `attrs` at each operation, which would take longer than most of those do."""

    def __deepcopy__(self, memo: object) -> Self:
        return self


def read_panel(
    conn: Connection,
    days: Day | Iterable[Any],
    universe: str,
    names: str | Iterable[str],
    max_age: int,
    *,
    any_currency: bool,
    assumed_loss: float,
) -> pd.DataFrame:
    if not (isinstance(max_age, Integral) and 0 <= max_age <= LONGEST_AGE):
        raise ParamError(f"max_age is a whole number of days, from 0 to {LONGEST_AGE:,}.")
    if isinstance(assumed_loss, bool) or not (isinstance(assumed_loss, Real) and abs(assumed_loss) <= 1):
        raise ParamError("The assumed loss is a fraction from 0 to 1, such as 0.55 for a loss of 55%.")
    if not isinstance(universe, str):
        raise ParamError(
            "The universe is listed, operating, or the name of an index such as sp500. For some tickers only, filter "
            "the panel of listed, or import them as an index with: tickerbook members NAME --import FILE"
        )
    asked, fields = read_days(days), read_fields(names)
    with one_moment(conn):
        rows = read_rows(conn, universe, asked)
        tickers = pd.factorize(rows.details["ticker"], sort=True)[0]
        order = np.lexsort([tickers, rows.day_numbers])
        order = order[rows.is_asked_for[order]]
        ids = rows.ids[order]
        first: dict[str, Any] = {
            "day": rows.spread(asked)[order].astype(DAY_DTYPE),
            "security_id": pd.arrays.IntegerArray(ids, ids == NO_ID),
            "ticker": rows.details["ticker"].array.take(order),
        }
        beside, missing = dict[str, Any](), Counts()
        columns = Columns(conn, rows, fields, max_age, any_currency, abs(assumed_loss))
        left_on = pd.Series(last_departures(conn), dtype=DAY_DTYPE).reindex(ids).to_numpy()
        is_dead = left_on > rows.closes[order]
        for field in fields:
            if field.name in DETAILS:
                first[field.name] = rows.details[field.name].array.take(order)
            else:
                column = columns.of(field)
                if not isinstance(field, Rate):
                    column = column._replace(reasons={"no id": rows.ids == NO_ID, **column.reasons})
                first[field.name], more = _with_reasons(field.name, column, order)
                beside |= more
            is_missing = np.asarray(pd.isna(first[field.name]))
            is_own = is_missing & (beside.get(f"{field.name}_reason") != NOT_YET) & (not isinstance(field, Rate))
            kinds = {"missing": is_missing, "dead": is_own & is_dead, "no_id": is_own & (ids == NO_ID)}
            missing += _count(field.name, rows, order, kinds)
        estimated = Counts(line for field in fields for line in _count_estimates(field.name, rows, order, beside))
        notes = [*rows.notes, *columns.notes(), *_repeats(asked)]
        notes += [*_notes_on_returns(fields, beside), *_estimates(estimated)]
        if bias := _bias(missing):
            notes.append(" ".join([*bias, *columns.survivorship(order, is_dead | (ids == NO_ID))]))
    frame = pd.DataFrame(first | beside, copy=False)
    frame.attrs = {
        "notes": notes,
        "missing": Counts(sorted(missing, key=lambda line: line["day"])),
        "estimated": estimated,
    }
    return frame


def _with_reasons(name: str, column: Column, order: Array) -> tuple[Array, dict[str, Any]]:
    codes = np.select(list(column.reasons.values()), list(range(len(column.reasons))), -1)[order]
    beside: dict[str, Any] = {}
    for suffix, values in column.beside.items():
        series = pd.Series(values[order], dtype={"M": DAY_DTYPE, "U": "string"}.get(values.dtype.kind))
        beside[f"{name}_{suffix}"] = series.where(codes < 0)
    if column.bases is not None:
        kinds = np.full(len(order), -1)
        for code, holds in reversed(list(enumerate(column.bases.values()))):
            kinds[holds[order] & (codes < 0)] = code
        beside[f"{name}_basis"] = pd.Categorical.from_codes(kinds, pd.Index(list(column.bases), dtype="str"))
    beside[f"{name}_reason"] = pd.Categorical.from_codes(codes, pd.Index(list(column.reasons)))
    if column.values.dtype.kind == "M":
        return np.where(codes < 0, column.values[order], np.datetime64("NaT")).astype(DAY_DTYPE), beside
    return np.where(codes < 0, column.values[order], np.nan), beside


def _count(name: str, rows: Rows, order: Array, kinds: dict[str, Array]) -> list[dict[str, Any]]:
    day_numbers, kinds = rows.day_numbers[order], {"rows": np.ones(len(order), bool), **kinds}
    counts = {kind: np.bincount(day_numbers[holds], minlength=len(rows.days)).tolist() for kind, holds in kinds.items()}
    return [
        {"day": day.isoformat(), "field": name} | {kind: by_day[number] for kind, by_day in counts.items()}
        for number, day in enumerate(rows.days)
    ]


def _repeats(days: Sequence[date]) -> list[str]:
    if repeated := [day for last, day in pairwise(days) if close_of(last) == close_of(day)]:
        return [
            f"The market was closed on {repeated[0]}, so its rows repeat those of the day before. Such days: "
            f"{len(repeated):,}. Leave them out before you add up returns."
        ]
    return []


def _notes_on_returns(fields: Sequence[Field], beside: Mapping[str, Any]) -> list[str]:
    """These nulls are mostly of the largest moves, so dropping them is a bias too."""
    notes, returns = [], [field.name for field in fields if isinstance(field, Return)]
    if parts := _counted(returns, beside, "reason", [DAY_IN_DOUBT, DIVIDENDS_IN_DOUBT]):
        notes.append(
            f"Some returns are null because a price or a dividend in them is in doubt ({parts}). "
            "Those may be real crashes or jumps, so look at them before you leave them out."
        )
    if parts := _counted(returns, beside, "reason", [LAST_DAYS_MISSED]):
        notes.append(
            f"Some returns are null because the security left, and we lack prices for its last days ({parts}). "
            "It may have crashed in them. See: tickerbook exits"
        )
    if parts := _counted(returns, beside, "exit", ["unknown"]):
        notes.append(
            f"Some returns end at the last close of a security that left for no known reason ({parts}). "
            "FIELD_exit marks them as `unknown`. See: tickerbook exits --reason unknown"
        )
    return notes


def _counted(names: Sequence[str], beside: Mapping[str, Any], suffix: str, words: Sequence[str]) -> str:
    """For each field, how many rows have one of some words in a column beside it."""
    counts = {name: beside[f"{name}_{suffix}"].isin(words).sum() for name in names if f"{name}_{suffix}" in beside}
    return ", ".join(f"{name}: {count:,}" for name, count in counts.items() if count)


def _count_estimates(name: str, rows: Rows, order: Array, beside: Mapping[str, Any]) -> list[dict[str, Any]]:
    """By basis and day, where there are any."""
    bases = beside.get(f"{name}_basis")
    return [
        {"day": line["day"], "field": name, "basis": basis, "rows": line[basis]}
        for basis in (() if bases is None else bases.categories)
        for line in _count(name, rows, order, {basis: np.asarray(bases == basis)})
        if line[basis]
    ]


def _estimates(estimated: Counts) -> list[str]:
    counts = pd.DataFrame(estimated, columns=["basis", "field", "rows"])
    notes = []
    for basis, own in counts.groupby("basis", sort=False):
        parts = ", ".join(
            f"{name}: {count:,}" for name, count in own.groupby("field", sort=False)["rows"].sum().items()
        )
        notes.append(f"{ESTIMATES[str(basis)]} ({parts}). FIELD_basis marks them as `{basis}`.")
    return notes


def _bias(missing: Counts) -> list[str]:
    totals = pd.DataFrame(missing, columns=["field", "missing", "dead", "no_id"]).groupby("field", sort=False).sum()
    counts = zip(totals.index, totals["dead"] + totals["no_id"], totals["missing"], strict=True)
    parts = ", ".join(f"{name}: {gone:,} of {lacking:,}" for name, gone, lacking in counts if gone)
    said = f"Some missing values are of securities that have since left or have no id ({parts})."
    return [f"{said} Leaving those rows out favours the survivors."] * bool(parts)
