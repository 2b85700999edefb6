"""Why a file's prices, once undone, are still not those that were traded."""

from datetime import date

import numpy as np

from tickerbook.array_types import Flags, Numbers
from tickerbook.prices.rules import file_days, ticks
from tickerbook.prices.rules.as_traded import last_split_doubt, later_ratios
from tickerbook.prices.rules.bars import (
    PRICES,
    Actions,
    History,
    PriceDoubt,
    Rank,
    Served,
    as_date,
    day_number,
    no_bars,
    ratios_of,
)
from tickerbook.prices.rules.dividends import changed_by_a_ratio, misdated_in_file
from tickerbook.prices.rules.file_prices import Adjusted, Undoing
from tickerbook.prices.rules.file_rows import FileRows
from tickerbook.prices.rules.periods import FEWEST_ROWS_TO_JUDGE, longer_period, other_period
from tickerbook.prices.rules.ticks import CENT, TickedBars

FRACTIONAL_SHARES_FROM = day_number(date(2026, 1, 1))  # The exchanges' tape had only whole shares before.
SCALED_DAYS, FEWEST_SCALED_DAYS = 10, 3
SMALLEST_SPLIT = 1.19
HIGHEST_PRICE = 5_000_000  # The dearest share, Berkshire's class A, first passed 700,000 dollars in 2024.
BUSY_VOLUME = 10_000  # A stock that trades so many shares a day does not keep to nickels or quarters.
UNADJUSTED = "Download it again without that adjustment, which in yfinance is auto_adjust=False"


def find_fault(undoing: Undoing, rows: FileRows, stored: History, adjusted: Adjusted) -> str | None:
    """The cause, and what the user can do."""
    fault = (
        _of_the_size(undoing.bars)
        or _of_the_dates(undoing.bars, stored)
        or _of_the_splits(undoing, stored, adjusted)
        or _of_the_dividends(undoing, stored)
        or _of_the_ex_days(undoing, stored)
    )
    if fault or "traded_close" in rows.values:
        return fault
    return (
        _scaled_against_stored(undoing.bars, {**stored.actions, **undoing.actions}, stored)
        or _never_adjusted(undoing, rows)
        or _outside_the_range(undoing.bars)
        or _between_ticks(undoing, rows, stored, adjusted)
        or _fractional_volumes(undoing, rows)
        or _of_a_reverse_split(undoing.bars, stored)
        or (_of_later_splits(undoing, rows, stored) if adjusted == "splits" else None)
    )


def fault_of_landed(served: Served, stored: History) -> str | None:
    """The faults that still show in an import as it was archived, beside the history that it was added to."""
    days, prices = served.bars["day"], np.column_stack([served.bars[name] for name in PRICES])
    if len(days) >= FEWEST_ROWS_TO_JUDGE and (period := other_period(days) or longer_period(days, prices)):
        return f"its bars are {period}"
    if fault := file_days.misdating(days, prices[:, 3]):
        return fault
    errors = ticks.rounding_of(prices) * served.scale + prices[:, 3] * ticks.SINGLE_PRECISION
    bars = TickedBars(days, prices, errors, np.where(served.bars["volume"] < 0, np.nan, served.bars["volume"]))
    # Before a split that was undone, the file's own rounding is no longer known.
    is_exact = (later_ratios(days, served.actions) == 1) & ~_agree_with_stored(bars, stored)
    if len(between := ticks.between_ticks(bars.take(is_exact))):
        return f"its prices from {as_date(between[0])} are not whole cents, so they are adjusted"
    scaled = _scaled_against_stored(bars, {**stored.actions, **served.actions}, stored)
    return scaled and scaled.partition(". ")[0]


def lacks_splits(undoing: Undoing, rows: FileRows, stored: History) -> bool:
    """Whether nothing says what splits the prices were adjusted for: not the file, the stored bars or the ticks."""
    is_covered = len(stored.bars) > 0 and stored.bars["day"][0] <= rows.days[0]
    if undoing.has_splits or is_covered or "traded_close" in rows.values:
        return False
    # The file is known not to round to cents, though its whole cents look as if it did.
    errors = np.minimum(undoing.bars.errors, 5.1e-5 * undoing.factors + undoing.bars.prices[:, 3] * 2.6e-7)
    return not (rows.shows_fractions and ticks.are_whole_cents(undoing.bars._replace(errors=errors)))


