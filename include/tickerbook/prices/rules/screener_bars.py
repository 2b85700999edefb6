"""From one security's rows of the screener to its bars, and the splits and dividends that their bases show."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from math import log
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tickerbook.array_types import Flags, Numbers
from tickerbook.prices.rules.bars import NO_VOLUME, Action, ActionKind, Actions, Bars, Floats, Mark, Rank, no_bars
from tickerbook.prices.rules.returns import JUMP
from tickerbook.prices.rules.screener_rows import HALF_A_CENT, NASDAQ, ROW, ScreenerRows, are_repeats

SPLIT = 1.24  # A base that is further than this from the close before shows a split. A nearer one shows cash.
WIDEST_ON_AN_EX_DAY = 2.5  # A close that is further than this from such a base puts the ratio in doubt.
LONGEST_HOLE = 5  # Trading days without a row. Over more, nothing shows that there was no split.
LONGEST_IDLE = 14  # Days. After more, a last trade says little of what a stock is worth.
_IDLE_DAY = np.dtype([("day", "i4"), ("traded_on", "i4")])
_SMALL_SPLITS = (log(5 / 4), log(4 / 3), log(3 / 2))


class StandingFiles(NamedTuple):
    """What is known of the files that stand, by a trading day's number among `days` and an exchange."""

    days: Numbers  # The trading days, from before the first file to the last.
    pull_ids: Numbers  # 0 where there is no file.
    sources: Numbers
    follow: Flags


@dataclass(frozen=True)
class ScreenerSeries:
    """What the screener says of one security. `bases` and `shares` have a value for each bar."""

    bars: Bars = field(default_factory=no_bars)
    bases: Floats = field(default_factory=lambda: np.empty(0))  # NaN where it cannot be compared with the close before.
    shares: Floats = field(default_factory=lambda: np.empty(0))
    actions: Actions = field(default_factory=dict)
    idle_days: Numbers = field(default_factory=lambda: np.empty(0, int))  # Those of its rows that are no bars.


class _Eves(NamedTuple):
    """For each bar, what is known of the close before it."""

    closes: Floats  # NaN for the first.
    are_comparable: Flags  # The bar's base is that close, adjusted only for the bar's own day.
    are_across_a_hole: Flags
    are_across_a_halt: Flags
    are_one_file_away: Flags  # The archive lacks the one day between.


def screen(eras: Sequence[ScreenerRows], files: StandingFiles, others: Bars) -> ScreenerSeries:
    """`eras` has its rows under each ticker, in order. `others` are its bars from other sources."""
    rows, turns, is_renamed = _one_a_day(eras, files)
    is_traded = _are_traded(rows, turns, files)
    if not is_traded.any():
        return ScreenerSeries()
    eves = _eves(rows, turns, is_renamed, is_traded, files, others)
    idle_days, rows, turns = rows["day"][~is_traded].astype(int), rows.compress(is_traded), turns[is_traded]
    bars, bases = _as_bars(rows, turns, files), np.where(eves.are_comparable, rows["base"], np.nan)
    actions = _infer_actions(bars, bases, eves, is_on_nasdaq=rows["exchange"] == NASDAQ)
    _mark_unchecked_moves(bars, bases, eves)
    screened = ScreenerSeries(bars, bases, rows["shares"].astype(float), actions, idle_days)
    # A base of a split's size may be the missing day's close, or may be adjusted for a split on the day after.
    is_plain_base = (rows["base"] > eves.closes / SPLIT) & (rows["base"] < eves.closes * SPLIT)
    places = np.flatnonzero(eves.are_one_file_away & ~eves.are_comparable & is_plain_base)
    return _with_missing_eves(screened, places, rows["base"][places], files.days[turns[places] - 1])


def recent_idle_days(screened: ScreenerSeries) -> NDArray[Any]:
    """The days on which it did not trade and its last trade was recent, each with the day of that trade."""
    places = np.searchsorted(screened.bars["day"], screened.idle_days) - 1
    idle = np.empty(len(places), _IDLE_DAY)
    idle["day"], idle["traded_on"] = screened.idle_days, screened.bars["day"][places]
    return idle.compress((places >= 0) & (idle["day"] - idle["traded_on"] <= LONGEST_IDLE))


def _are_traded(rows: ScreenerRows, turns: Numbers, files: StandingFiles) -> Flags:
    is_change_daily = files.follow[turns[1:], rows["exchange"][1:]] | (turns[1:] - turns[:-1] > 1)
    is_traded: Flags = rows["volume"] > 0
    is_traded[1:] &= ~are_repeats(rows[1:], rows[:-1], is_change_daily=is_change_daily)
    # MBT was halted, left the screener for ten weeks, and came back at its old price with some volume.
    is_unmoved = (rows["close"][1:] == rows["close"][:-1]) & (rows["base"][1:] == rows["close"][1:])
    is_traded[1:] &= ~(is_unmoved & (turns[1:] - turns[:-1] > LONGEST_HOLE + 1))
    return is_traded


