"""Landing answers that are each about one security: Yahoo's charts, EODHD's histories, and the parts of an import."""

from collections.abc import Sequence
from typing import NamedTuple

from tickerbook.core.landing import Landing
from tickerbook.prices.rules.bars import History, Served
from tickerbook.prices.rules.history import add_answer, first_day_touched
from tickerbook.prices.spec import ACTIONS, DAILY
from tickerbook.prices.tables import evidence
from tickerbook.prices.tables.doubts import raise_doubts
from tickerbook.prices.tables.histories import Change, load_histories, write_histories
from tickerbook.prices.tables.series import Holder
from tickerbook.warehouse import pulls


class Answered(NamedTuple):
    series_id: int
    holder: Holder
    pull_id: int
    served: Served


def land_answers(work: Landing, answers: Sequence[Answered], *, is_accepted: bool = False) -> dict[int, History]:
    """At most one for each series. Return each one's history as it now is, from the answer's first day."""
    conn, answers = work.run.conn, [each for each in answers if len(each.served.bars)]
    stored = load_histories(conn, {each.series_id: first_day_touched(each.served) for each in answers})
    changes = []
    for series_id, _, pull_id, served in answers:
        served.bars["pull_id"] = pull_id
        changes.append(
            Change(series_id, stored[series_id], add_answer(stored[series_id], served, is_accepted=is_accepted))
        )
    evidence.add_answers(conn, ((each.pull_id, each.series_id, each.holder, is_accepted) for each in answers))
    news = [(each, change) for each, change in zip(answers, changes, strict=True) if _differ(change.old, change.new)]
    pulls.keep(conn, *(each.pull_id for each, _ in news))
    write_changes(work, [change for _, change in news])
    return {change.series_id: change.new for change in changes}


def write_changes(work: Landing, changes: Sequence[Change]) -> None:
    written = write_histories(work.run.conn, changes)
    work.file_changes({DAILY.name: written.bars, ACTIONS: written.actions}, is_logged=False)
    if any(change.old.doubt != change.new.doubt for change in changes):
        raise_doubts(work.run.conn)


def _differ(old: History, new: History) -> bool:
    return old.bars.tobytes() != new.bars.tobytes() or (old.actions, old.doubt) != (new.actions, new.doubt)
