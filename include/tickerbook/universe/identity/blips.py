"""Removing *blips*: rows that a directory got wrong, as the next ones show by being back to exactly what they were."""

from collections.abc import Iterator, Sequence
from datetime import date

from tickerbook.universe.identity.evidence import NEAR, Evidence, Listing
from tickerbook.universe.identity.names import issuer_key

# A real security can be missing for one morning, or be listed for one, as a postponed IPO is. In 2022 that never
# happened to two issuers on one day. With this many, it is the file that was at fault.
CROWD = 3

# Each day on which a ticker's row in the directory changed, with the new row. None means that it left.
Changes = Sequence[tuple[date, Listing | None]]


def without_blips(evidence: Evidence, changes: Changes) -> Changes:
    """A ticker's changes, less each that was wrong and the one that put it right."""
    if len(changes) < 2:
        return changes
    kept: list[tuple[date, Listing | None]] = []
    for day, row in changes:
        if kept:
            last_day, last_row = kept[-1]
            _, row_before_that = kept[-2] if len(kept) > 1 else (None, None)
            if row == row_before_that and _was_wrong(evidence, last_day, last_row, undone_on=day, usual=row):
                kept.pop()
                continue
        kept.append((day, row))
    return kept


def _was_wrong(evidence: Evidence, day: date, row: Listing | None, undone_on: date, usual: Listing | None) -> bool:
    """Whether the directory was at fault when it gave a ticker `row` on `day`, and its `usual` row before and after.

    None stands for no row. A ticker that is missing or present for one file is a fault only as part of a crowd.
    """
    if row and usual:  # No ticker passes to another security and back within days.
        return undone_on - day <= NEAR
    day_before = evidence.looked_before(day, row or usual)
    if day_before is None or undone_on - day_before > NEAR:
        return False
    is_undone_by_next_file = evidence.looked_before(undone_on, row or usual) == day
    if not is_undone_by_next_file:
        return False
    issuers = set()
    for issuer in _issuers_out_of_step(evidence, day_before, day, undone_on):
        issuers.add(issuer)
        if len(issuers) == CROWD:
            return True
    return False


def _issuers_out_of_step(evidence: Evidence, before: date, day: date, after: date) -> Iterator[str]:
    """The issuer of each ticker that, of three days' directories, only the middle one lacks, or only it has.

    If any of the three is partial, the ETFs off Nasdaq do not count, since a partial directory always lacks those.
    """
    directory = evidence.directory
    are_whole = evidence.partial_days.isdisjoint((before, day, after))
    for ticker, changes in directory.changes.items():
        if len(changes) < 2:
            continue
        row_before = directory.value(ticker, before)
        row_then = directory.value(ticker, day)
        came_or_went = (row_before is None) != (row_then is None)
        if not came_or_went or row_before != directory.value(ticker, after):
            continue
        row = row_before or row_then
        if row and (are_whole or not row.needs_whole_directory):
            yield issuer_key(row.name) or ticker
