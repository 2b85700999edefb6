"""Which security each spell of index membership means. Its ticker may be the day's own, or a later one."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, timedelta
from typing import NamedTuple

from tickerbook.trading_days import DAY
from tickerbook.universe.identity.evidence import NEAR, EventLine
from tickerbook.universe.identity.securities import Era
from tickerbook.universe.members.rules import MemberSpell, Move

# An index can drop a member some days after the exchange has, and a source can date a rename late.
LAG = timedelta(days=21)


class Membership(NamedTuple):
    ticker: str
    name: str
    added_on: date | None
    removed_on: date | None
    added_as: str
    security_id: int | None
    reason: str | None = None  # Why there is no id.
    begins_at_seam: bool = False  # A seam is where our knowledge of a member begins. It is no change of membership.
    ends_at_seam: bool = False


class MemberChange(NamedTuple):
    event_date: date
    action: str
    ticker: str
    name: str | None
    security_id: int | None


class Rivals(NamedTuple):
    """Two securities that a spell's ticker can mean: its holder when the spell began, and a later one."""

    ticker: str
    first_day: date
    first_id: int
    later_id: int
    later_was: str | None  # The later holder's ticker on that first day, if it was listed.
    taken_on: date


class Register:
    """The dated listed eras and the reported renames. An index of stocks holds no ETF, but a user's own may."""

    def __init__(
        self, eras: Iterable[tuple[int, Era]], renames: Iterable[EventLine] = (), *, with_etfs: bool = False
    ) -> None:
        self.by_ticker: dict[str, list[tuple[int, Era]]] = defaultdict(list)
        self.by_security: dict[int, list[Era]] = defaultdict(list)
        for security_id, era in sorted(eras, key=lambda held: held[1].valid_from or date.min):
            if era.valid_from and (with_etfs or era.catalog == "equity"):
                self.by_ticker[era.ticker].append((security_id, era))
                self.by_security[security_id].append(era)
        self._renames: dict[str, list[EventLine]] = defaultdict(list)
        self._renamed_to: dict[str, list[EventLine]] = defaultdict(list)
        for line in sorted(renames):
            self._renamed_to[line.new_ticker].append(line)
            self._renames[line.ticker].append(line)

    def later_tickers(self, ticker: str, day: date) -> list[str]:
        """The tickers that the first holder of a ticker from `day` on has had since."""
        holder = next((held for held, era in self.by_ticker[ticker] if day < (era.valid_to or date.max)), None)
        tickers = [era.ticker for era in self.by_security.get(holder or 0, ()) if day < (era.valid_from or day)]
        while line := next((line for line in self._renames[ticker] if line.event_date > day), None):
            ticker, day = line.new_ticker, line.event_date
            tickers.append(ticker)
        return tickers

    def ticker_on(self, change: MemberChange) -> str | None:
        eras = self.by_security.get(change.security_id or 0, ())
        return next((era.ticker for era in eras if era.covers(change.event_date)), None)

    def holder_on(self, ticker: str, day: date) -> int | None:
        return next((held for held, era in self.by_ticker[ticker] if _may_cover(era, day)), None)

    def ticker_of(self, security_id: int, day: date) -> str | None:
        return next((era.ticker for era in self.by_security[security_id] if _may_cover(era, day)), None)

    def holder(self, ticker: str, last_day: date, first_day: date, before: date = date.max) -> tuple[int, Era] | None:
        """Who a source means by a ticker for a spell: its holder at the spell's end, or a later one listed by then."""
        eras = self.by_ticker[ticker]
        at_end = [(held, era) for held, era in eras if _overlaps(era, max(first_day, last_day - LAG), last_day)]
        later = [
            (held, era)
            for held, era in eras
            if last_day < (era.valid_from or last_day)
            if any(_overlaps(other, last_day - LAG, last_day) for other in self.by_security[held])
        ]
        during = [(held, era) for held, era in eras if _overlaps(era, first_day, last_day)]
        if found := at_end[-1:] + later[:1] + during[-1:]:
            return found[0]
        # A source may use the ticker that a failed member later had over the counter.
        line = next((line for line in self._renamed_to[ticker] if first_day < line.event_date <= before), None)
        if eras or line is None:
            return None
        return self.holder(line.ticker, min(last_day, line.event_date - DAY), first_day, line.event_date - DAY)


