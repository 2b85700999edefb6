"""Finding the days on which a ticker changed hands without leaving the list."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date
from itertools import chain, pairwise

from tickerbook.universe.identity.evidence import LONGEST_LAG, NEAR, EventLine, Evidence
from tickerbook.universe.identity.filer_changes import filer_changes
from tickerbook.universe.identity.funds import reregistrations
from tickerbook.universe.identity.identifiers import filer_names
from tickerbook.universe.identity.likeness import SHORTEST_STEM, share_a_stem
from tickerbook.universe.identity.names import ParsedName
from tickerbook.universe.identity.pairs import TELLING_IDENTIFIERS, Pair
from tickerbook.universe.identity.renames import SAME_EVENT, cite
from tickerbook.universe.identity.spells import Spell

Spells = Mapping[str, Sequence[Spell]]
ANOTHER_FILER = "it has an unrelated name and the new CIK"
Handover = tuple[str, date, str]  # Ticker, day and evidence.


def find_handovers(
    evidence: Evidence, spells: Spells, unexamined: Iterable[str], sighted: Sequence[Handover]
) -> dict[str, dict[date, str]]:
    """By ticker, each day on which one of these spells changed hands, with the evidence.

    Of two findings close together, the stronger stands. A rule that looks at one ticker alone can find something new
    only among the `unexamined`.
    """
    kept = [(ruling.ticker, ruling.day) for ruling in evidence.rulings if ruling.old_ticker == ruling.ticker]
    found: dict[str, dict[date, str]] = defaultdict(dict)
    for ticker, day, why in _ruled(evidence, spells):
        found[ticker][day] = why
    alone = {ticker: spells[ticker] for ticker in unexamined}
    for ticker, day, why in chain(
        *(finder(evidence, spells) for finder in (_reported, _by_identifiers, _by_class, _by_when_issued)),
        *(finder(evidence, alone) for finder in (_by_stock_turning_etf, _by_fund, _across_long_gaps)),
        sighted,
        _by_filer(evidence, alone),
    ):
        settled = [*found[ticker], *(ruled_day for ruled_ticker, ruled_day in kept if ruled_ticker == ticker)]
        settled += [spell.start for spell in spells.get(ticker, ()) if spell.handover]
        if _continuing(spells, ticker, day) and all(abs(day - other) > NEAR for other in settled):
            found[ticker][day] = why
    return {ticker: days for ticker, days in found.items() if days}


def _continuing(spells: Spells, ticker: str, day: date) -> Spell | None:
    return next((spell for spell in spells.get(ticker, ()) if spell.covers(day) and spell.start < day), None)


def _ruled(evidence: Evidence, spells: Spells) -> Iterator[Handover]:
    for ruling in evidence.rulings:
        day = evidence.directory.day_from(ruling.day)
        for ticker in {ruling.ticker, ruling.old_ticker or ruling.ticker}:
            if day and ruling.old_ticker != ruling.ticker and _continuing(spells, ticker, day):
                yield ticker, day, f"ruling {ruling.ruling_id}"


def _reported(evidence: Evidence, spells: Spells) -> Iterator[Handover]:
    """A reported rename whose old ticker stays listed, or whose new one already was, once other evidence agrees."""
    for ticker in spells:
        for rename in evidence.reported_about(ticker, "symbol_change"):
            if day := _day_shown(evidence, spells, rename):
                yield from (
                    (side, day, cite(rename))
                    for side in (rename.ticker, rename.new_ticker)
                    if _is_borne_out(evidence, _continuing(spells, side, day), rename, day)
                )


def _day_shown(evidence: Evidence, spells: Spells, rename: EventLine) -> date | None:
    """The observed day on which the directory shows a reported rename."""
    first = evidence.directory.day_from(rename.event_date)
    if first is None or first == evidence.directory.days[0]:
        return None
    old, new = spells.get(rename.ticker, ()), spells.get(rename.new_ticker, ())
    for days in (
        [spell.start for spell in new] + [spell.end for spell in old if spell.end],
        [day for spell in (*old, *new) for day, _ in spell.listings[1:]],
    ):
        if near := [day for day in days if rename.event_date - NEAR <= day <= first + NEAR]:
            return min(near, key=lambda day: (abs(day - first), day))
    # Nothing in the directory moved, so only a full swap is believed.
    is_swap = any(_is_beside(line, rename) for line in evidence.reported_about(rename.new_ticker, "symbol_change"))
    return first if is_swap and any(_is_beside(line, rename) for line in evidence.renames_to(rename.ticker)) else None


def _is_beside(line: EventLine, rename: EventLine) -> bool:
    return abs(line.event_date - rename.event_date) <= SAME_EVENT


def _is_borne_out(evidence: Evidence, spell: Spell | None, rename: EventLine, day: date) -> bool:
    if spell is None:
        return False
    if spell.ticker == rename.ticker:
        if spell.end and spell.end - day <= NEAR:
            return False  # The directory is only slow to drop the old ticker.
        others = [*evidence.renames_to(spell.ticker), *evidence.reported_about(spell.ticker, "listing")]
    else:
        if day - spell.start <= NEAR:
            return False
        others = evidence.reported_about(spell.ticker, "symbol_change")
    return any(changed == day for changed, _ in spell.listings) or any(_is_beside(line, rename) for line in others)


def _by_identifiers(evidence: Evidence, spells: Spells) -> Iterator[Handover]:
    """A new identifier is a hand-over where an arrival takes the old one, or a departure held the new one."""
    everyone = [spell for group in spells.values() for spell in group]
    for kind, label in TELLING_IDENTIFIERS.items():
        identified = [spell for spell in everyone if kind in spell.identifiers]
        changed = [spell for spell in identified if len(spell.identifiers[kind]) > 1]
        holders: dict[str, list[Spell]] = {value: [] for spell in changed for _, value in spell.identifiers[kind]}
        for spell in identified if changed else ():
            for _, value in spell.identifiers[kind]:
                if value in holders and spell not in holders[value][-1:]:
                    holders[value].append(spell)
        for spell in changed:
            for (_, old), (noticed, new) in pairwise(spell.identifiers[kind]):
                moves = [
                    *((day, f"{who} takes its {label} {old}") for day, who in _takers(kind, old, holders[old], spell)),
                    *(
                        (day, f"it takes {label} {new} of {who}")
                        for day, who in _givers(kind, new, holders[new], spell)
                    ),
                ]
                # A profile is asked for rarely, so its change can be noticed long after the hand-over.
                since = spell.start if kind in ("figi", "isin") else _last_look(evidence, noticed) - LONGEST_LAG
                if near := [move for move in moves if since < move[0] <= noticed + LONGEST_LAG]:
                    rows = dict(spell.listings)
                    _, _, day, why = min((day not in rows, abs(day - noticed), day, why) for day, why in near)
                    yield spell.ticker, day, why


def _last_look(evidence: Evidence, day: date) -> date:
    return evidence.directory.day_before(day) or day


def _could_be(one: Spell, other: Spell) -> bool:
    mine, theirs = one.closing, other.opening
    return one.ticker != other.ticker and mine.family == theirs.family


def _takers(kind: str, value: str, holders: Sequence[Spell], spell: Spell) -> Iterator[tuple[date, str]]:
    """When other tickers came to the identifier that `spell` lost, with no departure to explain it."""
    for other in holders:
        if not _could_be(spell, other) or other.opening.is_when_issued:
            continue
        if other.first(kind) != value:
            # Two tickers that swap holders both stay listed, and both rows change on one day.
            days = {day for day, _ in other.listings[1:]} & {day for day, _ in spell.listings[1:]}
            if other.identifiers[kind][0].value != value:
                yield from ((day, other.ticker) for day in days)
        elif not any(_hands_to(giver, other, kind) for giver in holders):
            yield other.start, other.ticker


def _givers(kind: str, value: str, holders: Sequence[Spell], spell: Spell) -> Iterator[tuple[date, str]]:
    """When other tickers left with the identifier that `spell` gained, with no arrival to explain it."""
    for other in holders:
        # A holding company's new shares can trade when issued too, so such a line is no evidence here.
        could_give = other.last(kind) == value and _could_be(other, spell) and not other.closing.is_when_issued
        if other.end and could_give and not any(_hands_to(other, taker, kind) for taker in holders):
            yield other.end, other.ticker


def _hands_to(departure: Spell, arrival: Spell, kind: str) -> bool:
    is_direct = departure.end == arrival.start and departure.ticker != arrival.ticker
    is_same = departure.last(kind) == arrival.first(kind) and Pair(departure, arrival).could_be_one
    return is_direct and is_same and not departure.closing.is_when_issued


def _row_changes(spells: Spells) -> Iterator[tuple[Spell, date, ParsedName, ParsedName]]:
    changed = (spell for group in spells.values() for spell in group if len(spell.listings) > 1)
    return ((spell, *change) for spell in changed for change in spell.changes)


def _by_class(_: Evidence, spells: Spells) -> Iterator[Handover]:
    """A row turns into another class of its issuer, on the day that an arrival takes its old class."""
    arrivals: dict[date, list[Spell]] = {}
    for spell, day, old, new in _row_changes(spells):
        if old.share_class.contradicts(new.share_class):
            for other in () if arrivals else chain.from_iterable(spells.values()):
                arrivals.setdefault(other.start, []).append(other)
            for taker in arrivals.get(day, ()):
                taken = taker.opening
                is_old_class = (taken.family, taken.share_class) == (old.family, old.share_class)
                if is_old_class and taken.issuer in (old.issuer, new.issuer):
                    yield spell.ticker, day, f"{taker.ticker} takes its old class"


def _by_stock_turning_etf(_: Evidence, spells: Spells) -> Iterator[Handover]:
    """A flag can be corrected and a fund converted, but no company becomes an ETF of another name overnight."""
    for spell, day, old, new in _row_changes(spells):
        is_company = old.kind in ("common", "adr") and old.issuer and "trust" not in old.issuer
        if is_company and new.is_etf and new.issuer and old.issuer[:SHORTEST_STEM] != new.issuer[:SHORTEST_STEM]:
            yield spell.ticker, day, "a stock's row turns into an ETF's of another name"


def _by_fund(evidence: Evidence, spells: Spells) -> Iterator[Handover]:
    for spell in (spell for group in spells.values() for spell in group if len(spell.listings) > 1):
        for day, likeness, registration in reregistrations(evidence, spell):
            if likeness == "unrelated":
                yield spell.ticker, day, f"it has an unrelated name and another {registration}"


def _by_filer(evidence: Evidence, spells: Spells) -> Iterator[Handover]:
    """In days that we missed, one company left and an unrelated one took its ticker."""
    for spell in (spell for group in spells.values() for spell in group if len(spell.listings) > 1):
        for change in filer_changes(evidence, spell):
            if change.is_handover:
                yield spell.ticker, change.day, f"{ANOTHER_FILER} {change.cik}, after a gap from {change.looked}"


def _by_when_issued(evidence: Evidence, spells: Spells) -> Iterator[Handover]:
    """A when-issued line ends, and that day its regular ticker takes its issuer's name."""
    for line in (spell for group in spells.values() for spell in group if spell.end and spell.closing.is_when_issued):
        day, name = line.end or date.max, line.last_listing.name
        regular = next(filter(None, (_continuing(spells, root, day) for root in regular_tickers(line.ticker))), None)
        if regular is None or "ex-distribution" in name.lower():
            continue
        renamed = any(on == day and old.issuer != new.issuer == line.closing.issuer for on, old, new in regular.changes)
        if renamed and not _keeps_its_filer(evidence, regular, day, line.closing.issuer):
            yield regular.ticker, day, f"the when-issued {line.ticker} becomes {regular.ticker}"


