"""Reading a vendor's standing answers again, oldest first: its events, its lists and its index histories.

Each starts from what was stored before the first answer that a receipt names, since older ones cannot be read again.
"""

from collections.abc import Sequence
from datetime import datetime

from tickerbook import clock
from tickerbook.core.landing import Landing
from tickerbook.core.receipts import landed_answers
from tickerbook.core.source import ALL_DAYS
from tickerbook.universe.catalogs import job as catalogs
from tickerbook.universe.catalogs.entries import after_reading, before_day, is_news
from tickerbook.universe.catalogs.tables import store_spells, stored_spells
from tickerbook.universe.changes import job as changes
from tickerbook.universe.changes.nasdaq_adds_deletes import ADDS_DELETES, archived_lines
from tickerbook.universe.delisted import job as delisted
from tickerbook.universe.listed.tables import decide_again
from tickerbook.universe.members import job as members
from tickerbook.universe.members import public_files
from tickerbook.universe.members.tables import (
    FMP,
    PUBLIC,
    IndexHistory,
    fmp_history_at,
    replace_history,
    withdraw_history,
    write_members,
)
from tickerbook.universe.store.event_lines import after_report, lines_at, replace_lines
from tickerbook.universe.table_names import CONSTITUENTS, DELISTED_TABLES, EVENT_TABLES, INDEX_COVERAGE, catalog_table
from tickerbook.warehouse import pulls


def replay_events(name: str, work: Landing, _: Sequence[int]) -> None:
    """A source's lines about events and, where it has them, its rows of delisted securities."""
    conn = work.run.conn
    for kind, source in ((kind, each) for kind, of_kind in changes.SOURCES.items() for each in of_kind):
        if source.name == name == ADDS_DELETES.name:
            replace_lines(conn, kind, name, archived_lines(conn), ALL_DAYS)
        elif source.name == name:
            tables = [EVENT_TABLES[kind], *DELISTED_TABLES.values()]
            lines = lines_at(conn, kind, name, _first_asked(work, name, tables))
            for _source, _day, reported, pull_ids in work.standing_answers(source, tables):
                if lines != (lines := after_report(lines, kind, name, reported.lines, reported.replaces)):
                    pulls.keep(conn, *pull_ids)
            replace_lines(conn, kind, name, lines, ALL_DAYS)
    for listed in (each for each in delisted.LISTS if each.name == name):
        conn.execute("DELETE FROM universe.former_listings WHERE source = %s AND NOT is_untraced", [name])
        for catalog, table in DELISTED_TABLES.items():
            for read in work.standing_answers(listed, [table]):
                delisted.land_list(conn, catalog, read)
    work.file_changes(decide_again(conn))


def replay_list(catalog: str, name: str, work: Landing, _: Sequence[int]) -> None:
    conn, table = work.run.conn, catalog_table(catalog)
    (source,) = (each for each in catalogs.MADE_FROM[catalog].sources if each.name == name)
    stored = spells = stored_spells(conn, [name])
    if landed_answers(conn, name, [table]):
        spells = before_day(stored, clock.new_york_day(_first_asked(work, name, [table])))
    for _source, day, entries, pull_ids in work.standing_answers(source, [table]):
        if is_news(spells, spells := after_reading(spells, name, entries, day)):
            pulls.keep(conn, *pull_ids)
    store_spells(conn, stored, spells)
    work.file_changes({table: catalogs.decide_catalog(conn, catalog)})


def replay_members(index_code: str, work: Landing, _: Sequence[int]) -> None:
    conn, source = work.run.conn, members.SOURCES[index_code]
    history = fmp_history_at(conn, index_code, _first_asked(work, source.name, [CONSTITUENTS]))
    for _source, day, (held, moves), pull_ids in list(work.standing_answers(source, [CONSTITUENTS]))[-1:]:
        history = IndexHistory(index_code, FMP, day, held, moves)
        pulls.keep(conn, *pull_ids)
    if history:
        replace_history(conn, history)
    else:
        withdraw_history(conn, index_code, FMP)
    work.file_changes({CONSTITUENTS: write_members(conn)})


def replay_public_members(index_code: str, work: Landing, _: Sequence[int]) -> None:
    conn, source = work.run.conn, public_files.SOURCES[index_code]
    if standing := list(work.standing_answers(source, [CONSTITUENTS, INDEX_COVERAGE])):
        pulls.keep(conn, *standing[-1].pull_ids)
        replace_history(conn, standing[-1].parsed)
    else:
        withdraw_history(conn, index_code, PUBLIC)
    work.file_changes(decide_again(conn))


def _first_asked(work: Landing, source: str, tables: Sequence[str]) -> datetime:
    return min((answer.began_at for answer in landed_answers(work.run.conn, source, tables)), default=clock.now())
