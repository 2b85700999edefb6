"""Splits, as the filings show them: a period's share count is reprinted at a multiple, and its income is not.

After its 4 for 1 of August 2020, Apple's annual report gave 2019 again with four times the shares and a quarter of the
EPS. That report was the first on the *new basis*.
"""

from collections.abc import Sequence
from datetime import date
from fractions import Fraction
from math import log, prod
from statistics import median_low
from typing import NamedTuple

from tickerbook.filings.rules.reports import COVER, Report, ReportColumn
from tickerbook.filings.rules.share_counts import EPS_OF

# Below this, a change is as likely a correction. It counts only as a stock dividend of a round percentage.
CLEAR_SPLIT = 1.2
SMALLEST_STOCK_DIVIDEND = 1.019
# Beyond these it is a slip, such as an EPS in cents.
LARGEST_SPLIT, LARGEST_SPLIT_BY_EPS = 5000, 60
CENT = 0.01
SMALLEST_TELLING_EPS = 0.1  # Under ten cents, rounding to the cent blurs the ratio of two EPS.


class Split(NamedTuple):
    filed_on: date  # Of the first filing on the new basis.
    known_on: date  # Of the filing that shows it, which is later where the first repeats no earlier period.
    ratio: float  # New shares for one old.


class _Reprint(NamedTuple):
    """What a period's second print says of the shares, beside its first."""

    earlier: int  # The position of the report that had printed the period before.
    ratio: float  # Its new count over its old one.
    is_exact: bool  # It is from counts, and the income is unchanged.


class _PrintKey(NamedTuple):
    end: date
    quarters: int
    has_count: bool  # An annual report lists its quarters' EPS without counts, which must not hide a print with both.


class _PrintedColumn(NamedTuple):
    position: int  # Of its report.
    column: ReportColumn


def find_splits(reports: Sequence[Report]) -> list[Split]:
    """The splits that one filer's reports show. The reports are in order of filing."""
    found: dict[int, Split] = {}  # By the position of the first report on the new basis.
    printed: dict[_PrintKey, _PrintedColumn] = {}
    last_compared = 0  # The last report that reprinted a period. A split before it would have shown by then.
    for position, report in enumerate(reports):
        columns = [column for column in report.flows if not column.formulas.keys().isdisjoint(EPS_OF.values())]
        reprint = _most_telling_reprint(columns, printed)
        printed |= {_key(column): _PrintedColumn(position, column) for column in columns}
        if reprint is None:
            continue
        if ratio := _new_split(reprint, found):
            possible = range(max(reprint.earlier, last_compared) + 1, position + 1)
            first = _first_on_new_basis(reports, possible, ratio)
            if not _is_a_mergers_ratio(ratio, reports, first):
                found[first] = Split(reports[first].filing.filed_on, report.filing.filed_on, ratio)
        last_compared = position
    return list(found.values())


def _key(column: ReportColumn) -> _PrintKey:
    return _PrintKey(column.end, column.quarters, has_count=not column.formulas.keys().isdisjoint(EPS_OF))


def _most_telling_reprint(columns: list[ReportColumn], printed: dict[_PrintKey, _PrintedColumn]) -> _Reprint | None:
    """Of a report's columns that were printed before, the comparison that best shows whether the shares changed.

    Exact ratios go first, then those against the most recent report, and of the rest the middle one is taken.
    """
    compared = (_compare(printed[_key(column)], column) for column in columns if _key(column) in printed)
    reprints = [reprint for reprint in compared if reprint]
    if not reprints:
        return None
    reprints = [reprint for reprint in reprints if reprint.is_exact] or reprints
    most_recent = max(reprint.earlier for reprint in reprints)
    return median_low(reprint for reprint in reprints if reprint.earlier == most_recent)


def _compare(earlier: _PrintedColumn, new: ReportColumn) -> _Reprint | None:
    """The ratio of shares between a period's two prints, or None if EPS does not bear one out.

    The basic shares are tried first, and then the diluted ones.
    """
    old = earlier.column
    old_income, new_income = old.values.get("net_income"), new.values.get("net_income")
    for count, eps in EPS_OF.items():
        if eps not in old.formulas or eps not in new.formulas:
            continue
        old_eps, new_eps = old.values[eps], new.values[eps]
        if count in old.formulas and count in new.formulas:
            ratio = new.values[count] / old.values[count]
            if _has_followed(old_eps * _small_restatement(old_income, new_income), new_eps, ratio):
                return _Reprint(earlier.position, ratio, is_exact=old_income == new_income)
        elif old_income and old_income == new_income and _are_telling(old_eps, new_eps):
            # A filer with several classes may have no count, so its EPS alone must give the ratio.
            ratio = old_eps / new_eps
            return _Reprint(earlier.position, ratio, is_exact=False) if _size(ratio) <= LARGEST_SPLIT_BY_EPS else None
    return None


