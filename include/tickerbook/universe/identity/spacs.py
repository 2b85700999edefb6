"""Finding the SPACs that their names do not give away, such as "Acme Growth Corp."."""

import re
from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

from tickerbook.trading_days import is_gap
from tickerbook.universe.identity.evidence import Evidence
from tickerbook.universe.identity.kinds import is_spac_unit
from tickerbook.universe.identity.spells import Spell

_PLAIN_STOCK = re.compile(r"\binc\.?[ -]+common stock$", re.IGNORECASE)


class Spacs(NamedTuple):
    ciks_by_issuer: dict[str, set[str]]

    def has(self, issuer: str, cik: str | None) -> bool:
        """The CIK tells a SPAC from a company whose name differs only in its legal form."""
        ciks = self.ciks_by_issuer.get(issuer)
        return ciks is not None and (cik in ciks or not (cik and ciks))


def find_spacs(evidence: Evidence, spells: Sequence[Spell]) -> Spacs:
    """The issuers whose first listing was a unit. A SPAC goes public so, and its stock follows some weeks later.

    A company that merged with a SPAC can keep the unit for a while, but that takes its name together with the stock.
    Each issuer is judged on its first day, so no later directory changes the answer.
    """
    units = {spell for spell in spells if spell.previous is None and _opens_as_spac_unit(spell)}
    issuers = {unit.opening.issuer for unit in units} - {""}
    first_named: dict[str, dict[date, set[Spell]]] = defaultdict(lambda: defaultdict(set))
    for spell in spells if issuers else ():
        for day, reading in spell.readings():
            if reading.issuer in issuers:
                first_named[reading.issuer][day].add(spell)
    spacs = {}
    for issuer, by_day in first_named.items():
        day = min(by_day)
        founding = {unit for unit in by_day[day] & units if unit.start == day}
        looked = evidence.directory.day_before(day)
        # After days that we missed, the stock may have followed the unit unseen, and only its name can tell.
        may_have_followed = (looked is None or is_gap(looked, day)) and not any(map(_is_plain_stock, by_day[day]))
        if founding and (founding == by_day[day] or may_have_followed):
            spacs[issuer] = {cik for unit in founding for _, cik in unit.identifiers.get("cik", ())}
    return Spacs(spacs)


def _opens_as_spac_unit(spell: Spell) -> bool:
    name = spell.first_listing.name
    return spell.opening.kind == "unit" and is_spac_unit(name.lower())


def _is_plain_stock(spell: Spell) -> bool:
    """A SPAC's sponsor holds a class of its own, so its listed stock is seldom just "Acme Inc. - Common Stock"."""
    name = spell.first_listing.name
    return bool(_PLAIN_STOCK.search(name))
