"""Finding *hand-overs*: days on which a ticker passed to another security without leaving the directory.

A *spell* is an unbroken run of days on which one holder had one ticker in the directory, Nasdaq's daily list. Until its
hand-over is found, a spell has both holders. An *arrival* is a spell that starts, and a *departure* one that ends. A
spell's `opening` and `closing` are its first and last names there, parsed.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date
from itertools import pairwise

from tickerbook.trading_days import DAY
from tickerbook.universe.identity.evidence import LONGEST_LAG, NEAR, EventLine, Evidence
from tickerbook.universe.identity.filer_changes import filer_changes
from tickerbook.universe.identity.funds import reregistrations
from tickerbook.universe.identity.identifiers import filer_names
from tickerbook.universe.identity.likeness import SHORTEST_STEM, share_a_stem
from tickerbook.universe.identity.names import ParsedName
from tickerbook.universe.identity.pairs import TELLING_IDENTIFIERS, Pair
from tickerbook.universe.identity.renames import SAME_EVENT, cite
from tickerbook.universe.identity.spells import Handover, Spell, all_spells

Spells = Mapping[str, Sequence[Spell]]
ANOTHER_FILER = "it has an unrelated name and the new CIK"
LONGEST_ROOT = 4  # The letters of a Nasdaq symbol before the fifth, which says what kind of line it is.


def find_handovers(
    evidence: Evidence, spells: Spells, unexamined: Iterable[str], sighted: Sequence[Handover]
) -> dict[str, dict[date, str]]:
    """By ticker, each day on which one of these spells changed hands, with the evidence.

    Rulings come first. Any other finding is dropped if it lies within a week of a stronger one, of a hand-over that is
    known already, or of a ruling that the ticker stayed the same security. `sighted` are the hand-overs that the
    fails-to-deliver files show, and `unexamined` the tickers whose spells have changed since the last call.
    """
    ruled_the_same = [ruling for ruling in evidence.rulings if ruling.old_ticker == ruling.ticker]
    found: dict[str, dict[date, str]] = defaultdict(dict)
    for ticker, day, why in _by_ruling(evidence, spells):
        found[ticker][day] = why
    for ticker, day, why in _strongest_first(evidence, spells, unexamined, sighted):
        settled_days = list(found[ticker])
        settled_days += [ruling.day for ruling in ruled_the_same if ruling.ticker == ticker]
        settled_days += [spell.start for spell in spells.get(ticker, ()) if spell.handover]
        if _spell_across(spells, ticker, day) and all(abs(day - other) > NEAR for other in settled_days):
            found[ticker][day] = why
    return {ticker: days for ticker, days in found.items() if days}


def _strongest_first(
    evidence: Evidence, spells: Spells, unexamined: Iterable[str], sighted: Sequence[Handover]
) -> Iterator[Handover]:
    """The findings of each rule in turn. One that looks at a ticker alone can find news only among the `unexamined`."""
    changed = {ticker: spells[ticker] for ticker in unexamined}
    yield from _by_reported_rename(evidence, spells)
    yield from _by_identifiers(evidence, spells)
    yield from _by_class(spells)
    yield from _by_when_issued(evidence, spells)
    yield from _by_stock_turning_etf(changed)
    yield from _by_fund(evidence, changed)
    yield from _across_long_gaps(evidence, changed)
    yield from sighted
    yield from _by_filer(evidence, changed)


def _spell_across(spells: Spells, ticker: str, day: date) -> Spell | None:
    """The ticker's spell that has both a day and the day before, and that a hand-over on that day would cut in two."""
    return next((spell for spell in spells.get(ticker, ()) if spell.covers(day) and spell.start < day), None)


def _by_ruling(evidence: Evidence, spells: Spells) -> Iterator[Handover]:
    """The hand-overs that operators' rulings imply: of a ticker that is split, and of both tickers of a link."""
    for ruling in evidence.rulings:
        day = evidence.directory.day_from(ruling.day)
        if day is None or ruling.old_ticker == ruling.ticker:
            continue
        for ticker in {ruling.ticker, ruling.old_ticker or ruling.ticker}:
            if _spell_across(spells, ticker, day):
                yield Handover(ticker, day, f"ruling {ruling.ruling_id}")


def _by_reported_rename(evidence: Evidence, spells: Spells) -> Iterator[Handover]:
    """Hand-overs where a vendor reports a rename, and the old ticker stays listed or the new one already was.

    On 2020-03-02 IR became TT, and GDI became IR. A vendor's word alone is not enough: other evidence must agree.
    """
    for ticker in spells:
        for rename in evidence.reported_about(ticker, "symbol_change"):
            day = _day_shown(evidence, spells, rename)
            if day is None:
                continue
            for side in (rename.ticker, rename.new_ticker):
                spell = _spell_across(spells, side, day)
                if spell and _is_confirmed(evidence, spell, rename, day):
                    yield Handover(side, day, cite(rename))


