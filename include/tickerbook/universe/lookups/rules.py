"""What a look-up asks and finds, and when a listing is due for one."""

from collections.abc import Mapping
from datetime import date, timedelta
from typing import Any, NamedTuple

NOT_IN_PLAN = "not_in_plan"
# Vendors learn of a new listing some days late.
CATCH_UP = timedelta(days=30)


class Target(NamedTuple):
    """What is asked about: a ticker, a coin's code or an ISIN, with what we already know of it."""

    key: str
    kind: str = ""
    figi: str | None = None
    isin: str | None = None


class Finding(NamedTuple):
    """One source's answer about one target. With only a key, it is a miss."""

    key: str
    figi: str | None = None
    share_class_figi: str | None = None
    isin: str | None = None
    cusip: str | None = None
    cik: str | None = None
    listed_on: date | None = None
    attributes: Mapping[str, Any] = {}


class Asked(NamedTuple):
    """When a source was last asked about a ticker, and what it said."""

    day: date
    finding: Finding


def is_due(
    asked: Asked | None, changed_on: date, today: date, *, was_seen_arriving: bool, is_urgent: bool = False
) -> bool:
    """Whether an update asks about a listing whose ticker, name or exchange last changed on `changed_on`."""
    if asked is None or asked.day < changed_on:
        return True
    if NOT_IN_PLAN in asked.finding.attributes:
        return today - asked.day >= CATCH_UP
    age_when_asked = asked.day - changed_on
    is_miss = not any(asked.finding[1:])
    if is_miss and is_urgent and today - asked.day >= CATCH_UP:
        return True  # Vendors know nearly every stock and ETF, so the miss may have been a fault under HTTP 200.
    # A miss is asked again after 1, 2, 4... days.
    return is_miss and was_seen_arriving and age_when_asked < CATCH_UP and today - asked.day > age_when_asked


def urgency(kind: str, is_etf: bool) -> int:
    """Lower goes first: common stocks and ETFs, then other shares, then the rest."""
    return 0 if is_etf or kind == "common" else 1 if kind in ("adr", "fund") else 2