def _overlaps(era: Era, first_day: date, last_day: date) -> bool:
    return (era.valid_from or date.max) <= last_day and first_day < (era.valid_to or date.max)


def _may_cover(era: Era, day: date) -> bool:
    """An era whose beginning we did not see may reach further back."""
    return era.covers(day) or (era.began_by is None and day < (era.valid_to or date.max))


def identify(
    spells: Sequence[MemberSpell], register: Register, through: date, list_days: Sequence[date] = ()
) -> list[Membership]:
    """Give each spell its security, and join the spells that only a rename parts.

    `list_days` are the days of the snapshots that the spells come from, if each has its own day's tickers.
    """
    starts = _starts(spells)
    parts = [part for spell in spells for part in _parts_as_listed(spell, register, starts, through, list_days)]
    joined: list[Membership] = []
    for part in sorted(parts, key=lambda part: (part.security_id or 0, part.added_on or date.min, part.ticker)):
        last = joined[-1] if joined and part.security_id and joined[-1].security_id == part.security_id else None
        if last and _continues(last, part, register):
            longer = max(part, last, key=lambda each: each.removed_on or date.max)
            added_as = last.added_as or last.ticker
            joined[-1] = longer._replace(added_on=last.added_on, added_as=added_as, begins_at_seam=last.begins_at_seam)
        else:
            joined.append(part)
    return joined


def has_later_tickers(spells: Iterable[MemberSpell], register: Register, since: date, through: date) -> bool:
    """Whether a source writes the past in later tickers, as it does if Facebook is META in 2020."""
    for spell in spells:
        first_day, last_day = _days_of(spell, since, through)
        held = register.holder(spell.ticker, last_day, first_day)
        is_free = register.holder_on(spell.ticker, first_day) is None
        if held and is_free and register.ticker_of(held[0], first_day + LAG) not in (None, spell.ticker):
            return True
    return False


def find_rivals(spells: Sequence[MemberSpell], register: Register, since: date, through: date) -> list[Rivals]:
    """Those that were both listed when their spell began, so that the source may mean either."""
    starts = _starts(spells)
    found = (_rivals(spell, register, starts, since, through) for spell in spells)
    return [rivals for rivals in found if rivals and rivals.later_was]


def _starts(spells: Iterable[MemberSpell]) -> dict[str, list[date]]:
    starts: dict[str, list[date]] = defaultdict(list)
    for spell in spells:
        starts[spell.ticker] += [spell.added_on] if spell.added_on else []
    return starts


def _days_of(spell: MemberSpell, since: date, through: date) -> tuple[date, date]:
    first_day = max(spell.added_on or since, since)
    return first_day, max(first_day, spell.removed_on - DAY if spell.removed_on else through)


def _rivals(
    spell: MemberSpell, register: Register, starts: dict[str, list[date]], since: date, through: date
) -> Rivals | None:
    first_day, last_day = _days_of(spell, since, through)
    first_id, later = register.holder_on(spell.ticker, first_day), register.holder(spell.ticker, last_day, first_day)
    if first_id is None or later is None or later[0] == first_id:
        return None
    later_id, taken_on = later[0], later[1].valid_from or first_day
    if taken_on <= first_day or _last_holder_stayed_a_member(spell.ticker, taken_on, register, starts):
        return None
    return Rivals(spell.ticker, first_day, first_id, later_id, register.ticker_of(later_id, first_day), taken_on)


def _parts_as_listed(
    spell: MemberSpell, register: Register, starts: dict[str, list[date]], through: date, list_days: Sequence[date]
) -> Iterator[Membership]:
    """In a dated list a ticker is that day's holder, who stays the member until a list that is dated after its loss."""
    rivals = _rivals(spell, register, starts, list_days[0], through) if list_days else None
    if rivals is None:
        yield from _parts(spell, register, starts, through)
    elif next_list := next((day for day in list_days if rivals.taken_on <= day < (spell.removed_on or date.max)), None):
        yield Membership(*spell._replace(removed_on=next_list), rivals.first_id)
        yield from _parts(spell._replace(added_on=next_list), register, starts, through)
    else:
        yield Membership(*spell, rivals.first_id)


