"""From one security's rows of the screener to its bars, and the splits and dividends that their bases show."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from math import log
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tickerbook.prices.rules.bars import NO_VOLUME, Action, Actions, Bars, Floats, Kind, Mark, Rank, no_bars
from tickerbook.prices.rules.returns import JUMP
from tickerbook.prices.rules.screener_rows import HALF_A_CENT, NASDAQ, ROW, Flags, Rows, are_repeats

Numbers = NDArray[np.int64]

SPLIT = 1.24  # A base that is further than this from the close before shows a split. A nearer one shows cash.
LONGEST_HOLE = 5  # Trading days without a row. Over more, nothing shows that there was no split.
_SMALL_SPLITS = np.log([5 / 4, 4 / 3, 3 / 2])


class Files(NamedTuple):
    """What is known of the files that stand, by a trading day's number among `days` and an exchange."""

    days: Numbers  # The trading days, from before the first file to the last.
    pull_ids: Numbers  # 0 where there is no file.
    sources: Numbers
    follow: Flags


@dataclass(frozen=True)
class Screened:
    """What the screener says of one security. Each array has a value for each bar."""

    bars: Bars = field(default_factory=no_bars)
    bases: Floats = field(default_factory=lambda: np.empty(0))  # NaN where it cannot be compared with the close before.
    shares: Floats = field(default_factory=lambda: np.empty(0))
    actions: Actions = field(default_factory=dict)


def screen(eras: Sequence[Rows], files: Files, others: Bars) -> Screened:
    """`eras` has its rows under each ticker, in order. `others` are its bars from other sources."""
    rows, turns, is_renamed = _one_a_day(eras, files)
    if not len(rows):
        return Screened()
    exchanges = rows["exchange"]
    follows = files.follow[turns, exchanges]
    turns_since = np.diff(turns, prepend=turns[0] - 10**6)
    is_idle = rows["volume"] == 0
    is_idle[1:] |= are_repeats(rows[1:], rows[:-1], is_change_daily=follows[1:] | (turns_since[1:] > 1))
    if is_idle.all():
        return Screened()
    has_own_eve = (turns_since == 1) & ~is_renamed
    lacks_only_its_eve = (turns_since == 2) & (files.pull_ids[turns - 1, exchanges] == 0) & ~is_renamed
    is_after_a_hole = np.diff(np.cumsum(turns_since > LONGEST_HOLE + 1)[~is_idle], prepend=0) > 0

    kept = ~is_idle
    rows, turns = rows[kept], turns[kept]
    closes_before = np.append(np.nan, rows["close"][:-1])
    can_compare = (has_own_eve & follows)[kept] & ~is_after_a_hole
    # Where the screener lacks the day before, another source's close of it serves as well.
    others_eves = _closes_on(others, files.days[turns - 1])
    has_others_eve = (np.diff(turns, prepend=-1) > 1) & ~np.isnan(others_eves)
    closes_before = np.where(has_others_eve, others_eves, closes_before)
    can_compare |= has_others_eve & (follows & ~is_renamed)[kept]
    is_after_a_hole &= ~has_others_eve
    can_compare |= (np.abs(rows["base"] - closes_before) <= HALF_A_CENT) & ~is_after_a_hole
    can_compare &= rows["base"] > 0

    bars = _as_bars(rows, turns, files)
    bases = np.where(can_compare, rows["base"], np.nan)
    was_halted = np.diff(turns, prepend=turns[0]) > LONGEST_HOLE + 1
    actions = _infer_actions(bars, bases, closes_before, rows["exchange"] == NASDAQ, was_halted & ~has_others_eve)
    _mark_unchecked_moves(bars, bases, closes_before, is_after_a_hole)
    screened = Screened(bars, bases, rows["shares"].astype(float), actions)
    is_fillable = lacks_only_its_eve[kept] & ~can_compare & ~is_after_a_hole & ~has_others_eve
    is_fillable &= (rows["base"] > closes_before / SPLIT) & (rows["base"] < closes_before * SPLIT)
    return _with_missing_eves(screened, np.flatnonzero(is_fillable), rows["base"], files.days[turns - 1])


def _one_a_day(eras: Sequence[Rows], files: Files) -> tuple[Rows, Numbers, Flags]:
    """The rows whose file stands, with their days' numbers, and which are the first under a new ticker."""
    rows = np.concatenate(eras) if eras else np.empty(0, ROW)
    era_numbers = np.repeat(np.arange(len(eras)), [len(era) for era in eras])
    turns = np.minimum(np.searchsorted(files.days, rows["day"]), len(files.days) - 1)
    is_kept = (files.days[turns] == rows["day"]) & (files.pull_ids[turns, rows["exchange"]] > 0)
    # A stock that changes exchange can be in both files for some days. The exchange that it left repeats its last row.
    for second in np.flatnonzero(np.diff(turns) == 0) + 1:
        earlier = rows[:second][rows["day"][:second] < rows["day"][second]]
        is_stale = (earlier["exchange"] == rows["exchange"][second]) & (earlier["volume"] == rows["volume"][second])
        if is_kept[second] and is_kept[second - 1]:
            is_kept[second if is_stale[-2:].any() else second - 1] = False
    return rows[is_kept], turns[is_kept], np.diff(era_numbers[is_kept], prepend=era_numbers[is_kept][:1]) > 0


