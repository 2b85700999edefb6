"""Revenue that is only a part of the whole, found by the statement's own arithmetic.

The standard on contracts with customers leaves out rent, interest and premiums. So since 2019 Camden, a landlord, has
had only its fees under that standard's concept: 9 million, beside rent of 1,028 million and no total.
"""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from tickerbook.filings.rules.facts import Period
from tickerbook.filings.rules.formulas import ConceptValues, Formula, readings
from tickerbook.filings.rules.mapping import (
    FINANCE_LEASES,
    GAINS,
    LENDERS_INCOME,
    NONOPERATING_INCOME,
    OTHER_COSTS,
    RENTS,
    RENTS_AND_PREMIUMS,
    TOTAL_COSTS,
)
from tickerbook.filings.rules.reports import Report, ReportColumn

# These concepts mean the top total. Any other may be one kind of revenue among several.
TOTALS = frozenset({"Revenues", "RegulatedAndUnregulatedOperatingRevenue", "ifrs-full:Revenue"})
COST_LINES = ("cost_of_revenue", "research_and_development", "selling_general_and_administrative")
BANKS_TIER = 0
EXACT = 0.005  # A statement adds up to within this share of its costs or revenue.
NEARLY_ALL = 0.8  # Revenue below this share of the costs plus the profit is a part.
SIDELINE = 0.1  # Rent or premiums below this share of the revenue may be other income, as from a sublet office.
SIMILAR = 3  # Two periods' revenues are of one kind if they are within this factor, by the quarter.

# "part or gain" is a revenue that is too small for the profit, unless there was a gain under the filer's own concept.
RevenueVerdict = Literal["whole", "part", "part or gain", "unknown"]


class _Arithmetic(NamedTuple):
    """What a column's costs and profits say of its revenue."""

    exact: list[float]  # Revenues with which one of the statement's subtotals adds up.
    costs: float  # The costs that the column shows. The real ones may be more.
    has_all_costs: bool  # It has a total of costs.
    # The least revenue that explains the profit: costs plus profit, less gains. None without a profit.
    least: float | None
    is_operating: bool  # That profit is the operating income, and so has few gains in it.

    def misses_by(self, revenue: float) -> float:
        """How far a revenue is from the nearest one that adds up, as a share of the statement's size."""
        size = max(abs(revenue), self.costs, 1)
        return min((abs(revenue - exact) / size for exact in self.exact), default=1)


class _Judged(NamedTuple):
    """A column's revenue as the mapping read it."""

    column: ReportColumn
    formula: Formula
    revenue: float
    verdict: RevenueVerdict
    whole: Formula | None  # For a part, the formula that gives the whole, if any does.

    def is_like_any(self, others: "list[_Judged]") -> bool:
        """Whether one of the others has the same formula, and a revenue of about the same size."""
        own = abs(self.revenue) / self.column.quarters
        sizes = (abs(other.revenue) / other.column.quarters for other in others if other.formula == self.formula)
        return any(own / SIMILAR <= size <= own * SIMILAR for size in sizes)


class RevenueCheck:
    """Takes one filer's reports in order, and leaves each column with its whole revenue or with none."""

    def __init__(self) -> None:
        self._wholes: dict[tuple[Period, str | None], float] = {}  # By period and currency, a revenue that added up.

    def check(self, report: Report) -> None:
        """Judge each column's revenue, and replace each part with the whole or, failing that, with nothing."""
        judged = [_judge_column(column) for column in report.flows if "revenue" in column.formulas]
        wholes = [each for each in judged if each.verdict == "whole"]
        # A gain comes once, but a part is a part in every period. So one that adds up in another period is the whole.
        parts = [
            each
            for each in judged
            if each.verdict == "part" or (each.verdict == "part or gain" and not each.is_like_any(wholes))
        ]
        # The note on the year's quarters gives the same part, with too little beside it to show that.
        parts += [
            each
            for each in judged
            if each.verdict == "unknown" and (each.is_like_any(parts) or self._is_a_notes_part(each.column, report))
        ]
        for each in parts:
            each.column.read_as("revenue", each.whole)
        for each in judged:
            if each.verdict == "whole" or each.whole:
                self._wholes[(each.column.start, each.column.end), report.currency] = each.column.values["revenue"]

    def _is_a_notes_part(self, column: ReportColumn, report: Report) -> bool:
        """Whether a revenue stands alone, and is less than the whole that an earlier report gave for its period.

        A note can give one segment's revenue for a past year, with no cost or profit. That restates nothing.
        """
        whole = self._wholes.get(((column.start, column.end), report.currency))
        is_alone = column.formulas.keys().isdisjoint(("operating_income", "pretax_income", "net_income", *COST_LINES))
        return whole is not None and is_alone and column.values["revenue"] < (1 - EXACT) * whole


