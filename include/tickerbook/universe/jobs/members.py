"""Index membership from FMP."""

from functools import partial

from tickerbook.core.fetch import FetchResult, fetch
from tickerbook.core.landing import landing
from tickerbook.core.receipts import Counts
from tickerbook.core.run import Run
from tickerbook.universe.jobs.lists import check_loss
from tickerbook.universe.jobs.options import Options
from tickerbook.universe.sources import fmp_constituents
from tickerbook.universe.sources.fmp_constituents import IndexHistory
from tickerbook.universe.tables.members import (
    FMP,
    Story,
    replace_story,
    standing_stories,
    write_members,
)
from tickerbook.universe.tables.names import CONSTITUENTS, LISTED_LOCK

SOURCES = fmp_constituents.CONSTITUENTS


def fetch_constituents(run: Run, options: Options) -> FetchResult:
    held = {story.index_code: story for story in standing_stories(run.conn) if story.source == FMP}
    return fetch(
        run,
        [CONSTITUENTS],
        [each.checked_by(partial(_check, options, held.get(code))) for code, each in SOURCES.items()],
    )


def land_constituents(run: Run, fetched: FetchResult) -> Counts:
    with landing(run, LISTED_LOCK) as work:
        answers = work.current_pulls(CONSTITUENTS, fetched)
        for index_code, source in SOURCES.items():
            if read := answers.get(source.name):
                members, moves = source.parse(read, fetched.window)
                replace_story(run.conn, Story(index_code, FMP, read[0].day, members, moves))
        counts = write_members(run.conn)
        work.file_receipt(CONSTITUENTS, counts, fetched)
    return counts


def _check(options: Options, held: Story | None, history: IndexHistory) -> None:
    if held:
        check_loss(options, len(held.members), len(history.members), "members", few=1, share=0.02)
        check_loss(options, len(held.moves), len(history.moves), "changes")
