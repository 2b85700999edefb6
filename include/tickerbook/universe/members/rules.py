"""Index membership by ticker: from a vendor's additions, removals and present members to spells."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import date, timedelta
from typing import Literal, NamedTuple

from tickerbook.errors import TickerbookError

INDEX_SIZES = {"sp500": 500, "nasdaq100": 100, "dow30": 30}
ALL_STOCKS = ("listed", "operating")  # A panel takes these in place of an index.
LONGEST_CODE = 40
# Two removals this close are one, reported twice. Further apart, they end two spells.
RETOLD_WITHIN = timedelta(days=90)


class Move(NamedTuple):
    day: date
    action: Literal["add", "remove"]
    ticker: str
    name: str = ""
    replaces: str = ""  # For an addition, the ticker that the same line removes.


class Member(NamedTuple):
    ticker: str
    name: str = ""
    first_added: date | None = None


class MemberSpell(NamedTuple):
    ticker: str  # As the source has it, which may be a later ticker than that of the day.
    name: str
    added_on: date | None  # None where no addition is reported.
    removed_on: date | None = None  # The first day out.
    added_as: str = ""  # The ticker of its addition, where that is another.


class ReplayedSpells(NamedTuple):
    spells: list[MemberSpell]
    discrepancies: list[str]
    unplaced: list[Move]  # Told, but the edge of no spell.


def replay(
    moves: Sequence[Move], members: Sequence[Member], read_on: date, later_tickers: Callable[[str, date], Sequence[str]]
) -> ReplayedSpells:
    """Walk back from the members on `read_on`, which are the anchor, and forward through what is announced.

    `later_tickers` gives the tickers that a ticker's holder on a day is known to have had since.
    """
    by_day: dict[date, list[Move]] = defaultdict(list)
    for move in sorted(set(moves)):
        by_day[move.day].append(move)
    walk = _Walk(members, later_tickers)
    for day in sorted((day for day in by_day if day <= read_on), reverse=True):
        walk.undo(by_day[day])
    opening = min(by_day, default=read_on)
    walk.finish(members, opening, has_founders=2 * len(by_day[opening]) > len(members))
    for move in (move for day in sorted(by_day) if day > read_on for move in by_day[day]):
        _announce(walk.spells, move)
    spells = sorted(walk.spells, key=lambda spell: (spell.ticker, spell.added_on or date.min))
    edges = {(spell.added_on, "add", spell.added_as or spell.ticker) for spell in spells}
    edges |= {(spell.removed_on, "remove", spell.ticker) for spell in spells}
    return ReplayedSpells(spells, walk.discrepancies, [move for move in sorted(set(moves)) if move[:3] not in edges])


class _Walk:
    def __init__(self, members: Sequence[Member], later_tickers: Callable[[str, date], Sequence[str]]) -> None:
        self.spells: list[MemberSpell] = []
        self.discrepancies: list[str] = []
        self._later_tickers = later_tickers
        # The spells whose addition is yet to be met, by ticker, latest first.
        self._open = defaultdict(list, {m.ticker: [MemberSpell(m.ticker, m.name, None)] for m in members})

    def undo(self, moves: Sequence[Move]) -> None:
        removals = {move.ticker: move for move in moves if move.action == "remove"}
        for addition in {move.ticker: move for move in moves if move.action == "add"}.values():
            # A successor can be added under one ticker and removed under the one that it replaced.
            tickers = (addition.ticker, *self._later_tickers(addition.ticker, addition.day), addition.replaces)
            if ticker := next((ticker for ticker in tickers if self._open[ticker]), None):
                added_as = addition.ticker if addition.ticker != ticker else ""
                self.spells.append(self._open[ticker].pop(0)._replace(added_on=addition.day, added_as=added_as))
            elif not removals.pop(addition.ticker, None):
                self.discrepancies.append(
                    f"{addition.ticker} was added on {addition.day}, never removed, and is no member: it is left out"
                )
        for removal in removals.values():
            self._undo_removal(removal)

    def _undo_removal(self, removal: Move) -> None:
        waiting = self._open[removal.ticker]
        if waiting and (retold := waiting[-1].removed_on) and retold - removal.day <= RETOLD_WITHIN:
            self.discrepancies.append(f"{removal.ticker} was removed on {removal.day} and again on {retold}")
            waiting.pop()
        elif waiting and waiting[-1].removed_on is None:
            self.discrepancies.append(
                f"{removal.ticker} was removed on {removal.day}, never added again, and is a member"
            )
            return
        waiting.append(MemberSpell(removal.ticker, removal.name, None, removal.day))

    def finish(self, members: Sequence[Member], opening: date, *, has_founders: bool) -> None:
        """Keep the spells that no addition began. That is ordinary unless the history opens with every member."""
        first_added = {member.ticker: member.first_added for member in members}
        for spell in (spell for waiting in self._open.values() for spell in waiting):
            stated = first_added[spell.ticker] if spell.removed_on is None else None
            if stated and stated > opening:
                self.discrepancies.append(f"{spell.ticker} has no addition: its stated first day, {stated}, is used")
                spell = spell._replace(added_on=stated)
            elif has_founders:
                fate = f"was removed on {spell.removed_on}" if spell.removed_on else "is a member"
                self.discrepancies.append(f"{spell.ticker} {fate} but was never added: it counts from the start")
            self.spells.append(spell)


def _announce(spells: list[MemberSpell], move: Move) -> None:
    standing = next((spell for spell in spells if spell.ticker == move.ticker and spell.removed_on is None), None)
    if move.action == "remove" and standing:
        spells[spells.index(standing)] = standing._replace(removed_on=move.day)
    elif move.action == "add" and not standing:
        spells.append(MemberSpell(move.ticker, move.name, move.day))
    elif move.action == "add" and standing and standing.added_on is None:
        spells[spells.index(standing)] = standing._replace(added_on=move.day)  # The list ran ahead of the change.


def is_sized_like(index_code: str, members: int) -> bool:
    return abs(members - INDEX_SIZES[index_code]) <= INDEX_SIZES[index_code] / 10


def size_discrepancies(index_code: str, members: Sequence[Member]) -> list[str]:
    if is_sized_like(index_code, len(members)):
        return []
    return [f"it lists {len(members)} members, where the index has about {INDEX_SIZES[index_code]}"]


def index_named(name: str) -> str:
    """The code of an index, ours or a user's own, however it is capitalised or punctuated."""
    code = re.sub(r"[^a-z0-9]", "", name.lower())
    if not 0 < len(code) <= LONGEST_CODE:
        raise TickerbookError(f"An index's name has 1 to {LONGEST_CODE} letters and digits, such as sp500.")
    return code