def _day_shown(evidence: Evidence, spells: Spells, rename: EventLine) -> date | None:
    """The observed day on which the directory shows a reported rename, or None if it shows none within a week."""
    expected = evidence.directory.day_from(rename.event_date)
    if expected is None or expected == evidence.directory.days[0]:
        return None
    old_spells = spells.get(rename.ticker, ())
    new_spells = spells.get(rename.new_ticker, ())
    came_or_went = [spell.start for spell in new_spells] + [spell.end for spell in old_spells if spell.end]
    row_changed = [day for spell in (*old_spells, *new_spells) for day in spell.change_days]
    for days in (came_or_went, row_changed):
        near = [day for day in days if rename.event_date - NEAR <= day <= expected + NEAR]
        if near:
            return min(near, key=lambda day: (abs(day - expected), day))
    # Nothing in the directory moved. The rename is believed only if other renames free its new ticker and fill its old.
    frees_new_ticker = _any_beside(evidence.reported_about(rename.new_ticker, "symbol_change"), rename)
    fills_old_ticker = _any_beside(evidence.renames_to(rename.ticker), rename)
    return expected if frees_new_ticker and fills_old_ticker else None


def _any_beside(lines: Iterable[EventLine], rename: EventLine) -> bool:
    """Whether any of some reported events is dated within a few days of a rename."""
    return any(abs(line.event_date - rename.event_date) <= SAME_EVENT for line in lines)


def _is_confirmed(evidence: Evidence, spell: Spell, rename: EventLine, day: date) -> bool:
    """Whether a spell of a rename's old or new ticker, which goes on across its day, really changed hands then.

    It did if its row changed on that day, or if another reported event brings the ticker's next holder or takes its
    last.
    """
    if spell.ticker == rename.ticker:
        if spell.end and spell.end - day <= NEAR:
            return False  # The directory is only slow to drop the old ticker.
        of_other_holder = [*evidence.renames_to(spell.ticker), *evidence.reported_about(spell.ticker, "listing")]
    else:
        if day - spell.start <= NEAR:
            return False  # The directory was only early with the new ticker.
        of_other_holder = evidence.reported_about(spell.ticker, "symbol_change")
    return day in spell.change_days or _any_beside(of_other_holder, rename)


def _by_identifiers(evidence: Evidence, spells: Spells) -> Iterator[Handover]:
    """Hand-overs where a ticker's identifier changes, and another ticker takes the old one or had the new one.

    On 2022-12-12 BAM's CIK passed to the new ticker BN, and a spin-off with a CIK of its own took BAM.
    """
    everyone = all_spells(spells)
    for id_type in TELLING_IDENTIFIERS:
        identified = [spell for spell in everyone if id_type in spell.identifiers]
        changed = [spell for spell in identified if len(spell.identifiers[id_type]) > 1]
        if not changed:
            continue
        holders = _holders_by_value(id_type, changed, identified)
        for spell in changed:
            for old, new in pairwise(spell.identifiers[id_type]):
                candidates = [
                    *_taken_by_another(spell, id_type, old.value, holders[old.value]),
                    *_taken_from_another(spell, id_type, new.value, holders[new.value]),
                ]
                if handover := _likeliest(evidence, spell, id_type, new.since, candidates):
                    yield handover


def _holders_by_value(id_type: str, changed: Sequence[Spell], identified: Sequence[Spell]) -> dict[str, list[Spell]]:
    """For each value that a `changed` spell has had of an identifier, the `identified` spells that ever had it."""
    holders: dict[str, list[Spell]] = {value: [] for spell in changed for _, value in spell.identifiers[id_type]}
    for spell in identified:
        for _, value in spell.identifiers[id_type]:
            if value in holders and spell not in holders[value]:
                holders[value].append(spell)
    return holders


def _likeliest(
    evidence: Evidence, spell: Spell, id_type: str, noticed: date, candidates: Sequence[Handover]
) -> Handover | None:
    """The hand-over that best explains a change of identifier which we `noticed` on a day, if any is near enough.

    One on a day when the ticker's row changed is best, and then the nearest.
    """
    if id_type in ("figi", "isin"):
        earliest = spell.start  # We look these up rarely, so a change can be noticed long after the hand-over.
    else:
        earliest = (evidence.directory.day_before(noticed) or noticed) - LONGEST_LAG
    near = [each for each in candidates if earliest < each.day <= noticed + LONGEST_LAG]
    row_days = {day for day, _ in spell.listings}
    return min(near, key=lambda each: (each.day not in row_days, abs(each.day - noticed), each), default=None)