def _closes_on(bars: Bars, days: Numbers) -> Floats:
    if not len(bars):
        return np.full(len(days), np.nan)
    places = np.minimum(np.searchsorted(bars["day"], days), len(bars) - 1)
    return np.where(bars["day"][places] == days, bars["close"][places], np.nan)


def _as_bars(rows: Rows, turns: Numbers, files: Files) -> Bars:
    bars = no_bars(len(rows))
    bars["open"] = bars["high"] = bars["low"] = np.nan
    bars["day"], bars["close"], bars["volume"] = rows["day"], rows["close"], rows["volume"]
    bars["pull_id"], bars["source"] = files.pull_ids[turns, rows["exchange"]], files.sources[turns, rows["exchange"]]
    bars["rank"] = Rank.SCREENER
    return bars


def _infer_actions(bars: Bars, bases: Floats, closes_before: Floats, is_on_nasdaq: Flags, was_halted: Flags) -> Actions:
    """Read each difference between a base and the close before, and mark the bars whose dividends that leaves unknown.

    AMZN closed at 2447.00 and then had a base of 122.35, which is 20 for 1. AAPL's 172.90 and 172.68 are a dividend of
    0.22. Regular dividends show only on Nasdaq, so a base that equals the close before proves nothing elsewhere.
    """
    actions: dict[tuple[int, Kind], Action] = {}
    marks, drops = bars["marks"], closes_before - bases
    marks[np.isnan(bases) | ~is_on_nasdaq] |= Mark.DIVIDENDS_UNKNOWN
    marks[was_halted & (bars["close"] > closes_before * JUMP)] |= Mark.GAP  # It may be new stock after a bankruptcy.
    is_split = (closes_before > bases * SPLIT) | (closes_before < bases / SPLIT)
    # A last sale of 10.005 can be followed by a base of 10.00. After a whole cent, half a cent is a dividend.
    is_whole_cent = np.abs(closes_before - np.round(closes_before, 2)) < 1e-6
    for place in np.flatnonzero(is_split | (np.abs(drops) > HALF_A_CENT) | (is_whole_cent & (drops > 0.004))):
        day, close, source, pull_id = bars[["day", "close", "source", "pull_id"]][place].item()
        before, base = float(closes_before[place]), float(bases[place])
        if not is_split[place] and base < before:
            actions[day, "dividend"] = Action(round(before - base, 4), source, pull_id, Rank.SCREENER)
            marks[place] &= ~Mark.DIVIDENDS_UNKNOWN
        elif not is_split[place]:
            marks[place] |= Mark.DIVIDENDS_UNKNOWN  # No action raises a base a little, so it cannot be read.
        elif abs(log(close / base)) < abs(log(close / before)):
            actions[day, "ratio"] = Action(_simplest_ratio(before, base), source, pull_id, Rank.SCREENER)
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


def _rounding(price: float) -> float:
    """Prices under a dollar have four decimals. A dearer one's last sale can be half a cent from its official close."""
    return HALF_A_CENT if price >= 1 else 0.000101


def _mark_unchecked_moves(bars: Bars, bases: Floats, closes_before: Floats, is_after_a_hole: Flags) -> None:
    """A base that shows no split bears a fall out. Without a base, a move of a split's size is withheld.

    A rise is left to the test of its volume, since the screener misses some reverse splits, such as VIVK's.
    """
    marks, moves = bars["marks"], np.abs(np.log(bars["close"] / closes_before))
    marks[bars["close"] < bases] |= Mark.CONFIRMED
    is_like_a_small_split = (np.abs(moves[:, None] - _SMALL_SPLITS) < 0.02).any(axis=1) & (bars["close"] > 5)
    marks[np.isnan(bases) & ((moves > log(JUMP)) | is_like_a_small_split) & ~is_after_a_hole] |= Mark.SPLIT_IN_DOUBT
    marks[is_after_a_hole] |= Mark.GAP


def _with_missing_eves(screened: Screened, places: Numbers, bases: Floats, eves: Numbers) -> Screened:
    """Where the archive lacks a day, the next day's bases are its closes. They have no volume, and are marked."""
    if not len(places):
        return screened
    bars, filled = screened.bars.copy(), screened.bars[places]
    filled["day"], filled["close"], filled["volume"] = eves[places], np.round(bases[places], 4), NO_VOLUME
    filled["marks"] = Mark.INFERRED | Mark.DIVIDENDS_UNKNOWN
    bars["marks"][places] &= ~Mark.SPLIT_IN_DOUBT
    return Screened(
        np.insert(bars, places, filled),
        np.insert(screened.bases, places, np.nan),
        np.insert(screened.shares, places, screened.shares[places - 1]),
        screened.actions,
    )
