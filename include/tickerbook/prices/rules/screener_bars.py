"""From one security's rows of Nasdaq's screener to its bars, and to the splits and dividends that the rows show.

The screener has a file for each day and exchange, with each stock's last sale and its change. A row's *base* is that
price less that change: the close before, adjusted for any action of the row's day. So a base that differs from the
close before shows an action.

A *day index* is a day's place among the trading days, so that those of a Friday and the next Monday differ by one. A
*hole* is a long run of days without rows. A *halt* is such a run without trades, whether or not it has rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from math import log
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tickerbook.array_types import Flags, Numbers
from tickerbook.prices.rules.bars import NO_VOLUME, Action, ActionKey, Actions, Bars, Floats, Mark, Rank, no_bars
from tickerbook.prices.rules.returns import JUMP, LOWEST_PRICE_OF_SMALL_SPLITS
from tickerbook.prices.rules.screener_rows import HALF_A_CENT, NASDAQ, SCREENER_ROW, ScreenerRows, are_repeats

SPLIT_FACTOR = 1.24  # A base that is further than this from the close before shows a split. A nearer one shows cash.
WIDEST_ON_AN_EX_DAY = 2.5  # A close that is further than this from such a base puts the ratio in doubt.
LONGEST_HOLE = 5  # Trading days without a row. Over more, nothing shows that there was no split.
LONGEST_IDLE = 14  # Days. After more, a last trade says little of what a stock is worth.
_IDLE_DAY = np.dtype([("day", "i4"), ("traded_on", "i4")])
_SMALL_SPLITS = (log(5 / 4), log(4 / 3), log(3 / 2))


class FileGrid(NamedTuple):
    """The screener's unretracted files, as tables with a row for each day index and a column for each exchange."""

    days: Numbers  # The trading days, from before the first file to the last.
    pull_ids: Numbers  # 0 where there is no file.
    sources: Numbers
    follows: Flags  # The file's changes are measured from the closes of the day before, so its bases can be read.


@dataclass(frozen=True)
class ScreenerSeries:
    """What the screener says of one security. `bases` and `shares` have a value for each bar."""

    bars: Bars = field(default_factory=no_bars)
    bases: Floats = field(default_factory=lambda: np.empty(0))  # NaN where it cannot be compared with the close before.
    shares: Floats = field(default_factory=lambda: np.empty(0))
    actions: Actions = field(default_factory=dict)
    idle_days: Numbers = field(default_factory=lambda: np.empty(0, int))  # The days with a row but no trade.


class _ClosesBefore(NamedTuple):
    """For each bar, what is known of the close before it."""

    closes: Floats  # NaN for the first.
    are_comparable: Flags  # The bar's base is that close, adjusted only for the bar's own day.
    are_across_a_hole: Flags
    are_across_a_halt: Flags
    are_one_file_away: Flags  # The archive lacks the one day between.


def screener_series_of(eras: Sequence[ScreenerRows], files: FileGrid, others: Bars) -> ScreenerSeries:
    """Turn one security's rows into its bars and inferred actions.

    `eras` has its rows under each of its tickers, in order. `others` are its bars from other sources.
    """
    rows, day_indexes, is_renamed = _one_a_day(eras, files)
    is_traded = _are_traded(rows, day_indexes, files)
    if not is_traded.any():
        return ScreenerSeries()
    before = _closes_before(rows, day_indexes, is_renamed, is_traded, files, others)
    idle_days = rows["day"][~is_traded].astype(int)
    rows = rows.compress(is_traded)
    day_indexes = day_indexes[is_traded]

    bars = _as_bars(rows, day_indexes, files)
    bases = np.where(before.are_comparable, rows["base"], np.nan)
    actions = _infer_actions(bars, bases, before.closes, is_on_nasdaq=rows["exchange"] == NASDAQ)
    _mark_unchecked_moves(bars, bases, before)
    screened = ScreenerSeries(bars, bases, rows["shares"].astype(float), actions, idle_days)

    # Where the archive lacks one day, the next day's base is that day's close. But a base that is a split's size away
    # from the last close may instead be adjusted for a split, so it gives no bar.
    is_plain_base = (rows["base"] > before.closes / SPLIT_FACTOR) & (rows["base"] < before.closes * SPLIT_FACTOR)
    places = np.flatnonzero(before.are_one_file_away & ~before.are_comparable & is_plain_base)
    return _with_inferred_bars(screened, places, closes=rows["base"][places], days=files.days[day_indexes[places] - 1])