def _could_become(old: Spell, new: Spell) -> bool:
    """Whether two spells have different tickers, and kinds that one security can have."""
    return old.ticker != new.ticker and old.closing.family == new.opening.family


def _taken_by_another(spell: Spell, id_type: str, value: str, holders: Sequence[Spell]) -> Iterator[Handover]:
    """A possible hand-over of `spell` for each day on which another ticker gained the identifier that it lost.

    An arrival does not count if some departure passed the identifier on to it.
    """
    for other in holders:
        if not _could_become(spell, other) or other.opening.is_when_issued:
            continue
        why = f"{other.ticker} takes its {TELLING_IDENTIFIERS[id_type]} {value}"
        if other.first(id_type) == value:
            if not any(_hands_to(giver, other, id_type) for giver in holders):
                yield Handover(spell.ticker, other.start, why)
        elif other.identifiers[id_type][0].value != value:
            # Two tickers that swap holders both stay listed, and both rows change on one day.
            for day in set(other.change_days) & set(spell.change_days):
                yield Handover(spell.ticker, day, why)


def _taken_from_another(spell: Spell, id_type: str, value: str, holders: Sequence[Spell]) -> Iterator[Handover]:
    """A possible hand-over of `spell` for each day on which another ticker left with the identifier that it gained.

    A departure does not count if it passed the identifier on to some arrival.
    """
    for other in holders:
        if other.end is None or other.last(id_type) != value or not _could_become(other, spell):
            continue
        if other.closing.is_when_issued:
            continue  # A holding company's new shares can trade when issued too, so such a line is no evidence here.
        if not any(_hands_to(other, taker, id_type) for taker in holders):
            why = f"it takes {TELLING_IDENTIFIERS[id_type]} {value} of {other.ticker}"
            yield Handover(spell.ticker, other.end, why)


def _hands_to(departure: Spell, arrival: Spell, id_type: str) -> bool:
    """Whether two spells look like a plain rename: one ends as the other starts, with the same identifier and class."""
    is_direct = departure.end == arrival.start and departure.ticker != arrival.ticker
    is_same = departure.last(id_type) == arrival.first(id_type) and Pair(departure, arrival).could_be_one
    return is_direct and is_same and not departure.closing.is_when_issued


def _with_changed_rows(spells: Spells) -> list[Spell]:
    """The spells during which the ticker's row in the directory changed. Most have none."""
    return [spell for group in spells.values() for spell in group if len(spell.listings) > 1]


def _row_changes(spells: Spells) -> Iterator[tuple[Spell, date, ParsedName, ParsedName]]:
    """Each change in a row: its spell, its day, and the parsed names before and after."""
    for spell in _with_changed_rows(spells):
        for day, old, new in spell.changes:
            yield spell, day, old, new


def _by_class(spells: Spells) -> Iterator[Handover]:
    """Hand-overs where a row turns into another class of its issuer, on the day that an arrival takes its old class.

    On 2014-04-03 Google's older class went from GOOG to GOOGL, and its new class took GOOG.
    """
    arrivals: dict[date, list[Spell]] = {}
    for spell, day, old, new in _row_changes(spells):
        if not old.share_class.contradicts(new.share_class):
            continue
        if not arrivals:  # A change of class is rare, so the arrivals are indexed only once there is one.
            for other in all_spells(spells):
                arrivals.setdefault(other.start, []).append(other)
        for arrival in arrivals.get(day, ()):
            name = arrival.opening
            has_old_class = name.family == old.family and name.share_class == old.share_class
            if has_old_class and name.issuer in (old.issuer, new.issuer):
                yield Handover(spell.ticker, day, f"{arrival.ticker} takes its old class")


def _by_stock_turning_etf(spells: Spells) -> Iterator[Handover]:
    """Hand-overs where a company's row turns into that of an ETF whose name begins differently.

    A wrong flag can be corrected and a trust can convert, but no company becomes an ETF of another name overnight.
    """
    for spell, day, old, new in _row_changes(spells):
        is_company = old.kind in ("common", "adr") and old.issuer and "trust" not in old.issuer
        if is_company and new.is_etf and new.issuer and old.issuer[:SHORTEST_STEM] != new.issuer[:SHORTEST_STEM]:
            yield Handover(spell.ticker, day, "a stock's row turns into an ETF's of another name")