def _judge_column(column: ReportColumn) -> _Judged:
    """Say whether a column's revenue is the whole, by that column alone, and if not, which formula gives the whole."""
    values, formula, revenue = column.values, column.formulas["revenue"], column.values["revenue"]
    arithmetic = _arithmetic(values, is_net_of_interest=formula.tier == BANKS_TIER)
    miss = arithmetic.misses_by(revenue)
    if miss and arithmetic.exact:
        better = _that_adds_up(formula, values, arithmetic, within=min(miss / 2, EXACT))
        if better:
            return _Judged(column, formula, revenue, "part", better)
    if miss <= EXACT:
        return _Judged(column, formula, revenue, "whole", None)
    verdict = _judge(formula, revenue, values, arithmetic)
    whole = _with_the_rent(values, arithmetic) if verdict in ("part", "part or gain") else None
    return _Judged(column, formula, revenue, verdict, whole)


def _that_adds_up(formula: Formula, values: ConceptValues, arithmetic: _Arithmetic, within: float) -> Formula | None:
    """Another formula with which the statement adds up: one that gives more, or the same sum without a line.

    No other smaller one will do. Walmart's gross profit is that of its sales, and its revenue has memberships too.
    """
    best, best_miss = None, within
    for other, revenue in readings("revenue", values).items():
        is_fewer_lines = set(other.added) < set(formula.added)
        if not (revenue > values["revenue"] or is_fewer_lines):
            continue
        # A bank's revenue before its interest expense can add up too, and is not the one that we want.
        if formula.tier == BANKS_TIER and revenue <= SIMILAR * values["revenue"]:
            continue
        miss = arithmetic.misses_by(revenue)
        if miss < best_miss:
            best, best_miss = other, miss
    return best


def _with_the_rent(values: ConceptValues, arithmetic: _Arithmetic) -> Formula | None:
    """A formula that adds a landlord's rent to its fees, if that sum passes as the whole revenue.

    The rent must be far more than the fees. Only then is it sure that the "fees" are not a total with the rent in it.
    """
    for formula, revenue in readings("revenue", values).items():
        *leases, fees = formula.added
        rent = sum(values[name] for name in leases if name in RENTS or name in FINANCE_LEASES)
        if not rent or rent <= SIMILAR * values[fees] or _is_still_short(revenue, values, arithmetic):
            continue
        if _judge(formula, revenue, values, arithmetic) in ("whole", "unknown"):
            return formula
    return None


def _is_still_short(revenue: float, values: ConceptValues, arithmetic: _Arithmetic) -> bool:
    """Whether a revenue that we added up ourselves is too small for the costs and the profit.

    It may lack a line that is under the filer's own concept. But where the operating cash is well within the sum, the
    rest of the profit was a gain, as from a building's sale.
    """
    is_short = arithmetic.least is not None and revenue < NEARLY_ALL * arithmetic.least
    return is_short and values.get("operating_cash_flow", revenue) >= NEARLY_ALL * revenue


def _judge(formula: Formula, revenue: float, values: ConceptValues, arithmetic: _Arithmetic) -> RevenueVerdict:
    """Whether a revenue is a part or the whole, where no subtotal adds up exactly with it."""
    if _is_far_below_gross_profit_and_cost(revenue, values):
        return "part"
    if _leaves_out_another_kind(formula, revenue, values, arithmetic):
        return "part"
    if arithmetic.least is None:
        return "unknown"
    if arithmetic.is_operating:
        return _judge_by_operating_income(revenue, arithmetic.least, arithmetic)
    if _earns_cash_at_a_loss(revenue, arithmetic.least, arithmetic.costs, values):
        return "part"
    return _judge_by_bottom_line(revenue, arithmetic.least, arithmetic.costs, values.get("operating_cash_flow"))


def _judge_by_operating_income(revenue: float, least: float, arithmetic: _Arithmetic) -> RevenueVerdict:
    """Doubt a revenue that is well under the `least` that explains the operating income.

    A biotech's grants can be many times its revenue, so the shortfall must also be large beside the costs.
    """
    pays_its_way = arithmetic.has_all_costs and revenue >= arithmetic.costs
    is_short = revenue < NEARLY_ALL * least and least - revenue > SIDELINE * arithmetic.costs
    return "part or gain" if is_short and not pays_its_way else "unknown"


def _earns_cash_at_a_loss(revenue: float, least: float, costs: float, values: ConceptValues) -> bool:
    """Whether a company with a loss takes in far more operating cash than this revenue could bring.

    A landlord that writes buildings down does, and its revenue is then only its fees. So can a biotech with an advance
    from a partner, which is why a company that does research never counts.
    """
    is_unexplained = least - revenue > max(SIDELINE * costs, abs(revenue))
    has_more_cash = values.get("operating_cash_flow", 0) > 2 * abs(revenue)
    return least < costs and is_unexplained and has_more_cash and "research_and_development" not in values


def _judge_by_bottom_line(revenue: float, least: float, costs: float, cash_flow: float | None) -> RevenueVerdict:
    """Judge a revenue by pretax or net income, where there is no operating income.

    Those can have any gain in them, so only a revenue under half of the costs is in doubt.
    """
    profit = least - costs
    # A gain brings no operating cash, so profit and cash that are both far above the revenue come from more of it.
    if cash_flow and min(cash_flow, profit) > 2 * abs(revenue):
        return "part"
    has_loss_to_match = least - revenue <= costs / 2
    if revenue >= costs / 2 or has_loss_to_match:
        return "unknown"
    burns_cash_to_match = cash_flow is not None and cash_flow < (revenue - costs) / 2
    return "whole" if burns_cash_to_match else "part or gain"


