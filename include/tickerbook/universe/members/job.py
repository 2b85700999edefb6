"""Index membership from FMP, and from the public files."""

from dataclasses import replace
from datetime import timedelta
from functools import partial
from typing import Any

from tickerbook import clock
from tickerbook.core.fetch import FetchResult, fetch
from tickerbook.core.landing import Landing, landing
from tickerbook.core.receipts import RowCounts, has_landed, last_read_at
from tickerbook.core.run import Run
from tickerbook.core.source import Source, Window
from tickerbook.universe.members import fmp_constituents, public_files
from tickerbook.universe.members.fmp_constituents import MembersAndMoves
from tickerbook.universe.members.tables import (
    FMP,
    PUBLIC,
    IndexHistory,
    fmp_history_at,
    replace_history,
    standing_histories,
    write_members,
)
from tickerbook.universe.options import Options, check_loss, count_believed
from tickerbook.universe.store.history_choices import require_choice
from tickerbook.universe.table_names import CONSTITUENTS, INDEX_COVERAGE, LISTED_LOCK
from tickerbook.warehouse import pulls
from tickerbook.warehouse.connection import Connection

SOURCES = fmp_constituents.CONSTITUENTS
ASKED_AGAIN_AFTER = timedelta(days=7)


def fetch_constituents(run: Run, options: Options) -> FetchResult:
    checked: list[Source[Window, Any]] = [
        source.checked_by(partial(_check, run, options, index_code)) for index_code, source in SOURCES.items()
    ]
    # Once a history build has asked for the public files, they are kept up to date.
    public = _checked_public(run, options) if has_landed(run.conn, INDEX_COVERAGE) else []
    return fetch(run, [CONSTITUENTS], [*checked, *public])


def fetch_public_members(run: Run, options: Options) -> FetchResult:
    """Ask for the indices that we lack. `universe_changes_update` refreshes the others, unless it has not of late."""
    require_choice(run.conn, options, "members")
    names = {source.name for source in public_files.SOURCES.values()}
    due = names if options.is_build else set(lacking_public(run.conn, ASKED_AGAIN_AFTER))
    is_first = not has_landed(run.conn, INDEX_COVERAGE)
    sources = [replace(each, is_required=is_first) for each in _checked_public(run, options) if each.name in due]
    fetched = fetch(run, [INDEX_COVERAGE], sources, needs_all=False)
    fetched.not_needed = sorted(names - due)
    return fetched


def lacking_public(conn: Connection, age: timedelta) -> list[str]:
    """The sources whose index we do not hold, or have not read for so long."""
    query = "SELECT index_code FROM universe.index_coverage WHERE source = %s"
    held, lacking = {code for (code,) in conn.execute(query, [PUBLIC])}, []
    for code, source in public_files.SOURCES.items():
        reads = [last_read_at(conn, table, source.name) for table in (CONSTITUENTS, INDEX_COVERAGE)]
        if code not in held or not any(read_at and read_at > clock.now() - age for read_at in reads):
            lacking.append(source.name)
    return lacking


def land_public_members(run: Run, fetched: FetchResult) -> RowCounts:
    with landing(run, LISTED_LOCK) as work:
        counts = RowCounts(changed=_land_public(work, INDEX_COVERAGE, fetched))
        work.file_receipt(INDEX_COVERAGE, counts, fetched)
        work.file_changes({CONSTITUENTS: write_members(run.conn)})
    return counts


def land_constituents(run: Run, fetched: FetchResult) -> RowCounts:
    with landing(run, LISTED_LOCK) as work:
        for index_code, source in SOURCES.items():
            for _, day, (members, moves), pull_ids in work.answers(CONSTITUENTS, [source], fetched):
                if replace_history(run.conn, IndexHistory(index_code, FMP, day, members, moves)):
                    pulls.keep(run.conn, *pull_ids)
        _land_public(work, CONSTITUENTS, fetched)
        counts = write_members(run.conn)
        work.file_receipt(CONSTITUENTS, counts, fetched)
    return counts


def _land_public(work: Landing, table: str, fetched: FetchResult) -> int:
    """Return how many indices have news."""
    changed = 0
    for source, _, history, pull_ids in work.answers(table, public_files.SOURCES.values(), fetched):
        is_old = any(work.is_overtaken(each, source, fetched) for each in (CONSTITUENTS, INDEX_COVERAGE))
        if not is_old and replace_history(work.run.conn, history):
            pulls.keep(work.run.conn, *pull_ids)
            changed += 1
    return changed


def _checked_public(run: Run, options: Options) -> list[Source[Window, Any]]:
    held = {history.index_code: history for history in standing_histories(run.conn) if history.source == PUBLIC}

    def check(offered: IndexHistory) -> None:
        if was := held.get(offered.index_code):
            check_loss(options, len(was.spells), len(offered.spells), "spells", few=5, share=0.02)

    return [source.checked_by(check) for source in public_files.SOURCES.values()]


def _check(run: Run, options: Options, index_code: str, offered: MembersAndMoves) -> None:
    last_read = last_read_at(run.conn, CONSTITUENTS, SOURCES[index_code].name) or clock.now()
    if held := fmp_history_at(run.conn, index_code, clock.now()):
        earlier = fmp_history_at(run.conn, index_code, last_read) or held
        members = count_believed({*held.members}, {*held.members} - {*earlier.members}, {*offered.members})
        check_loss(options, members, len(offered.members), "members", few=1, share=0.02)
        moves = count_believed({*held.moves}, {*held.moves} - {*earlier.moves}, {*offered.moves})
        check_loss(options, moves, len(offered.moves), "changes")