def recent_idle_days(screened: ScreenerSeries) -> NDArray[Any]:
    """The days on which a security did not trade and its last trade was recent, each with the day of that trade."""
    last_trades = np.searchsorted(screened.bars["day"], screened.idle_days) - 1
    idle = np.empty(len(last_trades), _IDLE_DAY)
    idle["day"] = screened.idle_days
    idle["traded_on"] = screened.bars["day"][last_trades]
    return idle.compress((last_trades >= 0) & (idle["day"] - idle["traded_on"] <= LONGEST_IDLE))


def _one_a_day(eras: Sequence[ScreenerRows], files: FileGrid) -> tuple[ScreenerRows, Numbers, Flags]:
    """Join a security's rows under all its tickers, keeping one a day and none of a retracted file.

    Return those rows, their day indexes, and which of them are the first under a new ticker.
    """
    rows = eras[0] if len(eras) == 1 else np.concatenate([np.empty(0, SCREENER_ROW), *eras])
    era_numbers = np.repeat(np.arange(len(eras)), [len(era) for era in eras])
    day_indexes = np.minimum(np.searchsorted(files.days, rows["day"]), len(files.days) - 1)
    is_kept = (files.days[day_indexes] == rows["day"]) & (files.pull_ids[day_indexes, rows["exchange"]] > 0)

    # A stock that changes exchange can be in both files for some days. The exchange that it left repeats its last row.
    for second in np.flatnonzero(_steps(day_indexes, first=1) == 0):
        first = second - 1
        if not (is_kept[first] and is_kept[second]):
            continue
        earlier = rows[:second][rows["day"][:second] < rows["day"][second]][-2:]
        is_repeated = (earlier["exchange"] == rows["exchange"][second]) & (earlier["volume"] == rows["volume"][second])
        stale = second if is_repeated.any() else first
        is_kept[stale] = False
    is_renamed = _steps(era_numbers[is_kept], first=0) > 0
    return rows.compress(is_kept), day_indexes[is_kept], is_renamed


def _are_traded(rows: ScreenerRows, day_indexes: Numbers, files: FileGrid) -> Flags:
    """Which rows show a trade. The screener goes on repeating the last row of a halted or dead stock."""
    days_since_last_row = day_indexes[1:] - day_indexes[:-1]
    is_change_daily = files.follows[day_indexes[1:], rows["exchange"][1:]] | (days_since_last_row > 1)
    is_traded: Flags = rows["volume"] > 0
    is_traded[1:] &= ~are_repeats(rows[1:], rows[:-1], is_change_daily=is_change_daily)
    # MBT was halted, left the screener for ten weeks, and came back at its old price with some volume.
    is_unmoved = (rows["close"][1:] == rows["close"][:-1]) & (rows["base"][1:] == rows["close"][1:])
    is_traded[1:] &= ~(is_unmoved & (days_since_last_row > LONGEST_HOLE + 1))
    return is_traded


