"""One security's eras, from those that the directories show and the blind days on which it was sighted.

The days from an era's first directory to its last are its core, which nothing here changes.
"""

from collections.abc import Sequence
from datetime import date
from itertools import pairwise
from typing import NamedTuple

from tickerbook.universe.identity.abbreviations import same_first_word
from tickerbook.universe.identity.absences import outside
from tickerbook.universe.identity.evidence import NEAR, CusipSpan, Days
from tickerbook.universe.identity.names import names_a_spac
from tickerbook.universe.identity.securities import Details, Era


class Observed(NamedTuple):
    era: Era
    core: Days
    spans: list[CusipSpan]  # Those that are of it.


class SightedDays(NamedTuple):
    """Days on which a span was listed, within one stretch of blind days."""

    ticker: str
    days: Days
    blind: Days
    span: CusipSpan
    is_etf: bool


class _Part(NamedTuple):
    era: Era
    days: Days  # Those that it surely has. An era whose end was missed claims more, for want of better.
    reach: Days  # With the blind days on either side, which no directory parts from it.


def merged_eras(
    observed: Sequence[Observed], pieces: Sequence[SightedDays], unlisted: Sequence[Days]
) -> tuple[Era, ...]:
    """No era is drawn across the days on which the security is known to have been `unlisted`."""
    parts = [_Part(_with_cusips(era, spans), core, core) for era, core, spans in observed]
    catalog = parts[-1].era.catalog if parts else "etf" if any(piece.is_etf for piece in pieces) else "equity"
    cik = parts[0].era.first_details.cik if parts else None
    for piece in sorted(pieces, key=lambda piece: piece.days, reverse=True):
        for days in list(outside(piece.days, [part.days for part in parts])):
            parts.append(_Part(_sighted_era(piece, days, catalog, cik), days, piece.blind))
    merged: list[_Part] = []
    for part in sorted(parts, key=lambda part: part.days):
        merged[-1:] = _in_turn(merged[-1], part, unlisted) if merged else [part]
    return tuple(part.era for part in merged)


def _sighted_era(piece: SightedDays, days: Days, catalog: str, cik: str | None) -> Era:
    span = piece.span
    kind = "fund" if catalog == "etf" and span.kind != "note" else span.kind
    is_spac = names_a_spac(span.name, kind)
    # FINRA parts a span's days only where it has seen it leave and come back.
    is_arrival = any(days.start == own.start for own in span.days[0 if span.is_arrival_seen else 1 :])
    is_departure = any(days.end == own.end for own in span.days[: None if span.is_departure_seen else -1])
    return Era(
        piece.ticker,
        catalog,
        *days,
        date_basis="sighted",
        details=Details(span.name, cik=cik or span.cik, cusip=span.cusip, kind=kind, is_spac=is_spac),
        end_basis="sighted",
        began_by="listing" if is_arrival else None,
        ended_by="delisting" if is_departure else "unknown",
        evidence=span.link and f"fails to deliver: {span.link}",
    )


def _in_turn(old: _Part, new: _Part, unlisted: Sequence[Days]) -> list[_Part]:
    """Under one ticker they are one era, unless something saw it go between them. Under two, it was renamed."""
    before, after, gap = old.era, new.era, new.days.start - old.days.end
    are_unparted = new.reach.start <= old.reach.end
    if "sighted" not in (before.end_basis, after.date_basis) and (not before.has_left or after.began_by == "relisting"):
        return [old, new]  # The directories have linked these themselves.
    if before.ticker == after.ticker:
        is_seen_to_go = (before.end_basis, before.ended_by) == ("sighted", "delisting")
        is_seen_to_come = (after.date_basis, after.began_by) == ("sighted", "listing")
        is_seen_away = any(old.days.end < away.end and away.start < new.days.start for away in unlisted)
        if are_unparted and (gap <= NEAR or not (is_seen_to_go or is_seen_to_come or is_seen_away)):
            return [
                _Part(_joined(before, after), Days(old.days.start, new.days.end), Days(old.reach.start, new.reach.end))
            ]
        after = after._replace(began_by="relisting" if after.began_by or is_seen_away else None)
    else:
        before, after = before._replace(ended_by="rename"), after._replace(began_by="rename")
        after = after._replace(evidence=after.evidence or "fails to deliver: the same CUSIP or filer")
    if (before.valid_to or date.max) > new.days.start or (are_unparted and gap <= NEAR):
        basis = before.end_basis if before.valid_to == new.days.start else "sighted"
        before = before._replace(valid_to=new.days.start, end_basis=basis)
    return [old._replace(era=before), new._replace(era=after)]


def _joined(old: Era, new: Era) -> Era:
    """A directory's details stand for the sighted days next to them, since a description says much less.

    Its exchange is not claimed for earlier days: only the survivors would have one.
    """
    assert old.valid_from and new.valid_from
    seam, opening = new.valid_from, new.first_details
    if old.first_seen and not new.first_seen:
        new = new._replace(details=old.details._replace(cusip=opening.cusip), first_missed=old.first_missed)
        if old.ended_by != "unknown":  # A directory soon showed it gone, so only FINRA's day is a better one.
            if new.ended_by == "unknown" and (old.valid_to or date.max) > (new.valid_to or date.max):
                new = new._replace(valid_to=old.valid_to, end_basis=old.end_basis)
            new = new._replace(ended_by=old.ended_by)
    elif not old.first_seen and new.first_seen and same_first_word(old.details.name or "", opening.name or ""):
        old = old._replace(details=opening._replace(cusip=old.details.cusip, exchange=old.details.exchange))
    timeline = [*old.earlier, (seam, old.details), *new.earlier, (date.max, new.details)]
    return new._replace(
        valid_from=old.valid_from,
        date_basis=old.date_basis,
        began_by=old.began_by,
        evidence=old.evidence or new.evidence,
        earlier=_changes(timeline),
        first_seen=old.first_seen or new.first_seen,
    )


def _changes(timeline: Sequence[tuple[date, Details]]) -> tuple[tuple[date, Details], ...]:
    return tuple(each for each, (_, following) in pairwise(timeline) if each[1] != following)


def _with_cusips(era: Era, spans: Sequence[CusipSpan]) -> Era:
    """The first CUSIP holds from the era's start. A vendor's that no file has is newer than theirs."""
    if not spans:
        return era
    cik = spans[-1].cik if era.catalog == "equity" else None
    dated = sorted((span.start, span.cusip) for span in spans)
    if era.details.cusip and all(span.cusip != era.details.cusip for span in spans):
        dated.append((max(span.end for span in spans), era.details.cusip))
    start, end = era.valid_from or date.min, era.valid_to or date.max
    cuts = sorted({day for day, _ in (*era.earlier, *dated[1:]) if start < day < end})
    timeline = []
    for since, until in pairwise([start, *cuts, end]):
        details = next((was for day, was in era.earlier if since < day), era.details)
        cusip = next((cusip for day, cusip in reversed(dated) if day <= since), dated[0][1])
        timeline.append((until, details._replace(cusip=cusip, cik=details.cik or (None if era.details.cik else cik))))
    return era._replace(details=timeline[-1][1], earlier=_changes(timeline))
