"""Whether a directory has lost or gained too much to be believed. No day of 2022 lost over 32 rows or gained 22."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from tickerbook.universe.identity.evidence import Listing

FEW_ROWS = 50
SHARE, SHARE_PER_DAY = 0.01, 0.001
LARGE_GROUP = 100
SMALLEST_MARKET = 1000  # A list of fewer rows is not the whole market, so that more rows are no surprise.


class Size(NamedTuple):
    """A directory's rows by exchange."""

    rows: Mapping[str, int]
    etfs: Mapping[str, int] | None  # None for one that was stored before these were counted.

    @property
    def total(self) -> int:
        return sum(self.rows.values())

    @property
    def etfs_off_nasdaq(self) -> int:
        return sum(count for exchange, count in (self.etfs or {}).items() if exchange != "NASDAQ")

    def groups(self) -> dict[str, int]:
        etfs = sum((self.etfs or {}).values())
        return {**self.rows, **({} if self.etfs is None else {"the ETFs": etfs, "the stocks": self.total - etfs})}


def size_of(listings: Mapping[str, Listing]) -> Size:
    rows = listings.values()
    return Size(Counter(row.exchange for row in rows), Counter(row.exchange for row in rows if row.is_etf))


def implausible_loss(before: Size, after: Size, days_between: int) -> str | None:
    if _is_much(lost := before.total - after.total, before, days_between):
        return f"short: it lost {lost:,} of {before.total:,} rows"
    for group, count in before.groups().items():
        if count >= LARGE_GROUP and (left := after.groups().get(group, 0)) * 2 <= count:
            return f"short: {group} went from {count:,} rows to {left:,}"
    return None


def implausible_gain(before: Size, after: Size, days_between: int) -> str | None:
    """A partial directory lacks the ETFs off Nasdaq, so after one they are no gain."""
    gained = after.total - before.total - (0 if before.etfs_off_nasdaq else after.etfs_off_nasdaq)
    if before.total >= SMALLEST_MARKET and _is_much(gained, before, days_between):
        return f"long: it gained {gained:,} rows on {before.total:,}"
    return None


def are_alike(one: Size, other: Size, days_between: int) -> bool:
    return not (implausible_loss(one, other, days_between) or implausible_loss(other, one, days_between))


def _is_much(rows: int, before: Size, days_between: int) -> bool:
    return rows > max(FEW_ROWS, before.total * (SHARE + SHARE_PER_DAY * days_between))
