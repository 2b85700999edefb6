"""Index membership from FMP."""

from functools import partial

from tickerbook.core.fetch import FetchResult, fetch
from tickerbook.core.landing import landing
from tickerbook.core.receipts import Counts
from tickerbook.core.run import Run
from tickerbook.universe.members import fmp_constituents
from tickerbook.universe.members.fmp_constituents import MembersAndMoves
from tickerbook.universe.members.tables import FMP, IndexHistory, replace_history, standing_histories, write_members
from tickerbook.universe.options import Options, check_loss
from tickerbook.universe.table_names import CONSTITUENTS, LISTED_LOCK

SOURCES = fmp_constituents.CONSTITUENTS


def fetch_constituents(run: Run, options: Options) -> FetchResult:
    held = {history.index_code: history for history in standing_histories(run.conn) if history.source == FMP}
    return fetch(
        run,
        [CONSTITUENTS],
        [each.checked_by(partial(_check, options, held.get(code))) for code, each in SOURCES.items()],
    )


def land_constituents(run: Run, fetched: FetchResult) -> Counts:
    with landing(run, LISTED_LOCK) as work:
        for index_code, source in SOURCES.items():
            for _, day, (members, moves) in work.answers(CONSTITUENTS, [source], fetched):
                replace_history(run.conn, IndexHistory(index_code, FMP, day, members, moves))
        counts = write_members(run.conn)
        work.file_receipt(CONSTITUENTS, counts, fetched)
    return counts


def _check(options: Options, held: IndexHistory | None, history: MembersAndMoves) -> None:
    if held:
        check_loss(options, len(held.members), len(history.members), "members", few=1, share=0.02)
        check_loss(options, len(held.moves), len(history.moves), "changes")
