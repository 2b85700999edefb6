"""A company's stored fetches, and which of their figures are served."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import NamedTuple

from psycopg.rows import class_row

from tickerbook import clock
from tickerbook.financials.rules.figures import YahooFigures
from tickerbook.warehouse.connection import Connection, scalar

SOURCE = "yahoo"  # Of the pulls, whose `request` is the ticker.


@dataclass(frozen=True)
class Fetch:
    ticker: str
    fetched_at: datetime
    figures: YahooFigures
    body: bytes = field(default=b"", repr=False)

    @property
    def day(self) -> date:
        return clock.new_york_day(self.fetched_at)


class Owner(NamedTuple):
    """A company: a security or, where the catalog knows none, a ticker."""

    ticker: str
    security_id: int | None


class StoredFetch(NamedTuple):
    fetch_id: int
    ticker: str
    pull_id: int | None  # None where it brought no figure.
    replaces_from: date | None
    is_retracted: bool


def stored_fetches(conn: Connection, owner: Owner) -> list[StoredFetch]:
    """Oldest first."""
    query = """SELECT fetch_id, f.ticker, pull_id, replaces_from,
                      coalesce(pull_id IN (TABLE ops.retracted_pulls), false) AS is_retracted
               FROM finance.fetches_of(%s, %s) JOIN finance.fetches f USING (fetch_id) ORDER BY f.fetched_at"""
    return conn.cursor(row_factory=class_row(StoredFetch)).execute(query, owner).fetchall()


def served_figures(conn: Connection, owner: Owner, names: Mapping[int, str]) -> YahooFigures:
    versions = conn.execute(
        """SELECT metric_id, report_date, value, currency FROM finance.standing_figures(%s, %s, 'infinity')
           ORDER BY fetched_at""",
        owner,
        binary=True,
    ).fetchall()
    return {(names[metric_id], day): (value, currency) for metric_id, day, value, currency in versions}


def figures_in(conn: Connection, fetches: Sequence[StoredFetch]) -> YahooFigures:
    """What these fetches stored, served or not. A later one's figure stands for an earlier one's."""
    versions = conn.execute(
        """SELECT metric, report_date, value, currency FROM unnest(%s::integer[]) WITH ORDINALITY AS f (fetch_id, place)
           JOIN finance.figures USING (fetch_id) JOIN finance.metrics USING (metric_id) ORDER BY place""",
        [[fetch.fetch_id for fetch in fetches]],
    )
    return {(metric, day): (value, currency) for metric, day, value, currency in versions}


def add_fetch(
    conn: Connection, fetch: Fetch, security_id: int | None, pull_id: int | None, replaces_from: date | None
) -> int:
    # At Yahoo a dot starts a foreign exchange's suffix: MKC.V is in Canada, and the US class V is MKC-V.
    fetch_id: int = scalar(
        conn,
        """INSERT INTO finance.fetches (ticker, day, fetched_at, security_id, pull_id, replaces_from, listed_ticker)
           SELECT %(ticker)s, %(day)s, %(at)s, %(security_id)s, %(pull_id)s, %(replaces_from)s,
                  CASE WHEN strpos(%(ticker)s, '.') = 0 THEN coalesce(min(ticker), replace(%(ticker)s, '-', '.')) END
           FROM universe.spellings WHERE spelling = %(ticker)s AND vendor = 'yahoo' RETURNING fetch_id""",
        {"ticker": fetch.ticker, "day": fetch.day, "at": fetch.fetched_at}
        | {"security_id": security_id, "pull_id": pull_id, "replaces_from": replaces_from},
    )
    return fetch_id


def add_figures(conn: Connection, fetch_id: int, figures: YahooFigures, metric_ids: Mapping[str, int]) -> None:
    # In the order of the key, which then fills its pages.
    rows = sorted((fetch_id, metric_ids[metric], day, *figure) for (metric, day), figure in figures.items())
    statement = "COPY finance.figures (fetch_id, metric_id, report_date, value, currency) FROM STDIN (FORMAT binary)"
    with conn.cursor() as cursor, cursor.copy(statement) as copy:
        copy.set_types(["int4", "int2", "date", "float8", "text"])
        for row in rows:
            copy.write_row(row)


def settle_withdrawals(conn: Connection, owner: Owner) -> None:
    """From today, serve nothing of a retracted fetch, and nothing that a standing later fetch replaces."""
    wanted, replaced_from = {}, date.max
    for fetch in reversed(fetches := stored_fetches(conn, owner)):
        if fetch.is_retracted or replaced_from < date.max:
            wanted[fetch.fetch_id] = date.min if fetch.is_retracted else replaced_from
        if fetch.replaces_from and not fetch.is_retracted:
            replaced_from = min(replaced_from, fetch.replaces_from)
    conn.execute(
        """WITH wanted AS (SELECT * FROM unnest(%(ids)s::integer[], %(periods)s::date[])),
           ended AS (
               UPDATE finance.withdrawals SET until = %(today)s
               WHERE fetch_id = ANY(%(all)s) AND until IS NULL AND (fetch_id, first_period) NOT IN (TABLE wanted))
           INSERT INTO finance.withdrawals SELECT *, %(today)s FROM (
               TABLE wanted EXCEPT SELECT fetch_id, first_period FROM finance.withdrawals WHERE until IS NULL) new""",
        {"ids": list(wanted), "periods": list(wanted.values()), "today": clock.today()}
        | {"all": [fetch.fetch_id for fetch in fetches]},
    )
