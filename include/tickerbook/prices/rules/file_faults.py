"""Finding why a user's file, once its adjustments are undone, still does not have the prices that were traded.

Each check returns the fault in words for the user, or None. A fault's first sentence is its cause, and the rest is
advice. An `Undoing` is the file with the likeliest adjustments undone. `adjusted` is what the user says of the file:
"no" or "splits". A *tick* is a whole cent, on which traded prices lie and adjusted ones do not.
"""

from collections.abc import Iterator
from datetime import date

import numpy as np

from tickerbook.array_types import Flags, Numbers
from tickerbook.prices.rules import file_days, ticks
from tickerbook.prices.rules.agreement import PRICE_NOISE
from tickerbook.prices.rules.as_traded import last_split_doubt, later_ratios
from tickerbook.prices.rules.bars import (
    CLOSE,
    LOW,
    OHLC,
    Actions,
    History,
    PriceAnswer,
    PriceDoubt,
    Rank,
    actions_before,
    as_date,
    day_number,
    dividends_of,
    no_bars,
    only_ratios,
    ratios_of,
    shared_places,
)
from tickerbook.prices.rules.dividends import changed_by_a_ratio, misdated_in_file
from tickerbook.prices.rules.file_prices import Adjusted, Undoing
from tickerbook.prices.rules.file_rows import FileRows
from tickerbook.prices.rules.periods import FEWEST_ROWS_TO_JUDGE, longer_period, other_period
from tickerbook.prices.rules.ticks import CENT, TickedBars

FRACTIONAL_SHARES_FROM = day_number(date(2026, 1, 1))  # The exchanges' tape had only whole shares before.
SCALED_DAYS = 10  # Closes are compared with the stored ones in blocks of about so many days.
FEWEST_SCALED_DAYS = 3
SMALLEST_SPLIT = 1.19  # Just under 6 for 5.
DEAREST_SHARE = 5_000_000  # The dearest share, Berkshire's class A, first passed 700,000 dollars in 2024.
BUSY_VOLUME = 10_000  # A stock that trades so many shares a day does not keep to nickels or quarters.
UNADJUSTED_ADVICE = "Download it again without that adjustment, which in yfinance is auto_adjust=False"


def find_fault(undoing: Undoing, rows: FileRows, stored: History, adjusted: Adjusted) -> str | None:
    """Run the checks in order, and return the first fault: its cause, and what the user can do."""
    fault = (
        _impossible_price(undoing.bars)
        or _dates_off_stored(undoing.bars, stored)
        or _misapplied_split(undoing, stored, adjusted)
        or _wrong_dividends(undoing, stored)
        or _dividends_off_ex_days(undoing, stored)
    )
    if fault:
        return fault
    if "traded_close" in rows.values:
        return None  # The other checks look for adjusted closes, and this file gives them as traded too.
    fault = (
        _scaled_against_stored(undoing.bars, {**stored.actions, **undoing.actions}, stored)
        or _split_undone_in_traded_closes(undoing, rows)
        or _closes_below_lows(undoing.bars)
        or _between_ticks(undoing, rows, stored, adjusted)
        or _fractional_volumes(undoing, rows)
        or _unlisted_reverse_split(undoing.bars, stored)
    )
    if fault or adjusted == "no":
        return fault
    return _later_reverse_split(undoing, rows, stored) or _may_be_adjusted_for_dividends(undoing, rows, stored)


def cause_of(fault: str | None) -> str | None:
    """A fault's first sentence, without the advice that follows it."""
    if fault is None:
        return None
    cause, _, _ = fault.partition(". ")
    return cause


def fault_of_archived_import(answer: PriceAnswer, stored: History) -> str | None:
    """Check an import that has already landed, against the history that it was added to. Return a fault's cause.

    The file itself is gone, so only the faults that still show in its archived bars can be found.
    """
    days = answer.bars["day"]
    prices = np.column_stack([answer.bars[name] for name in OHLC])
    if len(days) >= FEWEST_ROWS_TO_JUDGE:
        period = other_period(days) or longer_period(days, prices)
        if period:
            return f"its bars are {period}"
    if fault := file_days.misdating(days, prices[:, CLOSE]):
        return fault

    errors = ticks.rounding_of(prices) * answer.scale + prices[:, CLOSE] * ticks.SINGLE_PRECISION
    volumes = np.where(answer.bars["volume"] < 0, np.nan, answer.bars["volume"])
    bars = TickedBars(days, prices, errors, volumes)
    # Before a split that was undone, the file's own rounding is no longer known.
    is_checked = (later_ratios(days, answer.actions) == 1) & ~_agree_with_stored(bars, stored)
    days_off_ticks = ticks.between_ticks(bars.take(is_checked))
    if len(days_off_ticks):
        return f"its prices from {as_date(days_off_ticks[0])} are not whole cents, so they are adjusted"
    return cause_of(_scaled_against_stored(bars, {**stored.actions, **answer.actions}, stored))


