"""The mapping's formulas, and reading one column of a filing with them."""

import hashlib
import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import product
from typing import NamedTuple

from tickerbook.filings.rules.mapping import ITEMS, REVISION, Item

Column = Mapping[str, float]  # What one filing gives for one period, by concept.
# Only a whole balance sheet has one of these sets. A note, or the statement of equity, has a few balances of its day.
_WHOLE_SHEETS = [
    {"LiabilitiesAndStockholdersEquity"},
    {"Assets", "Liabilities", "StockholdersEquity"},
    {"ifrs-full:EquityAndLiabilities"},
    {"ifrs-full:Assets", "ifrs-full:Liabilities"},
]


class Formula(NamedTuple):
    label: str  # As `concept` shows it.
    tier: int
    terms: tuple[tuple[int, str], ...]  # Each a sign, and a concept or an item.
    is_filed: bool  # It is one concept, unchanged.


def _spelt_out(formula: str, tier: int) -> Iterator[Formula]:
    """Each way to fill a formula, the fullest first."""
    choices: list[list[tuple[int, str] | None]] = []
    for sign, term in re.findall(r"([+-])\s+(\S+)", f"+ {formula.strip()}"):
        names = term.removesuffix("?").replace("ifrs:", "ifrs-full:").split("/")
        choices.append([*((int(f"{sign}1"), name) for name in names), *[None] * term.endswith("?")])
    for chosen in product(*choices):
        terms = tuple(filter(None, chosen))
        label = " ".join(f"{'+' if sign > 0 else '-'} {name}" for sign, name in terms).removeprefix("+ ")
        yield Formula(label, tier, terms, is_filed=len(terms) == 1 and not label.islower())


# By item and tier, the mapping's formulas, each with the ways to fill it.
_WAYS = {
    item.name: [[list(_spelt_out(each, tier)) for each in line.split("|")] for tier, line in enumerate(item.tiers)]
    for item in ITEMS
}
FORMULAS = [way for tiers in _WAYS.values() for tier in tiers for ways in tier for way in ways]
CONCEPTS = frozenset(name for formula in FORMULAS for _, name in formula.terms if name not in _WAYS)
BY_NAME = {item.name: item for item in ITEMS}
COUNTED_IN_SHARES = frozenset(
    way.label for item in ITEMS if item.is_count for tier in _WAYS[item.name] for ways in tier for way in ways
)
RULES_MARK = hashlib.sha256(repr((ITEMS, REVISION)).encode()).hexdigest()[:12]


def read_column(column: dict[str, float], *, is_instant: bool) -> dict[str, Formula]:
    """Add each item's value to the column under the item's name, and return the formulas that gave them."""
    chosen = {}
    for item, formulas in _plan(frozenset(column), is_instant):
        formula = formulas[0]
        if len(formulas) > 1:
            values = [abs(evaluate(each, column) or 0) for each in formulas]
            formula = next(
                each for each, value in zip(formulas, values, strict=True) if value >= item.least_share * max(values)
            )
        value = column[formula.label] if formula.is_filed else evaluate(formula, column)
        if value is not None and (value >= 0 or not item.is_never_negative):
            column[item.name], chosen[item.name] = value, formula
    return chosen


def evaluate(formula: Formula, column: Column) -> float | None:
    total, last = 0.0, None
    for sign, name in formula.terms:
        if name not in column:
            return None
        if (term := sign * column[name]) != last or sign < 0:  # Two equal terms are one line, tagged twice.
            total += term
        last = term
    return total if total.is_integer() else round(total, 6)


@lru_cache(maxsize=4096)
def _plan(concepts: frozenset[str], is_instant: bool) -> list[tuple[Item, list[Formula]]]:
    """The formulas that these concepts can fill. A filer uses the same few sets in filing after filing."""
    known, plan = set(concepts), []
    is_fragment = is_instant and not any(each <= concepts for each in _WHOLE_SHEETS)
    for item in (item for item in ITEMS if is_instant == item.is_instant):
        tiers = _WAYS[item.name]
        if is_fragment:  # No sum would be whole, and a lower tier may be any part.
            tiers = tiers[:1] if all(way.is_filed for ways in tiers[0] for way in ways) else []
        for number, tier in enumerate(tiers, 1):
            filled = (next((way for way in ways if all(name in known for _, name in way.terms)), None) for ways in tier)
            if found := [way for way in filled if way]:
                plan.append((item, found if item.least_share and number == len(item.tiers) else found[:1]))
                known.add(item.name)
                break
    return plan
