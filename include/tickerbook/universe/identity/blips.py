"""Rows that a directory got wrong, as the next ones show: the ticker is soon back to exactly what it was."""

from collections.abc import Iterator, Sequence
from datetime import date

from tickerbook.universe.identity.evidence import NEAR, Evidence, Listing
from tickerbook.universe.identity.names import issuer_key

# A real security can be missing for one morning, or be listed for one, as a postponed IPO is. In 2022 that never
# happened to two issuers on one day. With this many, it is the file that was at fault.
CROWD = 3

Changes = Sequence[tuple[date, Listing | None]]


def without_blips(evidence: Evidence, changes: Changes) -> Changes:
    """A ticker's changes, less each that was wrong and the one that put it right."""
    if len(changes) < 2:
        return changes
    kept: list[tuple[date, Listing | None]] = []
    for day, row in changes:
        before = kept[-2][1] if len(kept) > 1 else None
        if kept and row == before and _was_wrong(evidence, *kept[-1], until=day, right=row):
            kept.pop()
        else:
            kept.append((day, row))
    return kept


def _was_wrong(evidence: Evidence, day: date, row: Listing | None, until: date, right: Listing | None) -> bool:
    if row and right:  # No ticker passes to another security and back within days.
        return until - day <= NEAR
    looked = evidence.looked_before(day, row or right)
    if looked is None or evidence.looked_before(until, row or right) != day or until - looked > NEAR:
        return False
    issuers = set()
    for issuer in _issuers_out_of_step(evidence, looked, day, until):
        issuers.add(issuer)
        if len(issuers) == CROWD:
            return True
    return False


def _issuers_out_of_step(evidence: Evidence, before: date, day: date, after: date) -> Iterator[str]:
    """Those that only the day's file lacks, or that only it has."""
    directory, are_whole = evidence.directory, evidence.partial_days.isdisjoint((before, day, after))
    for ticker, changes in directory.changes.items():
        if len(changes) > 1:
            was, then = directory.value(ticker, before), directory.value(ticker, day)
            if (was is None) != (then is None) and was == directory.value(ticker, after) and (row := was or then):
                yield from [issuer_key(row.name) or ticker] if are_whole or not row.needs_whole_directory else ()