def _by_fund(evidence: Evidence, spells: Spells) -> Iterator[Handover]:
    """Hand-overs where a fund's row takes an unrelated name, and the SEC lists another fund under its ticker."""
    for spell in _with_changed_rows(spells):
        for day, likeness, registration in reregistrations(evidence, spell):
            if likeness == "unrelated":
                yield Handover(spell.ticker, day, f"it has an unrelated name and another {registration}")


def _by_filer(evidence: Evidence, spells: Spells) -> Iterator[Handover]:
    """Hand-overs where, in days that we missed, one company left and an unrelated one took its ticker."""
    for spell in _with_changed_rows(spells):
        for change in filer_changes(evidence, spell):
            if change.is_handover:
                why = f"{ANOTHER_FILER} {change.cik}, after a gap from {change.looked}"
                yield Handover(spell.ticker, change.day, why)


def _by_when_issued(evidence: Evidence, spells: Spells) -> Iterator[Handover]:
    """Hand-overs where a when-issued line ends, and on that day its regular ticker takes the line's issuer's name.

    A spin-off trades under such a temporary ticker first, as the new Biohaven did under BHVN.V before it took BHVN. An
    ex-distribution line does not count, since it is the parent's own stock without the spin-off.
    """
    for line in all_spells(spells):
        day = line.end
        if day is None or not line.closing.is_when_issued or "ex-distribution" in line.last_listing.name.lower():
            continue
        candidates = (_spell_across(spells, ticker, day) for ticker in regular_tickers(line.ticker))
        regular = next((spell for spell in candidates if spell), None)
        if regular is None:
            continue
        issuer = line.closing.issuer
        takes_its_name = any(
            changed_on == day and old.issuer != issuer and new.issuer == issuer
            for changed_on, old, new in regular.changes
        )
        if takes_its_name and not _keeps_its_filer(evidence, regular, day, issuer):
            yield Handover(regular.ticker, day, f"the when-issued {line.ticker} becomes {regular.ticker}")


def regular_tickers(when_issued: str) -> list[str]:
    """The tickers that a when-issued symbol may turn into, likeliest first.

    BHVN.V can only become BHVN. Nasdaq pads a short ticker up to its fifth letter, so CEGVV gives CEGV, CEG, CE and C.
    """
    root, dot, _ = when_issued.partition(".")
    if dot:
        return [root]
    longest = min(len(root) - 1, LONGEST_ROOT)
    return [root[:length] for length in range(longest, 0, -1)]


def _keeps_its_filer(evidence: Evidence, spell: Spell, day: date, issuer: str) -> bool:
    """Whether the SEC shows the name that a ticker took on a day, `issuer`, to be its old filer's new name."""
    cik = spell.value_on("cik", day - DAY)
    return cik is not None and issuer in filer_names(evidence, spell.ticker, cik, day, day + LONGEST_LAG)


def _across_long_gaps(evidence: Evidence, spells: Spells) -> Iterator[Handover]:
    """Hand-overs where, after months with no directory, a ticker has another name and the identifiers agree.

    They agree if one has changed or, for a stock with an unrelated name, if the SEC has dropped the old filer's row. A
    fund that has moved to another trust under a like name is the same fund.
    """
    for spell, day, old, new in _row_changes(spells):
        row = evidence.directory.value(spell.ticker, day)
        has_another_name = old.issuer and new.issuer and old.issuer != new.issuer
        if not has_another_name or not evidence.ends_long_gap(day, row):
            continue
        if any(move.day == day and move.likeness == "alike" for move in reregistrations(evidence, spell)):
            continue
        looked = evidence.looked_before(day, row) or day
        why = _other_identifier(spell, looked, day)
        if why is None and not new.is_etf and not share_a_stem(old.issuer, new.issuer):
            why = _dropped_filer(evidence, spell, day)
        if why:
            yield Handover(spell.ticker, day, f"after a gap from {looked}, it has another name and {why}")


def _other_identifier(spell: Spell, looked: date, day: date) -> str | None:
    """Words such as "another CIK", if an identifier changed between `looked` and `day`, or in the months after."""
    for id_type in ("figi", "cik", "class_id"):
        later_values = spell.identifiers.get(id_type, [])[1:]
        if any(looked < since <= day + LONGEST_LAG for since, _ in later_values):
            return f"another {TELLING_IDENTIFIERS[id_type]}"
    return None


def _dropped_filer(evidence: Evidence, spell: Spell, day: date) -> str | None:
    """The evidence in words, if we have read the SEC's file since a day and it no longer has the ticker's old filer."""
    cik = spell.last("cik")
    read_on = evidence.filers.day_from(day)
    if cik and read_on and not filer_names(evidence, spell.ticker, cik, read_on, read_on + LONGEST_LAG):
        return f"the SEC no longer gives it CIK {cik}"
    return None