def lacks_splits(undoing: Undoing, rows: FileRows, stored: History) -> bool:
    """Whether nothing says what splits the prices were adjusted for: not the file, the stored bars or the ticks."""
    is_covered = len(stored.bars) > 0 and stored.bars["day"][0] <= rows.days[0]
    if undoing.has_splits or is_covered or "traded_close" in rows.values:
        return False
    if not rows.shows_fractions:
        return True  # It may round to cents, so whole cents prove nothing.
    # Its whole cents look as if they were rounded, but the file is known to keep four decimals or more.
    errors = np.minimum(undoing.bars.errors, 5.1e-5 * undoing.factors + undoing.bars.closes * 2.6e-7)
    return not ticks.are_whole_cents(undoing.bars._replace(errors=errors))


def too_rounded(undoing: Undoing, rows: FileRows) -> Flags:
    """The bars that the file has rounded too much to give back a close within a cent or 0.1%.

    AAPL's 28.75 of 1980 is 0.13 once adjusted and rounded to cents, which would come back as 29.12.
    """
    rounding = ticks.rounding_of(rows.prices).min()
    if rows.shows_fractions:  # The file has at least three decimals, even if this ticker's rows show none.
        rounding = min(rounding, 0.0005)
    is_too_rounded: Flags = rounding * undoing.scales > np.maximum(1.01 * CENT, undoing.bars.closes / 1000)
    return is_too_rounded


def _impossible_price(bars: TickedBars) -> str | None:
    """A close that no share has had, as in another currency or after reverse splits that were not undone."""
    place = np.argmax(bars.closes)
    if bars.closes[place] <= DEAREST_SHARE:
        return None
    return (
        f"its close of {as_date(bars.days[place])} comes to {bars.closes[place]:,.0f}, which no share has cost. "
        "Its prices must be in dollars, and any reverse splits that they are adjusted for must be listed"
    )


def _dates_off_stored(bars: TickedBars, stored: History) -> str | None:
    """Closes that a vendor has for the day before or the day after."""
    vendors = stored.bars[stored.bars["rank"] != Rank.USERS_FILE]  # A file may correct the dates of an earlier one.
    fault = file_days.misdating_against(vendors, bars.days, bars.closes)
    return f"{fault}. {file_days.DATES_ADVICE}" if fault else None


def _misapplied_split(undoing: Undoing, stored: History, adjusted: Adjusted) -> str | None:
    """A split at which the closes do not move by its ratio, as closes that were traded do."""
    known = undoing.actions
    if adjusted != "no" and not undoing.has_splits:
        known = {**stored.actions, **undoing.actions}
    splits = actions_before(known, undoing.bars.days[-1] + 1)
    doubt = _doubt_of_splits(undoing.bars, splits)
    if not doubt:
        return None
    inverted = {key: each._replace(value=1 / each.value) for key, each in only_ratios(splits).items()}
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
    """Adjust closes as traded for these splits, and return a doubt if they then do not pass smoothly through each."""
    adjusted_bars = no_bars(len(bars.days))
    adjusted_bars["day"] = bars.days
    adjusted_bars["close"] = bars.closes / later_ratios(bars.days, splits)
    return last_split_doubt(adjusted_bars, splits)


def _dividends_off_ex_days(undoing: Undoing, stored: History) -> str | None:
    """Dividends on other days than the stored ones. If most that can be checked are, the rest will be too."""
    misdated = misdated_in_file(stored, undoing.actions, int(undoing.bars.days[0]), Rank.SCREENER)
    agreed = [day for day, kind in undoing.actions.keys() & stored.actions.keys() if kind == "dividend"]
    if len(misdated) <= len(agreed):
        return None
    day, ex_day = min(misdated.items())
    return (
        f"its dividends are not on their ex-days: that of {as_date(ex_day)} is on {as_date(day)}. Put each on its "
        "ex-day, or delete that column"
    )


def _wrong_dividends(undoing: Undoing, stored: History) -> str | None:
    """A column of dividends that is filled on most days, or is off the stored amounts by a split's ratio."""
    paid_on = {day for day, kind in undoing.actions if kind == "dividend"}
    if len(paid_on) > max(5, len(undoing.bars.days) / 2):
        return "most of its rows have a dividend. That column must have each payment on its ex-day alone"
    if changed := changed_by_a_ratio(stored.actions, undoing.actions):
        return f"{max(changed.values()).what}. Its dividends must be adjusted as its prices are"
    return None


