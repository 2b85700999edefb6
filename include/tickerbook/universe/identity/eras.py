"""From one security's chain of spells to its dated eras."""

from collections.abc import Sequence
from datetime import date, timedelta
from itertools import pairwise

from tickerbook.trading_days import DAY, is_gap, trading_day_before
from tickerbook.universe.identity.evidence import NEAR, EventKind, EventLine, Evidence, Listing
from tickerbook.universe.identity.names import read_listing
from tickerbook.universe.identity.renames import changed_hands, cite, renames_leading_to
from tickerbook.universe.identity.securities import DateBasis, Details, Era
from tickerbook.universe.identity.spacs import Spacs
from tickerbook.universe.identity.spells import Dated, Spell

# The directory drops a stock for one morning while it moves to another exchange, though it goes on trading.
TRANSFER = timedelta(days=4)
# Vendors write this, or the day before, for an unknown date.
EPOCH = date(1970, 1, 1)


def eras_of(evidence: Evidence, chain: Sequence[Spell], spacs: Spacs) -> list[Era]:
    # A corrected ETF flag is no event, so the latest flag holds for the security's whole life.
    is_etf = chain[-1].last_listing.is_etf
    eras: list[Era] = []
    for spell in chain:
        era = _observed_era(evidence, spell, _dated_details(spell, is_etf, spacs), "etf" if is_etf else "equity")
        if spell.previous is None:
            eras += _with_reported_past(evidence, spell, era)
        elif spell.previous.ticker == spell.ticker and _moved_out_of_sight(evidence, spell.previous, spell):
            eras[-1:] = [_transferred(eras[-1], _carried_on(eras[-1], era))]
        elif spell.previous.ticker == spell.ticker:
            eras[-1:] = _after_absence(eras[-1], _carried_on(eras[-1], era))
        else:
            eras[-1:] = _after_rename(evidence, spell.first_listing, eras[-1], _carried_on(eras[-1], era))
    return eras


def _observed_era(evidence: Evidence, spell: Spell, dated: Sequence[tuple[date, Details]], catalog: str) -> Era:
    valid_from, date_basis = _dated(evidence, spell, spell.start, "listing")
    valid_to, end_basis = _dated(evidence, spell, spell.end, "delisting") if spell.end else (None, None)
    earlier = ((until, was) for (_, was), (until, new) in pairwise(dated) if was != new and until > valid_from)
    return Era(
        ticker=spell.ticker,
        catalog=catalog,
        valid_from=valid_from,
        valid_to=valid_to,
        date_basis=date_basis,
        details=dated[-1][1],
        earlier=tuple(earlier),
        end_basis=end_basis,
        began_by=None if date_basis == "seen_at_start" else "listing",
        ended_by=None if spell.end is None else "unknown" if end_basis == "unseen_in_gap" else "delisting",
        first_seen=spell.start,
        first_missed=spell.end,
        evidence=spell.link or (spell.handover and f"took over the ticker: {spell.handover}"),
    )


def _dated(evidence: Evidence, spell: Spell, seen: date, kind: EventKind) -> tuple[date, DateBasis]:
    """When an arrival or departure happened. A vendor's date counts only within days that we did not observe."""
    ticker, row = spell.ticker, spell.first_listing if kind == "listing" else spell.last_listing
    looked = evidence.looked_before(seen, row)
    if looked is None:
        return seen + DAY if seen == evidence.eve else seen, "seen_at_start"
    if not is_gap(looked, seen):
        return seen, "seen"
    if reported := [
        line.event_date for line in evidence.reported_about(ticker, kind) if looked < line.event_date <= seen
    ]:
        return reported[-1 if kind == "listing" else 0], "told"
    if kind == "delisting" and evidence.ends_long_gap(seen, row):
        # Over months it may have left at any time, so it is not claimed beyond its last sighting.
        return looked + DAY, "unseen_in_gap"
    return seen, "seen_after_gap"


def _dated_details(spell: Spell, is_etf: bool, spacs: Spacs) -> list[tuple[date, Details]]:
    """Its details from each day on which any may have changed."""
    identifiers = {
        # An earlier holder's row says nothing of a spell that does not continue it.
        kind: values[1:] if kind in spell.inherited and spell.previous is None else values
        for kind, values in spell.identifiers.items()
    }
    if not identifiers.get("cik"):
        identifiers["cik"] = identifiers.get("fund_cik", [])
    identifiers.pop("fund_cik", None)
    identifiers["name"] = [Dated(day, row.name) for day, row in spell.listings if row.name]
    identifiers["exchange"] = [Dated(day, row.exchange) for day, row in spell.listings]
    days = sorted({day for values in identifiers.values() for day, _ in values} | {spell.start})
    first_name = identifiers["name"][0].value if identifiers["name"] else ""
    dated = []
    for day in days:
        held = {kind: value for kind, values in identifiers.items() for since, value in values if since <= day}
        reading = read_listing(spell.ticker, held.get("name", first_name), is_etf, held["exchange"])
        is_spac = reading.is_spac or (not is_etf and spacs.has(reading.issuer, held.get("cik")))
        dated.append((day, Details(**held, kind=reading.kind, is_spac=is_spac, is_when_issued=reading.is_when_issued)))
    return dated


