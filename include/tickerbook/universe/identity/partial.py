"""Reading a ticker's rows where some directories are partial: they lack the ETFs off Nasdaq, and have no ETF flag."""

from bisect import bisect_left
from datetime import date

from tickerbook.universe.identity.blips import Changes
from tickerbook.universe.identity.evidence import Evidence, Listing
from tickerbook.universe.identity.names import issuer_key


def as_if_whole(evidence: Evidence, ticker: str) -> Changes:
    """A ticker's changes, less what only shows that a directory was partial."""
    changes = evidence.directory.changes.get(ticker, ())
    if len(changes) < 2 or not evidence.partial_days:
        return changes
    whole_days, flags = evidence.whole_days(), _flags(evidence, ticker)
    kept: list[tuple[date, Listing | None]] = []
    for (day, row), (until, _) in zip(changes, [*changes[1:], (date.max, None)], strict=True):
        last = kept[-1][1] if kept else None
        if day in evidence.partial_days and row is None and last and last.needs_whole_directory:
            # It is gone only from the next whole directory on, and only if that lacks it too.
            index = bisect_left(whole_days, day)
            if index == len(whole_days) or (day := whole_days[index]) >= until:
                continue
        elif day in evidence.partial_days and row and row.exchange == "NASDAQ":
            row = row._replace(is_etf=flags.get(issuer_key(row.name), row.is_etf))
        if row != last:
            kept.append((day, row))
    return kept


def _flags(evidence: Evidence, ticker: str) -> dict[str, bool]:
    """The ETF flags that whole directories give the ticker's holders, by their names."""
    stated = (row for day, row in evidence.directory.changes[ticker] if day not in evidence.partial_days)
    return {issuer_key(row.name): row.is_etf for row in stated if row}
