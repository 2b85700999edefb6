"""The mapping's formulas, and reading one column of a filing with them.

A formula of the mapping can have choices in it. Each `Formula` here is one *way* to fill it, with the choices made.
"""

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
    """Each way to make a formula's choices, the fullest first: `A + B/C?` gives `A + B`, `A + C` and `A`."""
    choices: list[list[Term | None]] = []
    for sign, spelt in re.findall(r"([+-])\s+(\S+)", f"+ {formula.strip()}"):
        names = spelt.removesuffix("?").replace("ifrs:", "ifrs-full:").split("/")
        choices.append([Term(1 if sign == "+" else -1, name) for name in names])
        if spelt.endswith("?"):
            choices[-1].append(None)
    for chosen in product(*choices):
        terms = tuple(term for term in chosen if term)
        # Items' names are in lower case, and the SEC's concepts are not.
        label = " ".join(f"{'+' if sign > 0 else '-'} {name}" for sign, name in terms).removeprefix("+ ")
        yield Formula(label, tier, terms, is_filed=len(terms) == 1 and not label.islower())


def _read_line(line: str, tier: int) -> list[list[Formula]]:
    """Each formula of a line of the mapping, as the ways to fill it."""
    return [list(_ways_to_fill(formula, tier)) for formula in line.split("|") if formula]


BY_NAME = {item.name: item for item in ITEMS}
# By item: its formulas in each tier, its alternatives, its ceilings, and every way to read it in one flat list.
_TIERS = {item.name: [_read_line(line, tier) for tier, line in enumerate(item.tiers)] for item in ITEMS}
_ALTERNATIVES = {item.name: _read_line(item.alternatives, len(item.tiers) - 1) for item in ITEMS}
_CEILINGS = {item.name: _read_line(item.ceiling, 0) for item in ITEMS}
_ALL_WAYS = {name: list(chain(*chain(*_TIERS[name], _ALTERNATIVES[name]))) for name in BY_NAME}

FORMULAS = list(chain(*_ALL_WAYS.values()))
_NAMES = {term.name for formula in chain(FORMULAS, *chain(*_CEILINGS.values())) for term in formula.terms}
CONCEPTS = frozenset({*_NAMES, *WITNESSES} - BY_NAME.keys())
COUNTED_IN_SHARES = frozenset(way.label for item in ITEMS if item.is_count for way in _ALL_WAYS[item.name])
# Stored with each filer. When it changes, the filer is worked out again.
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
    """A formula's value in a column, or None where the column lacks one of its terms."""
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
    """The amounts that an item cannot exceed, by each of the mapping's ceilings that the column can fill."""
    fullest = (_fullest(ways, column) for ways in _CEILINGS[item])
    return [evaluate(way, column) or 0 for way in fullest if way]


def is_near(value: float, other: float, share: float) -> bool:
    """Whether two values differ by at most a share of the larger."""
    return abs(value - other) <= share * max(abs(value), abs(other))


def _first_that_is_no_part(item: StandardItem, formulas: list[Formula], column: ConceptValues) -> Formula:
    """The first formula whose value is not far below the largest. A much smaller one is only a part of the item."""
    sizes = {formula: abs(evaluate(formula, column) or 0) for formula in formulas}
    least = item.least_share * max(sizes.values())
    return next(formula for formula, size in sizes.items() if size >= least)


def _fullest(ways: list[Formula], known: Container[str]) -> Formula | None:
    """The first of the ways whose terms are all known."""
    return next((way for way in ways if all(term.name in known for term in way.terms)), None)


@lru_cache(maxsize=4096)
def _plan(concepts: frozenset[str], is_instant: bool) -> list[tuple[StandardItem, list[Formula]]]:
    """Each item that a column with these concepts can give, with the formulas to read it by, in the mapping's order.

    A filer uses the same few sets of concepts in filing after filing, so the plans are cached.
    """
    known = set(concepts)
    plan = []
    is_fragment = is_instant and not any(sheet <= concepts for sheet in _WHOLE_SHEETS)
    for item in ITEMS:
        if item.is_instant != is_instant:
            continue
        if formulas := _best_formulas(item, known, is_fragment=is_fragment):
            plan.append((item, formulas))
            known.add(item.name)  # Later formulas can use it, as gross profit uses revenue.
    return plan


def _best_formulas(item: StandardItem, known: set[str], *, is_fragment: bool) -> list[Formula]:
    """The first formula of the best tier that can be filled, or all of that tier's where their sizes must decide."""
    tiers = _TIERS[item.name]
    if is_fragment:
        # A note has only a fragment of a balance sheet. No sum would be whole there, and a lower tier may be any part.
        if not all(way.is_filed for way in chain(*tiers[0])):
            return []
        tiers = tiers[:1]
    for number, tier in enumerate(tiers):
        filled = [way for ways in tier if (way := _fullest(ways, known))]
        if not filled:
            continue
        is_last_tier = number == len(item.tiers) - 1
        return filled if item.least_share and is_last_tier else filled[:1]
    return []
