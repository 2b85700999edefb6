"""An index's history from a user's files, which may give spells, lists of members on some days, or changes."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from datetime import date, timedelta
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from tickerbook.errors import TickerbookError
from tickerbook.trading_days import DAY
from tickerbook.universe.members.rules import INDEX_SIZES, MemberSpell, Move, is_sized_like

LONGEST_WITHOUT_REMOVAL = timedelta(days=730)
LONGEST_WITHOUT_CHANGE = timedelta(days=550)
LONG_WEEKEND = timedelta(days=4)
FORCE = "If that is really so, pass --force."

Members = Mapping[str, str]  # Names by ticker.


class MembershipFiles(NamedTuple):
    spells: Sequence[MemberSpell] = ()
    snapshots: Mapping[date, Members] = {}
    moves: Sequence[Move] = ()


class Interval(NamedTuple):
    first_day: date
    last_day: date


class MembershipHistory(NamedTuple):
    spells: Sequence[MemberSpell]
    first_day: date
    last_day: date
    # Between these pairs of snapshots, a change counts from the later one, though it may have come any day before.
    undated: Sequence[Interval] = ()
    list_days: Sequence[date] = ()  # Those of its snapshots.

    def members_on(self, day: date) -> dict[str, str]:
        return {s.ticker: s.name for s in self.spells if (s.added_on or date.min) <= day < (s.removed_on or date.max)}

    @property
    def member_days(self) -> int:
        """How much it tells: the sum of its members over its days."""
        end = self.last_day + DAY
        return sum(
            max(0, (min(spell.removed_on or end, end) - max(spell.added_on or date.min, self.first_day)).days)
            for spell in self.spells
        )


def from_spells(spells: Sequence[MemberSpell], since: date | None) -> MembershipHistory:
    days = [day for spell in spells for day in (spell.added_on, spell.removed_on) if day]
    first_day = since or min(days)
    return MembershipHistory(spells, first_day, max([first_day, *days]))


def from_snapshots(snapshots: Mapping[date, Members]) -> MembershipHistory:
    days = sorted(snapshots)
    usual = median(map(len, snapshots.values()))
    if short := next((day for day in days if len(snapshots[day]) < usual / 2 or (usual < 2 < len(days))), None):
        raise TickerbookError(
            f"The list of {short} has only {len(snapshots[short])} of the members. Each day needs its whole list, "
            "unless a column says whether a row is an addition or a removal."
        )
    moves = [move for last, day in pairwise(days) for move in _differences(snapshots[last], snapshots[day], day)]
    spells = _spells([MemberSpell(ticker, name, None) for ticker, name in snapshots[days[0]].items()], moves)
    return MembershipHistory(spells, days[0], days[-1], _undated(snapshots, days), days)


def with_changes(known: MembershipHistory, moves: Sequence[Move]) -> tuple[MembershipHistory, list[str]]:
    """The history with changes applied before it, after it and between its snapshots, and the changes that do not fit.

    Where the history already dates its own changes, those stand.
    """
    moves = sorted(set(moves), key=_in_order)
    misfits: list[str] = []
    first_day = min(known.first_day, moves[0].day)
    founders = [s for s in known.spells if (s.added_on or date.min) <= first_day < (s.removed_on or date.max)]
    earlier = []
    if first_day < known.first_day:
        members = known.members_on(known.first_day)
        undoing = [_opposite(move) for move in reversed(moves) if move.day <= known.first_day]
        earlier = [_opposite(move) for move in _apply(members, undoing, misfits)]
        founders = [MemberSpell(ticker, name, None) for ticker, name in members.items()]
    dated = {move for move in _edges(known.spells) if known.first_day < move.day <= known.last_day}
    undated = []
    for interval in known.undated:
        members = known.members_on(interval.first_day)
        reported = _apply(members, [m for m in moves if interval.first_day < m.day <= interval.last_day], misfits)
        unreported = _differences(members, known.members_on(interval.last_day), interval.last_day)
        dated = {move for move in dated if move.day != interval.last_day} | {*reported, *unreported}
        is_dated = not unreported and moves[0].day <= interval.last_day and interval.first_day < moves[-1].day
        undated += [] if is_dated else [interval]
    later = _apply(known.members_on(known.last_day), [move for move in moves if move.day > known.last_day], misfits)
    misfits += _holes(known, moves)
    last_day = max(known.last_day, moves[-1].day)
    spells = _spells(founders, [*earlier, *dated, *later])
    # Changes that reach back are undone on the first list, so its tickers then stand for earlier days too.
    list_days = known.list_days if first_day == known.first_day else ()
    return MembershipHistory(spells, first_day, last_day, undated, list_days), misfits


def without_short_start(history: MembershipHistory, index_code: str) -> MembershipHistory:
    """Its earliest spells reach back to years for which a file has few other members. Those years are not covered."""
    if index_code not in INDEX_SIZES:
        return history
    steps = Counter[date]()
    for spell in history.spells:
        steps[max(spell.added_on or date.min, history.first_day)] += 1
        steps[max(spell.removed_on or date.max, history.first_day)] -= 1
    count = 0
    for day in sorted(day for day in steps if day <= history.last_day):
        count += steps[day]
        if is_sized_like(index_code, count):
            return history._replace(first_day=day)
    return history


def require_removals(history: MembershipHistory) -> None:
    """Today's members with their start dates look like a history, and lack everyone who has left."""
    has_removals = any(spell.removed_on for spell in history.spells)
    if not has_removals and history.last_day - history.first_day > LONGEST_WITHOUT_REMOVAL:
        raise TickerbookError(
            f"The file runs from {history.first_day} to {history.last_day} without one removal, so it lacks every "
            f"member that has left. Name the first day on which it is the whole list with --from. {FORCE}"
        )