def _closes_before(
    rows: ScreenerRows, day_indexes: Numbers, is_renamed: Flags, is_traded: Flags, files: FileGrid, others: Bars
) -> _ClosesBefore:
    """For each row that shows a trade, find the close before it, and whether its base can be compared with that.

    The rows without a trade still show that the price stood, so a base can be compared across a halt.
    """
    since_last_row = _steps(day_indexes, first=len(files.days))
    holes_so_far = np.cumsum((since_last_row > LONGEST_HOLE + 1).astype(int))

    # From here on, each array has a value for each row with a trade.
    is_across_a_hole = _steps(holes_so_far[is_traded], first=1) > 0
    since_last_row = since_last_row[is_traded]
    day_indexes = day_indexes[is_traded]
    is_renamed = is_renamed[is_traded]
    exchanges = rows["exchange"][is_traded]
    bases = rows["base"][is_traded]
    closes = np.concatenate([[np.nan], rows["close"][is_traded][:-1]])
    since_last_bar = _steps(day_indexes, first=len(files.days))
    has_day_before = (since_last_row == 1) & ~is_across_a_hole
    is_one_file_away = (since_last_row == 2) & (files.pull_ids[day_indexes - 1, exchanges] == 0) & ~is_renamed
    is_across_a_halt = since_last_bar > LONGEST_HOLE + 1

    if len(others):  # Where the screener lacks the day before, another source's close of it serves as well.
        others_closes = _closes_on(others, files.days[day_indexes - 1])
        is_borrowed = (since_last_bar > 1) & ~np.isnan(others_closes)
        closes = np.where(is_borrowed, others_closes, closes)
        has_day_before |= is_borrowed
        for flags in (is_across_a_hole, is_across_a_halt, is_one_file_away):
            flags[is_borrowed] = False

    # On its first day under a new ticker, a stock's base is not adjusted.
    is_base_readable = files.follows[day_indexes, exchanges] & ~is_renamed
    is_unchanged = (np.abs(bases - closes) <= _rounding(closes)) & ~is_across_a_hole
    is_comparable = ((has_day_before & is_base_readable) | is_unchanged) & (bases > 0)
    return _ClosesBefore(
        closes, is_comparable, is_across_a_hole, is_across_a_halt, is_one_file_away & ~is_across_a_hole
    )


def _steps(numbers: Numbers, first: int) -> Numbers:
    """Each number less the one before it. The first has none before it, and gets `first`."""
    steps = np.full(len(numbers), first)
    steps[1:] = numbers[1:] - numbers[:-1]
    return steps


def _closes_on(bars: Bars, days: Numbers) -> Floats:
    """The close of each of these days, or NaN where there is no bar."""
    places = np.minimum(np.searchsorted(bars["day"], days), len(bars) - 1)
    return np.where(bars["day"][places] == days, bars["close"][places], np.nan)


def _as_bars(rows: ScreenerRows, day_indexes: Numbers, files: FileGrid) -> Bars:
    """A bar for each row, with the pull and the source of the row's file. The screener has no open, high or low."""
    bars = no_bars(len(rows))
    bars["open"] = bars["high"] = bars["low"] = np.nan
    bars["day"] = rows["day"]
    bars["close"] = rows["close"]
    bars["volume"] = rows["volume"]
    bars["pull_id"] = files.pull_ids[day_indexes, rows["exchange"]]
    bars["source"] = files.sources[day_indexes, rows["exchange"]]
    bars["rank"] = Rank.SCREENER
    return bars


def _infer_actions(bars: Bars, bases: Floats, closes_before: Floats, *, is_on_nasdaq: Flags) -> Actions:
    """Read each difference between a base and the close before as an action, and mark the bars that leave a doubt.

    AMZN closed at 2447.00 and then had a base of 122.35, which is 20 for 1. AAPL's 172.90 and 172.68 are a dividend of
    0.22. Regular dividends show only on Nasdaq, so a base that equals the close before proves nothing elsewhere.
    """
    marks = bars["marks"]
    marks[np.isnan(bases) | ~is_on_nasdaq] |= Mark.DIVIDENDS_UNKNOWN
    drops = closes_before - bases
    is_split = (closes_before > bases * SPLIT_FACTOR) | (closes_before < bases / SPLIT_FACTOR)
    # A last sale of 10.005 can be followed by a base of 10.00. After a whole cent, half a cent is a dividend.
    is_whole_cent = np.abs(closes_before - np.round(closes_before, 2)) < 1e-6
    is_beyond_rounding = (np.abs(drops) > HALF_A_CENT) | (is_whole_cent & (drops > 0.004))

    actions: dict[ActionKey, Action] = {}
    for place in np.flatnonzero(is_split | is_beyond_rounding):
        bar = bars[place]
        day = int(bar["day"])
        close = float(bar["close"])
        source = int(bar["source"])
        pull_id = int(bar["pull_id"])
        before = float(closes_before[place])
        base = float(bases[place])
        if not is_split[place] and base < before:
            actions[day, "dividend"] = Action(round(before - base, 4), source, pull_id, Rank.SCREENER)
            marks[place] &= ~Mark.DIVIDENDS_UNKNOWN
        elif not is_split[place]:
            marks[place] |= Mark.DIVIDENDS_UNKNOWN  # No action raises a base a little, so it cannot be read.
        elif abs(log(close / base)) < abs(log(close / before)):  # The price has followed the base, as at a split.
            actions[day, "ratio"] = Action(_simplest_ratio(before, base), source, pull_id, Rank.SCREENER)
            if abs(log(close / base)) > log(WIDEST_ON_AN_EX_DAY):
                marks[place] |= Mark.SPLIT_IN_DOUBT  # CTK's base shows 1 for 50, where it was 1 for 13.
        else:
            marks[place] |= Mark.SPLIT_IN_DOUBT  # The price has not gone where such a split would take it.
    return actions


