"""Splits, as the filings show them: a period's share count is reprinted at a multiple, and its income is not."""

from collections.abc import Iterator, Sequence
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
CENT, SMALLEST_TELLING_EPS = 0.01, 0.1


class Split(NamedTuple):
    filed_on: date  # Of the first filing on the new basis.
    known_on: date  # Of the filing that shows it, which is later where the first repeats no earlier period.
    ratio: float  # New shares for one old.


class _Reprint(NamedTuple):
    earlier: int  # The position of the report that had printed the period before.
    ratio: float
    is_exact: bool  # It is from counts, and the income is unchanged.


def find_splits(reports: Sequence[Report]) -> list[Split]:
    found: dict[int, Split] = {}  # By the position of the first report on the new basis.
    printed: dict[tuple[date, int, bool], tuple[int, ReportColumn]] = {}
    settled = 0  # Up to this report, each change of basis would have shown.
    for position, report in enumerate(reports):
        columns = [column for column in report.flows if not column.formulas.keys().isdisjoint(EPS_OF.values())]
        earlier = [(printed[key], column) for column in columns if (key := _key(column)) in printed]
        printed |= {_key(column): (position, column) for column in columns}
        if not (reprints := [each for (then, old), new in earlier for each in _reprints(then, old, new)]):
            continue
        reprints = [each for each in reprints if each.is_exact] or reprints
        since = max(each.earlier for each in reprints)
        seen = median_low(each for each in reprints if each.earlier == since)
        # A period is reprinted a year later, so four filings in a row show one split.
        unexplained = seen.ratio / prod(split.ratio for first, split in found.items() if first > since)
        if _size(seen.ratio) >= SMALLEST_STOCK_DIVIDEND and (ratio := _as_split(unexplained, is_exact=seen.is_exact)):
            first = _first_on_new_basis(reports, range(max(since, settled) + 1, position + 1), ratio)
            if _size(ratio) < CLEAR_SPLIT or _size(ratio) % 0.5 < 1e-9 or not _has_same_cover(reports, first):
                found[first] = Split(reports[first].filing.filed_on, report.filing.filed_on, ratio)
        settled = position
    return list(found.values())


def _key(column: ReportColumn) -> tuple[date, int, bool]:
    """A year's report lists its quarters' EPS without their counts, and must not hide the prints that have both."""
    return column.end, column.quarters, column.formulas.keys().isdisjoint(EPS_OF)


def _reprints(earlier: int, old: ReportColumn, new: ReportColumn) -> Iterator[_Reprint]:
    """EPS must move against the count. After a reverse merger a period is another company's, and it does not."""
    was, now = old.values.get("net_income"), new.values.get("net_income")
    for count, eps in EPS_OF.items():
        if eps not in old.formulas or eps not in new.formulas:
            continue
        before, after = old.values[eps], new.values[eps]
        if count in old.formulas and count in new.formulas:
            ratio = new.values[count] / old.values[count]
            restated = now / was if was and now and 0.8 < now / was < 1.25 else 1
            if abs(before * restated / ratio - after) <= CENT * max(1, 1 / ratio) + 0.05 * abs(after):
                yield _Reprint(earlier, ratio, was == now)
                return
        elif was and was == now and before * after > 0 and min(abs(before), abs(after)) >= SMALLEST_TELLING_EPS:
            if _size(before / after) <= LARGEST_SPLIT_BY_EPS:  # A filer with several classes may have no count.
                yield _Reprint(earlier, before / after, is_exact=False)
            return


def _as_split(ratio: float, *, is_exact: bool) -> float | None:
    """Counts are rounded, so 3.9996 is four for one, and 1.4998 three for two."""
    size = _size(ratio)
    if size > LARGEST_SPLIT:
        return None
    if size < CLEAR_SPLIT:
        percent = round(ratio * 200) / 200
        return percent if is_exact and ratio >= SMALLEST_STOCK_DIVIDEND and abs(percent - ratio) < 0.001 else None
    for denominator in (1, 2, 4, 10):
        plain = Fraction(size).limit_denominator(denominator)
        if abs(plain / size - 1) <= (0.005 if is_exact else 0.05):
            return float(plain if ratio > 1 else 1 / plain)
    return ratio


def _first_on_new_basis(reports: Sequence[Report], possible: range, ratio: float) -> int:
    """The report whose own latest count jumps most like the split. Without counts it is the last."""
    jumps, last = {possible[-1]: 1.0}, None
    for position, report in enumerate(reports[: possible.stop]):
        columns = sorted(report.flows, key=lambda column: (column.end, -column.quarters), reverse=True)
        count = next((column.values[item] for column in columns for item in EPS_OF if item in column.formulas), None)
        if count and last and position in possible:
            jumps[position] = count / last
        last = count or last
    return min(jumps, key=lambda position: (abs(log(jumps[position] / ratio)), -position))


def _has_same_cover(reports: Sequence[Report], first: int) -> bool:
    """After a merger, past counts are recast by an exchange ratio that is no plain one, and no share has been split."""
    before, after = (
        [each.cover.values[COVER] for each in side if each.cover]
        for side in (reports[:first], reports[first : first + 1])
    )
    return bool(before and after) and _size(after[0] / before[-1]) < CLEAR_SPLIT


def _size(ratio: float) -> float:
    return max(ratio, 1 / ratio)
