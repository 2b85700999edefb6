"""The numbers that stand for items and concepts in the stored figures. Once given, a number keeps its meaning."""

from typing import NamedTuple

from tickerbook.filings.rules.formulas import FORMULAS
from tickerbook.filings.rules.mapping import ITEMS
from tickerbook.warehouse.connection import Connection, copy_rows, lock


class Vocabulary(NamedTuple):
    item_ids: dict[str, int]
    concept_ids: dict[str, int]


def load_vocabulary(conn: Connection) -> Vocabulary:
    """The numbers of all items and concepts, after numbering any that this release's mapping has added."""
    with conn.transaction():
        lock(conn, "filings.vocabulary")
        _store_items(conn)
        new = {formula.label for formula in FORMULAS} - _concept_ids(conn).keys()
        copy_rows(conn, "filings.concepts", ("concept",), ((concept,) for concept in sorted(new)))
    item_ids: dict[str, int] = dict(conn.execute("SELECT item, item_id FROM filings.item_rows").fetchall())
    return Vocabulary(item_ids, _concept_ids(conn))


def _store_items(conn: Connection) -> None:
    """Add the new items, and bring the others' descriptions up to date."""
    columns = ("item", "statement", "kind", "position", "about")
    stored = {name: tuple(rest) for name, *rest in conn.execute(f"SELECT {', '.join(columns)} FROM filings.item_rows")}
    new, changed = [], []
    for position, item in enumerate(ITEMS, 1):
        described = (item.statement, item.kind, position, item.about)
        if item.name not in stored:
            new.append((item.name, *described))
        elif stored[item.name] != described:
            changed.append((*described, item.name))
    copy_rows(conn, "filings.item_rows", columns, new)
    conn.cursor().executemany(
        "UPDATE filings.item_rows SET (statement, kind, position, about) = (%s, %s, %s, %s) WHERE item = %s", changed
    )


def _concept_ids(conn: Connection) -> dict[str, int]:
    return dict(conn.execute("SELECT concept, concept_id FROM filings.concepts").fetchall())
