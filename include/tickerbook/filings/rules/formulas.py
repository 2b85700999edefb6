"""The mapping's formulas, and reading one column of a filing with them."""

import hashlib
import re
from collections.abc import Container, Iterator, Mapping
from functools import lru_cache
from itertools import chain, product
from typing import NamedTuple

from tickerbook.filings.rules.mapping import ITEMS, REVISION, WITNESSES, StandardItem

ConceptValues = Mapping[str, float]  # What one filing gives for one period, by concept.
# Only a whole balance sheet has one of these sets. A note, or the statement of equity, has a few balances of its day.
_WHOLE_SHEETS = [
    {"LiabilitiesAndStockholdersEquity"},
    {"Assets", "Liabilities", "StockholdersEquity"},
    {"ifrs-full:EquityAndLiabilities"},
    {"ifrs-full:Assets", "ifrs-full:Liabilities"},
]


class Term(NamedTuple):
    sign: int
    name: str  # A concept or an item.


class Formula(NamedTuple):
    label: str  # As `concept` shows it.
    tier: int
    terms: tuple[Term, ...]
    is_filed: bool  # It is one concept, unchanged.

    @property
    def added(self) -> list[str]:
        return [term.name for term in self.terms if term.sign > 0]


def _ways_to_fill(formula: str, tier: int) -> Iterator[Formula]:
    """The fullest first: `A + B/C?` gives `A + B`, `A + C` and `A`."""
    choices: list[list[Term | None]] = []
    for sign, spelt in re.findall(r"([+-])\s+(\S+)", f"+ {formula.strip()}"):
        names = spelt.removesuffix("?").replace("ifrs:", "ifrs-full:").split("/")
        choices.append([Term(1 if sign == "+" else -1, name) for name in names])
        if spelt.endswith("?"):
            choices[-1].append(None)
    for chosen in product(*choices):
        terms = tuple(term for term in chosen if term)
        label = " ".join(f"{'+' if sign > 0 else '-'} {name}" for sign, name in terms).removeprefix("+ ")
        yield Formula(label, tier, terms, is_filed=len(terms) == 1 and not label.islower())


def _read_line(line: str, tier: int) -> list[list[Formula]]:
    """Each formula of a line of the mapping, as the ways to fill it."""
    return [list(_ways_to_fill(formula, tier)) for formula in line.split("|") if formula]


BY_NAME = {item.name: item for item in ITEMS}
# Each of these is by item.
_TIERS = {item.name: [_read_line(line, tier) for tier, line in enumerate(item.tiers)] for item in ITEMS}
_ALTERNATIVES = {item.name: _read_line(item.alternatives, len(item.tiers) - 1) for item in ITEMS}
_CEILINGS = {item.name: _read_line(item.ceiling, 0) for item in ITEMS}
_ALL_WAYS = {name: list(chain(*chain(*_TIERS[name], _ALTERNATIVES[name]))) for name in BY_NAME}

FORMULAS = list(chain(*_ALL_WAYS.values()))
_NAMES = {term.name for formula in chain(FORMULAS, *chain(*_CEILINGS.values())) for term in formula.terms}
CONCEPTS = frozenset({*_NAMES, *WITNESSES} - BY_NAME.keys())
COUNTED_IN_SHARES = frozenset(way.label for item in ITEMS if item.is_count for way in _ALL_WAYS[item.name])
RULES_MARK = hashlib.sha256(repr((ITEMS, WITNESSES, REVISION)).encode()).hexdigest()[:12]


def read_column(column: dict[str, float], *, is_instant: bool) -> dict[str, Formula]:
    """Add each item's value to the column under the item's name, and return the formulas that gave them."""
    chosen = {}
    for item, formulas in _plan(frozenset(column), is_instant):
        formula = formulas[0] if len(formulas) == 1 else _first_that_is_no_part(item, formulas, column)
        value = column[formula.label] if formula.is_filed else evaluate(formula, column)
        if value is not None and (value >= 0 or not item.is_never_negative):
            column[item.name], chosen[item.name] = value, formula
    return chosen


def evaluate(formula: Formula, column: ConceptValues) -> float | None:
    """None where the column lacks one of its terms."""
    total, last = 0.0, None
    for sign, name in formula.terms:
        if name not in column:
            return None
        amount = sign * column[name]
        is_tagged_twice = sign > 0 and amount == last  # Two equal amounts are one line under two concepts.
        if not is_tagged_twice:
            total += amount
        last = amount
    return total if total.is_integer() else round(total, 6)


def readings(item: str, column: ConceptValues) -> dict[Formula, float]:
    """An item's value by each formula that the column can fill, in the mapping's order and the alternatives last."""
    return {way: value for way in _ALL_WAYS[item] if (value := evaluate(way, column)) is not None}


def ceilings(item: str, column: ConceptValues) -> list[float]:
    """Those of the item's ceilings that the column can fill."""
    fullest = (_fullest(ways, column) for ways in _CEILINGS[item])
    return [evaluate(way, column) or 0 for way in fullest if way]


def is_near(value: float, other: float, share: float) -> bool:
    return abs(value - other) <= share * max(abs(value), abs(other))


def _first_that_is_no_part(item: StandardItem, formulas: list[Formula], column: ConceptValues) -> Formula:
    sizes = {formula: abs(evaluate(formula, column) or 0) for formula in formulas}
    least = item.least_share * max(sizes.values())
    return next(formula for formula, size in sizes.items() if size >= least)


def _fullest(ways: list[Formula], known: Container[str]) -> Formula | None:
    return next((way for way in ways if all(term.name in known for term in way.terms)), None)


@lru_cache(maxsize=4096)
def _plan(concepts: frozenset[str], is_instant: bool) -> list[tuple[StandardItem, list[Formula]]]:
    """The formulas that these concepts can fill. A filer uses the same few sets in filing after filing."""
    known, plan = set(concepts), []
    is_fragment = is_instant and not any(sheet <= concepts for sheet in _WHOLE_SHEETS)
    for item in ITEMS:
        if item.is_instant == is_instant and (formulas := _best_formulas(item, known, is_fragment=is_fragment)):
            plan.append((item, formulas))
            known.add(item.name)
    return plan


def _best_formulas(item: StandardItem, known: set[str], *, is_fragment: bool) -> list[Formula]:
    """The first formula of the best tier that can be filled, or all of them where their sizes must decide."""
    tiers = _TIERS[item.name]
    if is_fragment:  # In a fragment of a balance sheet no sum would be whole, and a lower tier may be any part.
        has_sums = not all(way.is_filed for way in chain(*tiers[0]))
        tiers = [] if has_sums else tiers[:1]
    for tier in tiers:
        if filled := [way for ways in tier if (way := _fullest(ways, known))]:
            sizes_decide = item.least_share and filled[0].tier == len(item.tiers) - 1
            return filled if sizes_decide else filled[:1]
    return []
