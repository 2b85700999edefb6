"""A filer's facts, filing by filing, and what several answers about it add up to."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import date
from typing import NamedTuple

Period = tuple[date | None, date]  # Its first and last day. A balance has no first.
ValuesByPeriod = dict[Period, dict[str, float]]  # A *column* is one period's values, by concept.
SHARES = "shares"  # The one unit that is no currency.
FEWEST_TO_COMPARE = 20  # With fewer facts in common, two answers say nothing of each other.
# A bank's assets in rupiah or dong are about 1e15, and a shell's loss per share about 1e-6. These leave a million-fold
# margin, and keep every sum and ratio of two facts far from overflowing.
LARGEST_FACT, SMALLEST_FACT = 1e21, 1e-21
FILING_YEARS = range(1993, 2200)  # EDGAR opened in 1993.

ANNUAL_FORMS = frozenset({"10-K", "10-KT", "20-F", "40-F"})
PERIODIC_FORMS = ANNUAL_FORMS | {"10-Q", "10-QT", "6-K"}
# An 8-K can recast past years. A proxy statement has a net income too, but not always that of the accounts.
FORMS = PERIODIC_FORMS | {"8-K"}


def base_form(form: str) -> str:
    """The form that an amendment amends: 10-K for 10-K/A."""
    return form.removesuffix("/A")


@dataclass
class Filing:
    accession: str
    form: str
    filed_on: date
    by_unit: dict[str, ValuesByPeriod] = field(default_factory=dict)  # A currency's per-share figures are under it too.


class Facts(NamedTuple):
    """One answer of the SEC, cut down to the mapping's concepts."""

    name: str
    filings: dict[str, Filing]  # By accession.
    absurd: Mapping[str, str] = {}  # By accession, why a filing is left out.

    @property
    def last_filed_on(self) -> date:
        return max((filing.filed_on for filing in self.filings.values()), default=date.min)


def fill_in(facts: Facts, older: Facts) -> bool:
    """Add to `facts` what only an older answer has, so that a shorter answer deletes nothing.

    Return whether any was.
    """
    has_added = False
    for accession, theirs in older.filings.items():
        ours = facts.filings.setdefault(accession, Filing(accession, theirs.form, theirs.filed_on))
        for unit, columns in theirs.by_unit.items():
            own_columns = ours.by_unit.setdefault(unit, {})
            for period, column in columns.items():
                own = own_columns.setdefault(period, {})
                if column.keys() - own.keys():
                    own_columns[period] = column | own
                    has_added = True
    return has_added


def why_absurd(filing: Filing) -> str | None:
    """Why a filing cannot be real, by its date or the size of a value, or None if it can."""
    if filing.filed_on.year not in FILING_YEARS:
        return f"its filing {filing.accession} is dated {filing.filed_on}"
    for columns in filing.by_unit.values():
        for column in columns.values():
            for concept, value in column.items():
                if value and not SMALLEST_FACT < abs(value) < LARGEST_FACT:
                    return f"its filing {filing.accession} gives {concept} as {value:g}"
    return None


def why_implausible(facts: Facts, older: Facts) -> str | None:
    """Why a new answer cannot be about the same filer as the older one, or None if it can.

    The SEC alters a few old facts now and then, but never most of them.
    """
    if not (facts.filings and older.filings):
        return None
    if facts.filings.keys().isdisjoint(older.filings):
        return f"it has none of the {len(older.filings)} filings that we hold"
    stated, held = dict(_values(facts)), dict(_values(older))
    in_both = stated.keys() & held.keys()
    changed = [key for key in in_both if stated[key] != held[key]]
    if len(in_both) >= FEWEST_TO_COMPARE and len(changed) > len(in_both) / 2:
        return f"it changes {len(changed):,} of the {len(in_both):,} facts that we hold"
    return None


def _values(facts: Facts) -> Iterator[tuple[object, float]]:
    """Each fact's value, with a key that is the same in every answer."""
    for accession, filing in facts.filings.items():
        for unit, columns in filing.by_unit.items():
            for period, column in columns.items():
                for concept, value in column.items():
                    yield (accession, unit, period, concept), value


def in_order(filings: Iterable[Filing]) -> list[Filing]:
    """The filings by day. Within a day, an amendment comes last, and a report follows those of earlier periods."""

    def place(filing: Filing) -> tuple[date, bool, date, str]:
        ends = (end for columns in filing.by_unit.values() for start, end in columns if start)
        return filing.filed_on, filing.form.endswith("/A"), max(ends, default=date.min), filing.accession

    return sorted(filings, key=place)


def reporting_currency(filing: Filing, earlier: str | None) -> str | None:
    """The currency in which a filing has most facts. `earlier` is that of the filing before it.

    Many foreign filers also give the latest year in dollars, for convenience.
    """
    sizes = {unit: sum(map(len, columns.values())) for unit, columns in filing.by_unit.items() if unit != SHARES}
    # In a tie, keep the currency of the filing before, and else take the one that is not the dollar.
    return max(sizes, key=lambda unit: (sizes[unit], unit == earlier, unit != "USD", unit), default=earlier)