def require_as_full(history: MembershipHistory, replaced: MembershipHistory) -> None:
    if 3 * history.member_days < 2 * replaced.member_days:
        raise TickerbookError(
            f"The file has {len(history.spells):,} spells from {history.first_day} to {history.last_day}, and would "
            f"replace a much fuller import of {len(replaced.spells):,} from {replaced.first_day} to "
            f"{replaced.last_day}. To replace it all the same, pass --force."
        )


def _undated(snapshots: Mapping[date, Members], days: Sequence[date]) -> list[Interval]:
    """Lists at regular steps are samples. Irregular ones that differ little were made on each day of change."""
    steps = [day - last for last, day in pairwise(days)]
    usual = median(step.days for step in steps) if steps else 0
    is_regular = sum(abs(step.days - usual) <= 0.15 * usual for step in steps) >= 0.8 * len(steps)
    return [
        Interval(last, day)
        for last, day in pairwise(days)
        if day - last > LONG_WEEKEND
        if is_regular or len(snapshots[day].keys() - snapshots[last].keys()) > max(3, len(snapshots[day]) / 10)
    ]


def _holes(known: MembershipHistory, moves: Sequence[Move]) -> list[str]:
    """Years that neither the history nor the changes speak of."""
    gaps = (Interval(known.last_day, moves[0].day), Interval(moves[-1].day, known.first_day))
    return [
        f"nothing is known between {gap.first_day} and {gap.last_day}"
        for gap in gaps
        if gap.last_day - gap.first_day > LONGEST_WITHOUT_CHANGE
    ]


def _apply(members: dict[str, str], moves: Iterable[Move], misfits: list[str]) -> list[Move]:
    """Change the members, and return the moves that fitted."""
    fitted = []
    for move in moves:
        if (move.ticker in members) == (move.action == "add"):
            misfits.append(f"the change to {move.ticker} on {move.day} does not fit the members around it")
        elif move.action == "add":
            members[move.ticker] = move.name
            fitted.append(move)
        else:
            name = members.pop(move.ticker)
            fitted.append(move._replace(name=move.name or name))
    return fitted


def _spells(founders: Iterable[MemberSpell], moves: Iterable[Move]) -> list[MemberSpell]:
    standing = {spell.ticker: spell._replace(removed_on=None) for spell in founders}
    ended = []
    for move in sorted(moves, key=_in_order):
        if move.action == "add":
            standing.setdefault(move.ticker, MemberSpell(move.ticker, move.name, move.day))
        elif spell := standing.pop(move.ticker, None):
            ended.append(spell._replace(removed_on=move.day))
    return [*ended, *standing.values()]


def _edges(spells: Iterable[MemberSpell]) -> Iterable[Move]:
    for spell in spells:
        if spell.added_on and spell.added_on != spell.removed_on:
            yield Move(spell.added_on, "add", spell.ticker, spell.name)
        if spell.removed_on and spell.added_on != spell.removed_on:
            yield Move(spell.removed_on, "remove", spell.ticker, spell.name)


def _differences(before: Members, after: Members, day: date) -> list[Move]:
    removals = [Move(day, "remove", ticker, name) for ticker, name in before.items() if ticker not in after]
    return removals + [Move(day, "add", ticker, name) for ticker, name in after.items() if ticker not in before]


def _opposite(move: Move) -> Move:
    return move._replace(action="remove" if move.action == "add" else "add")


def _in_order(move: Move) -> tuple[date, bool, str]:
    """Within a day, a ticker leaves before its next holder arrives."""
    return move.day, move.action == "add", move.ticker
