"""A loan's interest from overnight fixings."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from decimal import Decimal, localcontext
from itertools import pairwise
from typing import NamedTuple

from tickerbook.errors import TickerbookError
from tickerbook.rates.rules.calendars import DAY, Calendar
from tickerbook.rates.rules.compounding import PRECISE, rounded

LONGEST_LOOKBACK = 250
EARLIEST_START, LONGEST_YEARS = date(1900, 1, 1), 100
LARGEST_NOTIONAL, LARGEST_PERCENT = 10**18, 50
RATE_PLACES = 8


@dataclass(frozen=True)
class Loan:
    start: date  # The first day that earns interest.
    end: date  # The day of repayment, which earns none.
    notional: Decimal = Decimal(1_000_000)
    is_compounded: bool = True
    lookback: int = 0  # Business days.
    observation_shift: bool = False
    floor: Decimal | None = None  # Percent, on each day's fixing.
    spread: Decimal = Decimal(0)  # Percent, added after the floor and never compounded.

    def __post_init__(self) -> None:
        if self.end <= self.start:
            raise TickerbookError(f"The period must end after it starts, and {self.end} is not after {self.start}.")
        if self.start < EARLIEST_START or self.end.year - self.start.year > LONGEST_YEARS:
            raise TickerbookError(f"The period must start after 1900 and last at most {LONGEST_YEARS} years.")
        if not 0 <= self.lookback <= LONGEST_LOOKBACK:
            raise TickerbookError(f"The lookback must be 0 to {LONGEST_LOOKBACK} business days.")
        if self.observation_shift and not self.lookback:
            raise TickerbookError("An observation shift needs a lookback: the number of business days to shift by.")
        if not 0 < self.notional <= LARGEST_NOTIONAL:
            raise TickerbookError(f"The notional must be above zero, and at most {LARGEST_NOTIONAL:,}.")
        if max(abs(self.spread), abs(self.floor or Decimal(0))) > LARGEST_PERCENT:
            raise TickerbookError(f"The spread and the floor can be at most {LARGEST_PERCENT}%.")


class AccrualPeriod(NamedTuple):
    """The days that earn one fixing."""

    accrual_date: date
    fixing_date: date
    days: int


class AccrualLine(NamedTuple):
    accrual_date: date
    fixing_date: date
    days: int
    fixing: Decimal
    rate: Decimal  # After the floor, with the spread.
    interest: Decimal
    accrued: Decimal


class Accrual(NamedTuple):
    lines: list[AccrualLine]
    interest: Decimal
    rate: Decimal  # The simple annual rate that gives the same interest, in percent.


def periods(loan: Loan, calendar: Calendar) -> list[AccrualPeriod]:
    """A lookback moves only the fixings. With an observation shift the day weights move with them."""
    if loan.observation_shift:
        start, end = calendar.shift(loan.start, -loan.lookback), calendar.shift(loan.end, -loan.lookback)
        if start == end:
            raise TickerbookError("The period holds no business day, so there is nothing to observe.")
        return [
            AccrualPeriod(calendar.shift(day, loan.lookback), day, (following - day).days)
            for day, following in pairwise(calendar.open_days(start, end))
        ]
    edges = [loan.start, *calendar.open_days(loan.start + DAY, loan.end - DAY), loan.end]
    return [
        AccrualPeriod(day, calendar.shift(calendar.on_or_before(day), -loan.lookback), (following - day).days)
        for day, following in pairwise(edges)
    ]


def accrue(loan: Loan, schedule: list[AccrualPeriod], fixings: Mapping[date, Decimal], days_a_year: int) -> Accrual:
    """Only the running total is rounded, to cents, so the lines add up to the interest."""
    lines, earned, margin, booked = [], Decimal(0), Decimal(0), Decimal(0)
    observed_days = sum(period.days for period in schedule)
    with localcontext(PRECISE):
        for period in schedule:
            fixing = fixings[period.fixing_date]
            floored = fixing if loan.floor is None else max(fixing, loan.floor)
            earned += (1 + earned if loan.is_compounded else 1) * floored * period.days / (100 * days_a_year)
            margin += loan.spread * period.days / (100 * days_a_year)
            # A shifted period can be longer or shorter than the loan's, whose own days are what is paid for.
            accrued = rounded(loan.notional * (earned + margin) * (loan.end - loan.start).days / observed_days, 2)
            lines.append(AccrualLine(*period, fixing, floored + loan.spread, accrued - booked, accrued))
            booked = accrued
        return Accrual(lines, booked, rounded((earned + margin) * 100 * days_a_year / observed_days, RATE_PLACES))
