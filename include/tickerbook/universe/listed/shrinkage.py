"""Whether a directory has lost too much to be believed."""

from collections import Counter
from collections.abc import Mapping

from tickerbook.universe.identity.evidence import Listing

FEW_ROWS = 50
SHARE, SHARE_PER_DAY = 0.01, 0.001
LARGE_EXCHANGE = 100


def count_by_exchange(listings: Mapping[str, Listing]) -> Counter[str]:
    return Counter(exchange for _, exchange, _ in listings.values())


def implausible_loss(before: Mapping[str, int], after: Mapping[str, int], days_between: int) -> str | None:
    """What was lost, given each directory's rows by exchange. None where the loss is believable."""
    had = sum(before.values())
    lost = had - sum(after.values())
    if lost > FEW_ROWS and lost > had * (SHARE + SHARE_PER_DAY * days_between):
        return f"it lost {lost:,} of {had:,} rows"
    for exchange, count in sorted(before.items()):
        if count >= LARGE_EXCHANGE and after.get(exchange, 0) * 2 <= count:
            return f"{exchange} went from {count:,} rows to {after.get(exchange, 0):,}"
    return None
