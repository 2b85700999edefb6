"""Index membership from FMP."""

from collections.abc import Sequence

from tickerbook.core.fetch import FetchResult, Source, fetch
from tickerbook.core.landing import landing
from tickerbook.core.receipts import Counts
from tickerbook.core.run import Run
from tickerbook.universe.jobs.lists import check_loss, checked_list
from tickerbook.universe.jobs.options import Options
from tickerbook.universe.rules.membership import Member, Move
from tickerbook.universe.sources.fmp_constituents import CONSTITUENTS as SOURCES
from tickerbook.universe.tables.members import (
    FMP,
    Story,
    replace_story,
    standing_stories,
    write_members,
)
from tickerbook.universe.tables.names import CONSTITUENTS, LISTED_LOCK


def fetch_constituents(run: Run, options: Options) -> FetchResult:
    held = {story.index_code: story for story in standing_stories(run.conn) if story.source == FMP}
    return fetch(run, [CONSTITUENTS], [_checked(code, held.get(code), options) for code in SOURCES])


def land_constituents(run: Run, fetched: FetchResult) -> Counts:
    with landing(run, LISTED_LOCK) as work:
        answers = work.current_pulls(CONSTITUENTS, fetched)
        for index_code, source in SOURCES.items():
            if read := answers.get(source.name):
                rows = source.read([pull.body for pull in read])
                replace_story(run.conn, Story(index_code, FMP, read[0].day, *_members_and_moves(rows)))
        counts = write_members(run.conn)
        work.file_receipt(CONSTITUENTS, counts, fetched)
    return counts


def _members_and_moves(rows: Sequence[Member | Move]) -> tuple[list[Member], list[Move]]:
    return [row for row in rows if isinstance(row, Member)], [row for row in rows if isinstance(row, Move)]


def _checked(index_code: str, held: Story | None, options: Options) -> Source:
    def check(rows: Sequence[Member | Move]) -> None:
        members, moves = _members_and_moves(rows)
        if held:
            check_loss(options, len(held.members), len(members), "members", few=1, share=0.02)
            check_loss(options, len(held.moves), len(moves), "changes")

    return checked_list(SOURCES[index_code], check)
