"""What describes a source of prices. The jobs, `retract`, the doctor, the views and the console all follow from it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from typing import NamedTuple

from tickerbook.core.run import Run
from tickerbook.prices.rules.bars import Origin, PriceAnswer
from tickerbook.warehouse.connection import Connection
from tickerbook.warehouse.pulls import Pull


class AskedSecurity(NamedTuple):
    """A security that a source is asked about."""

    security_id: int
    ticker: str
    held_on: date | None  # A day on which it held that ticker. None where its days are not known.
    code: str  # The vendor's name for it.
    left_on: date | None = None

    @property
    def key(self) -> str:
        return ask_key(self.code, self.security_id)


class HistoryAsking(NamedTuple):
    """How `prices_update` asks a source for whole histories, one security at a time."""

    subjects: Callable[[Connection], Sequence[AskedSecurity]]  # All the securities that the source should have.
    ask: Callable[[Run, str], bytes]  # It takes a subject's code.
    again_after: timedelta = timedelta(weeks=8)  # An answer can lack its dividends, and nothing in it shows that.
    needs_key: bool = False


@dataclass(frozen=True)
class PriceSource:
    """One source of prices, as the registry lists it."""

    name: str  # As `ops.pulls`, `retract` and TICKERBOOK_DISABLED_SOURCES have it.
    origin: Origin
    vendor: str  # As `prices.daily.source` shows it.
    title: str  # The vendor, as the console shows it.
    # It reads an answer about one security, whose code is the pull's request. None where each is about many.
    read: Callable[[Pull], PriceAnswer] | None = None
    histories: HistoryAsking | None = None  # None where the source has a job of its own.
    probe: Callable[[Run], str] | None = None


def ask_key(code: str, security_id: int) -> str:
    """A security's key in `ops.asks`. Under a new code it starts afresh, and so does a code's new holder."""
    return f"{code} (security {security_id})"
