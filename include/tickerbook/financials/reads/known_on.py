"""What was known on a day, of many companies at once."""

from collections.abc import Sequence
from datetime import date
from typing import Any

from tickerbook.choices import nearest
from tickerbook.errors import TickerbookError
from tickerbook.financials.reads.statements import YahooCompany, find_companies
from tickerbook.financials.rules.figures import FREQUENCIES
from tickerbook.warehouse.connection import Connection, Noted, scalar

TICKERS_NAMED = 5
COLUMNS = """ticker, frequency, report_date, metric, value, currency, insert_datetime, security_id, statement, item,
             fetched_as, basis, split_factor"""


def known_on(
    conn: Connection, day: date, lag_days: int | None, metrics: Sequence[str], tickers: Sequence[str]
) -> Noted:
    """Of all companies and metrics, unless some are named. A ticker means the company that had it on the day."""
    if lag_days is not None and lag_days < 0:
        raise TickerbookError("A lag cannot be negative.")
    found = find_companies(conn, tickers, day)
    companies = [company for company in found.values() if isinstance(company, YahooCompany)]
    params = {"day": day, "lag": lag_days, "metrics": _metrics_named(conn, metrics)}
    params |= _company_params(conn, companies, day if lag_days is None else date.max)
    filters = " AND metric = ANY(%(metrics)s)" if metrics else ""
    if tickers:
        filters += " AND last_ticker = ANY(%(last_tickers)s)"
        filters += " AND (security_id = ANY(%(ids)s) OR security_id IS NULL AND last_ticker = ANY(%(unlisted)s))"
    cursor = conn.execute(
        f"""SELECT {COLUMNS} FROM finance.served_on(%(day)s, %(lag)s) WHERE true {filters}
            ORDER BY ticker, security_id, metric, report_date""",
        params,
        prepare=False,
    )
    notes = [str(error) for error in found.values() if not isinstance(error, YahooCompany)]
    if len(notes) > TICKERS_NAMED:
        notes[TICKERS_NAMED:] = [f"So too for {len(notes) - TICKERS_NAMED} more tickers."]
    if not cursor.rowcount and (companies or not tickers):
        notes.append(scalar(conn, "SELECT finance.why_nothing_on(%s, %s)", [day, lag_days]) or _no_match(day, lag_days))
    return Noted(cursor, notes)


def _metrics_named(conn: Connection, names: Sequence[str]) -> list[str]:
    """An item, as `statements` names it, means both of its frequencies."""
    known = {name for pair in conn.execute("SELECT metric, item FROM finance.metrics") for name in pair}
    if known and (wrong := [name for name in names if name not in known]):  # Until the first load, none is known.
        raise TickerbookError(
            f"There is no metric {wrong[0]!r}. The nearest is {nearest(wrong[0], sorted(known))}. "
            "finance.metrics lists them."
        )
    return [prefix + name for name in names for prefix in ("", *FREQUENCIES)]


def _company_params(conn: Connection, companies: Sequence[YahooCompany], day: date) -> dict[str, Any]:
    """The rows are picked by id. The tickers that they were last fetched under only lead the query to its index."""
    ids = [company.security_id for company in companies if company.security_id]
    unlisted = [company.ticker for company in companies if not company.security_id]
    query = "SELECT array_agg(finance.last_ticker(id, %s)) FROM unnest(%s::bigint[]) id"
    return {"ids": ids, "unlisted": unlisted, "last_tickers": [*(scalar(conn, query, [day, ids]) or []), *unlisted]}


def _no_match(day: date, lag_days: int | None) -> str:
    if lag_days is None:
        return f"None of these figures had been seen by {day}. With lag_days, figures seen later count too."
    return f"None of these figures is stored for a period that had ended {lag_days} days before {day}."
