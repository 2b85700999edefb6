"""A departure and an arrival that may be one security, and how they compare."""

from datetime import date, timedelta
from typing import NamedTuple

from tickerbook.universe.identity.funds import Likeness, fund_likeness
from tickerbook.universe.identity.likeness import share_a_stem
from tickerbook.universe.identity.spells import Spell

AT_ONCE = timedelta(0)
# The identifiers that tell securities apart, strongest first, as evidence names them.
TELLING_IDENTIFIERS = {"figi": "FIGI", "isin": "ISIN", "class_id": "fund class", "cik": "CIK"}


class Pair(NamedTuple):
    departure: Spell
    arrival: Spell
    why: str = ""

    @property
    def lag(self) -> timedelta:
        return self.arrival.start - (self.departure.end or date.max)

    @property
    def has_same_family(self) -> bool:
        return self.departure.closing.family == self.arrival.opening.family

    @property
    def has_same_class(self) -> bool:
        return self.departure.closing.share_class == self.arrival.opening.share_class

    @property
    def could_be_one(self) -> bool:
        """Whether nothing in their kinds and classes tells them apart."""
        old, new = self.departure.closing, self.arrival.opening
        return self.has_same_family and not old.share_class.contradicts(new.share_class)

    @property
    def has_same_name(self) -> bool:
        return self.departure.closing.issuer == self.arrival.opening.issuer != ""

    @property
    def has_unlike_names(self) -> bool:
        old, new = self.departure.closing.issuer, self.arrival.opening.issuer
        return bool(old and new) and not share_a_stem(old, new)

    @property
    def fund_likeness(self) -> Likeness | None:
        """How the names compare, where both are named ETFs."""
        (old, _, was_etf), (new, _, is_etf) = self.departure.last_listing, self.arrival.first_listing
        return fund_likeness(old, new) if was_etf and is_etf and old and new else None

    @property
    def is_lettered_for_its_class(self) -> bool:
        """Where names say nothing, a second class often takes the first one's ticker with its letter added."""
        return self.arrival.ticker[-1].lower() == self.departure.closing.share_class.letter

    def differ(self, kind: str) -> bool:
        old, new = self.departure.last(kind), self.arrival.first(kind)
        return old is not None and new is not None and old != new

    def conflict(self) -> str | None:
        """The identifier that tells the two apart. The first that both have decides; a rename can change an ISIN."""
        for kind in ("figi", "class_id", "cik"):
            if self.departure.last(kind) and self.arrival.first(kind):
                return TELLING_IDENTIFIERS[kind] if self.differ(kind) else None
        return None

    def shared_identifier(self) -> str | None:
        for kind, label in TELLING_IDENTIFIERS.items():
            if (value := self.departure.last(kind)) and value == self.arrival.first(kind):
                return f"{label} {value}"
        return None
