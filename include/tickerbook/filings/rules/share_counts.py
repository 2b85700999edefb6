"""Share counts that are off by a factor of a thousand or a million, as when a filer tags 732.3 for 732.3 million."""

from math import log10
from statistics import median

from tickerbook.filings.rules.reports import COVER, Report, ReportColumn

EPS_OF = {"shares_basic": "eps_basic", "shares_diluted": "eps_diluted"}
# Preferred dividends, and an EPS that is rounded to a cent, keep net income over EPS only near the count.
TOLERANCE = log10(3)
ON_THE_SHEET = "shares_at_period_end"
WIDEST_ON_THE_SHEET = log10(1.25)  # How far the balance sheet's count may be from another of the same filing.
FEWEST_SHARES = 100  # An income that implies fewer is itself the error.


def check_scale(report: Report, earlier_count: float | None) -> float | None:
    """Mend the counts that net income over EPS proves wrong, and drop the other counts that are as far off.

    Return a sound count, which the next report gets as its `earlier_count`.
    """
    for column in report.flows:
        _keep_basic_as_diluted_only_if_equal(column)
    averages = [(column, item) for column in report.flows for item in EPS_OF if item in column.formulas]
    cover = report.cover.values[COVER] if report.cover else None
    witnesses = [count for count in (cover, earlier_count) if count]

    sound, unchecked = [], []
    for column, item in averages:
        if _mend_by_income(column, item, witnesses):
            sound.append(column.values[item])
        else:
            unchecked.append((column, item))
    usual = median(sound) if sound else None

    for column, item in unchecked:
        if _is_off(column.values[item], usual or cover or earlier_count):
            del column.formulas[item], column.values[item]
    # The cover is judged by an earlier report only where this one has no count of its own.
    if cover and _is_off(cover, usual if averages else earlier_count):
        report.cover = None
    _check_balance_sheets(report, cover or usual)
    return usual or earlier_count


def _keep_basic_as_diluted_only_if_equal(column: ReportColumn) -> None:
    """Drop a diluted count that the mapping took from the basic one, unless the two EPS are equal and bear that out."""
    if "shares_diluted" not in column.formulas or column.formulas["shares_diluted"].is_filed:
        return
    if "eps_basic" not in column.values or column.values["eps_basic"] != column.values.get("eps_diluted"):
        column.drop("shares_diluted")


def _mend_by_income(column: ReportColumn, item: str, witnesses: list[float]) -> bool:
    """Put a count on the scale of net income over EPS, and return whether those two could check it.

    `witnesses` are other counts of the same company, from its cover page and its last report.
    """
    count, implied = column.values[item], _implied_count(column, item)
    factor = _scale_between(count, implied) if count and implied else None
    if factor is None:
        return False
    # Where every other count bears this one out, it is the income or the EPS that is off.
    is_borne_out = witnesses and all(_scale_between(count, witness) == 1 for witness in witnesses)
    if factor != 1 and not is_borne_out:
        column.values[item] = float(round(count * factor))
        column.rescaled.add(item)
    return True


def _check_balance_sheets(report: Report, known_count: float | None) -> None:
    """Drop each balance sheet's count that no other count bears out.

    It can be of one class, or include the treasury's.
    """
    implied = [count for column in report.flows for item in EPS_OF if (count := _implied_count(column, item))]
    witness = known_count or (median(implied) if implied else None)
    for column in report.balances:
        if ON_THE_SHEET not in column.formulas:
            continue
        count = column.values[ON_THE_SHEET]
        if not (count and witness and abs(log10(count / witness)) <= WIDEST_ON_THE_SHEET):
            del column.formulas[ON_THE_SHEET], column.values[ON_THE_SHEET]


def _implied_count(column: ReportColumn, item: str) -> float | None:
    """The average count that net income over EPS gives, or None where that is missing or absurdly small."""
    income, eps = column.values.get("net_income"), column.values.get(EPS_OF[item])
    return abs(income / eps) if income and eps and abs(income / eps) >= FEWEST_SHARES else None


def _is_off(count: float, usual: float | None) -> bool:
    """Whether a count is zero, or a power of a thousand from the usual one."""
    return not count or (usual is not None and _scale_between(count, usual) not in (1, None))


def _scale_between(count: float, other: float) -> float | None:
    """The power of a thousand that takes a count near another. None where there is none."""
    digits = log10(other / count)
    thousands = round(digits / 3)
    return 1000.0**thousands if abs(digits - 3 * thousands) <= TOLERANCE else None