def regular_tickers(when_issued: str) -> list[str]:
    """What a when-issued symbol may turn into, likeliest first. Nasdaq pads a short root up to its fifth letter."""
    root, dot, _ = when_issued.partition(".")
    return [root] if dot else [root[:length] for length in range(min(len(root) - 1, 4), 0, -1)]


def _keeps_its_filer(evidence: Evidence, spell: Spell, day: date, issuer: str) -> bool:
    """Whether the SEC shows the new name to be the old filer's."""
    cik = next((cik for since, cik in reversed(spell.identifiers.get("cik", [])) if since < day), None)
    return cik is not None and issuer in filer_names(evidence, spell.ticker, cik, day, day + LONGEST_LAG)


def _across_long_gaps(evidence: Evidence, spells: Spells) -> Iterator[Handover]:
    """After months unobserved, another name is another security, unless the identifiers say that it is not."""
    for spell, day, old, new in _row_changes(spells):
        if (
            evidence.ends_long_gap(day, evidence.directory.value(spell.ticker, day))
            and old.issuer
            and new.issuer
            and old.issuer != new.issuer
        ):
            if any(move.day == day and move.likeness == "alike" for move in reregistrations(evidence, spell)):
                continue
            looked = evidence.looked_before(day, evidence.directory.value(spell.ticker, day)) or day
            why = _other_identifier(spell, looked, day)
            if not (why or new.is_etf or share_a_stem(old.issuer, new.issuer)):
                why = _dropped_filer(evidence, spell, day)
            if why:
                yield spell.ticker, day, f"after a gap from {looked}, it has another name and {why}"


def _other_identifier(spell: Spell, looked: date, day: date) -> str | None:
    for kind in ("figi", "cik", "class_id"):
        values = spell.identifiers.get(kind, [])
        if any(looked < since <= day + LONGEST_LAG for since, _ in values[1:]):
            return f"another {TELLING_IDENTIFIERS[kind]}"
    return None


def _dropped_filer(evidence: Evidence, spell: Spell, day: date) -> str | None:
    """The SEC has since been read, and no longer has the ticker's old row."""
    cik, read_on = spell.last("cik"), evidence.filers.day_from(day)
    if cik and read_on and not filer_names(evidence, spell.ticker, cik, read_on, read_on + LONGEST_LAG):
        return f"the SEC no longer gives it CIK {cik}"
    return None