def _continues(last: Membership, part: Membership, register: Register) -> bool:
    """Whether two spells of one security touch, or are parted only by a source that dates its rename late."""
    left, back = last.removed_on or date.max, part.added_on or date.min
    renames = [era.valid_from for era in register.by_security[part.security_id or 0] if era.began_by == "rename"]
    return back <= left or (back - left <= LAG and any(day and abs(day - left) <= NEAR for day in renames))


def changes_of(memberships: Sequence[Membership], unplaced: Sequence[Move], register: Register) -> set[MemberChange]:
    """The additions and removals, each under its security's ticker of the day where we know that."""
    changes = set()
    for each in memberships:
        if each.added_on and not each.begins_at_seam:
            changes.add(
                MemberChange(each.added_on, "add", each.added_as or each.ticker, each.name or None, each.security_id)
            )
        if each.removed_on and not each.ends_at_seam:
            changes.add(MemberChange(each.removed_on, "remove", each.ticker, each.name or None, each.security_id))
    for move in unplaced:
        held = register.holder(move.ticker, move.day, move.day - LAG)
        changes.add(MemberChange(move.day, move.action, move.ticker, move.name or None, held[0] if held else None))
    return {change._replace(ticker=register.ticker_on(change) or change.ticker) for change in changes}


def _parts(
    spell: MemberSpell, register: Register, starts: dict[str, list[date]], through: date
) -> Iterator[Membership]:
    """A spell is cut where its ticker passed from one member to another, which a source by ticker shows as unbroken."""
    first_day = spell.added_on or date.min
    last_day = spell.removed_on - DAY if spell.removed_on else through
    held = register.holder(spell.ticker, max(first_day, last_day), first_day)
    held = held or _holder_since(spell, register, through)
    if held is None:
        known = "was held by no security that we know then" if register.by_ticker[spell.ticker] else "is unknown to us"
        yield Membership(*spell, None, f"the ticker {known}")
        return
    security_id, era = held
    taken_on = era.valid_from or date.min
    if first_day < taken_on <= last_day and _last_holder_stayed_a_member(spell.ticker, taken_on, register, starts):
        yield from _parts(spell._replace(removed_on=taken_on), register, starts, through)
        spell = spell._replace(added_on=taken_on, added_as="")
    first = register.by_security[security_id][0]
    is_listing = first.began_by == "listing" and first.date_basis in ("seen", "told", "sighted")
    eve = (first.valid_from or date.max) - DAY
    was_anothers = any(_overlaps(other, first_day, eve) for _, other in register.by_ticker[spell.ticker])
    born = first.valid_from if is_listing or was_anothers else None
    if born and (spell.added_on or date.min) < born - LAG and born <= last_day:
        # It was not yet listed, so an earlier security had this ticker's place in the index.
        *earlier, last = _parts(spell._replace(removed_on=born), register, starts, through)
        is_seam = last.security_id is None or not is_listing
        yield from (*earlier, last._replace(ends_at_seam=is_seam))
        spell = spell._replace(added_on=born, added_as="")
        yield Membership(*spell, security_id, begins_at_seam=is_seam)
    else:
        yield Membership(*spell, security_id)


def _holder_since(spell: MemberSpell, register: Register, through: date) -> tuple[int, Era] | None:
    """A spell that ends a few days before we first saw its ticker, as one read before the catalogs' first day does."""
    end = spell.removed_on or through
    return next(
        (
            (held, era)
            for held, era in register.by_ticker[spell.ticker]
            if era.date_basis == "seen_at_start" and era.valid_from and end <= era.valid_from <= end + LAG
        ),
        None,
    )


def _last_holder_stayed_a_member(ticker: str, day: date, register: Register, starts: dict[str, list[date]]) -> bool:
    """Whether the holder before `day` took another ticker then, which the source adds to the index."""
    givers = [held for held, era in register.by_ticker[ticker] if era.valid_to and day - NEAR <= era.valid_to <= day]
    return any(
        abs(start - day) <= LAG
        for held in givers
        for era in register.by_security[held]
        if era.ticker != ticker and era.valid_from and abs(era.valid_from - day) <= NEAR
        for start in starts.get(era.ticker, ())
    )
