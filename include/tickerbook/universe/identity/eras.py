"""Turning one security's linked spells into its eras, with their dates and details.

A *spell* is an unbroken run of days on which one holder had one ticker in the directory, Nasdaq's daily list. An *era*
is the time for which a security had one ticker. It can reach beyond its spell where a vendor dates an event in days
that we did not observe. Its `date_basis` and `end_basis` say how each date is known: `seen` in the directory, `told` by
a vendor, and so on.
"""

from collections.abc import Sequence
from datetime import date, timedelta
from itertools import pairwise
from typing import Literal

from tickerbook.trading_days import DAY, is_gap, trading_day_before
from tickerbook.universe.identity.evidence import NEAR, EventKind, EventLine, Evidence, Listing
from tickerbook.universe.identity.names import read_listing
from tickerbook.universe.identity.renames import changed_hands, cite, renames_leading_to
from tickerbook.universe.identity.securities import DateBasis, Details, Era
from tickerbook.universe.identity.spacs import Spacs
from tickerbook.universe.identity.spells import Dated, Spell

# The directory drops a stock for one morning while it moves to another exchange, though it goes on trading.
TRANSFER = timedelta(days=4)
# Vendors write this day, or the day before, for an unknown date. Only later dates are believed.
EPOCH = date(1970, 1, 1)


def eras_of(evidence: Evidence, spells: Sequence[Spell], spacs: Spacs) -> list[Era]:
    """The eras of the security that had these spells. Both come oldest first."""
    # A corrected ETF flag is no event, so the latest flag holds for the security's whole life.
    is_etf = spells[-1].last_listing.is_etf
    eras: list[Era] = []
    for spell in spells:
        era = _observed_era(evidence, spell, _dated_details(spell, is_etf, spacs), "etf" if is_etf else "equity")
        if spell.previous is None:
            eras += _with_reported_past(evidence, spell, era)
            continue
        before = eras.pop()
        era = _with_identifiers_of(before, era)
        if spell.previous.ticker != spell.ticker:
            eras += _after_rename(evidence, spell.first_listing, before, era)
        elif _moved_out_of_sight(evidence, spell.previous, spell):
            eras.append(_transferred(before, era))
        else:
            eras += _after_absence(before, era)
    return eras


def _observed_era(evidence: Evidence, spell: Spell, dated: Sequence[Dated[Details]], catalog: str) -> Era:
    """A spell's era, as if it began with a listing and ended with a delisting. `dated` has its details over time."""
    valid_from, date_basis = _date_and_basis(evidence, spell, spell.start, "listing")
    valid_to: date | None = None
    end_basis: DateBasis | None = None
    ended_by: Literal["delisting", "unknown"] | None = None
    if spell.end:
        valid_to, end_basis = _date_and_basis(evidence, spell, spell.end, "delisting")
        ended_by = "unknown" if end_basis == "unseen_in_gap" else "delisting"
    superseded = [
        (new.since, old.value) for old, new in pairwise(dated) if old.value != new.value and new.since > valid_from
    ]
    why = spell.link
    if not why and spell.handover:
        why = f"took over the ticker: {spell.handover}"
    return Era(
        ticker=spell.ticker,
        catalog=catalog,
        valid_from=valid_from,
        valid_to=valid_to,
        date_basis=date_basis,
        details=dated[-1].value,
        earlier=tuple(superseded),
        end_basis=end_basis,
        began_by=None if date_basis == "seen_at_start" else "listing",
        ended_by=ended_by,
        first_seen=spell.start,
        first_missed=spell.end,
        evidence=why,
    )


def _date_and_basis(evidence: Evidence, spell: Spell, seen: date, kind: EventKind) -> tuple[date, DateBasis]:
    """The day of a listing or delisting that the directory of `seen` first showed, and how that day is known.

    A vendor's date counts only if it falls in days that we did not observe. Of several, the one that makes the era
    shortest is taken.
    """
    row = spell.first_listing if kind == "listing" else spell.last_listing
    last_look = evidence.looked_before(seen, row)
    if last_look is None:
        # The eve only holds an earlier file of our first day, so no era may claim it.
        first_day = seen + DAY if seen == evidence.eve else seen
        return first_day, "seen_at_start"
    if not is_gap(last_look, seen):
        return seen, "seen"
    lines = evidence.reported_about(spell.ticker, kind)
    reported = [line.event_date for line in lines if last_look < line.event_date <= seen]
    if reported:
        return (max(reported) if kind == "listing" else min(reported)), "told"
    if kind == "delisting" and evidence.ends_long_gap(seen, row):
        # Over months it may have left at any time, so no day after the last directory that had it is claimed.
        return last_look + DAY, "unseen_in_gap"
    return seen, "seen_after_gap"


