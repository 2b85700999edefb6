"""The filings behind a statement's figures, and the versions of those that a later filing changed."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import date
from math import prod
from typing import NamedTuple

from psycopg.rows import class_row

from tickerbook.console.rendering import ShownRow, records
from tickerbook.filings.reads.companies import Company
from tickerbook.warehouse.connection import Connection, scalar

_AMOUNT_KINDS = ("flow", "balance")  # Of `filings.items`. A split changes the items of every other kind.
# A filing rounds a per-share figure to cents, and a share count to thousands or millions.
_HALF_A_CENT, _COUNT_TOLERANCE = 0.00501, 0.005


class FilingLink(NamedTuple):
    cik: str
    accession: str
    form: str
    filed_on: date
    url: str


class FiledSplit(NamedTuple):
    filed_on: date  # Of the first filing that counts the new shares.
    ratio: float  # New shares for one old.


class ShownVersion(NamedTuple):
    value: float
    currency: str | None
    filing: FilingLink | None
    is_split_alone: bool  # It is the version before it, reprinted in the shares after a split.


def read_filings(conn: Connection, filer: Company) -> dict[str, FilingLink]:
    """By accession, under each CIK that the security has had. One that two of them filed counts as the latest's."""
    query = "SELECT array_agg(cik) FROM filings.security_ciks WHERE security_id = %s"
    ciks = scalar(conn, query, [filer.security_id]) if filer.security_id else [filer.cik]
    rows = conn.cursor(row_factory=class_row(FilingLink)).execute(
        "SELECT cik, accession, form, filed_on, url FROM filings.reports WHERE cik = ANY(%s) ORDER BY cik = %s",
        [ciks, filer.cik],
    )
    return {filing.accession: filing for filing in rows}


def read_splits(conn: Connection, filer: Company, on: date | None) -> list[FiledSplit]:
    """The splits that the company's filings had shown by the end of a day, under each CIK that it has had."""
    query = "SELECT filed_on, ratio FROM filings.splits WHERE cik = %(cik)s AND known_on <= %(day)s"
    if filer.security_id:
        query = """SELECT filed_on, ratio FROM filings.splits JOIN filings.security_ciks USING (cik)
                   WHERE security_id = %(id)s AND known_on <= %(day)s AND coalesce(filed_on > valid_from, true)"""
    params = {"cik": filer.cik, "id": filer.security_id, "day": on or date.max}
    return conn.cursor(row_factory=class_row(FiledSplit)).execute(query, params, prepare=False).fetchall()


def split_ratio(splits: Sequence[FiledSplit], earlier: date, later: date) -> float:
    """How many shares of the later day's filing stand for one share of the earlier day's."""
    return prod(split.ratio for split in splits if earlier < split.filed_on <= later)


def after_split(value: float, kind: str, ratio: float) -> float:
    """A figure of one of the kinds of `filings.items`, in the shares after a split."""
    if kind in _AMOUNT_KINDS:
        return value
    return value / ratio if kind == "per_share" else value * ratio


def read_versions(
    conn: Connection,
    filings: Mapping[str, FilingLink],
    splits: Sequence[FiledSplit],
    table: str,
    frequency: str,
    on: date | None,
) -> dict[tuple[str, str, date], list[ShownVersion]]:
    """By CIK, item and period, all versions of each figure that had more than one by the end of a day."""
    rows = conn.execute(
        """SELECT cik, item, kind, period_end, value, currency, accession, filed_on
           FROM filings.versions v JOIN filings.items USING (item)
           WHERE cik = ANY(%s) AND v.statement = %s AND frequency = %s AND filed_on <= %s AND withdrawn_at IS NULL
           ORDER BY version""",
        [list({filing.cik for filing in filings.values()}), table, frequency, on or date.max],
        prepare=False,
    )
    rows_by_figure: dict[tuple[str, str, date], list[ShownRow]] = defaultdict(list)
    for row in records(rows):
        earlier = rows_by_figure[row["cik"], row["item"], row["period_end"]]
        row["is_split_alone"] = bool(earlier) and _is_split_alone(earlier[-1], row, splits)
        earlier.append(row)

    def version(row: ShownRow) -> ShownVersion:
        return ShownVersion(row["value"], row["currency"], filings.get(row["accession"]), row["is_split_alone"])

    return {key: [version(row) for row in each] for key, each in rows_by_figure.items() if len(each) > 1}


def _is_split_alone(earlier: ShownRow, later: ShownRow, splits: Sequence[FiledSplit]) -> bool:
    """Whether a split between two versions explains all of their difference, but for the filings' rounding."""
    kind = later["kind"]
    ratio = split_ratio(splits, earlier["filed_on"], later["filed_on"])
    if kind in _AMOUNT_KINDS or ratio == 1 or earlier["currency"] != later["currency"]:
        return False
    unexplained: float = abs(after_split(earlier["value"], kind, ratio) - later["value"])
    if kind == "per_share":
        return unexplained <= _HALF_A_CENT / ratio + _HALF_A_CENT  # Each of the two versions was rounded.
    return unexplained <= _COUNT_TOLERANCE * float(later["value"])