def _eves(
    rows: ScreenerRows, turns: Numbers, is_renamed: Flags, is_traded: Flags, files: StandingFiles, others: Bars
) -> _Eves:
    """The rows that are no bars still show that the price stood, so a base can be compared across a halt."""
    since_last_row = _steps(turns, first=len(files.days))
    holes_so_far = np.cumsum((since_last_row > LONGEST_HOLE + 1).astype(int))[is_traded]
    is_across_a_hole = _steps(holes_so_far, first=1) > 0
    since_last_row, turns, exchanges = since_last_row[is_traded], turns[is_traded], rows["exchange"][is_traded]
    since_last_bar, bases = _steps(turns, first=len(files.days)), rows["base"][is_traded]
    closes = np.concatenate([[np.nan], rows["close"][is_traded][:-1]])
    # On its first day under a new ticker, a stock's base is not adjusted.
    can_follow = files.follow[turns, exchanges] & ~is_renamed[is_traded]
    has_eve = (since_last_row == 1) & ~is_across_a_hole
    is_one_file_away = (since_last_row == 2) & (files.pull_ids[turns - 1, exchanges] == 0) & ~is_renamed[is_traded]
    is_across_a_halt = since_last_bar > LONGEST_HOLE + 1
    if len(others):  # Where the screener lacks the day before, another source's close of it serves as well.
        others_closes = _closes_on(others, files.days[turns - 1])
        is_borrowed = (since_last_bar > 1) & ~np.isnan(others_closes)
        closes, has_eve = np.where(is_borrowed, others_closes, closes), has_eve | is_borrowed
        for flags in (is_across_a_hole, is_across_a_halt, is_one_file_away):
            flags[is_borrowed] = False
    is_unchanged = (np.abs(bases - closes) <= _rounding(closes)) & ~is_across_a_hole
    is_comparable = ((has_eve & can_follow) | is_unchanged) & (bases > 0)
    return _Eves(closes, is_comparable, is_across_a_hole, is_across_a_halt, is_one_file_away & ~is_across_a_hole)


def _steps(numbers: Numbers, first: int) -> Numbers:
    """From each number to the next, with `first` for the first."""
    steps = np.full(len(numbers), first)
    steps[1:] = numbers[1:] - numbers[:-1]
    return steps


def _one_a_day(eras: Sequence[ScreenerRows], files: StandingFiles) -> tuple[ScreenerRows, Numbers, Flags]:
    """The rows whose file stands, with their days' numbers, and which are the first under a new ticker."""
    rows = eras[0] if len(eras) == 1 else np.concatenate([np.empty(0, ROW), *eras])
    era_numbers = np.repeat(np.arange(len(eras)), [len(era) for era in eras])
    turns = np.minimum(np.searchsorted(files.days, rows["day"]), len(files.days) - 1)
    is_kept = (files.days[turns] == rows["day"]) & (files.pull_ids[turns, rows["exchange"]] > 0)
    # A stock that changes exchange can be in both files for some days. The exchange that it left repeats its last row.
    for second in np.flatnonzero(_steps(turns, first=1) == 0):
        earlier = rows[:second][rows["day"][:second] < rows["day"][second]]
        is_stale = (earlier["exchange"] == rows["exchange"][second]) & (earlier["volume"] == rows["volume"][second])
        if is_kept[second] and is_kept[second - 1]:
            is_kept[second if is_stale[-2:].any() else second - 1] = False
    return rows.compress(is_kept), turns[is_kept], _steps(era_numbers[is_kept], first=0) > 0


def _closes_on(bars: Bars, days: Numbers) -> Floats:
    places = np.minimum(np.searchsorted(bars["day"], days), len(bars) - 1)
    return np.where(bars["day"][places] == days, bars["close"][places], np.nan)


def _as_bars(rows: ScreenerRows, turns: Numbers, files: StandingFiles) -> Bars:
    bars = no_bars(len(rows))
    bars["open"] = bars["high"] = bars["low"] = np.nan
    bars["day"], bars["close"], bars["volume"] = rows["day"], rows["close"], rows["volume"]
    bars["pull_id"], bars["source"] = files.pull_ids[turns, rows["exchange"]], files.sources[turns, rows["exchange"]]
    bars["rank"] = Rank.SCREENER
    return bars