def too_rounded(undoing: Undoing, rows: FileRows) -> Flags:
    """The bars that the file has rounded too much to give back a close within a cent or 0.1%.

    AAPL's 28.75 of 1980 is 0.13 once adjusted and rounded to cents, which would come back as 29.12.
    """
    rounding = min(ticks.rounding_of(rows.prices).min(), 0.0005 if rows.shows_fractions else 1)
    is_too_rounded: Flags = rounding * undoing.scales > np.maximum(1.01 * CENT, undoing.bars.prices[:, 3] / 1000)
    return is_too_rounded


def _of_the_size(bars: TickedBars) -> str | None:
    place = np.argmax(bars.prices[:, 3])
    if bars.prices[place, 3] <= HIGHEST_PRICE:
        return None
    return (
        f"its close of {as_date(bars.days[place])} comes to {bars.prices[place, 3]:,.0f}, which no share has cost. "
        "Its prices must be in dollars, and any reverse splits that they are adjusted for must be listed"
    )


def _of_the_dates(bars: TickedBars, stored: History) -> str | None:
    vendors = stored.bars[stored.bars["rank"] != Rank.USERS_FILE]  # A file may correct the dates of an earlier one.
    fault = file_days.misdating_against(vendors, bars.days, bars.prices[:, 3])
    return fault and f"{fault}. {file_days.ADVICE}"


def _of_the_splits(undoing: Undoing, stored: History, adjusted: Adjusted) -> str | None:
    """Closes as traded jump at a split, so with each split applied to them they must pass through it smoothly."""
    days = undoing.bars.days
    known = undoing.actions if undoing.has_splits or adjusted == "no" else {**stored.actions, **undoing.actions}
    splits: Actions = {key: action for key, action in known.items() if key[0] <= days[-1]}
    if not (doubt := _doubt_of_splits(undoing.bars, splits)):
        return None
    inverted = {key: each._replace(value=1 / each.value) for key, each in splits.items() if key[1] == "ratio"}
    if undoing.has_splits and adjusted == "no" and not _doubt_of_splits(undoing.bars, inverted):
        return (
            f"its split of {as_date(doubt.day)} is written as old shares to new. Write new shares for one old, such "
            "as 4 or 4:1 where one share became four"
        )
    if adjusted == "no" and "applied twice" in doubt.what:
        return (
            f"its closes do not move at the split of {as_date(doubt.day)}, so they are adjusted. Pass --adjusted splits"
        )
    return f"{doubt.what}. See that --adjusted is right, and that a split is given as new shares for one old"


def _doubt_of_splits(bars: TickedBars, splits: Actions) -> PriceDoubt | None:
    smooth = no_bars(len(bars.days))
    smooth["day"], smooth["close"] = bars.days, bars.prices[:, 3] / later_ratios(bars.days, splits)
    return last_split_doubt(smooth, splits)


def _of_the_ex_days(undoing: Undoing, stored: History) -> str | None:
    """Where most dividends that can be checked are on other days than the stored ones, the rest will be too."""
    misdated = misdated_in_file(stored, undoing.actions, int(undoing.bars.days[0]), Rank.SCREENER)
    agreed = [key for key in undoing.actions.keys() & stored.actions.keys() if key[1] == "dividend"]
    if len(misdated) <= len(agreed):
        return None
    day, ex_day = min(misdated.items())
    return (
        f"its dividends are not on their ex-days: that of {as_date(ex_day)} is on {as_date(day)}. Put each on its "
        "ex-day, or delete that column"
    )


def _of_the_dividends(undoing: Undoing, stored: History) -> str | None:
    paid_on = {day for day, kind in undoing.actions if kind == "dividend"}
    if len(paid_on) > max(5, len(undoing.bars.days) / 2):
        return "most of its rows have a dividend. That column must have each payment on its ex-day alone"
    if changed := changed_by_a_ratio(stored.actions, undoing.actions):
        return f"{max(changed.values()).what}. Its dividends must be adjusted as its prices are"
    return None


