"""What a panel's reader should know: what it lacks, what it estimates, and what that does to a backtest."""

from collections.abc import Mapping, Sequence
from datetime import date
from itertools import pairwise
from typing import Any

import numpy as np

from tickerbook.filings.reads.earnings import HOW_TO_LOAD, has_coverage
from tickerbook.filings.reads.histories import notes_until
from tickerbook.panel.calendar import close_of
from tickerbook.panel.column import (
    ASSUMED_LOSS,
    DAY_IN_DOUBT,
    DIVIDENDS_IN_DOUBT,
    LAST_DAYS_MISSED,
    LAST_TRADE,
    OVER_THE_COUNTER,
    PRICE_ONLY,
    SCREENER,
)
from tickerbook.panel.columns import items_of
from tickerbook.panel.fields import EARNINGS, Return
from tickerbook.panel.piece import ALL_FIELDS, PieceCounts
from tickerbook.panel.request import PanelRequest
from tickerbook.prices.reads.loaded import first_screener_day, series_waiting
from tickerbook.warehouse.connection import Connection

MOST_WITHOUT_A_CLOSE = 0.1  # Of a day's rows. A few stocks do not trade on any one day.
ESTIMATES = {
    PRICE_ONLY: "Some returns are of the price alone on the days whose dividends are unknown",
    LAST_TRADE: "Some returns begin or end at a last trade, since the stock did not trade on the day itself",
    ASSUMED_LOSS: "Some returns end with an assumed loss, since the company failed and no later price is known",
    OVER_THE_COUNTER: "Some returns end at the first price over the counter, which is known only to the cent",
    SCREENER: "Some market values are from the share count of Nasdaq's screener, since the filings give none to use",
}
BIAS = (
    "From 2021 to 2024, leaving them out added 5.6 points a year to an equal-weighted portfolio of US stocks, "
    "and 12 to one of stocks under $5."
)
LOAD_THE_DEAD = "To load their prices from February 2021 on, with no key: tickerbook run prices_build"


def count_missing(days: Sequence[date], request: PanelRequest, counts: PieceCounts) -> list[dict[str, Any]]:
    """The rows of `attrs["missing"]`: by day and field, how many values are missing, and how many of the dead."""
    names = [field.name for field in request.fields]
    by_day = {key: values.tolist() for key, values in counts.by_day.items()}
    return [
        {"day": day.isoformat(), "field": name, "rows": by_day[ALL_FIELDS, "rows"][number]}
        | {kind: by_day[name, kind][number] for kind in ("missing", "dead", "no_id")}
        for number, day in enumerate(days)
        for name in names
    ]


def count_estimates(days: Sequence[date], counts: PieceCounts) -> list[dict[str, Any]]:
    """The rows of `attrs["estimated"]`: how many values are estimates, by field, basis and day, where any are."""
    return [
        {"day": days[number].isoformat(), "field": name, "basis": basis, "rows": int(by_day[number])}
        for (name, basis), by_day in counts.by_day.items()
        if basis in ESTIMATES
        for number in np.flatnonzero(by_day).tolist()
    ]


def write_notes(
    conn: Connection, days: Sequence[date], request: PanelRequest, counts: PieceCounts, columns: Mapping[str, Any]
) -> list[str]:
    """The warnings that go with a panel. Each `_on_` function below gives those on one matter, or none."""
    notes = notes_until(conn, days[-1]) if items_of(request.fields) else []
    if request.price_days:
        notes += _on_loading(conn, days, request) + _on_thin_days(days, counts)
    if since := counts.first_provisional_day:
        notes.append(f"Some bars from {since} on are provisional, so returns lack any dividend of those days.")
    if any(field.name in EARNINGS for field in request.fields):
        notes += _on_earnings(conn, days, counts)
    for name, published in request.rates.items():
        if lacking := sum(each.value is None for each in published):
            notes.append(f"{name} has no value on {lacking:,} of the days. See: tickerbook status")
    notes += _on_repeats(days) + _on_returns(request, columns) + _on_estimates(counts)
    if bias := _on_the_dead(request, counts):
        notes.append(" ".join([*bias, *_on_survivorship(conn, days, request, counts)]))
    return notes


def _on_loading(conn: Connection, days: Sequence[date], request: PanelRequest) -> list[str]:
    """Say so if the panel reaches past the loaded prices, or a load is unfinished."""
    notes = []
    last_day = request.loaded_until
    if last_day is None or last_day < close_of(days[-1]):
        loaded = f"Prices are loaded only until {last_day}" if last_day else "No prices are loaded"
        notes.append(f"{loaded}. See: tickerbook status")
    if waiting := series_waiting(conn):
        notes.append(f"A load of the screener is unfinished: {waiting:,} securities wait for their prices.")
    return notes


