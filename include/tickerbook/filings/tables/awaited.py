"""Filings that EDGAR's index names, and whether the filer's facts have shown them yet."""

from collections.abc import Iterable, Sequence
from datetime import date, timedelta

from tickerbook import clock
from tickerbook.filings.rules.asking import WHOLE_FILER, Awaited
from tickerbook.filings.sources.xbrl_index import Filed
from tickerbook.warehouse.connection import Connection

# A settled row stops the index from raising it again, and no index is read for this long.
SETTLED_KEPT_FOR = timedelta(days=200)


def unsettled(conn: Connection) -> list[Awaited]:
    rows = conn.execute(f"SELECT {', '.join(Awaited._fields)} FROM filings.awaited WHERE NOT is_settled")
    return [Awaited(*row) for row in rows]


def loaded_reports(conn: Connection, ciks: list[str]) -> set[Awaited]:
    rows = conn.execute("SELECT cik, accession, form FROM filings.reports WHERE cik = ANY(%s)", [ciks])
    return {Awaited(cik, accession, form, clock.today()) for cik, accession, form in rows}


def new_among(conn: Connection, filed: Sequence[Filed], *, of_any_filer: bool, read_on: date) -> list[Awaited]:
    """The index's rows that are neither loaded nor awaited. An 8-K from before the last read is in what was read."""
    rows = conn.execute(
        """WITH filed AS (SELECT DISTINCT * FROM unnest(%(ciks)s::text[], %(accessions)s::text[], %(forms)s::text[],
                                                        %(days)s::date[]) AS f (cik, accession, form, filed_on)),
           loaded AS (SELECT f.accession FROM filed f JOIN filings.report_rows r
                      ON r.cik = f.cik AND r.accession = replace(f.accession, '-', '')::bigint)
           SELECT DISTINCT ON (cik, accession) cik, accession, form FROM filed f
           WHERE accession NOT IN (TABLE loaded) AND (form NOT LIKE '8-K%%' OR filed_on >= %(read_on)s::date - 2)
             AND (%(any)s OR cik IN (SELECT cik FROM filings.filer_rows))
             AND NOT EXISTS (SELECT FROM filings.awaited a WHERE (a.cik, a.accession) = (f.cik, f.accession))""",
        {
            "ciks": [each.cik for each in filed],
            "accessions": [each.accession for each in filed],
            "forms": [each.form for each in filed],
            "days": [each.filed_on for each in filed],
            "any": of_any_filer,
            "read_on": read_on,
        },
        prepare=False,
    )
    return [Awaited(cik, accession, form, clock.today()) for cik, accession, form in rows]


def add(conn: Connection, rows: Iterable[Awaited]) -> None:
    conn.cursor().executemany(
        """INSERT INTO filings.awaited VALUES (%s, %s, %s, %s, false)
           ON CONFLICT (cik, accession) DO UPDATE SET (noticed_on, is_settled) = (excluded.noticed_on, false)""",
        list(rows),
    )


def add_filers(conn: Connection, ciks: Iterable[str]) -> None:
    add(conn, (Awaited(cik, WHOLE_FILER, "", clock.today()) for cik in ciks))


def settle(conn: Connection, rows: Sequence[Awaited]) -> None:
    """Companies that file one report together each have it in the index, and only one of them in its facts."""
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
