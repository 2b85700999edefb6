"""Making a filer's stored figures equal to those that its facts give. Any other version is set aside."""

from collections.abc import Iterable, Iterator, Sequence, Set
from datetime import date
from functools import cache
from typing import Any, NamedTuple

from tickerbook import clock
from tickerbook.core.receipts import RowCounts
from tickerbook.filings.rules.facts import Filing
from tickerbook.filings.rules.splits import Split
from tickerbook.filings.rules.versions import FilerVersions, is_recast
from tickerbook.filings.tables.vocabulary import Vocabulary
from tickerbook.warehouse.connection import Connection, copy_rows, scalar

# A version's row has two parts. Its *content* says what was filed, and identifies it. Its *position* among the figure's
# versions can change when another version comes or goes. Each dict gives the columns' types.
_CONTENT = {
    "accession": "int8",
    "value": "float8",
    "period_end": "date",
    "filed_on": "date",
    "days": "int2",
    "item_id": "int2",
    "concept_id": "int2",
    "is_annual": "bool",
    "method": "text",
    "currency": "text",
}
_POSITION = {"version": "int2", "replaced_on": "date", "is_recast": "bool"}
_COLUMNS = _CONTENT | _POSITION | {"revision": "int2", "cik": "text"}
_NEVER = date.max

# These are plain tuples in the order of those columns, since a build makes tens of millions of them.
_Content = tuple[Any, ...]
_Position = tuple[int, date, bool]


class _StoredVersion(NamedTuple):
    position: _Position
    revision: int  # The filer's landing that first stored it.
    row_id: str  # Where its row lies, as PostgreSQL's `ctid`.


def write_statements(
    conn: Connection, vocabulary: Vocabulary, cik: str, statements: FilerVersions, *, is_new: bool
) -> RowCounts:
    """Write only the difference between a filer's stored versions and these. A filer that `is_new` has none stored."""
    wanted = dict(_rows(vocabulary, statements))
    stored = {} if is_new else _stored(conn, cik)
    new = [content for content in wanted if content not in stored]
    withdrawn = [was.row_id for content, was in stored.items() if content not in wanted]
    moved = {content: was for content, was in stored.items() if content in wanted and wanted[content] != was.position}

    # A version that has moved is deleted and written again, and keeps its revision.
    if withdrawn or moved:
        _remove(conn, withdrawn, [was.row_id for was in moved.values()])
    if new or moved:
        revision = _next_revision(conn, cik) if new else 0
        with conn.cursor().copy(f"COPY filings.figures ({', '.join(_COLUMNS)}) FROM STDIN (FORMAT binary)") as copy:
            copy.set_types(list(_COLUMNS.values()))
            for content in new:
                copy.write_row((*content, *wanted[content], revision, cik))
            for content, was in moved.items():
                copy.write_row((*content, *wanted[content], was.revision, cik))

    restated = sum(1 for version, _, _ in map(wanted.__getitem__, new) if version > 1)
    return RowCounts(added=len(new) - restated, changed=restated, ended=len(withdrawn))


def write_reports(
    conn: Connection, cik: str, filings: Iterable[Filing], splits: Iterable[Split], *, is_new: bool
) -> None:
    """Store the list of a filer's reports, and the splits that they show."""
    reports = {(_number(filing.accession), filing.filed_on, filing.form) for filing in filings}
    _replace_rows(conn, "filings.report_rows", ("accession", "filed_on", "form"), cik, reports, is_new=is_new)
    _replace_rows(conn, "filings.splits", Split._fields, cik, set(splits), is_new=is_new)


def _replace_rows(
    conn: Connection, table: str, columns: Sequence[str], cik: str, wanted: Set[tuple[Any, ...]], *, is_new: bool
) -> None:
    """Make a filer's rows of a table these, and write nothing if they are already."""
    stored = set() if is_new else set(conn.execute(f"SELECT {', '.join(columns)} FROM {table} WHERE cik = %s", [cik]))
    if stored == wanted:
        return
    if stored:
        conn.execute(f"DELETE FROM {table} WHERE cik = %s", [cik])
    if wanted:
        copy_rows(conn, table, (*columns, "cik"), ((*row, cik) for row in sorted(wanted)))


def _rows(vocabulary: Vocabulary, statements: FilerVersions) -> Iterator[tuple[_Content, _Position]]:
    """Each version as it is stored. They go item by item, so that reading one item of all filers touches few pages."""
    item_ids, concept_ids = vocabulary
    number_of = cache(_number)
    for versions in sorted(statements.versions, key=lambda versions: item_ids[versions[0].item]):
        for place, each in enumerate(versions):
            content = (
                number_of(each.accession),
                each.value,
                each.period_end,
                each.filed_on,
                each.days,
                item_ids[each.item],
                concept_ids[each.concept],
                each.is_annual,
                each.method[0],  # A method is stored as its first letter.
                each.currency or "",
            )
            replaced_on = versions[place + 1].filed_on if place + 1 < len(versions) else _NEVER
            has_recast = place > 0 and is_recast(versions[place - 1], each)
            yield content, (place + 1, replaced_on, has_recast)


def _number(accession: str) -> int:
    """An accession as it is stored: its digits, as one number."""
    return int(accession.replace("-", ""))


def _stored(conn: Connection, cik: str) -> dict[_Content, _StoredVersion]:
    columns = ", ".join([*_CONTENT, *_POSITION]).replace("method", "method::text")
    rows = conn.execute(
        f"SELECT {columns}, revision, ctid::text FROM filings.figures WHERE cik = %s", [cik], binary=True
    )
    return {
        tuple(content): _StoredVersion((version, replaced_on, has_recast), revision, row_id)
        for *content, version, replaced_on, has_recast, revision, row_id in rows.fetchall()
    }


def _remove(conn: Connection, withdrawn: list[str], moved: list[str]) -> None:
    """Delete some rows. The `withdrawn` ones are kept in a table of their own, so that past answers can be repeated."""
    conn.execute(
        """WITH gone AS (DELETE FROM filings.figures WHERE ctid = ANY(%s::tid[]) RETURNING *)
           INSERT INTO filings.withdrawn_figures SELECT *, %s FROM gone""",
        [withdrawn, clock.now()],
    )
    conn.execute("DELETE FROM filings.figures WHERE ctid = ANY(%s::tid[])", [moved])


def _next_revision(conn: Connection, cik: str) -> int:
    """Number this landing among the filer's, and record its time. That is when its new versions became known to us."""
    query = """INSERT INTO filings.revisions SELECT %(cik)s, coalesce(max(revision), 0) + 1, %(now)s
               FROM filings.revisions WHERE cik = %(cik)s RETURNING revision"""
    return int(scalar(conn, query, {"cik": cik, "now": clock.now()}))