def _on_thin_days(days: Sequence[date], counts: PieceCounts) -> list[str]:
    """Name the last day on which many priced securities lack a close, as after an evening that was missed."""
    expected, lacking = counts.by_day[ALL_FIELDS, "close expected"], counts.by_day[ALL_FIELDS, "expected close missing"]
    thin = np.flatnonzero(lacking > MOST_WITHOUT_A_CLOSE * expected)
    if not len(thin):
        return []
    last = thin[-1]
    return [
        f"{lacking[last]:,} of {expected[last]:,} securities that have prices lack the close of "
        f"{close_of(days[last])}. Such days: {len(thin):,}. See: tickerbook status"
    ]


def _on_earnings(conn: Connection, days: Sequence[date], counts: PieceCounts) -> list[str]:
    """Say so if earnings dates are not loaded, or not up to the panel's last days."""
    if not has_coverage(conn):
        return [f"No filer's submissions have been read, so there are no earnings dates. {HOW_TO_LOAD}"]
    ahead = counts.by_day[ALL_FIELDS, "after the last reading"]
    if not ahead.any():
        return []
    return [
        f"{ahead.sum():,} rows, the first of {close_of(days[np.flatnonzero(ahead)[0]])}, are later than their "
        "filer's filings have been read, and may lack an announcement. See: tickerbook status"
    ]


def _on_repeats(days: Sequence[date]) -> list[str]:
    """Warn of two days with the same close, such as a Friday and its Saturday, whose returns would count twice."""
    if repeated := [day for last, day in pairwise(days) if close_of(last) == close_of(day)]:
        return [
            f"The market was closed on {repeated[0]}, so its rows repeat those of the day before. Such days: "
            f"{len(repeated):,}. Leave them out before you add up returns."
        ]
    return []


def _on_returns(request: PanelRequest, columns: Mapping[str, Any]) -> list[str]:
    """Count the returns that are null or cut short. They are often the largest moves, so dropping them is a bias."""
    notes = []
    returns = [field.name for field in request.fields if isinstance(field, Return)]

    def counted(suffix: str, *words: str) -> str:
        """For each return, how many cells of its column FIELD_suffix have one of the words."""
        found = {}
        for name in returns:
            if f"{name}_{suffix}" in columns:
                found[name] = int(columns[f"{name}_{suffix}"].isin(words).sum())
        return _listed(found)

    if parts := counted("reason", DAY_IN_DOUBT, DIVIDENDS_IN_DOUBT):
        notes.append(
            f"Some returns are null because a price or a dividend in them is in doubt ({parts}). "
            "Those may be real crashes or jumps, so look at them before you leave them out."
        )
    if parts := counted("reason", LAST_DAYS_MISSED):
        notes.append(
            f"Some returns are null because the security left, and we lack prices for its last days ({parts}). "
            "It may have crashed in them. See: tickerbook exits"
        )
    if parts := counted("exit", "unknown"):
        notes.append(
            f"Some returns end at the last close of a security that left for no known reason ({parts}). "
            "FIELD_exit marks them as `unknown`. See: tickerbook exits --reason unknown"
        )
    return notes


def _on_estimates(counts: PieceCounts) -> list[str]:
    """One note for each kind of estimate that the panel has, with its count in each field."""
    by_basis: dict[str, dict[str, int]] = {}
    for (name, basis), by_day in counts.by_day.items():
        if basis in ESTIMATES and by_day.any():
            by_basis.setdefault(basis, {})[name] = int(by_day.sum())
    return [
        f"{ESTIMATES[basis]} ({_listed(own)}). FIELD_basis marks them as `{basis}`." for basis, own in by_basis.items()
    ]


def _listed(by_field: Mapping[str, int]) -> str:
    return ", ".join(f"{name}: {count:,}" for name, count in by_field.items() if count)


def _on_the_dead(request: PanelRequest, counts: PieceCounts) -> list[str]:
    """Count the missing values whose security has since left or has no id, since dropping those flatters a backtest."""
    parts = []
    for field in request.fields:
        dead, no_id, missing = (counts.by_day[field.name, kind].sum() for kind in ("dead", "no_id", "missing"))
        if dead + no_id:
            parts.append(f"{field.name}: {dead + no_id:,} of {missing:,}")
    if not parts:
        return []
    return [
        f"Some missing values are of securities that have since left or have no id ({', '.join(parts)}). "
        "Leaving those rows out favours the survivors."
    ]


def _on_survivorship(conn: Connection, days: Sequence[date], request: PanelRequest, counts: PieceCounts) -> list[str]:
    """Give the size of the bias and its remedy, if on some day most securities that have since left lack a close."""
    if not request.price_days:
        return []
    biased = np.flatnonzero(2 * counts.by_day[ALL_FIELDS, "gone and unpriced"] > counts.by_day[ALL_FIELDS, "gone"])
    if not len(biased):
        return []
    since = first_screener_day(conn)
    remedy = f"Nasdaq's screener prices them from {since} on." if since else LOAD_THE_DEAD
    last = days[biased[-1]]
    said = f"On {len(biased):,} of the days, the last {last}, most securities that have since left have no price."
    return [f"{said} {BIAS} {remedy}"]
