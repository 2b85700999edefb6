"""The index, crypto and commodity catalogs, kept equal to what the vendors' lists have shown."""

from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any

from psycopg.types.json import Jsonb

from tickerbook.core.receipts import Counts
from tickerbook.universe.catalogs.entries import CatalogSpell, Entry, Item, after_reading, securities_of
from tickerbook.universe.store.securities import write_securities
from tickerbook.warehouse.connection import Connection, scalar


def stored_spells(conn: Connection, sources: Sequence[str]) -> list[CatalogSpell]:
    """Oldest first."""
    rows = conn.execute(
        f"SELECT {', '.join(CatalogSpell._fields)} FROM universe.list_spells WHERE source = ANY(%s) ORDER BY spell_id",
        [list(sources)],
    )
    return [spell._replace(names=tuple(spell.names)) for spell in map(CatalogSpell._make, rows.fetchall())]


def listed_count(conn: Connection, source: str) -> int:
    query = "SELECT count(*) FROM universe.list_spells WHERE source = %s AND first_missed IS NULL"
    return int(scalar(conn, query, [source]))


def store_list(conn: Connection, source: str, entries: Sequence[Entry], day: date) -> None:
    stored = stored_spells(conn, [source])
    day = max([day, *(spell.first_missed or spell.first_seen for spell in stored)])
    before = {spell.key: spell for spell in stored}
    conn.cursor().executemany(
        f"""INSERT INTO universe.list_spells ({", ".join(CatalogSpell._fields)}) VALUES (%s, %s, %s, %s, %s, %s, %s)
            ON CONFLICT (source, code, first_seen) DO UPDATE
            SET (first_missed, names, attributes) = (excluded.first_missed, excluded.names, excluded.attributes)""",
        [
            (*spell[:4], list(spell.names), Jsonb(spell.attributes), spell.is_founding)
            for spell in after_reading(stored, source, entries, day)
            if spell != before.get(spell.key)
        ],
    )


def write_catalog(conn: Connection, catalog: str, items: Sequence[Item]) -> Counts:
    counts = write_securities(conn, catalog, securities_of(catalog, items))
    query = "SELECT anchor_key, security_id FROM universe.securities WHERE space = %s AND merged_into IS NULL"
    ids: dict[str, int] = dict(conn.execute(query, [catalog]).fetchall())
    wanted = {next(ids[s.key] for s in item.spells if s.key in ids): _attributes(item) for item in items}
    query = "SELECT security_id, attributes FROM universe.item_attributes WHERE security_id = ANY(%s)"
    stored: dict[int, object] = dict(conn.execute(query, [list(wanted)]).fetchall())
    conn.cursor().executemany(
        """INSERT INTO universe.item_attributes VALUES (%s, %s)
           ON CONFLICT (security_id) DO UPDATE SET attributes = excluded.attributes""",
        [(security_id, Jsonb(given)) for security_id, given in wanted.items() if given != stored.get(security_id)],
    )
    return counts.get(catalog, Counts())


def _attributes(item: Item) -> Mapping[str, Any]:
    spells = sorted((*item.spells, *item.matches), key=lambda spell: spell.first_missed or date.max)
    last = max(spell.first_missed or date.max for spell in item.spells)
    sources = {spell.vendor for spell in spells if (spell.first_missed or date.max) >= last}
    return {name: value for spell in spells for name, value in spell.attributes.items()} | {"sources": sorted(sources)}