def _small_restatement(old_income: float | None, new_income: float | None) -> float:
    """The factor by which the income was restated along with the split, or 1.

    A change of more than a quarter is another company's income, which must not pass as a restatement.
    """
    if old_income and new_income and 0.8 < new_income / old_income < 1.25:
        return new_income / old_income
    return 1


def _has_followed(old_eps: float, new_eps: float, ratio: float) -> bool:
    """Whether EPS was divided by the ratio that multiplied the count, as in a split.

    After a reverse merger it is not, since the reprinted figures are another company's.
    """
    rounding = CENT * max(1, 1 / ratio)
    return abs(old_eps / ratio - new_eps) <= rounding + 0.05 * abs(new_eps)


def _are_telling(old_eps: float, new_eps: float) -> bool:
    """Whether two EPS can give a ratio: they have one sign, and are too large for rounding to blur it."""
    return old_eps * new_eps > 0 and min(abs(old_eps), abs(new_eps)) >= SMALLEST_TELLING_EPS


def _new_split(reprint: _Reprint, found: dict[int, Split]) -> float | None:
    """The part of a reprint's ratio that no known split explains.

    A period is reprinted a year later, so four filings in a row show the same split.
    """
    if _size(reprint.ratio) < SMALLEST_STOCK_DIVIDEND:
        return None
    known = prod(split.ratio for first, split in found.items() if first > reprint.earlier)
    return _as_split(reprint.ratio / known, is_exact=reprint.is_exact)


def _as_split(ratio: float, *, is_exact: bool) -> float | None:
    """The plain ratio that a measured one stands for, or None if it is no split's.

    Counts are rounded, so 3.9996 is four for one, and 1.4998 three for two.
    """
    size = _size(ratio)
    if size > LARGEST_SPLIT:
        return None
    if size < CLEAR_SPLIT:
        rounded = round(ratio * 200) / 200  # A stock dividend is a whole or half percentage, such as 5% or 2.5%.
        is_stock_dividend = is_exact and ratio >= SMALLEST_STOCK_DIVIDEND and abs(rounded - ratio) < 0.001
        return rounded if is_stock_dividend else None
    tolerance = 0.005 if is_exact else 0.05
    for denominator in (1, 2, 4, 10):
        plain = Fraction(size).limit_denominator(denominator)
        if abs(plain / size - 1) <= tolerance:
            return float(plain if ratio > 1 else 1 / plain)
    return ratio


def _first_on_new_basis(reports: Sequence[Report], possible: range, ratio: float) -> int:
    """The position, among the `possible` ones, of the first report that counted in the new shares.

    That is the report whose own latest count jumps most like the split. Without counts, it is the last of them.
    """
    jumps = {possible[-1]: 1.0}  # By position, a report's count over the count before it.
    count_before = None
    for position, report in enumerate(reports[: possible.stop]):
        count = _latest_count(report)
        if count and count_before and position in possible:
            jumps[position] = count / count_before
        count_before = count or count_before
    return min(jumps, key=lambda position: (abs(log(jumps[position] / ratio)), -position))


def _latest_count(report: Report) -> float | None:
    """A report's average count for its latest period. Of two that end together, that is the shorter one."""
    columns = sorted(report.flows, key=lambda column: (column.end, -column.quarters), reverse=True)
    return next((column.values[item] for column in columns for item in EPS_OF if item in column.formulas), None)


def _is_a_mergers_ratio(ratio: float, reports: Sequence[Report], first: int) -> bool:
    """Whether a ratio is a merger's exchange ratio, such as 0.17, by which past counts were recast without a split.

    Such a ratio is no whole or half number, and the count on the cover page stays as it was.
    """
    is_whole_or_half = _size(ratio) % 0.5 < 1e-9
    if _size(ratio) < CLEAR_SPLIT or is_whole_or_half:
        return False
    covers_before = [report.cover.values[COVER] for report in reports[:first] if report.cover]
    cover = reports[first].cover
    if not (cover and covers_before):
        return False
    return _size(cover.values[COVER] / covers_before[-1]) < CLEAR_SPLIT


def _size(ratio: float) -> float:
    """How large a ratio is, the same for a split and for its reverse: 4 for both 4 and 0.25."""
    return max(ratio, 1 / ratio)
