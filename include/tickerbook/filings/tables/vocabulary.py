"""The numbers that stand for items and concepts in the stored figures. Once given, a number keeps its meaning."""

from typing import NamedTuple

from tickerbook.filings.rules.formulas import FORMULAS
from tickerbook.filings.rules.mapping import ITEMS
from tickerbook.warehouse.connection import Connection, copy_rows, lock


class Vocabulary(NamedTuple):
    item_ids: dict[str, int]
    concept_ids: dict[str, int]


def load_vocabulary(conn: Connection) -> Vocabulary:
    """Add what the mapping has gained."""
    query = "SELECT item, statement, kind, position, about FROM filings.item_rows"
    items = [(item.name, item.statement, item.kind, place, item.about) for place, item in enumerate(ITEMS, 1)]
    with conn.transaction():
        lock(conn, "filings.vocabulary")
        stored = {row[0]: row for row in conn.execute(query)}
        copy_rows(
            conn,
            "filings.item_rows",
            ("item", "statement", "kind", "position", "about"),
            (row for row in items if row[0] not in stored),
        )
        conn.cursor().executemany(
            "UPDATE filings.item_rows SET (statement, kind, position, about) = (%s, %s, %s, %s) WHERE item = %s",
            [(*row[1:], row[0]) for row in items if stored.get(row[0], row) != row],
        )
        new = {formula.label for formula in FORMULAS} - _concept_ids(conn).keys()
        copy_rows(conn, "filings.concepts", ("concept",), ((concept,) for concept in sorted(new)))
    return Vocabulary(dict(conn.execute("SELECT item, item_id FROM filings.item_rows").fetchall()), _concept_ids(conn))


def _concept_ids(conn: Connection) -> dict[str, int]:
    return dict(conn.execute("SELECT concept, concept_id FROM filings.concepts").fetchall())