def _scaled_against_stored(bars: TickedBars, actions: Actions, stored: History) -> str | None:
    """Between two ex-days, closes that are adjusted for dividends are all one share of the stored ones.

    Two vendors' closes can differ by a cent or two as well, but not by the same amount day after day.
    """
    days, own, theirs = np.intersect1d(bars.days, stored.bars["day"], assume_unique=True, return_indices=True)
    new, old, errors = bars.prices[own, 3], stored.bars["close"][theirs], bars.errors[own] + 3e-4
    paid = {day: action.value for (day, kind), action in sorted(actions.items()) if kind == "dividend"}
    ends = [*np.searchsorted(days, list(paid)), len(days)]
    for start, end, amount in zip([0, *ends], ends, [*paid.values(), np.nan], strict=False):
        for block in np.array_split(np.arange(start, end), max(1, (end - start) // SCALED_DAYS)) if end > start else ():
            share, lower = float(np.median(new[block] / old[block])), old[block] - new[block]
            is_steady = (np.abs(new[block] - share * old[block]) <= 2 * errors[block]).all()
            is_lower = (lower > errors[block] + (CENT if len(block) < SCALED_DAYS else 0)).all()
            is_the_dividend = block[-1] == end - 1 and abs(lower[-1] - amount) <= errors[block[-1]] + amount / 20
            if is_steady and is_lower and (len(block) >= FEWEST_SCALED_DAYS or is_the_dividend):
                return _what_scaled(days[block], share, bars, stored)
    return None


def _what_scaled(days: Numbers, share: float, bars: TickedBars, stored: History) -> str | None:
    """A share that a split explains is left to `find_disagreement`, which points to the options."""
    ratios = [ratio for day, ratio in ratios_of(stored.actions).items() if day > days[-1]]
    if any(abs(share * np.prod(ratios[:count]) - 1) < 0.002 for count in range(1, len(ratios) + 1)):
        return None
    if share < 1 / SMALLEST_SPLIT and not any(kind == "dividend" for _, kind in stored.actions):
        return None
    return (
        f"its closes from {as_date(days[0])} to {as_date(days[-1])} are all {share:.4f} times the stored ones, so they "
        f"seem to be adjusted for dividends. {UNADJUSTED}"
    )


def _never_adjusted(undoing: Undoing, rows: FileRows) -> str | None:
    """A small split that was undone in closes as traded. Only the adjusted close beside them shows that."""
    shares = rows.values["close"] / rows.column("adjusted_close")
    for eve in np.flatnonzero(np.diff(undoing.factors)):
        size = np.log(undoing.factors[eve] / undoing.factors[eve + 1])
        if abs(np.log(shares[eve] / shares[eve + 1]) - size) < abs(size) / 20:
            return f"its closes are not adjusted for the split of {as_date(rows.days[eve + 1])}. Pass --adjusted no"
    return None


def _outside_the_range(bars: TickedBars) -> str | None:
    """As where an adjusted close was put in the place of the close."""
    oldest = bars.take(slice(ticks.STRETCH))
    is_below = oldest.prices[:, 3] < oldest.prices[:, 2] - 2 * oldest.errors - CENT
    if is_below.sum() < max(ticks.FEWEST_BARS, len(is_below) / 4):
        return None
    return (
        f"its closes from {as_date(oldest.days[np.argmax(is_below)])} are below those days' lows, so they are adjusted"
    )


def _between_ticks(undoing: Undoing, rows: FileRows, stored: History, adjusted: Adjusted) -> str | None:
    bars = undoing.bars
    is_unchecked = ~_agree_with_stored(bars, stored)
    # Beside an adjusted close, the close is not adjusted for dividends, and what remains is a later split. The newest
    # bars show that, while before an old split a vendor's own prices can be poor.
    if undoing.has_splits and "adjusted_close" in rows.values:
        is_unchecked &= undoing.factors == undoing.factors[-1]
    if not len(days := ticks.between_ticks(bars.take(is_unchecked))):
        return None
    closes = rows.values["close"][np.searchsorted(rows.days, days)]
    example = int(np.argmax(np.abs(closes - np.round(closes, 2)) > 1e-4))
    seen = f"its prices are not whole cents, such as the close of {closes[example]:.7g} on {as_date(days[example])}"
    if adjusted == "no":
        return (
            f"{seen}, so they are adjusted for splits or dividends. {UNADJUSTED}, or for splits pass --adjusted splits"
        )
    if "adjusted_close" in rows.values:
        return (
            f"{seen}, so they are adjusted for a split that is not known. Add a column of splits that runs until "
            "today, or if it is still listed, load its chart first"
        )
    return f"{seen}, so they are adjusted for dividends or splits that it does not list. {UNADJUSTED}"


def _fractional_volumes(undoing: Undoing, rows: FileRows) -> str | None:
    """Some vendors adjust the volumes for dividends along with the prices."""
    given, traded = rows.column("volume")[: ticks.STRETCH], undoing.bars.volumes[: ticks.STRETCH]
    is_fractional = (np.abs(given - np.rint(given)) > 0.001) & (rows.days[: ticks.STRETCH] < FRACTIONAL_SHARES_FROM)
    is_fractional &= np.abs(traded - np.rint(traded)) > 0.051 * traded / np.fmax(given, 1e-9)
    if is_fractional.sum() < max(2, len(given) / 4):
        return None
    place = np.argmax(is_fractional)
    return (
        f"its volumes are not whole shares, such as {given[place]:.12g} on {as_date(rows.days[place])}, so it seems to "
        f"be adjusted for dividends. {UNADJUSTED}"
    )


def _of_a_reverse_split(bars: TickedBars, stored: History) -> str | None:
    """Adjusted for its 1 for 25 of 2022, each of ABEO's prices of 2019 is a multiple of 25 cents."""
    oldest, newest = bars.take(slice(ticks.STRETCH)), bars.take(slice(-ticks.STRETCH, None))
    if not ticks.show_a_reverse_split(oldest, last_close=newest.prices[-1, 3]):
        return None
    # Such steps in the newest bars too are a thin stock's habit, or else the split came after the file's last day.
    is_busy = len(np.unique(newest.volumes[newest.volumes >= BUSY_VOLUME])) > ticks.STRETCH / 2
    is_a_habit = ticks.are_multiplied(newest, fewest=2) and not is_busy
    if is_a_habit or _agree_with_stored(oldest, stored).any():
        return None
    return (
        f"its prices from {as_date(bars.days[0])} move only in steps of several cents, so they are adjusted for a "
        "reverse split. Give it a column of splits, and pass --adjusted splits"
    )


def _of_later_splits(undoing: Undoing, rows: FileRows, stored: History) -> str | None:
    """A column of splits lacks those after the file's last day. A reverse split among them leaves whole cents."""
    newest = undoing.bars.take(slice(-ticks.STRETCH, None))
    is_multiplied = undoing.has_splits and rows.shows_fractions and ticks.are_multiplied(newest)
    if is_multiplied and not _agree_with_stored(newest, stored).any():
        return (
            "its prices move only in steps of several cents, so they are adjusted for a reverse split that it does "
            "not list. Download it again until today"
        )
    is_like_a_total_return = undoing.has_splits and undoing.has_dividends and "adjusted_close" not in rows.values
    eves = undoing.bars.days < max((day for day, kind in undoing.actions if kind == "dividend"), default=-np.inf)
    is_rounded = not rows.shows_fractions and eves.sum() >= ticks.FEWEST_BARS
    if is_like_a_total_return and is_rounded and not _agree_with_stored(undoing.bars.take(eves), stored).any():
        return (
            "it has dividends and no Adj Close, like a file that is adjusted for them, and its prices are rounded too "
            f"much to show whether it is. {UNADJUSTED}"
        )
    return None


def _agree_with_stored(bars: TickedBars, stored: History) -> Flags:
    _, own, theirs = np.intersect1d(bars.days, stored.bars["day"], assume_unique=True, return_indices=True)
    agrees = np.zeros(len(bars.days), dtype=bool)
    agrees[own] = np.abs(bars.prices[own, 3] - stored.bars["close"][theirs]) <= bars.errors[own] + 3e-4
    return agrees