def _dated_details(spell: Spell, is_etf: bool, spacs: Spacs) -> list[Dated[Details]]:
    """A spell's name, exchange, identifiers and kind, from each day on which any of them may have changed."""
    histories = _detail_histories(spell)
    days = sorted({day for values in histories.values() for day, _ in values} | {spell.start})
    first_name = histories["name"][0].value if histories["name"] else ""
    dated = []
    for day in days:
        # A field's values come oldest first, so the latest one until this day is the one that stays.
        current = {field: value for field, values in histories.items() for since, value in values if since <= day}
        parsed = read_listing(spell.ticker, current.get("name", first_name), is_etf, current["exchange"])
        is_spac = parsed.is_spac or (not is_etf and spacs.has(parsed.issuer, current.get("cik")))
        details = Details(**current, kind=parsed.kind, is_spac=is_spac, is_when_issued=parsed.is_when_issued)
        dated.append(Dated(day, details))
    return dated


def _detail_histories(spell: Spell) -> dict[str, list[Dated[str]]]:
    """By field of `Details`, the values that a spell had. A fund with no CIK of its own takes that of its trust."""
    histories = dict(spell.identifiers)
    if spell.previous is None:
        # A value that is left over from the ticker's last holder says nothing of a spell that does not continue it.
        for id_type in spell.inherited:
            histories[id_type] = histories[id_type][1:]
    trust_ciks = histories.pop("fund_cik", [])
    if not histories.get("cik"):
        histories["cik"] = trust_ciks
    histories["name"] = [Dated(day, row.name) for day, row in spell.listings if row.name]
    histories["exchange"] = [Dated(day, row.exchange) for day, row in spell.listings]
    return histories


def _with_identifiers_of(old: Era, new: Era) -> Era:
    """The new era of a security, with the old era's value for each detail that nobody has yet stated for the new."""
    earlier = tuple((day, was.filled_from(old.details)) for day, was in new.earlier)
    return new._replace(details=new.details.filled_from(old.details), earlier=earlier)


def _moved_out_of_sight(evidence: Evidence, old: Spell, new: Spell) -> bool:
    """Whether an ETF only seemed to be away between two spells, because it moved off Nasdaq.

    A partial directory lacks the ETFs off Nasdaq. So such an ETF leaves a partial one, and is in the very next whole
    one.
    """
    if old.end is None or old.end not in evidence.partial_days or not new.first_listing.needs_whole_directory:
        return False
    last_whole_day = evidence.looked_before(new.start, new.first_listing)
    return last_whole_day is None or last_whole_day < old.end


def _transferred(old: Era, new: Era) -> Era:
    """One era in place of two, for a security that moved to another exchange.

    It has the old one's start and the new one's end.
    """
    assert old.first_missed
    return new._replace(
        earlier=(*old.earlier, (old.first_missed, old.details), *new.earlier),
        valid_from=old.valid_from,
        date_basis=old.date_basis,
        began_by=old.began_by,
        first_seen=old.first_seen,
        evidence=old.evidence,
    )


def _after_absence(old: Era, new: Era) -> list[Era]:
    """The eras of a security that left the directory and came back under the same ticker.

    A few days away with a change of exchange is one era: EVRG left NYSE on 2022-12-28, and was on Nasdaq the next day.
    Up to a week away is an absence, and any longer is a delisting and a relisting.
    """
    assert old.first_missed and new.first_seen
    absence = new.first_seen - old.first_missed
    if absence <= TRANSFER and new.first_details.exchange != old.details.exchange:
        return [_transferred(old, new)]
    if absence <= NEAR:
        return [old._replace(ended_by="absence"), new._replace(began_by="return")]
    return [old, new._replace(began_by="relisting")]


