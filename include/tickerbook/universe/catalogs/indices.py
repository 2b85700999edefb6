"""Matching FMP's indices to EODHD's. They share no identifier."""

import re
from collections import Counter
from collections.abc import Sequence

from tickerbook.universe.catalogs.entries import CatalogItem, CatalogSpell, by_code


def match_indices(ours: Sequence[CatalogSpell], theirs: Sequence[CatalogSpell]) -> list[CatalogItem]:
    """One item for each of FMP's indices, with EODHD's where it has the same."""
    matches = _matches(ours, theirs)
    return [
        item._replace(matches=[match]) if (match := matches.get(item.spells[0].code)) else item
        for item in by_code(ours)
    ]


def _matches(ours: Sequence[CatalogSpell], theirs: Sequence[CatalogSpell]) -> dict[str, CatalogSpell]:
    """EODHD's index for each of FMP's codes: the same code less its marks, or else a name that only these two have."""
    coded = {spell.code: spell for spell in theirs}
    matches = {spell.code: coded[bare] for spell in ours if (bare := _bare(spell.code)) in coded}
    taken = {spell.code for spell in matches.values()}
    unmatched = {spell.code: _name_key(spell) for spell in ours if spell.code not in matches}
    free = [spell for spell in coded.values() if spell.code not in taken]
    our_names, their_names = Counter(unmatched.values()), Counter(map(_name_key, free))
    by_name = {
        name: spell for spell in free if (name := _name_key(spell)) and their_names[name] == our_names[name] == 1
    }
    return matches | {code: by_name[name] for code, name in unmatched.items() if name in by_name}


def _bare(code: str) -> str:
    return code.removeprefix("^").partition(".")[0]


def _name_key(spell: CatalogSpell) -> str:
    return re.sub(r"\bindex\b|[\W_]", "", spell.names[-1].lower())