def _simplest_ratio(close_before: float, base: float) -> float:
    """The simplest split that takes a close to a base. A base is rounded, so 891.29 over 297.0967 is taken for 3."""
    ratio = close_before / base
    size = max(ratio, 1 / ratio)
    slack = _rounding(close_before) / close_before + _rounding(base) / base
    for largest_denominator in (1, 2, 4, 10):
        simple = Fraction(size).limit_denominator(largest_denominator)
        if abs(simple / size - 1) <= slack:
            return float(simple if ratio > 1 else 1 / simple)
    return round(ratio, 6)


def _rounding(prices: Floats | float) -> Floats:
    """By how much each of the screener's prices can be off.

    Prices under a dollar have four decimals. A dearer stock's last sale can be half a cent from its official close.
    """
    return np.where(prices >= 1, HALF_A_CENT, 0.000101)


def _mark_unchecked_moves(bars: Bars, bases: Floats, before: _ClosesBefore) -> None:
    """Mark the falls that a base confirms, the moves of a split's size that no base can check, and the gaps.

    A base that shows no split confirms a fall. It does not confirm a rise, since the screener misses some reverse
    splits, such as VIVK's. A rise is therefore judged later, by its volume.
    """
    marks = bars["marks"]
    closes = bars["close"]
    marks[closes < bases] |= Mark.CONFIRMED
    for place in np.flatnonzero(~before.are_comparable & ~before.are_across_a_hole):
        move = abs(log(closes[place] / before.closes[place]))
        is_dear_enough = closes[place] > LOWEST_PRICE_OF_SMALL_SPLITS
        is_like_a_small_split = is_dear_enough and any(abs(move - size) < 0.02 for size in _SMALL_SPLITS)
        if move > log(JUMP) or is_like_a_small_split:
            marks[place] |= Mark.SPLIT_IN_DOUBT
    # DBD came back from its bankruptcy at 82 times its last price, as new stock.
    may_be_new_stock = before.are_across_a_halt & (closes > before.closes * JUMP)
    marks[before.are_across_a_hole | may_be_new_stock] |= Mark.GAP


def _with_inferred_bars(screened: ScreenerSeries, places: Numbers, closes: Floats, days: Numbers) -> ScreenerSeries:
    """Insert a bar with one of these closes and days before each of `places`. Each has no volume, and is marked."""
    if not len(places):
        return screened
    # Each bar at one of the places is taken twice, and its first copy becomes the new bar.
    order = np.sort(np.concatenate([np.arange(len(screened.bars)), places]))
    bars = screened.bars.take(order)
    bases = screened.bases[order]
    shares = screened.shares[order]
    inserted = places + np.arange(len(places))
    bars["day"][inserted] = days
    bars["close"][inserted] = closes
    bars["volume"][inserted] = NO_VOLUME
    bars["marks"][inserted] = Mark.INFERRED | Mark.DIVIDENDS_UNKNOWN
    bars["marks"][inserted + 1] &= ~Mark.SPLIT_IN_DOUBT  # The next bar's move is now measured from its own base.
    shares[inserted] = shares[inserted - 1]
    return replace(screened, bars=bars, bases=bases, shares=shares)
