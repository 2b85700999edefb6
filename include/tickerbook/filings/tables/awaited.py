"""Filings that EDGAR's index names, and whether the filer's facts have shown them yet."""

from collections.abc import Iterable, Sequence
from datetime import date, timedelta

from tickerbook import clock
from tickerbook.filings.rules.awaited import FULL_REPORTS, WHOLE_FILER, Awaited
from tickerbook.filings.rules.facts import FORMS, base_form
from tickerbook.filings.sources.xbrl_index import IndexedFiling
from tickerbook.warehouse.connection import Connection, scalar

# A settled filing is remembered while its quarter's index is still read, or each reading would await it anew.
SETTLED_KEPT_FOR = timedelta(days=200)


def unsettled(conn: Connection) -> list[Awaited]:
    """The filings that we still wait for."""
    rows = conn.execute(f"SELECT {', '.join(Awaited._fields)} FROM filings.awaited WHERE NOT is_settled")
    return [Awaited(*row) for row in rows]


def loaded_reports(conn: Connection, ciks: list[str]) -> set[Awaited]:
    """The reports that we hold of some filers, in the form in which they would be awaited."""
    rows = conn.execute("SELECT cik, accession, form, filed_on FROM filings.reports WHERE cik = ANY(%s)", [ciks])
    return {Awaited(cik, accession, form, clock.today(), filed_on) for cik, accession, form, filed_on in rows}


def new_among(conn: Connection, filed: Sequence[IndexedFiling], *, of_any_filer: bool, built_on: date) -> list[Awaited]:
    """Those of the index's filings that are neither loaded nor awaited yet.

    An 8-K seldom shows in the facts, so we cannot see whether it is loaded. One from before the last build, give or
    take the zip's age, is taken to have come with that build.
    """
    filed = [each for each in filed if base_form(each.form) in FORMS]
    rows = conn.execute(
        """WITH filed AS (SELECT DISTINCT * FROM unnest(%(ciks)s::text[], %(accessions)s::text[], %(forms)s::text[],
                                                        %(days)s::date[]) AS f (cik, accession, form, filed_on)),
           loaded AS (SELECT f.accession FROM filed f JOIN filings.report_rows r
                      ON r.cik = f.cik AND r.accession = replace(f.accession, '-', '')::bigint)
           SELECT DISTINCT ON (cik, accession) cik, accession, form, filed_on FROM filed f
           WHERE accession NOT IN (TABLE loaded) AND (form NOT LIKE '8-K%%' OR filed_on >= %(built_on)s::date - 2)
             AND (%(any)s OR cik IN (SELECT cik FROM filings.filer_rows))
             AND NOT EXISTS (SELECT FROM filings.awaited a WHERE (a.cik, a.accession) = (f.cik, f.accession))""",
        {
            "ciks": [each.cik for each in filed],
            "accessions": [each.accession for each in filed],
            "forms": [each.form for each in filed],
            "days": [each.filed_on for each in filed],
            "any": of_any_filer,
            "built_on": built_on,
        },
        prepare=False,
    )
    return [Awaited(cik, accession, form, clock.today(), filed_on) for cik, accession, form, filed_on in rows]


def add(conn: Connection, rows: Iterable[Awaited]) -> None:
    """Begin to wait for some filings. One that was settled is awaited anew."""
    conn.cursor().executemany(
        """INSERT INTO filings.awaited AS old (cik, accession, form, noticed_on, filed_on, is_settled)
           VALUES (%s, %s, %s, %s, %s, false) ON CONFLICT (cik, accession) DO UPDATE
           SET (noticed_on, is_settled) = (excluded.noticed_on, false) WHERE old.is_settled""",
        list(rows),
    )


def add_filers(conn: Connection, ciks: Iterable[str]) -> None:
    """Have these filers asked for again, with no particular filing in view."""
    add(conn, (Awaited(cik, WHOLE_FILER, "", clock.today()) for cik in ciks))


def count_reports(conn: Connection, first: date, last: date) -> tuple[int, int]:
    """Of the annual and quarterly reports filed on these days, how many are still awaited, and how many are loaded."""
    params = [FULL_REPORTS, first, last]
    waiting = """SELECT count(DISTINCT accession) FROM filings.awaited
                 WHERE NOT is_settled AND form = ANY(%s) AND coalesce(filed_on, noticed_on) BETWEEN %s AND %s"""
    loaded = "SELECT count(*) FROM filings.report_rows WHERE form = ANY(%s) AND filed_on BETWEEN %s AND %s"
    return scalar(conn, waiting, params), scalar(conn, loaded, params)


def settle_loaded(conn: Connection) -> None:
    """Stop waiting for the filings that a build has brought."""
    waiting = unsettled(conn)
    loaded = {(row.cik, row.accession) for row in loaded_reports(conn, [row.cik for row in waiting])}
    settle(conn, [row for row in waiting if (row.cik, row.accession) in loaded])


def settle(conn: Connection, rows: Sequence[Awaited]) -> None:
    """Stop waiting for some filings, and forget those that were settled long ago.

    Companies that file one report together each have it in the index, and only one of them has it in its facts. So a
    report is settled for all of them.
    """
    conn.execute(
        """UPDATE filings.awaited SET is_settled = true WHERE NOT is_settled AND (
               accession = ANY(%s) OR (cik, accession) IN (SELECT * FROM unnest(%s::text[], %s::text[])))""",
        [
            [row.accession for row in rows if row.must_show],
            [row.cik for row in rows],
            [row.accession for row in rows],
        ],
    )
    conn.execute("DELETE FROM filings.awaited WHERE is_settled AND noticed_on < %s", [clock.today() - SETTLED_KEPT_FOR])
