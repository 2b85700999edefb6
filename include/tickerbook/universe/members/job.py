"""Index membership from FMP."""

from functools import partial

from tickerbook import clock
from tickerbook.core.fetch import FetchResult, fetch
from tickerbook.core.landing import landing
from tickerbook.core.receipts import Counts, last_read_at
from tickerbook.core.run import Run
from tickerbook.universe.members import fmp_constituents
from tickerbook.universe.members.fmp_constituents import MembersAndMoves
from tickerbook.universe.members.tables import (
    FMP,
    IndexHistory,
    fmp_history_at,
    replace_history,
    write_members,
)
from tickerbook.universe.options import Options, check_loss, count_believed
from tickerbook.universe.table_names import CONSTITUENTS, LISTED_LOCK
from tickerbook.warehouse import pulls

SOURCES = fmp_constituents.CONSTITUENTS


def fetch_constituents(run: Run, options: Options) -> FetchResult:
    checked = [source.checked_by(partial(_check, run, options, index_code)) for index_code, source in SOURCES.items()]
    return fetch(run, [CONSTITUENTS], checked)


def land_constituents(run: Run, fetched: FetchResult) -> Counts:
    with landing(run, LISTED_LOCK) as work:
        for index_code, source in SOURCES.items():
            for _, day, (members, moves), pull_ids in work.answers(CONSTITUENTS, [source], fetched):
                if replace_history(run.conn, IndexHistory(index_code, FMP, day, members, moves)):
                    pulls.keep(run.conn, *pull_ids)
        counts = write_members(run.conn)
        work.file_receipt(CONSTITUENTS, counts, fetched)
    return counts


def _check(run: Run, options: Options, index_code: str, offered: MembersAndMoves) -> None:
    last_read = last_read_at(run.conn, CONSTITUENTS, SOURCES[index_code].name) or clock.now()
    if held := fmp_history_at(run.conn, index_code, clock.now()):
        earlier = fmp_history_at(run.conn, index_code, last_read) or held
        members = count_believed({*held.members}, {*held.members} - {*earlier.members}, {*offered.members})
        check_loss(options, members, len(offered.members), "members", few=1, share=0.02)
        moves = count_believed({*held.moves}, {*held.moves} - {*earlier.moves}, {*offered.moves})
        check_loss(options, moves, len(offered.moves), "changes")