def _scaled_against_stored(bars: TickedBars, actions: Actions, stored: History) -> str | None:
    """Closes that are all one fraction of the stored ones between two ex-days, as those adjusted for dividends are.

    Two vendors' closes can differ by a cent or two as well, but not by the same amount day after day.
    """
    in_file, in_stored = shared_places(bars.days, stored.bars["day"])
    days = bars.days[in_file]
    files_closes = bars.closes[in_file]
    stored_closes = stored.bars["close"][in_stored]
    all_errors = bars.errors[in_file] + PRICE_NOISE
    for block, next_dividend in _blocks_between_ex_days(days, dividends_of(actions)):
        new = files_closes[block]
        old = stored_closes[block]
        errors = all_errors[block]
        fraction = float(np.median(new / old))
        is_one_fraction = (np.abs(new - fraction * old) <= 2 * errors).all()
        shortfalls = old - new
        margin = CENT if len(block) < SCALED_DAYS else 0  # A few days can each be a cent lower by chance.
        is_lower = (shortfalls > errors + margin).all()
        # Even a single close shows it, if it is lower by just the dividend that goes ex on the next day.
        is_lower_by_the_dividend = abs(shortfalls[-1] - next_dividend) <= errors[-1] + next_dividend / 20
        if is_one_fraction and is_lower and (len(block) >= FEWEST_SCALED_DAYS or is_lower_by_the_dividend):
            return _scaling_in_words(days[block], fraction, stored)
    return None