def _carried_on(old: Era, new: Era) -> Era:
    """The same security keeps the identifiers that nobody has yet stated under its new listing."""
    earlier = tuple((day, was.filled_from(old.details)) for day, was in new.earlier)
    return new._replace(details=new.details.filled_from(old.details), earlier=earlier)


def _moved_out_of_sight(evidence: Evidence, old: Spell, new: Spell) -> bool:
    """An ETF that moves off Nasdaq leaves the partial directories, and the next whole one has it."""
    looked = evidence.looked_before(new.start, new.first_listing) or date.min
    return old.end in evidence.partial_days and new.first_listing.needs_whole_directory and looked < (old.end or looked)


def _transferred(old: Era, new: Era) -> Era:
    assert old.first_missed
    earlier = (*old.earlier, (old.first_missed, old.details), *new.earlier)
    opening_fields = ("valid_from", "date_basis", "began_by", "first_seen", "evidence")
    return new._replace(earlier=earlier, **{field: getattr(old, field) for field in opening_fields})


def _after_absence(old: Era, new: Era) -> list[Era]:
    assert old.first_missed and new.first_seen
    absence = new.first_seen - old.first_missed
    opening = new.first_details
    if absence <= TRANSFER and opening.exchange != old.details.exchange:
        return [_transferred(old, new)]
    if absence <= NEAR:
        return [old._replace(ended_by="absence"), new._replace(began_by="return")]
    return [old, new._replace(began_by="relisting")]


def _after_rename(evidence: Evidence, row: Listing, old: Era, new: Era) -> list[Era]:
    seen, start, end = new.first_seen, new.valid_from, old.valid_to
    assert seen and start and end
    old, new = old._replace(ended_by="rename"), new._replace(began_by="rename")
    is_direct = old.first_missed == seen
    looked = evidence.looked_before(seen, row) or date.min
    renames = renames_leading_to(evidence, new.ticker, looked, seen) if is_gap(looked, seen) else []
    if renames and renames[-1].ticker == old.ticker:
        if is_direct or renames[-1].event_date < end:
            old = old._replace(valid_to=renames[-1].event_date, end_basis="told")
        return [old, *_unseen_eras(new, renames), new._replace(valid_from=renames[0].event_date, date_basis="told")]
    # Nasdaq reports a rename as a deletion and an addition, and either may have been missed.
    if end > start:
        old = old._replace(valid_to=start, end_basis=new.date_basis)
    elif is_direct and old.end_basis == "told" != new.date_basis:
        new = new._replace(valid_from=end, date_basis="told")
    return [old, new]


def _with_reported_past(evidence: Evidence, spell: Spell, era: Era) -> list[Era]:
    """A security's first observed era, extended back over unobserved days by reported renames and its listing date."""
    looked = evidence.looked_before(spell.start, spell.first_listing) or EPOCH
    has_vendors_word = spell.ticker in evidence.reported or spell.ticker in evidence.profiles
    if not has_vendors_word or spell.handover or not is_gap(looked, spell.start):
        return [era]
    stated = [p.listed_on for p in evidence.profiles.get(spell.ticker, ()) if p.listed_on and spell.covers(p.day)]
    # A profile dates the company's first listing under any ticker, which misleads unless renames are reported too.
    listed_on = max(stated) if stated and evidence.has_reported_renames else None
    renames = renames_leading_to(evidence, spell.ticker, max(looked, listed_on or looked), spell.start)
    while renames and evidence.directory.value(renames[-1].ticker, looked):
        renames.pop()  # That ticker's holder is one we saw, and the links did not make it this security.
    eras = [era]
    if renames:
        last = era._replace(
            valid_from=renames[0].event_date, date_basis="told", began_by="rename", evidence=cite(renames[0])
        )
        eve = trading_day_before(renames[-1].event_date)
        first = _unseen_era(era, renames[-1].ticker, max(eve, looked + DAY), renames[-1].event_date)
        eras = [first, *_unseen_eras(era, renames), last]
    start = eras[0].valid_from or spell.start
    reported = [line.event_date for line in evidence.reported_about(eras[0].ticker, "listing")]
    day = max((day for day in (*reported, listed_on) if day and looked < day <= start), default=None)
    if day and not changed_hands(evidence, eras[0].ticker, day, start):
        eras[0] = eras[0]._replace(valid_from=day, date_basis="told", began_by="listing")
    return eras


def _unseen_eras(seen: Era, renames: Sequence[EventLine]) -> list[Era]:
    """The eras between a chain of renames, given latest first."""
    return [
        _unseen_era(seen, into.new_ticker, into.event_date, away.event_date)._replace(
            began_by="rename", evidence=cite(into)
        )
        for into, away in pairwise(reversed(renames))
    ]


def _unseen_era(seen: Era, ticker: str, valid_from: date, valid_to: date) -> Era:
    """Nobody reports its name or exchange. Its CIK and FIGIs are those that a rename leaves alone."""
    opening = seen.first_details
    details = opening._replace(name=None, exchange=None, isin=None, cusip=None, is_when_issued=False)
    return Era(ticker, seen.catalog, valid_from, valid_to, "told", details, (), "told", ended_by="rename")
