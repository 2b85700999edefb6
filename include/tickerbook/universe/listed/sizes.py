"""Whether a directory has lost or gained too much to be believed. No day of 2022 lost over 32 rows or gained 22."""

from collections import Counter
from collections.abc import Mapping
from operator import attrgetter
from typing import NamedTuple

from tickerbook.universe.identity.evidence import Listing
from tickerbook.universe.identity.kinds import FUND_EXCHANGES

FEW_ROWS = 50
SHARE, SHARE_PER_DAY = 0.01, 0.001
LARGE_GROUP = 100
SMALLEST_MARKET = 1000  # A list of fewer rows is not the whole market, so that more rows are no surprise.


class Size(NamedTuple):
    """A directory's rows by exchange."""

    rows: Mapping[str, int]
    etfs: Mapping[str, int] | None  # None for one that was stored before these were counted.
    is_partial: bool = False

    @property
    def total(self) -> int:
        return sum(self.rows.values())

    def groups(self) -> dict[str, int]:
        etfs = sum((self.etfs or {}).values())
        return {**self.rows, **({} if self.etfs is None else {"the ETFs": etfs, "the stocks": self.total - etfs})}


def size_of(listings: Mapping[str, Listing], *, is_partial: bool = False) -> Size:
    rows = listings.values()
    etfs = Counter(row.exchange for row in rows if row.is_etf)
    return Size(Counter(map(attrgetter("exchange"), rows)), etfs, is_partial)


def looks_partial(listings: Mapping[str, Listing]) -> bool:
    """For a file that somebody has saved: the whole market has thousands of ETFs off Nasdaq."""
    return len(listings) >= SMALLEST_MARKET and not any(row.needs_whole_directory for row in listings.values())


def comparable(one: Size, other: Size) -> tuple[Size, Size]:
    """Beside a partial directory, only the exchanges on which stocks list count, without their ETFs off Nasdaq."""
    if one.is_partial == other.is_partial:
        return one, other

    def reduced(size: Size) -> Size:
        hidden = {exchange: count for exchange, count in (size.etfs or {}).items() if exchange != "NASDAQ"}
        rows = {name: count - hidden.get(name, 0) for name, count in size.rows.items() if name not in FUND_EXCHANGES}
        return Size(rows, None)

    return reduced(one), reduced(other)


def implausible_loss(before: Size, after: Size, days_between: int) -> str | None:
    before, after = comparable(before, after)
    if _is_much(lost := before.total - after.total, before, days_between):
        return f"short: it lost {lost:,} of {before.total:,} rows"
    for group, count in before.groups().items():
        if count >= LARGE_GROUP and (left := after.groups().get(group, 0)) * 2 <= count:
            return f"short: {group} went from {count:,} rows to {left:,}"
    return None


def implausible_gain(before: Size, after: Size, days_between: int) -> str | None:
    before, after = comparable(before, after)
    gained = after.total - before.total
    if before.total >= SMALLEST_MARKET and _is_much(gained, before, days_between):
        return f"long: it gained {gained:,} rows on {before.total:,}"
    return None


def are_alike(one: Size, other: Size, days_between: int) -> bool:
    return not (implausible_loss(one, other, days_between) or implausible_loss(other, one, days_between))


def _is_much(rows: int, before: Size, days_between: int) -> bool:
    return rows > max(FEW_ROWS, before.total * (SHARE + SHARE_PER_DAY * days_between))