def _blocks_between_ex_days(days: Numbers, dividends: dict[int, float]) -> Iterator[tuple[Numbers, float]]:
    """Cut the places of `days` into short blocks, none of which runs across an ex-day.

    Each comes with the dividend that goes ex just after it, or with NaN.
    """
    ends = [*np.searchsorted(days, list(dividends)), len(days)]
    starts = [0, *ends[:-1]]
    for start, end, amount in zip(starts, ends, [*dividends.values(), np.nan], strict=True):
        if end > start:
            *earlier, last = np.array_split(np.arange(start, end), max(1, (end - start) // SCALED_DAYS))
            for block in earlier:
                yield block, np.nan
            yield last, amount


def _scaling_in_words(days: Numbers, fraction: float, stored: History) -> str | None:
    """The fault of closes that are one fraction of the stored ones, or None if a split is the likelier cause.

    A split is left to `find_disagreement`, whose advice points to the options of the command.
    """
    ratios = [ratio for day, ratio in ratios_of(stored.actions).items() if day > days[-1]]
    if any(abs(fraction * np.prod(ratios[:count]) - 1) < 0.002 for count in range(1, len(ratios) + 1)):
        return None
    pays_dividends = any(kind == "dividend" for _, kind in stored.actions)
    if fraction < 1 / SMALLEST_SPLIT and not pays_dividends:
        return None
    return (
        f"its closes from {as_date(days[0])} to {as_date(days[-1])} are all {fraction:.4f} times the stored ones, so "
        f"they seem to be adjusted for dividends. {UNADJUSTED_ADVICE}"
    )


def _split_undone_in_traded_closes(undoing: Undoing, rows: FileRows) -> str | None:
    """A split that we have undone in closes which were never adjusted for it.

    A small split looks like a day's move. But the ratio of such closes to the file's adjusted close steps by it.
    """
    over_adjusted = rows.values["close"] / rows.column("adjusted_close")
    for before in np.flatnonzero(np.diff(undoing.factors)):
        split = np.log(undoing.factors[before] / undoing.factors[before + 1])
        step = np.log(over_adjusted[before] / over_adjusted[before + 1])
        if abs(step - split) < abs(split) / 20:
            return f"its closes are not adjusted for the split of {as_date(rows.days[before + 1])}. Pass --adjusted no"
    return None


def _closes_below_lows(bars: TickedBars) -> str | None:
    """Old closes that are below their days' lows, as where an adjusted close was put in the place of the close."""
    oldest = bars.oldest_stretch()
    is_below = oldest.closes < oldest.prices[:, LOW] - 2 * oldest.errors - CENT
    if is_below.sum() < max(ticks.FEWEST_BARS, len(is_below) / 4):
        return None
    return (
        f"its closes from {as_date(oldest.days[np.argmax(is_below)])} are below those days' lows, so they are adjusted"
    )


def _between_ticks(undoing: Undoing, rows: FileRows, stored: History, adjusted: Adjusted) -> str | None:
    """Prices that are not whole cents, on days for which no stored close bears them out."""
    bars = undoing.bars
    is_unchecked = ~_agree_with_stored(bars, stored)
    # Beside an adjusted close, the close is not adjusted for dividends, and what remains is a later split. The newest
    # bars show that, while before an old split a vendor's own prices can be poor.
    if undoing.has_splits and "adjusted_close" in rows.values:
        is_unchecked &= undoing.factors == undoing.factors[-1]
    days = ticks.between_ticks(bars.take(is_unchecked))
    if not len(days):
        return None
    closes = rows.values["close"][np.searchsorted(rows.days, days)]
    example = int(np.argmax(np.abs(closes - np.round(closes, 2)) > 1e-4))
    seen = f"its prices are not whole cents, such as the close of {closes[example]:.7g} on {as_date(days[example])}"
    if adjusted == "no":
        advice = f"{UNADJUSTED_ADVICE}, or for splits pass --adjusted splits"
        return f"{seen}, so they are adjusted for splits or dividends. {advice}"
    if "adjusted_close" in rows.values:
        return (
            f"{seen}, so they are adjusted for a split that is not known. Add a column of splits that runs until "
            "today, or if it is still listed, load its chart first"
        )
    return f"{seen}, so they are adjusted for dividends or splits that it does not list. {UNADJUSTED_ADVICE}"


def _fractional_volumes(undoing: Undoing, rows: FileRows) -> str | None:
    """Old volumes that are not whole shares. Some vendors adjust the volumes for dividends along with the prices."""
    oldest = undoing.bars.oldest_stretch()
    given = rows.column("volume")[: len(oldest.days)]
    traded = oldest.volumes
    is_fractional = (np.abs(given - np.rint(given)) > 0.001) & (oldest.days < FRACTIONAL_SHARES_FROM)
    # A split makes fractions too. Undoing it gives whole shares again, but for a rounding to one decimal.
    is_fractional &= np.abs(traded - np.rint(traded)) > 0.051 * traded / np.fmax(given, 1e-9)
    if is_fractional.sum() < max(2, len(given) / 4):
        return None
    place = np.argmax(is_fractional)
    return (
        f"its volumes are not whole shares, such as {given[place]:.12g} on {as_date(rows.days[place])}, so it seems to "
        f"be adjusted for dividends. {UNADJUSTED_ADVICE}"
    )


def _unlisted_reverse_split(bars: TickedBars, stored: History) -> str | None:
    """Old prices that move only in steps of several cents, as those adjusted for a reverse split do.

    Adjusted for its 1 for 25 of 2022, each of ABEO's prices of 2019 is a multiple of 25 cents.
    """
    oldest = bars.oldest_stretch()
    newest = bars.newest_stretch()
    if not ticks.show_a_reverse_split(oldest, last_close=newest.closes[-1]):
        return None
    # Such steps in the newest bars too are a thin stock's habit, or else the split came after the file's last day.
    is_busy = len(np.unique(newest.volumes[newest.volumes >= BUSY_VOLUME])) > ticks.BARS_IN_A_STRETCH / 2
    is_a_habit = ticks.are_multiplied(newest, fewest=2) and not is_busy
    if is_a_habit or _agree_with_stored(oldest, stored).any():
        return None
    return (
        f"its prices from {as_date(bars.days[0])} move only in steps of several cents, so they are adjusted for a "
        "reverse split. Give it a column of splits, and pass --adjusted splits"
    )


def _later_reverse_split(undoing: Undoing, rows: FileRows, stored: History) -> str | None:
    """The newest prices in steps of several cents, in a file that lists its splits.

    A column of splits lacks those after the file's last day, though the prices are adjusted for them.
    """
    newest = undoing.bars.newest_stretch()
    is_multiplied = undoing.has_splits and rows.shows_fractions and ticks.are_multiplied(newest)
    if is_multiplied and not _agree_with_stored(newest, stored).any():
        return (
            "its prices move only in steps of several cents, so they are adjusted for a reverse split that it does "
            "not list. Download it again until today"
        )
    return None


def _may_be_adjusted_for_dividends(undoing: Undoing, rows: FileRows, stored: History) -> str | None:
    """A file with the columns of one that is adjusted for dividends, where neither ticks nor stored closes can tell."""
    has_such_columns = undoing.has_splits and undoing.has_dividends and "adjusted_close" not in rows.values
    last_ex_day = max(dividends_of(undoing.actions), default=-np.inf)
    would_be_adjusted = undoing.bars.days < last_ex_day
    is_rounded = not rows.shows_fractions and would_be_adjusted.sum() >= ticks.FEWEST_BARS
    if has_such_columns and is_rounded and not _agree_with_stored(undoing.bars.take(would_be_adjusted), stored).any():
        return (
            "it has dividends and no Adj Close, like a file that is adjusted for them, and its prices are rounded too "
            f"much to show whether it is. {UNADJUSTED_ADVICE}"
        )
    return None


def _agree_with_stored(bars: TickedBars, stored: History) -> Flags:
    """Which bars have the close that is stored for their day, but for rounding."""
    in_file, in_stored = shared_places(bars.days, stored.bars["day"])
    agrees = np.zeros(len(bars.days), dtype=bool)
    differences = np.abs(bars.closes[in_file] - stored.bars["close"][in_stored])
    agrees[in_file] = differences <= bars.errors[in_file] + PRICE_NOISE
    return agrees
