"""A departure and an arrival that may be one security, and how they compare.

A *spell* is an unbroken run of days on which one holder had one ticker in the directory, Nasdaq's daily list. A
*departure* is a spell that ends, and an *arrival* one that starts. The departure's last name and identifiers are
compared with the arrival's first.
"""

from datetime import date, timedelta
from typing import NamedTuple

from tickerbook.universe.identity.funds import Likeness, fund_likeness
from tickerbook.universe.identity.likeness import share_a_stem
from tickerbook.universe.identity.spells import Spell

AT_ONCE = timedelta(0)
# The identifiers that tell securities apart, strongest first, each with its name in an era's evidence.
TELLING_IDENTIFIERS = {"figi": "FIGI", "isin": "ISIN", "class_id": "fund class", "cik": "CIK"}


class Pair(NamedTuple):
    departure: Spell
    arrival: Spell
    why: str = ""  # The evidence that they are one security, in words.

    @property
    def spells(self) -> tuple[Spell, Spell]:
        return self.departure, self.arrival

    @property
    def lag(self) -> timedelta:
        """The time from the departure to the arrival. It is zero where one directory shows both."""
        return self.arrival.start - (self.departure.end or date.max)

    @property
    def has_same_family(self) -> bool:
        """Whether they are of one kind, with stocks, ADRs and funds counted as one."""
        return self.departure.closing.family == self.arrival.opening.family

    @property
    def has_same_class(self) -> bool:
        """Whether their names give the same class letter, coupon and maturity, or both give none."""
        return self.departure.closing.share_class == self.arrival.opening.share_class

    @property
    def could_be_one(self) -> bool:
        """Whether nothing in their kinds and classes tells them apart."""
        old = self.departure.closing
        new = self.arrival.opening
        return self.has_same_family and not old.share_class.contradicts(new.share_class)

    @property
    def has_same_name(self) -> bool:
        """Whether both name an issuer, and the same one."""
        issuer = self.departure.closing.issuer
        return issuer != "" and issuer == self.arrival.opening.issuer

    @property
    def has_unlike_names(self) -> bool:
        """Whether both name an issuer, and neither name begins with the other."""
        old = self.departure.closing.issuer
        new = self.arrival.opening.issuer
        return bool(old and new) and not share_a_stem(old, new)

    @property
    def fund_likeness(self) -> Likeness | None:
        """How alike their names are as names of funds. None unless both are ETFs with a name."""
        old = self.departure.last_listing
        new = self.arrival.first_listing
        if old.is_etf and new.is_etf and old.name and new.name:
            return fund_likeness(old.name, new.name)
        return None

    @property
    def is_lettered_for_its_class(self) -> bool:
        """Whether the new ticker ends in the departure's class letter, as PARAA does for class A.

        A second class often takes the first one's ticker with its letter added, which helps where names say nothing.
        """
        return self.arrival.ticker[-1].lower() == self.departure.closing.share_class.letter

    def differ(self, id_type: str) -> bool:
        """Whether both have an identifier, such as `cik`, and its values differ."""
        old = self.departure.last(id_type)
        new = self.arrival.first(id_type)
        return old is not None and new is not None and old != new

    def share(self, id_type: str) -> bool:
        """Whether both have an identifier, with the same value."""
        old = self.departure.last(id_type)
        return bool(old) and old == self.arrival.first(id_type)

    def conflict(self) -> str | None:
        """The name of the identifier that shows them to be two securities, such as "CIK", if one does.

        The strongest that both have decides. The ISIN is left out, since a rename can change it.
        """
        for id_type in ("figi", "class_id", "cik"):
            if self.departure.last(id_type) and self.arrival.first(id_type):
                return TELLING_IDENTIFIERS[id_type] if self.differ(id_type) else None
        return None

    def shared_identifier(self) -> str | None:
        """The strongest identifier that they share, in words such as "CIK 0000889348", or None."""
        for id_type, label in TELLING_IDENTIFIERS.items():
            if self.share(id_type):
                return f"{label} {self.departure.last(id_type)}"
        return None
