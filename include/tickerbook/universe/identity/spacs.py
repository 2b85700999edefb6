"""Finding the blank-check companies (SPACs) that their names do not give away, such as "Acme Growth Corp.".

A *spell* is an unbroken run of days on which one holder had one ticker in the directory, Nasdaq's daily list. An issuer
is a company's name, reduced to a key.
"""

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
    """The issuers that are SPACs, each with the CIKs that its units had."""

    ciks_by_issuer: dict[str, set[str]]

    def has(self, issuer: str, cik: str | None) -> bool:
        """Whether an issuer is one of the SPACs.

        Where both CIKs are known, they must agree: another company's name can differ only in its legal form.
        """
        spac_ciks = self.ciks_by_issuer.get(issuer)
        if spac_ciks is None:
            return False
        return not cik or not spac_ciks or cik in spac_ciks


def find_spacs(evidence: Evidence, spells: Sequence[Spell]) -> Spacs:
    """The issuers whose first listing was a unit. A SPAC goes public so, and its stock follows some weeks later.

    A company that merged with a SPAC can keep the unit for a while, but then the unit and the stock take its name on
    one day. Each issuer is judged on the first day of its name, so no later directory changes the answer.
    """
    units = {spell for spell in spells if spell.previous is None and _opens_as_spac_unit(spell)}
    issuers = {unit.opening.issuer for unit in units} - {""}
    if not issuers:
        return Spacs({})
    spacs = {}
    for issuer, by_day in _spells_taking_each_name(spells, issuers).items():
        first_day = min(by_day)
        first_spells = by_day[first_day]
        new_units = {unit for unit in first_spells & units if unit.start == first_day}
        last_look = evidence.directory.day_before(first_day)
        follows_missed_days = last_look is None or is_gap(last_look, first_day)
        # After days that we missed, the stock may have followed the unit unseen, and only the stock's name can tell.
        may_have_followed = follows_missed_days and not any(map(_is_plain_stock, first_spells))
        if new_units and (new_units == first_spells or may_have_followed):
            spacs[issuer] = {cik for unit in new_units for _, cik in unit.identifiers.get("cik", ())}
    return Spacs(spacs)


def _spells_taking_each_name(spells: Sequence[Spell], issuers: set[str]) -> dict[str, dict[date, set[Spell]]]:
    """By issuer and day, the spells that began with that issuer's name then, or whose row changed to one with it."""
    found: dict[str, dict[date, set[Spell]]] = defaultdict(lambda: defaultdict(set))
    for spell in spells:
        for day, parsed in spell.parsed_names():
            if parsed.issuer in issuers:
                found[parsed.issuer][day].add(spell)
    return found


def _opens_as_spac_unit(spell: Spell) -> bool:
    """Whether a spell's first row is a unit of the sort that a SPAC sells: a share with warrants or rights."""
    name = spell.first_listing.name
    return spell.opening.kind == "unit" and is_spac_unit(name.lower())


def _is_plain_stock(spell: Spell) -> bool:
    """Whether a spell's first name is just like "Acme Inc. - Common Stock", with no class.

    A SPAC's listed stock seldom is, since its sponsor holds a class of its own.
    """
    name = spell.first_listing.name
    return bool(_PLAIN_STOCK.search(name))
