"""Expected figures are written out as their formulas."""

from datetime import date, timedelta
from decimal import Decimal
from fractions import Fraction
from math import prod

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tickerbook.errors import TickerbookError
from tickerbook.rates.rules.accrual import Loan, accrue, periods
from tickerbook.rates.rules.amounts import as_notional, as_percent
from tickerbook.rates.rules.calendars import Calendar

CALENDAR = Calendar("us_repo")
NOTIONAL = 100_000_000


def april(day):
    """In 2023, the 7th was Good Friday."""
    return date(2023, 4, day)


FIXINGS = {april(day): Decimal(rate) for day, rate in {3: 1, 4: 2, 5: 3, 6: 4, 10: -1, 11: 6, 12: 7}.items()}


def compounded(*terms):
    return prod(1 + Fraction(rate * days, 36000) for rate, days in terms) - 1


@pytest.mark.parametrize(
    ("start", "end", "terms", "growth"),
    [
        (5, 11, {}, compounded((3, 1), (4, 4), (-1, 1))),
        (5, 11, {"is_compounded": False}, Fraction(3 + 4 * 4 - 1, 36000)),
        (5, 11, {"floor": Decimal(0)}, compounded((3, 1), (4, 4))),
        (5, 11, {"floor": Decimal(0), "spread": Decimal(2)}, compounded((3, 1), (4, 4)) + Fraction(2 * 6, 36000)),
        (5, 11, {"lookback": 2}, compounded((1, 1), (2, 4), (3, 1))),
        (5, 11, {"lookback": 2, "observation_shift": True}, compounded((1, 1), (2, 1), (3, 1)) * 6 / 3),
        (
            *(10, 12, {"lookback": 1, "observation_shift": True, "spread": Decimal(1)}),
            compounded((4, 4), (-1, 1)) * 2 / 5 + Fraction(2, 36000),
        ),
        (8, 12, {}, compounded((4, 2), (-1, 1), (6, 1))),  # From a Saturday.
        (5, 8, {}, compounded((3, 1), (4, 2))),  # To a Saturday.
    ],
)
def test_interest(start, end, terms, growth):
    loan = Loan(april(start), april(end), Decimal(NOTIONAL), **terms)
    accrual = accrue(loan, periods(loan, CALENDAR), FIXINGS, 360)
    assert Fraction(accrual.interest) == round(NOTIONAL * growth, 2)
    assert Fraction(accrual.rate) == round(growth * 36000 / (end - start), 8)


@given(st.dates(date(2020, 1, 1), date(2026, 1, 1)), st.integers(5, 100), st.integers(1, 10), st.booleans())
def test_at_a_flat_simple_rate_no_lookback_changes_the_interest(start, days, lookback, shift):
    loan = Loan(start, start + timedelta(days), is_compounded=False, lookback=lookback, observation_shift=shift)
    schedule = periods(loan, CALENDAR)
    accrual = accrue(loan, schedule, {period.fixing_date: Decimal("3.6") for period in schedule}, 360)
    assert accrual.interest == sum(line.interest for line in accrual.lines) == 100 * days


@pytest.mark.parametrize(
    "terms",
    [
        {"end": april(3)},
        {"lookback": -1},
        {"observation_shift": True},
        {"notional": 0},
        {"end": date.max},
        {"spread": 125},
    ],
)
def test_impossible_terms_are_refused(terms):
    with pytest.raises(TickerbookError):
        Loan(**{"start": april(3), "end": april(5), **terms})


@pytest.mark.parametrize(
    ("written", "percent"),
    [("25bp", "0.25"), ("12.5 BPS", "0.125"), ("-10bp", "-0.1"), ("1.25%", "1.25"), ("25 %", "25"), (9.99, "9.99")],
)
def test_a_spread_in_basis_points_or_percent(written, percent):
    assert as_percent("spread", written) == Decimal(percent)


@pytest.mark.parametrize("written", [10, 25.0, "25", "-25", Decimal(125), "1,25%", "bp", "", "nan", "1%bp"])
def test_a_spread_that_could_be_either_or_is_no_number_is_refused(written):
    with pytest.raises(TickerbookError, match="bp or "):
        as_percent("spread", written)


def test_a_notional_may_group_its_thousands():
    assert as_notional("25,000,000") == as_notional(" 25,000,000.00") == as_notional(2.5e7) == 25_000_000
    for written in ("1,5", "25,00", "25.000.000", "0,250", "25,000,000bp"):
        with pytest.raises(TickerbookError, match="plain number"):
            as_notional(written)
