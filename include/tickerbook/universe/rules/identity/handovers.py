"""Finding the days on which a ticker changed hands without leaving the list."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from itertools import pairwise

from tickerbook.universe.rules.evidence import NEAR, PAIRING, EventLine, Evidence
from tickerbook.universe.rules.identity.funds import reregistrations
from tickerbook.universe.rules.identity.identifiers import filer_names
from tickerbook.universe.rules.identity.pairs import TELLING_IDENTIFIERS, Pair
from tickerbook.universe.rules.identity.renames import SAME_EVENT, cite
from tickerbook.universe.rules.identity.stints import Stint
from tickerbook.universe.rules.likeness import SHORTEST_STEM, share_a_stem
from tickerbook.universe.rules.names import Reading

Stints = Mapping[str, Sequence[Stint]]
Handover = tuple[str, date, str]  # Ticker, day and evidence.


def find_handovers(evidence: Evidence, stints: Stints) -> dict[str, dict[date, str]]:
    """By ticker, each day on which one of these stints changed hands, with the evidence.

    Of two findings close together, the stronger stands.
    """
    kept = [(ruling.ticker, ruling.day) for ruling in evidence.rulings if ruling.old_ticker == ruling.ticker]
    found: dict[str, dict[date, str]] = defaultdict(dict)
    for ticker, day, why in _ruled(evidence, stints):
        found[ticker][day] = why
    finders = (_told, _by_identifiers, _by_class, _by_when_issued, _by_stock_turning_etf, _by_fund, _across_long_gaps)
    for finder in finders:
        for ticker, day, why in finder(evidence, stints):
            settled = [*found[ticker], *(ruled_day for ruled_ticker, ruled_day in kept if ruled_ticker == ticker)]
            settled += [stint.start for stint in stints.get(ticker, ()) if stint.handover]
            if _continuing(stints, ticker, day) and all(abs(day - other) > NEAR for other in settled):
                found[ticker][day] = why
    return {ticker: days for ticker, days in found.items() if days}


def _continuing(stints: Stints, ticker: str, day: date) -> Stint | None:
    return next((stint for stint in stints.get(ticker, ()) if stint.covers(day) and stint.start < day), None)


def _ruled(evidence: Evidence, stints: Stints) -> Iterator[Handover]:
    for ruling in evidence.rulings:
        day = evidence.directory.day_from(ruling.day)
        for ticker in {ruling.ticker, ruling.old_ticker or ruling.ticker}:
            if day and ruling.old_ticker != ruling.ticker and _continuing(stints, ticker, day):
                yield ticker, day, f"ruling {ruling.ruling_id}"


def _told(evidence: Evidence, stints: Stints) -> Iterator[Handover]:
    """A told rename whose old ticker stays listed, or whose new one already was, once something else bears it out."""
    for ticker in stints:
        for rename in evidence.told_about(ticker, "symbol_change"):
            if day := _day_shown(evidence, stints, rename):
                yield from (
                    (side, day, cite(rename))
                    for side in (rename.ticker, rename.new_ticker)
                    if _is_borne_out(evidence, _continuing(stints, side, day), rename, day)
                )


def _day_shown(evidence: Evidence, stints: Stints, rename: EventLine) -> date | None:
    """The observed day on which the directory shows a told rename."""
    first = evidence.directory.day_from(rename.event_date)
    if first is None or first == evidence.directory.days[0]:
        return None
    old, new = stints.get(rename.ticker, ()), stints.get(rename.new_ticker, ())
    for days in (
        [stint.start for stint in new] + [stint.end for stint in old if stint.end],
        [day for stint in (*old, *new) for day, _ in stint.listings[1:]],
    ):
        if near := [day for day in days if rename.event_date - NEAR <= day <= first + NEAR]:
            return min(near, key=lambda day: (abs(day - first), day))
    # Nothing in the directory moved, so only a full swap is believed.
    is_swap = any(_is_beside(line, rename) for line in evidence.told_about(rename.new_ticker, "symbol_change"))
    return first if is_swap and any(_is_beside(line, rename) for line in evidence.renames_to(rename.ticker)) else None


def _is_beside(line: EventLine, rename: EventLine) -> bool:
    return abs(line.event_date - rename.event_date) <= SAME_EVENT


def _is_borne_out(evidence: Evidence, stint: Stint | None, rename: EventLine, day: date) -> bool:
    if stint is None:
        return False
    if stint.ticker == rename.ticker:
        if stint.end and stint.end - day <= NEAR:
            return False  # The directory is only slow to drop the old ticker.
        others = [*evidence.renames_to(stint.ticker), *evidence.told_about(stint.ticker, "listing")]
    else:
        if day - stint.start <= NEAR:
            return False
        others = evidence.told_about(stint.ticker, "symbol_change")
    return any(changed == day for changed, _ in stint.listings) or any(_is_beside(line, rename) for line in others)


def _by_identifiers(evidence: Evidence, stints: Stints) -> Iterator[Handover]:
    """A new identifier is a hand-over where an arrival takes the old one, or a departure held the new one."""
    everyone = [stint for group in stints.values() for stint in group]
    for kind, label in TELLING_IDENTIFIERS.items():
        changed = [stint for stint in everyone if len(stint.identifiers.get(kind, ())) > 1]
        holders: dict[str, list[Stint]] = defaultdict(list)
        for stint in everyone if changed else ():
            for value in {value for _, value in stint.identifiers.get(kind, ())}:
                holders[value].append(stint)
        for stint in changed:
            for (_, old), (noticed, new) in pairwise(stint.identifiers[kind]):
                moves = [
                    *((day, f"{who} takes its {label} {old}") for day, who in _takers(kind, old, holders[old], stint)),
                    *(
                        (day, f"it takes {label} {new} of {who}")
                        for day, who in _givers(kind, new, holders[new], stint)
                    ),
                ]
                # A profile is asked for rarely, so its change can be noticed long after the hand-over.
                since = stint.start if kind in ("figi", "isin") else _last_look(evidence, noticed) - PAIRING
                if near := [move for move in moves if since < move[0] <= noticed + PAIRING]:
                    rows = dict(stint.listings)
                    _, _, day, why = min((day not in rows, abs(day - noticed), day, why) for day, why in near)
                    yield stint.ticker, day, why


def _last_look(evidence: Evidence, day: date) -> date:
    return evidence.directory.day_before(day) or day


def _could_be(one: Stint, other: Stint) -> bool:
    mine, theirs = one.closing, other.opening
    return one.ticker != other.ticker and mine.family == theirs.family


def _takers(kind: str, value: str, holders: Sequence[Stint], stint: Stint) -> Iterator[tuple[date, str]]:
    """When other tickers came to the identifier that `stint` lost, with no departure to explain it."""
    for other in holders:
        if not _could_be(stint, other) or other.opening.is_when_issued:
            continue
        if other.first(kind) != value:
            # Two tickers that swap holders both stay listed, and both rows change on one day.
            days = {day for day, _ in other.listings[1:]} & {day for day, _ in stint.listings[1:]}
            if other.identifiers[kind][0][1] != value:
                yield from ((day, other.ticker) for day in days)
        elif not any(_hands_to(giver, other, kind) for giver in holders):
            yield other.start, other.ticker


def _givers(kind: str, value: str, holders: Sequence[Stint], stint: Stint) -> Iterator[tuple[date, str]]:
    """When other tickers left with the identifier that `stint` gained, with no arrival to explain it."""
    for other in holders:
        # A holding company's new shares can trade when issued too, so such a line is no evidence here.
        could_give = other.last(kind) == value and _could_be(other, stint) and not other.closing.is_when_issued
        if other.end and could_give and not any(_hands_to(other, taker, kind) for taker in holders):
            yield other.end, other.ticker


def _hands_to(departure: Stint, arrival: Stint, kind: str) -> bool:
    is_direct = departure.end == arrival.start and departure.ticker != arrival.ticker
    is_same = departure.last(kind) == arrival.first(kind) and Pair(departure, arrival).could_be_one
    return is_direct and is_same and not departure.closing.is_when_issued


def _row_changes(stints: Stints) -> Iterator[tuple[Stint, date, Reading, Reading]]:
    changed = (stint for group in stints.values() for stint in group if len(stint.listings) > 1)
    return ((stint, *change) for stint in changed for change in stint.changes())


def _by_class(_: Evidence, stints: Stints) -> Iterator[Handover]:
    """A row turns into another class of its issuer, on the day that an arrival takes its old class."""
    for stint, day, old, new in _row_changes(stints):
        if old.share_class.contradicts(new.share_class):
            for taker in (other for group in stints.values() for other in group if other.start == day):
                taken = taker.opening
                is_old_class = (taken.family, taken.share_class) == (old.family, old.share_class)
                if is_old_class and taken.issuer in (old.issuer, new.issuer):
                    yield stint.ticker, day, f"{taker.ticker} takes its old class"


def _by_stock_turning_etf(_: Evidence, stints: Stints) -> Iterator[Handover]:
    """A flag can be corrected and a fund converted, but no company becomes an ETF of another name overnight."""
    for stint, day, old, new in _row_changes(stints):
        is_company = old.kind in ("common", "adr") and old.issuer and "trust" not in old.issuer
        if is_company and new.is_etf and new.issuer and old.issuer[:SHORTEST_STEM] != new.issuer[:SHORTEST_STEM]:
            yield stint.ticker, day, "a stock's row turns into an ETF's of another name"


def _by_fund(evidence: Evidence, stints: Stints) -> Iterator[Handover]:
    for stint in (stint for group in stints.values() for stint in group if len(stint.listings) > 1):
        for day, likeness, registration in reregistrations(evidence, stint):
            if likeness == "unrelated":
                yield stint.ticker, day, f"it has an unrelated name and another {registration}"


def _by_when_issued(evidence: Evidence, stints: Stints) -> Iterator[Handover]:
    """A when-issued line ends, and that day its regular ticker takes its issuer's name."""
    for line in (stint for group in stints.values() for stint in group if stint.end and stint.closing.is_when_issued):
        day, name = line.end or date.max, line.listings[-1][1][0]
        regular = next(filter(None, (_continuing(stints, root, day) for root in regular_tickers(line.ticker))), None)
        if regular is None or "ex-distribution" in name.lower():
            continue
        renamed = any(
            on == day and old.issuer != new.issuer == line.closing.issuer for on, old, new in regular.changes()
        )
        if renamed and not _keeps_its_filer(evidence, regular, day, line.closing.issuer):
            yield regular.ticker, day, f"the when-issued {line.ticker} becomes {regular.ticker}"