def _infer_actions(bars: Bars, bases: Floats, eves: _Eves, *, is_on_nasdaq: Flags) -> Actions:
    """Read each difference between a base and the close before, and mark the bars whose dividends that leaves unknown.

    AMZN closed at 2447.00 and then had a base of 122.35, which is 20 for 1. AAPL's 172.90 and 172.68 are a dividend of
    0.22. Regular dividends show only on Nasdaq, so a base that equals the close before proves nothing elsewhere.
    """
    actions: dict[tuple[int, ActionKind], Action] = {}
    marks, closes_before, drops = bars["marks"], eves.closes, eves.closes - bases
    marks[np.isnan(bases) | ~is_on_nasdaq] |= Mark.DIVIDENDS_UNKNOWN
    is_split = (closes_before > bases * SPLIT) | (closes_before < bases / SPLIT)
    # A last sale of 10.005 can be followed by a base of 10.00. After a whole cent, half a cent is a dividend.
    is_whole_cent = np.abs(closes_before - np.round(closes_before, 2)) < 1e-6
    for place in np.flatnonzero(is_split | (np.abs(drops) > HALF_A_CENT) | (is_whole_cent & (drops > 0.004))):
        bar = bars[place]
        day, close, source, pull_id = int(bar["day"]), float(bar["close"]), int(bar["source"]), int(bar["pull_id"])
        before, base = float(closes_before[place]), float(bases[place])
        if not is_split[place] and base < before:
            actions[day, "dividend"] = Action(round(before - base, 4), source, pull_id, Rank.SCREENER)
            marks[place] &= ~Mark.DIVIDENDS_UNKNOWN
        elif not is_split[place]:
            marks[place] |= Mark.DIVIDENDS_UNKNOWN  # No action raises a base a little, so it cannot be read.
        elif abs(log(close / base)) < abs(log(close / before)):
            actions[day, "ratio"] = Action(_simplest_ratio(before, base), source, pull_id, Rank.SCREENER)
            if abs(log(close / base)) > log(WIDEST_ON_AN_EX_DAY):
                marks[place] |= Mark.SPLIT_IN_DOUBT  # CTK's base shows 1 for 50, where it was 1 for 13.
        else:
            marks[place] |= Mark.SPLIT_IN_DOUBT  # The price has not gone where such a split would take it.
    return actions


def _simplest_ratio(before: float, base: float) -> float:
    """A base is rounded, so 891.29 over 297.0967 is taken for 3."""
    ratio = before / base
    size, slack = max(ratio, 1 / ratio), _rounding(before) / before + _rounding(base) / base
    for most in (1, 2, 4, 10):
        simple = Fraction(size).limit_denominator(most)
        if abs(simple / size - 1) <= slack:
            return float(simple if ratio > 1 else 1 / simple)
    return round(ratio, 6)


def _rounding(prices: Floats | float) -> Floats:
    """Prices under a dollar have four decimals. A dearer one's last sale can be half a cent from its official close."""
    return np.where(prices >= 1, HALF_A_CENT, 0.000101)


def _mark_unchecked_moves(bars: Bars, bases: Floats, eves: _Eves) -> None:
    """A base that shows no split bears a fall out. Without a base, a move of a split's size is withheld.

    A rise is left to the test of its volume, since the screener misses some reverse splits, such as VIVK's.
    """
    marks, closes = bars["marks"], bars["close"]
    marks[closes < bases] |= Mark.CONFIRMED
    for place in np.flatnonzero(~eves.are_comparable & ~eves.are_across_a_hole):
        move = abs(log(closes[place] / eves.closes[place]))
        is_like_a_small_split = closes[place] > 5 and any(abs(move - size) < 0.02 for size in _SMALL_SPLITS)
        if move > log(JUMP) or is_like_a_small_split:
            marks[place] |= Mark.SPLIT_IN_DOUBT
    # DBD came back from its bankruptcy at 82 times its last price, as new stock.
    marks[eves.are_across_a_hole | (eves.are_across_a_halt & (closes > eves.closes * JUMP))] |= Mark.GAP


def _with_missing_eves(screened: ScreenerSeries, places: Numbers, bases: Floats, eves: Numbers) -> ScreenerSeries:
    """Where the archive lacks a day, the next day's bases are its closes. They have no volume, and are marked."""
    if not len(places):
        return screened
    order = np.sort(np.concatenate([np.arange(len(screened.bars)), places]))  # Each such bar is there twice.
    bars, own_bases, shares = screened.bars.take(order), screened.bases[order], screened.shares[order]
    filled = places + np.arange(len(places))
    bars["day"][filled], bars["close"][filled], bars["volume"][filled] = eves, bases, NO_VOLUME
    bars["marks"][filled] = Mark.INFERRED | Mark.DIVIDENDS_UNKNOWN
    bars["marks"][filled + 1] &= ~Mark.SPLIT_IN_DOUBT
    shares[filled] = shares[filled - 1]
    return replace(screened, bars=bars, bases=own_bases, shares=shares)
