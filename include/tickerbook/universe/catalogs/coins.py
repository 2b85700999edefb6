"""Merging the vendors' coins: by FIGI, or failing that by code and name."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import product

from tickerbook.universe.catalogs.entries import CatalogItem, CatalogSpell
from tickerbook.universe.identity.likeness import same_coin

Candidates = Mapping[str, str]  # The name of each FIGI that OpenFIGI gives for a code.


def merge_coins(spells: Sequence[CatalogSpell], candidates: Mapping[str, Candidates]) -> list[CatalogItem]:
    """One item a coin, in the order of their first spells. Codes are not unique, so a code alone merges nothing."""
    coins: list[CatalogItem] = []
    by_figi: dict[str, int] = {}
    by_code: dict[str, list[int]] = defaultdict(list)
    for spell in spells:
        figi = _figi(spell, candidates.get(spell.code, {}))
        namesakes = (index for index in by_code[spell.code] if _is_namesake(spell, figi, coins[index]))
        index = by_figi[figi] if figi in by_figi else next(namesakes, len(coins))
        if index == len(coins):
            coins.append(CatalogItem([]))
        coins[index] = CatalogItem([*coins[index].spells, spell], coins[index].figi or figi)
        by_code[spell.code].append(index)
        if figi:
            by_figi[figi] = index
    return coins


def _figi(spell: CatalogSpell, candidates: Candidates) -> str | None:
    fitting = [figi for figi, name in candidates.items() if any(same_coin(spell.code, name, n) for n in spell.names)]
    return fitting[0] if len(fitting) == 1 else None


def _is_namesake(spell: CatalogSpell, figi: str | None, coin: CatalogItem) -> bool:
    if figi and coin.figi:
        return False
    names = [name for other in coin.spells if other.code == spell.code for name in other.names]
    return any(same_coin(spell.code, mine, theirs) for mine, theirs in product(spell.names, names))