def _after_rename(evidence: Evidence, new_row: Listing, old: Era, new: Era) -> list[Era]:
    """The eras of a security before and after a change of ticker, with dates that meet.

    Where the change fell in days that we did not observe, vendors' renames date it, and may add tickers in between.
    """
    assert new.first_seen and new.valid_from and old.valid_to
    seen = new.first_seen
    new_start = new.valid_from
    old_end = old.valid_to
    old = old._replace(ended_by="rename")
    new = new._replace(began_by="rename")
    one_directory_shows_both = old.first_missed == seen
    last_look = evidence.looked_before(seen, new_row) or date.min
    renames = renames_leading_to(evidence, new.ticker, last_look, seen) if is_gap(last_look, seen) else []
    if renames and renames[-1].ticker == old.ticker:
        earliest = renames[-1]
        latest = renames[0]
        if one_directory_shows_both or earliest.event_date < old_end:
            old = old._replace(valid_to=earliest.event_date, end_basis="told")
        return [old, *_eras_between(new, renames), new._replace(valid_from=latest.event_date, date_basis="told")]
    # Nasdaq reports a rename as a deletion and an addition. If we have only one of them, its date serves for both.
    if old_end > new_start:
        old = old._replace(valid_to=new_start, end_basis=new.date_basis)
    elif one_directory_shows_both and old.end_basis == "told" and new.date_basis != "told":
        new = new._replace(valid_from=old_end, date_basis="told")
    return [old, new]


def _with_reported_past(evidence: Evidence, spell: Spell, era: Era) -> list[Era]:
    """A security's first observed era, and before it what vendors report of the days that we did not observe.

    Reported renames add the eras of earlier tickers, and a reported listing date moves the start of the first.
    """
    has_vendors_word = spell.ticker in evidence.reported or spell.ticker in evidence.profiles
    last_look = evidence.looked_before(spell.start, spell.first_listing) or EPOCH
    if not has_vendors_word or spell.handover or not is_gap(last_look, spell.start):
        return [era]
    profiled_on = _profiled_listing_day(evidence, spell)
    renames = renames_leading_to(evidence, spell.ticker, max(last_look, profiled_on or last_look), spell.start)
    # If our last directory had the oldest ticker, then we saw its holder, and the links found it to be another
    # security.
    while renames and evidence.directory.value(renames[-1].ticker, last_look):
        renames.pop()
    first, *later = _with_earlier_tickers(era, renames, last_look) if renames else [era]

    start = first.valid_from or spell.start
    reported = [line.event_date for line in evidence.reported_about(first.ticker, "listing")]
    listed_on = max((day for day in (*reported, profiled_on) if day and last_look < day <= start), default=None)
    if listed_on and not changed_hands(evidence, first.ticker, listed_on, start):
        first = first._replace(valid_from=listed_on, date_basis="told", began_by="listing")
    return [first, *later]


def _profiled_listing_day(evidence: Evidence, spell: Spell) -> date | None:
    """The latest listing date in the profiles that vendors gave during a spell.

    A profile dates the company's first listing under any ticker, which misleads unless renames are reported too.
    """
    if not evidence.has_reported_renames:
        return None
    profiles = evidence.profiles.get(spell.ticker, ())
    return max((each.listed_on for each in profiles if each.listed_on and spell.covers(each.day)), default=None)


def _with_earlier_tickers(era: Era, renames: Sequence[EventLine], last_look: date) -> list[Era]:
    """An observed era, after one for each ticker that the `renames`, latest first, lead from.

    Nothing here says when the oldest ticker began, so it gets only the trading day before its rename.
    """
    earliest = renames[-1]
    latest = renames[0]
    start = max(trading_day_before(earliest.event_date), last_look + DAY)
    first = _unseen_era(era, earliest.ticker, start, earliest.event_date)
    last = era._replace(valid_from=latest.event_date, date_basis="told", began_by="rename", evidence=cite(latest))
    return [first, *_eras_between(era, renames), last]


def _eras_between(seen: Era, renames: Sequence[EventLine]) -> list[Era]:
    """An era for each ticker that one of the `renames`, latest first, leads to and the next leads away from."""
    eras = []
    for into, away in pairwise(reversed(renames)):
        era = _unseen_era(seen, into.new_ticker, into.event_date, away.event_date)
        eras.append(era._replace(began_by="rename", evidence=cite(into)))
    return eras


def _unseen_era(seen: Era, ticker: str, valid_from: date, valid_to: date) -> Era:
    """An era that only reported renames show, of the security that we later saw in `seen`.

    It takes the details that a rename leaves alone, such as the CIK and the FIGIs. Nobody reports its name or exchange.
    """
    details = seen.first_details._replace(name=None, exchange=None, isin=None, cusip=None, is_when_issued=False)
    return Era(ticker, seen.catalog, valid_from, valid_to, "told", details, end_basis="told", ended_by="rename")