def _is_far_below_gross_profit_and_cost(revenue: float, values: ConceptValues) -> bool:
    """Whether a revenue is well under the filed gross profit plus the cost of revenue, which it should equal."""
    gross_profit = _filed_gross_profit(values)
    return gross_profit is not None and 0 <= revenue < NEARLY_ALL * (gross_profit + values.get("cost_of_revenue", 0))


def _leaves_out_another_kind(formula: Formula, revenue: float, values: ConceptValues, arithmetic: _Arithmetic) -> bool:
    """Whether the filing has rent, premiums or a lender's income that this revenue may not include."""
    if formula.tier == BANKS_TIER:
        return False
    # The concepts for rent name one thing, so a revenue that has one of them has them all. Leases are the same.
    included = set(formula.added)
    if not included.isdisjoint(RENTS):
        included.update(RENTS)
    if not included.isdisjoint(("LeaseIncome", *FINANCE_LEASES)):
        included.update(FINANCE_LEASES)
    rent_or_premiums = _largest(values, (name for name in RENTS_AND_PREMIUMS if name not in included))
    if _is_total(formula):
        return rent_or_premiums > SIMILAR * revenue > 0
    # A lender has no operating income and does no research. Others tag the interest on their cash as lenders do.
    may_lend = "operating_income" not in values and "research_and_development" not in values
    other_kind = max(rent_or_premiums, _largest(values, LENDERS_INCOME) if may_lend else 0)
    if other_kind <= SIDELINE * abs(revenue):
        return False
    # Some landlords put their total under the concept for contracts, and give the rent that is in it as well.
    # That revenue is more than the rent, and pays for the costs and the profit without it.
    pays_for_all = (
        arithmetic.has_all_costs and arithmetic.least is not None and arithmetic.least - revenue < other_kind / 2
    )
    return not (revenue >= other_kind and pays_for_all)


def _arithmetic(values: ConceptValues, *, is_net_of_interest: bool) -> _Arithmetic:
    """Work back from a column's costs and profits to the revenues that they imply."""
    # Only the largest total counts. AMC has 1,296 million of costs and expenses, and 5 million of "operating expenses".
    total = max((values[name] for name in TOTAL_COSTS if name in values), default=None)
    cost_lines = sum(values.get(name, 0) for name in COST_LINES)
    costs = max(cost_lines, _largest(values, OTHER_COSTS), values.get("depreciation_and_amortization", 0))
    if total is not None:
        costs = max(costs, total)
    if is_net_of_interest:
        costs -= values.get("interest_expense", 0)

    profit = values.get("operating_income", values.get("pretax_income", values.get("net_income")))
    return _Arithmetic(
        exact=_revenues_that_add_up(values, profit, total, cost_lines),
        costs=costs,
        has_all_costs=total is not None,
        least=None if profit is None else costs + profit - _gains_in_profit(values),
        is_operating="operating_income" in values,
    )


def _revenues_that_add_up(
    values: ConceptValues, profit: float | None, total_costs: float | None, cost_lines: float
) -> list[float]:
    """Each profit of the column, plus the costs that were taken off to reach it."""
    cost_of_revenue = values.get("cost_of_revenue", 0)
    revenues = []
    gross_profit = _filed_gross_profit(values)
    if gross_profit is not None:
        revenues.append(gross_profit + cost_of_revenue)
    if profit is None:
        return revenues
    is_operating = "operating_income" in values
    if total_costs is not None:
        revenues.append(profit + total_costs)
        if is_operating:  # For some filers, the operating expenses are only those below the gross profit.
            revenues.append(profit + total_costs + cost_of_revenue)
    elif is_operating and cost_lines:
        revenues.append(profit + cost_lines)
    return revenues


def _gains_in_profit(values: ConceptValues) -> float:
    """All that may have added to the column's profit without being revenue. The lower the profit's line, the more."""
    gains = sum(max(values.get(name, 0), 0) for name in GAINS)
    if "operating_income" in values:
        return gains
    if "pretax_income" not in values:
        gains += max(values.get("IncomeLossFromDiscontinuedOperationsNetOfTax", 0), 0)
    return gains + sum(max(values.get(name, 0), 0) for name in NONOPERATING_INCOME)


def _is_total(formula: Formula) -> bool:
    """Whether a formula's concept means the top total, and not one kind of revenue."""
    return formula.tier == BANKS_TIER or formula.label in TOTALS


def _filed_gross_profit(values: ConceptValues) -> float | None:
    return values.get("GrossProfit", values.get("ifrs-full:GrossProfit"))


def _largest(values: ConceptValues, concepts: Iterable[str]) -> float:
    return max((values.get(name, 0) for name in concepts), default=0)
