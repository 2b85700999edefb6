"""The index, crypto and commodity catalogs, kept equal to what the vendors' lists have shown."""

from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any

from psycopg.types.json import Jsonb

from tickerbook.core.landing import Read
from tickerbook.core.receipts import RowCounts
from tickerbook.universe.catalogs.entries import CatalogItem, CatalogSpell, Entry, after_reading, is_news, securities_of
from tickerbook.universe.store.era_rows import stored_eras
from tickerbook.universe.store.securities import write_securities
from tickerbook.warehouse import pulls
from tickerbook.warehouse.connection import Connection


def stored_spells(conn: Connection, sources: Sequence[str]) -> list[CatalogSpell]:
    """Oldest first."""
    rows = conn.execute(
        f"""SELECT {", ".join(CatalogSpell._fields)} FROM universe.list_spells WHERE source = ANY(%s)
            ORDER BY first_seen, spell_id""",
        [list(sources)],
    )
    return [spell._replace(names=tuple(spell.names)) for spell in map(CatalogSpell._make, rows.fetchall())]


def store_list(conn: Connection, read: Read[list[Entry]]) -> None:
    stored = stored_spells(conn, [read.source])
    spells = after_reading(stored, read.source, read.parsed, read.day)
    if is_news(stored, spells):
        pulls.keep(conn, *read.pull_ids)
    store_spells(conn, stored, spells)


def store_spells(conn: Connection, stored: Sequence[CatalogSpell], spells: Sequence[CatalogSpell]) -> None:
    before, kept = {spell.key: spell for spell in stored}, {spell.key for spell in spells}
    conn.cursor().executemany(
        "DELETE FROM universe.list_spells WHERE (source, code, first_seen) = (%s, %s, %s)",
        [(spell.source, spell.code, spell.first_seen) for spell in stored if spell.key not in kept],
    )
    conn.cursor().executemany(
        f"""INSERT INTO universe.list_spells ({", ".join(CatalogSpell._fields)}) VALUES (%s, %s, %s, %s, %s, %s, %s)
            ON CONFLICT (source, code, first_seen) DO UPDATE SET (first_missed, names, attributes, is_founding)
                = (excluded.first_missed, excluded.names, excluded.attributes, excluded.is_founding)""",
        [
            (*spell[:4], list(spell.names), Jsonb(spell.attributes), spell.is_founding)
            for spell in spells
            if spell != before.get(spell.key)
        ],
    )


def write_catalog(conn: Connection, catalog: str, items: Sequence[CatalogItem]) -> RowCounts:
    securities = securities_of(catalog, items)
    counts = write_securities(conn, catalog, securities)
    ids = {era: security_id for security_id, era in stored_eras(conn, catalog)}
    wanted = {ids[security.eras[0]]: _attributes(item) for security, item in zip(securities, items, strict=True)}
    query = "SELECT security_id, attributes FROM universe.item_attributes WHERE security_id = ANY(%s)"
    stored: dict[int, object] = dict(conn.execute(query, [list(wanted)]).fetchall())
    conn.cursor().executemany(
        """INSERT INTO universe.item_attributes VALUES (%s, %s)
           ON CONFLICT (security_id) DO UPDATE SET attributes = excluded.attributes""",
        [(security_id, Jsonb(given)) for security_id, given in wanted.items() if given != stored.get(security_id)],
    )
    return counts.get(catalog, RowCounts())


def _attributes(item: CatalogItem) -> Mapping[str, Any]:
    spells = sorted((*item.spells, *item.matches), key=lambda spell: spell.first_missed or date.max)
    last = max(spell.first_missed or date.max for spell in item.spells)
    sources = {spell.vendor for spell in spells if (spell.first_missed or date.max) >= last}
    return {name: value for spell in spells for name, value in spell.attributes.items()} | {"sources": sorted(sources)}
