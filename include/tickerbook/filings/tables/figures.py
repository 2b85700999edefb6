"""Making a filer's stored figures equal to those that its facts give. Any other version is kept apart."""

from collections.abc import Iterable, Iterator
from datetime import date
from typing import Any

from tickerbook import clock
from tickerbook.core.receipts import RowCounts
from tickerbook.filings.rules.facts import Filing
from tickerbook.filings.rules.splits import Split
from tickerbook.filings.rules.versions import FilerVersions, is_recast
from tickerbook.filings.tables.vocabulary import Vocabulary
from tickerbook.warehouse.connection import Connection, copy_rows, scalar

# What a version is, and then its place among the others, which a later version can change.
_OWN = (
    "accession",
    "value",
    "period_end",
    "filed_on",
    "days",
    "item_id",
    "concept_id",
    "is_annual",
    "method",
    "currency",
)
_PLACE = ("version", "replaced_on", "is_recast")
_TYPES = (
    "int8",
    "float8",
    "date",
    "date",
    "int2",
    "int2",
    "int2",
    "bool",
    "text",
    "text",
    "int2",
    "date",
    "bool",
    "int2",
    "text",
)
_NEVER = date.max

Own = tuple[Any, ...]
FigureKey = tuple[int, date, bool]


def write_statements(
    conn: Connection, vocabulary: Vocabulary, cik: str, statements: FilerVersions, *, is_new: bool
) -> RowCounts:
    wanted = dict(_rows(vocabulary, statements))
    stored = {} if is_new else _stored(conn, cik)
    gone = [row_id for own, (_, _, row_id) in stored.items() if own not in wanted]
    moved = {own: was for own, was in stored.items() if wanted.get(own, was[0]) != was[0]}
    new = [own for own in wanted if own not in stored]
    if gone or moved:
        _remove(conn, gone, [row_id for _, _, row_id in moved.values()])
    if new or moved:
        revision = _next_revision(conn, cik) if new else 0
        columns = ", ".join((*_OWN, *_PLACE, "revision", "cik"))
        with conn.cursor().copy(f"COPY filings.figures ({columns}) FROM STDIN (FORMAT binary)") as copy:
            copy.set_types(_TYPES)
            for own in new:
                copy.write_row((*own, *wanted[own], revision, cik))
            for own, (_, first_revision, _) in moved.items():
                copy.write_row((*own, *wanted[own], first_revision, cik))
    restated = sum(wanted[own][0] > 1 for own in new)
    return RowCounts(len(new) - restated, restated, len(gone))


def write_reports(
    conn: Connection, cik: str, filings: Iterable[Filing], splits: Iterable[Split], *, is_new: bool
) -> None:
    reports = {(_number(filing.accession), filing.filed_on, filing.form) for filing in filings}
    for table, columns, wanted in (
        ("filings.report_rows", ("accession", "filed_on", "form"), reports),
        ("filings.splits", Split._fields, set(splits)),
    ):
        query = f"SELECT {', '.join(columns)} FROM {table} WHERE cik = %s"
        stored = set() if is_new else set(conn.execute(query, [cik]))
        if stored and stored != wanted:
            conn.execute(f"DELETE FROM {table} WHERE cik = %s", [cik])
        if wanted and stored != wanted:
            copy_rows(conn, table, (*columns, "cik"), ((*row, cik) for row in sorted(wanted)))


def _rows(vocabulary: Vocabulary, statements: FilerVersions) -> Iterator[tuple[Own, FigureKey]]:
    item_ids, concept_ids = vocabulary
    numbers: dict[str, int] = {}
    # Item by item, so that a read of one item for all filers finds its rows on few pages.
    for versions in sorted(statements.versions, key=lambda versions: item_ids[versions[0].item]):
        for number, each in enumerate(versions, 1):
            accession = numbers.get(each.accession) or numbers.setdefault(each.accession, _number(each.accession))
            own = (
                *(accession, each.value, each.period_end, each.filed_on, each.days, item_ids[each.item]),
                *(concept_ids[each.concept], each.is_annual, each.method[0], each.currency or ""),
            )
            until = versions[number].filed_on if number < len(versions) else _NEVER
            yield own, (number, until, number > 1 and is_recast(versions[number - 2], each))


def _number(accession: str) -> int:
    return int(accession.replace("-", ""))


def _stored(conn: Connection, cik: str) -> dict[Own, tuple[FigureKey, int, str]]:
    """Each version's place, its revision, and where its row lies."""
    columns = ", ".join(_OWN).replace("method", "method::text")
    query = (
        f"SELECT {columns}, version, replaced_on, is_recast, revision, ctid::text FROM filings.figures WHERE cik = %s"
    )
    rows = conn.execute(query, [cik], binary=True).fetchall()
    return {tuple(own): ((n, until, recast), revision, row_id) for *own, n, until, recast, revision, row_id in rows}


def _remove(conn: Connection, withdrawn: list[str], moved: list[str]) -> None:
    conn.execute(
        """WITH gone AS (DELETE FROM filings.figures WHERE ctid = ANY(%s::tid[]) RETURNING *)
           INSERT INTO filings.withdrawn_figures SELECT *, %s FROM gone""",
        [withdrawn, clock.now()],
    )
    conn.execute("DELETE FROM filings.figures WHERE ctid = ANY(%s::tid[])", [moved])


def _next_revision(conn: Connection, cik: str) -> int:
    query = """INSERT INTO filings.revisions SELECT %(cik)s, coalesce(max(revision), 0) + 1, %(now)s
               FROM filings.revisions WHERE cik = %(cik)s RETURNING revision"""
    return int(scalar(conn, query, {"cik": cik, "now": clock.now()}))