def regular_tickers(when_issued: str) -> list[str]:
    """What a when-issued symbol may turn into, likeliest first. Nasdaq pads a short root up to its fifth letter."""
    root, dot, _ = when_issued.partition(".")
    return [root] if dot else [root[:length] for length in range(min(len(root) - 1, 4), 0, -1)]


def _keeps_its_filer(evidence: Evidence, stint: Stint, day: date, issuer: str) -> bool:
    """Whether the SEC shows the new name to be the old filer's."""
    cik = next((cik for since, cik in reversed(stint.identifiers.get("cik", [])) if since < day), None)
    return cik is not None and issuer in filer_names(evidence, stint.ticker, cik, day, day + PAIRING)


def _across_long_gaps(evidence: Evidence, stints: Stints) -> Iterator[Handover]:
    """After months unobserved, another name is another security, unless the identifiers say that it is not."""
    for stint, day, old, new in _row_changes(stints):
        if evidence.ends_long_gap(day) and old.issuer and new.issuer and old.issuer != new.issuer:
            if any(move.day == day and move.likeness == "alike" for move in reregistrations(evidence, stint)):
                continue
            looked = _last_look(evidence, day)
            why = _other_identifier(stint, looked, day)
            if not (why or new.is_etf or share_a_stem(old.issuer, new.issuer)):
                why = _dropped_filer(evidence, stint, day)
            if why:
                yield stint.ticker, day, f"after a gap from {looked}, it has another name and {why}"


def _other_identifier(stint: Stint, looked: date, day: date) -> str | None:
    for kind in ("figi", "cik", "class_id"):
        values = stint.identifiers.get(kind, [])
        if any(looked < since <= day + PAIRING for since, _ in values[1:]):
            return f"another {TELLING_IDENTIFIERS[kind]}"
    return None


def _dropped_filer(evidence: Evidence, stint: Stint, day: date) -> str | None:
    """The SEC has since been read, and no longer has the ticker's old row."""
    cik, read_on = stint.last("cik"), evidence.filers.day_from(day)
    if cik and read_on and not filer_names(evidence, stint.ticker, cik, read_on, read_on + PAIRING):
        return f"the SEC no longer gives it CIK {cik}"
    return None
