"""The filings behind a statement's figures, and the versions of those that were restated."""

from collections import defaultdict
from collections.abc import Mapping
from datetime import date
from typing import NamedTuple

from psycopg.rows import class_row

from tickerbook.console.rendering import ShownRow, records
from tickerbook.filings.reads.companies import Company
from tickerbook.warehouse.connection import Connection, scalar


class FilingLink(NamedTuple):
    cik: str
    accession: str
    form: str
    filed_on: date
    url: str


def read_filings(conn: Connection, filer: Company) -> dict[str, FilingLink]:
    """By accession, under each CIK that the security has had. One that two of them filed counts as the latest's."""
    query = "SELECT array_agg(cik) FROM filings.security_ciks WHERE security_id = %s"
    ciks = scalar(conn, query, [filer.security_id]) if filer.security_id else [filer.cik]
    rows = conn.cursor(row_factory=class_row(FilingLink)).execute(
        "SELECT cik, accession, form, filed_on, url FROM filings.reports WHERE cik = ANY(%s) ORDER BY cik = %s",
        [ciks, filer.cik],
    )
    return {filing.accession: filing for filing in rows}


def read_versions(
    conn: Connection, filings: Mapping[str, FilingLink], table: str, frequency: str, on: date | None
) -> dict[tuple[str, str, date], tuple[ShownRow, ...]]:
    """By CIK, item and period, all versions of each figure that had been restated by the end of a day."""
    rows = conn.execute(
        """SELECT cik, item, period_end, value, currency, accession FROM filings.versions
           WHERE cik = ANY(%s) AND statement = %s AND frequency = %s AND filed_on <= %s AND withdrawn_at IS NULL
           ORDER BY version""",
        [list({filing.cik for filing in filings.values()}), table, frequency, on or date.max],
        prepare=False,
    )
    versions = defaultdict(list)
    for row in records(rows):
        versions[row["cik"], row["item"], row["period_end"]].append(row | {"filing": filings.get(row["accession"])})
    return {key: tuple(each) for key, each in versions.items() if len(each) > 1}
