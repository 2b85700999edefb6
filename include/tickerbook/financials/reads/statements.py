"""A company's statement as people read it: items down, periods across."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

from psycopg.rows import class_row

from tickerbook import clock
from tickerbook.errors import TickerbookError
from tickerbook.financials.reads.spelling import in_yahoo_spelling
from tickerbook.financials.rules.figures import scope_of
from tickerbook.universe.reads.holders import holders
from tickerbook.warehouse.connection import Connection

ADJUSTED = "Share counts and per-share figures of {} are adjusted for a split, to match the other periods."
NO_BASIS = "Share counts and per-share figures of {} are left out: their share basis cannot be proved."
NO_CURRENCY = "The currency of per-share figures of {} cannot be proved. finance.versions has Yahoo's label."


class YahooCompany(NamedTuple):
    """A security or, where the catalog knows none, a ticker."""

    ticker: str | None = None
    security_id: int | None = None


class _Figure(NamedTuple):
    item: str
    currency: str | None
    report_date: date
    value: float | None
    basis: str
    split_factor: float | None
    role: str | None


class StatementLine(NamedTuple):
    item: str
    currency: str | None
    values: dict[date, float]


@dataclass(frozen=True)
class YahooStatement:
    periods: list[date]  # The newest first.
    lines: list[StatementLine]  # An item that changed currency has a line for each.
    assumed: list[date]  # The periods with a figure that we had not yet seen, let in by the lag.
    notes: list[str]  # Where it differs from what Yahoo gave.

    @property
    def columns(self) -> list[str]:
        return ["item", "currency", *map(date.isoformat, self.periods)]

    @property
    def rows(self) -> list[tuple[str | float | None, ...]]:
        return [(item, currency, *map(values.get, self.periods)) for item, currency, values in self.lines]


def find_company(conn: Connection, ticker: str, day: date | None = None) -> YahooCompany:
    """The company that had the ticker on the day, or today. Where none did, the one last fetched under it."""
    found = find_companies(conn, [ticker], day or clock.today())[ticker]
    if isinstance(found, TickerbookError):
        raise found
    return found


def find_companies(conn: Connection, tickers: Sequence[str], day: date) -> dict[str, YahooCompany | TickerbookError]:
    """As `find_company`, with the error in place of a company that has no statements."""
    spelt = in_yahoo_spelling(conn, tickers)
    holder_of = holders(conn, spelt.values(), day, spelling="yahoo")
    with_statements = _with_statements(conn, list(holder_of.values()))
    owner_of = _owners_of_nearest_fetches(conn, list(spelt.values()), day)
    found: dict[str, YahooCompany | TickerbookError] = {}
    for typed, ticker in spelt.items():
        holder = holder_of.get(ticker)
        if holder in with_statements:
            found[typed] = YahooCompany(security_id=holder)
        elif ticker not in owner_of:
            found[typed] = TickerbookError(
                f"No statements are stored for {ticker}. `tickerbook load-financials` fetches them."
            )
        elif holder and owner_of[ticker]:
            found[typed] = TickerbookError(
                f"No statements are stored for security {holder}, which had {ticker} on {day}. "
                f"Those fetched under {ticker} belong to security {owner_of[ticker]}."
            )
        else:
            found[typed] = YahooCompany(ticker, owner_of[ticker])
    return found


def _with_statements(conn: Connection, security_ids: list[int]) -> set[int]:
    query = "SELECT id FROM unnest(%s::bigint[]) AS id WHERE EXISTS (SELECT FROM finance.fetches_of(NULL, id))"
    return {security_id for (security_id,) in conn.execute(query, [security_ids], prepare=False)}


def _owners_of_nearest_fetches(conn: Connection, tickers: list[str], day: date) -> dict[str, int | None]:
    """For each ticker that was ever fetched: whose its last fetch until the day was, or else its first after it."""
    rows = conn.execute(
        """SELECT DISTINCT ON (ticker) ticker, security_id FROM finance.owned_fetches WHERE ticker = ANY(%(tickers)s)
           ORDER BY ticker, fetched_at > %(end)s, abs(extract(epoch FROM fetched_at - %(end)s))""",
        {"tickers": tickers, "end": clock.end_of(day)},
        prepare=False,
    )
    return dict(rows.fetchall())


def read_statement(
    conn: Connection,
    company: YahooCompany,
    table: str = "income_stmt",
    frequency: str = "annual",
    on: date | None = None,
    lag_days: int | None = None,
) -> YahooStatement:
    """The newest figures, or those known `on` a day. It has no lines where nothing is stored."""
    if lag_days is not None and (on is None or lag_days < 0):
        raise TickerbookError("A lag needs a day to count from, and cannot be negative.")
    scope = scope_of(table, frequency)
    cursor = conn.cursor(row_factory=class_row(_Figure)).execute(
        """SELECT item, currency, report_date, value, basis, split_factor, finance.share_role(item) AS role
           FROM finance.served_figures_of(%s, universe.current_id(%s), coalesce(%s::date, 'infinity'), %s)
           WHERE statement = %s AND frequency = %s ORDER BY position, report_date DESC""",
        [*company, on, lag_days, *scope.statements, *scope.frequencies],
    )
    figures = cursor.fetchall()
    lines: dict[tuple[str, str | None], StatementLine] = {}
    for figure in figures:
        if figure.value is not None:
            line = lines.setdefault((figure.item, figure.currency), StatementLine(figure.item, figure.currency, {}))
            line.values[figure.report_date] = figure.value
    remarks = {
        ADJUSTED: _periods(figure for figure in figures if figure.split_factor not in (1, None)),
        NO_BASIS: _periods(figure for figure in figures if figure.split_factor is None),
        NO_CURRENCY: _periods(figure for figure in figures if figure.role == "per_share" and not figure.currency),
    }
    notes = [remark.format(", ".join(map(str, periods))) for remark, periods in remarks.items() if periods]
    assumed = _periods(figure for figure in figures if figure.basis != "seen")
    return YahooStatement(_periods(figures), list(lines.values()), assumed, notes)


def _periods(figures: Iterable[_Figure]) -> list[date]:
    return sorted({figure.report_date for figure in figures}, reverse=True)


def answers_about(conn: Connection, ticker: str) -> list[int]:
    """The pulls that were asked under a ticker, and those of its company under any other."""
    query = """SELECT pull_id FROM ops.pulls WHERE source = 'yahoo' AND request = %(ticker)s
               UNION SELECT pull_id FROM finance.fetches WHERE pull_id IS NOT NULL AND fetch_id IN (
                   SELECT fetch_id FROM finance.owned_fetches
                   WHERE security_id = universe.resolve(%(ticker)s, universe.last_observed()))"""
    return [pull_id for (pull_id,) in conn.execute(query, {"ticker": in_yahoo_spelling(conn, [ticker])[ticker]})]
