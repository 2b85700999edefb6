"""Turning the stored rows of Nasdaq's screener into bars, each security's in one piece.

A *series* is one security's prices. It is *due* when it has rows that are not bars yet, or its tickers have been
corrected. A *landing* is one locked transaction.
"""

from collections.abc import Iterator, Mapping

from tickerbook import clock, disk
from tickerbook.core.landing import Landing, landing
from tickerbook.core.run import Run
from tickerbook.prices.jobs.answers import write_changes
from tickerbook.prices.jobs.screening import Screening
from tickerbook.prices.rules.bars import day_number
from tickerbook.prices.spec import LOCK
from tickerbook.prices.tables import screener_series
from tickerbook.prices.tables.doubts import raise_doubts
from tickerbook.prices.tables.histories import BEFORE_EVERY_DAY, SeriesChange, load_histories
from tickerbook.progress import Progress

# A series is worked out again from so many days before its new rows. A new file can give the day before it a close, and
# can be the third in a row that disputes a vendor's.
DAYS_REACHED_BACK = 7
# A batch's size in series and calendar days, which bounds the memory. A vendor's history can have sixty years.
RECENT_DAYS = 200
RECENT_SERIES_AT_ONCE = 1000
WHOLE_SERIES_AT_ONCE = 100


def land_screener_bars(run: Run) -> int:
    """Make the bars of every series that is due, a batch to a landing, and return how many series that was.

    A run that is stopped leaves the rest due. At the end, each price that is in doubt gets an issue for the operator.
    """
    with landing(run, LOCK):
        screener_series.mark_due(run.conn)
    due = screener_series.series_due(run.conn)
    done = 0
    progress = Progress("securities from the screener")
    for batch in _batches(due):
        disk.require_room(run.settings.home)
        with landing(run, LOCK) as work:
            _land(work, batch)
        done += len(batch)
        progress.show(done, len(due))
    raise_doubts(run.conn)
    return done


def land_screener_bars_within(work: Landing) -> None:
    """Work through all the series that are due inside one landing, as a retraction needs."""
    screener_series.mark_due(work.run.conn)
    for batch in _batches(screener_series.series_due(work.run.conn)):
        _land(work, batch)


def _batches(due: Mapping[int, int]) -> Iterator[dict[int, int]]:
    """Cut the due series, each with its first due day, into batches. Those with many days to do go in smaller ones."""
    recent_from = day_number(clock.today()) - RECENT_DAYS
    recent = [series_id for series_id, day in due.items() if day >= recent_from]
    others = [series_id for series_id, day in due.items() if day < recent_from]
    for series_ids, size in ((recent, RECENT_SERIES_AT_ONCE), (others, WHOLE_SERIES_AT_ONCE)):
        for start in range(0, len(series_ids), size):
            yield {series_id: due[series_id] for series_id in series_ids[start : start + size]}


def _land(work: Landing, due: Mapping[int, int]) -> None:
    """Lay the screener's rows under each series' other bars, from its due day on, and write the difference."""
    conn = work.run.conn
    since = {series_id: day - DAYS_REACHED_BACK for series_id, day in due.items()}
    stored = load_histories(conn, since)
    screening = Screening(conn, since)
    hiding = [series_id for series_id, history in stored.items() if screening.hides_a_split(series_id, history)]
    histories = {each: screening.apply(each, history) for each, history in stored.items() if each not in hiding}
    screening.store_counts_and_idle_days(histories)
    if hiding:  # A vendor adjusted these for a split that it does not list, so all their earlier bars must change too.
        whole = dict.fromkeys(hiding, BEFORE_EVERY_DAY)
        stored = stored | load_histories(conn, whole)
        screening = Screening(conn, whole)
        repaired = {each: screening.apply(each, screening.repaired(each, stored[each])) for each in hiding}
        screening.store_counts_and_idle_days(repaired)
        histories |= repaired
    write_changes(
        work, [SeriesChange(series_id, stored[series_id], history) for series_id, history in histories.items()]
    )
    screener_series.mark_done(conn, due)
