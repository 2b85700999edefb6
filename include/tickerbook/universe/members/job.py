"""Index membership from FMP, and from the public files."""

from dataclasses import replace
from functools import partial
from typing import Any

from tickerbook import clock
from tickerbook.core.fetch import FetchResult, fetch
from tickerbook.core.health import table_health
from tickerbook.core.landing import Landing, landing
from tickerbook.core.receipts import Counts, has_landed, last_read_at
from tickerbook.core.run import Run
from tickerbook.core.source import Source, Window
from tickerbook.errors import LeftOutError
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
from tickerbook.universe.table_names import CONSTITUENTS, INDEX_COVERAGE, LISTED_LOCK
from tickerbook.warehouse import pulls

SOURCES = fmp_constituents.CONSTITUENTS


def fetch_constituents(run: Run, options: Options) -> FetchResult:
    checked: list[Source[Window, Any]] = [
        source.checked_by(partial(_check, run, options, index_code)) for index_code, source in SOURCES.items()
    ]
    # Once a history build has asked for the public files, they are kept up to date.
    public = _checked_public(run, options) if has_landed(run.conn, INDEX_COVERAGE) else []
    return fetch(run, [CONSTITUENTS], [*checked, *public])


def fetch_public_members(run: Run, options: Options) -> FetchResult:
    options.require_chosen("members")
    if not options.is_build and table_health(run.conn, INDEX_COVERAGE).state != "unread":
        raise LeftOutError("Only a build that was unread is tried again.")
    sources = [replace(source, is_required=True) for source in _checked_public(run, options)]
    return fetch(run, [INDEX_COVERAGE], sources, needs_all=False)


def land_public_members(run: Run, fetched: FetchResult) -> Counts:
    with landing(run, LISTED_LOCK) as work:
        counts = Counts(changed=_land_public(work, INDEX_COVERAGE, fetched))
        work.file_receipt(INDEX_COVERAGE, counts, fetched)
        work.file_changes({CONSTITUENTS: write_members(run.conn)})
    return counts


def land_constituents(run: Run, fetched: FetchResult) -> Counts:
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
