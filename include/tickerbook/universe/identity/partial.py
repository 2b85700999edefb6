"""Reading a ticker's rows where some directories are *partial*.

A partial directory, as a public archive has them, lacks the ETFs that are listed off Nasdaq, and has no ETF flag.
"""

from bisect import bisect_left
from datetime import date

from tickerbook.universe.identity.blips import Changes
from tickerbook.universe.identity.evidence import Evidence, Listing
from tickerbook.universe.identity.names import issuer_key


def as_if_whole(evidence: Evidence, ticker: str) -> Changes:
    """The changes in a ticker's row, less those that only show that a directory was partial.

    SPY is in no partial directory, and has not left for that. A Nasdaq row takes its ETF flag from a whole directory.
    """
    changes = evidence.directory.changes.get(ticker, ())
    if len(changes) < 2 or not evidence.partial_days:
        return changes
    etf_flags = _etf_flags(evidence, ticker)
    next_change_days = [*(day for day, _ in changes[1:]), date.max]
    kept: list[tuple[date, Listing | None]] = []
    last_row: Listing | None = None
    for (day, row), next_change in zip(changes, next_change_days, strict=True):
        is_partial = day in evidence.partial_days
        if is_partial and row is None and last_row and last_row.needs_whole_directory:
            # This ETF is gone only from the next whole directory on, and only if that lacks it too.
            day = _next_whole_day(evidence, day)
            if day >= next_change:
                continue
        elif is_partial and row and row.exchange == "NASDAQ":
            row = row._replace(is_etf=etf_flags.get(issuer_key(row.name), row.is_etf))
        if row != last_row:
            kept.append((day, row))
            last_row = row
    return kept


def _next_whole_day(evidence: Evidence, day: date) -> date:
    """The first day from `day` on that has a whole directory, or `date.max` if there is none yet."""
    whole_days = evidence.whole_days()
    index = bisect_left(whole_days, day)
    return whole_days[index] if index < len(whole_days) else date.max


def _etf_flags(evidence: Evidence, ticker: str) -> dict[str, bool]:
    """The ETF flag that whole directories give each holder of a ticker, by the key of the holder's name."""
    stated = (row for day, row in evidence.directory.changes[ticker] if day not in evidence.partial_days)
    return {issuer_key(row.name): row.is_etf for row in stated if row}
