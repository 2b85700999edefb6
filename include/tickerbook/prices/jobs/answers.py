"""Landing answers that are each about one security: Yahoo's charts, other vendors' histories, and an import's parts."""

import gzip
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from tickerbook import clock
from tickerbook.core.landing import Landing
from tickerbook.prices.jobs.screening import Screening
from tickerbook.prices.rules.bars import History, PriceAnswer, Rank, day_number
from tickerbook.prices.rules.history import first_day_touched
from tickerbook.prices.sources.source import AskedSecurity, PriceSource
from tickerbook.prices.spec import ACTIONS, DAILY
from tickerbook.prices.tables import evidence
from tickerbook.prices.tables.histories import SeriesChange, load_histories, write_histories
from tickerbook.prices.tables.series import Holder, series_of
from tickerbook.warehouse import pulls

LONGEST_HALT_BEFORE_LEAVING = 365  # Days between a last trade and a delisting.


class HistoryAnswer(NamedTuple):
    holder: Holder
    request: str  # As `ops.pulls` has it, such as the vendor's symbol.
    body: bytes
    prices: PriceAnswer  # With at least one bar.
    gzipped: bytes | None = None  # The body, where a thread has already compressed it.


def read_answer(source: PriceSource, subject: AskedSecurity, body: bytes) -> HistoryAnswer | None:
    """Read a vendor's answer about one security. Return None if it has no bars of that security.

    It needs no connection, so that threads can do it.
    """
    assert source.read
    prices = source.read(pulls.Pull(0, source.name, subject.code, clock.today(), clock.now(), body))
    if not len(prices.bars) or not _can_be_of(subject, prices):
        return None
    holder = Holder(subject.security_id, subject.ticker, subject.held_on)
    return HistoryAnswer(holder, subject.code, body, prices, gzip.compress(body, compresslevel=1))


def land_answers(
    work: Landing, source: PriceSource, answers: Sequence[HistoryAnswer], *, is_accepted: bool = False
) -> dict[int, SeriesChange]:
    """Merge some answers into their securities' stored histories, and return by security id each before and after.

    `answers` must have at most one for each security. `is_accepted` means that an operator vouches for them, so they
    skip the checks. A vendor's answer that changes nothing is not archived: a whole chart is half a megabyte, and is
    asked for again.
    """
    conn = work.run.conn
    is_users_file = source.origin.rank == Rank.USERS_FILE
    series_ids = series_of(conn, (answer.holder for answer in answers))
    since = {series_ids[answer.holder.security_id]: first_day_touched(answer.prices) for answer in answers}
    stored = load_histories(conn, since)
    # Nasdaq's screener is a second source. It checks the merged bars, fills their gaps, and gives the share counts and
    # the idle days, on which a stock did not trade.
    screening = Screening(conn, since)
    changes = {}
    to_write = []
    archived = []
    for answer, pull_id in zip(answers, pulls.reserve_ids(conn, len(answers)), strict=True):
        if not is_users_file:
            pulls.refuse_retracted(conn, source.name, answer.request, answer.body)
        series_id = series_ids[answer.holder.security_id]
        bars = answer.prices.bars.copy()
        bars["pull_id"] = pull_id
        history = screening.add_answer(series_id, stored[series_id], replace(answer.prices, bars=bars), is_accepted)
        change = SeriesChange(series_id, stored[series_id], history)
        changes[answer.holder.security_id] = change
        if is_users_file or _differ(change.old, change.new):
            pulls.archive(
                conn,
                source.name,
                answer.request,
                answer.body,
                keep_forever=True,
                gzipped=answer.gzipped,
                pull_id=pull_id,
            )
            to_write.append(change)
            archived.append(evidence.ArchivedPrices(pull_id, series_id, answer.holder, is_accepted))
    evidence.add_answers(conn, archived)
    write_changes(work, to_write)
    screening.store_counts_and_idle_days({change.series_id: change.new for change in to_write})
    return changes


def write_changes(work: Landing, changes: Sequence[SeriesChange]) -> None:
    """Write the changed histories, and count their bars and actions in the landing's receipts."""
    written = write_histories(work.run.conn, changes)
    work.file_changes({DAILY.name: written.bars, ACTIONS: written.actions}, is_logged=False)


def _can_be_of(subject: AskedSecurity, prices: PriceAnswer) -> bool:
    """Whether an answer can be about this security.

    One with no bar in the year before the security left is about another holder of its ticker.
    """
    if subject.left_on is None:
        return True
    days_before_leaving = day_number(subject.left_on) - prices.bars["day"]
    return bool(((days_before_leaving >= 0) & (days_before_leaving <= LONGEST_HALT_BEFORE_LEAVING)).any())


def _differ(old: History, new: History) -> bool:
    if old.bars.tobytes() != new.bars.tobytes():
        return True
    return (old.actions, old.doubt, old.dispute) != (new.actions, new.doubt, new.dispute)
