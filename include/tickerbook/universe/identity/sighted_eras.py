"""Merging one security's eras from the directories with the days on which the fails-to-deliver files show it.

An *era* is the time for which a security had one ticker, and a *span* is one CUSIP under one symbol in those files.
*Blind days* are those before the first directory that could have shown a security, or in a gap of over a week between
two. Spans add only blind days, and an era's start or end that comes from them has the basis `sighted`.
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
from tickerbook.universe.identity.spells import Dated


class Observed(NamedTuple):
    """An era that the directories show."""

    era: Era
    sure_days: Days  # Those that it surely has. Nothing here takes them from it.
    spans: list[CusipSpan]  # The spans that were matched to it.


class SightedDays(NamedTuple):
    """Days on which a span was listed, within one stretch of blind days."""

    ticker: str
    days: Days
    blind: Days
    span: CusipSpan
    is_etf: bool


class _Part(NamedTuple):
    """An era from either source, before it is merged with those next to it."""

    era: Era
    days: Days  # Those that it surely has. An era whose end we missed claims more, for want of a better date.
    reach: Days  # Its days, and for a sighted era all the blind days around it. No directory lies in between.


def merged_eras(
    observed: Sequence[Observed], pieces: Sequence[SightedDays], unlisted: Sequence[Days]
) -> tuple[Era, ...]:
    """One security's eras, oldest first, from those `observed` in directories and the `pieces` of its spans.

    A piece fills only the days that no observed era or later piece has. No era is drawn across the days on which the
    security is known to have been `unlisted`.
    """
    parts = [_Part(_with_cusips(era, spans), sure_days, reach=sure_days) for era, sure_days, spans in observed]
    if parts:
        catalog = parts[-1].era.catalog
        cik = parts[0].era.first_details.cik
    else:
        catalog = "etf" if any(piece.is_etf for piece in pieces) else "equity"
        cik = None
    for piece in sorted(pieces, key=lambda piece: piece.days, reverse=True):
        taken = [part.days for part in parts]
        for days in outside(piece.days, taken):
            parts.append(_Part(_sighted_era(piece, days, catalog, cik), days, reach=piece.blind))
    merged: list[_Part] = []
    for part in sorted(parts, key=lambda part: part.days):
        if merged:
            last = merged.pop()
            merged += _fitted_together(last, part, unlisted)
        else:
            merged.append(part)
    return tuple(part.era for part in merged)


def _sighted_era(piece: SightedDays, days: Days, catalog: str, cik: str | None) -> Era:
    """An era for some of a piece's days. It has a listing or a delisting only where FINRA saw one."""
    span = piece.span
    kind = "fund" if catalog == "etf" and span.kind != "note" else span.kind
    # A span has several stretches of days only where FINRA saw it leave and come back, so the inner edges were all
    # seen.
    with_seen_start = span.days if span.is_arrival_seen else span.days[1:]
    with_seen_end = span.days if span.is_departure_seen else span.days[:-1]
    is_arrival = any(days.start == stretch.start for stretch in with_seen_start)
    is_departure = any(days.end == stretch.end for stretch in with_seen_end)
    is_spac = names_a_spac(span.name, kind)
    return Era(
        piece.ticker,
        catalog,
        valid_from=days.start,
        valid_to=days.end,
        date_basis="sighted",
        details=Details(span.name, cik=cik or span.cik, cusip=span.cusip, kind=kind, is_spac=is_spac),
        end_basis="sighted",
        began_by="listing" if is_arrival else None,
        ended_by="delisting" if is_departure else "unknown",
        evidence=f"fails to deliver: {span.link}" if span.link else None,
    )


def _fitted_together(old: _Part, new: _Part, unlisted: Sequence[Days]) -> list[_Part]:
    """Two parts in a row, as one era or as two that fit.

    Under one ticker they are one era, unless something shows the security away between them. Under two it was renamed.
    """
    before = old.era
    after = new.era
    are_both_observed = before.end_basis != "sighted" and after.date_basis != "sighted"
    if are_both_observed and (not before.has_left or after.began_by == "relisting"):
        return [old, new]  # The directories have linked these themselves.
    has_no_directory_between = new.reach.start <= old.reach.end
    are_close = new.days.start - old.days.end <= NEAR
    if before.ticker == after.ticker:
        is_seen_to_go = before.end_basis == "sighted" and before.ended_by == "delisting"
        is_seen_to_come = after.date_basis == "sighted" and after.began_by == "listing"
        is_seen_away = any(old.days.end < away.end and away.start < new.days.start for away in unlisted)
        was_away = not are_close and (is_seen_to_go or is_seen_to_come or is_seen_away)
        if has_no_directory_between and not was_away:
            days = Days(old.days.start, new.days.end)
            return [_Part(_joined(before, after), days, Days(old.reach.start, new.reach.end))]
        after = after._replace(began_by="relisting" if after.began_by or is_seen_away else None)
    else:
        before = before._replace(ended_by="rename")
        why = after.evidence or "fails to deliver: the same CUSIP or filer"
        after = after._replace(began_by="rename", evidence=why)
    do_overlap = (before.valid_to or date.max) > new.days.start
    should_meet = do_overlap or (has_no_directory_between and are_close)
    if should_meet and before.valid_to != new.days.start:
        before = before._replace(valid_to=new.days.start, end_basis="sighted")
    return [old._replace(era=before), new._replace(era=after)]


def _joined(old: Era, new: Era) -> Era:
    """One era in place of two of one ticker, with the old one's start and the new one's end.

    A directory's details stand for the sighted days next to them, since a span's description says much less. Its
    exchange is not claimed for earlier days: only the securities that survived until a directory would have one.
    """
    assert old.valid_from and new.valid_from
    joined_on = new.valid_from
    if old.first_seen and not new.first_seen:
        new = _as_continuation_of(old, new)
    elif new.first_seen and not old.first_seen:
        observed = new.first_details
        if same_first_word(old.details.name or "", observed.name or ""):
            old = old._replace(details=observed._replace(cusip=old.details.cusip, exchange=old.details.exchange))
    timeline = [*old.earlier, (joined_on, old.details), *new.earlier, (date.max, new.details)]
    return new._replace(
        valid_from=old.valid_from,
        date_basis=old.date_basis,
        began_by=old.began_by,
        evidence=old.evidence or new.evidence,
        earlier=_superseded(timeline),
        first_seen=old.first_seen or new.first_seen,
    )


def _as_continuation_of(observed: Era, sighted: Era) -> Era:
    """A sighted era that follows an observed one, with that one's details and with the better of their two ends."""
    details = observed.details._replace(cusip=sighted.first_details.cusip)
    sighted = sighted._replace(details=details, first_missed=observed.first_missed)
    if observed.ended_by == "unknown":
        return sighted
    # A directory soon showed the security gone. An earlier end is better only if FINRA saw it, and not if its fails
    # merely stopped.
    if sighted.ended_by == "unknown" and (observed.valid_to or date.max) > (sighted.valid_to or date.max):
        sighted = sighted._replace(valid_to=observed.valid_to, end_basis=observed.end_basis)
    return sighted._replace(ended_by=observed.ended_by)


def _superseded(timeline: Sequence[tuple[date, Details]]) -> tuple[tuple[date, Details], ...]:
    """An era's `earlier`: the details in a timeline that different ones followed.

    Each entry has the day until which some details held, and then those details.
    """
    return tuple((until, details) for (until, details), (_, following) in pairwise(timeline) if details != following)


def _with_cusips(era: Era, spans: Sequence[CusipSpan]) -> Era:
    """An observed era with the CUSIP of each of its spans from that span's start, and the first from the era's own.

    A vendor's CUSIP that no span has is taken to be newer than theirs. A stock with no CIK gets its last span's.
    """
    if not spans:
        return era
    cusips = sorted(Dated(span.start, span.cusip) for span in spans)
    if era.details.cusip and all(span.cusip != era.details.cusip for span in spans):
        cusips.append(Dated(max(span.end for span in spans), era.details.cusip))
    lacking_cik = spans[-1].cik if era.catalog == "equity" and not era.details.cik else None
    start = era.valid_from or date.min
    end = era.valid_to or date.max
    change_days = {until for until, _ in era.earlier} | {cusip.since for cusip in cusips[1:]}
    cuts = sorted(day for day in change_days if start < day < end)
    timeline = []
    for since, until in pairwise([start, *cuts, end]):
        details = era.details_on(since)
        cusip = next((each for each in reversed(cusips) if each.since <= since), cusips[0])
        timeline.append((until, details._replace(cusip=cusip.value, cik=details.cik or lacking_cik)))
    _, latest = timeline[-1]
    return era._replace(details=latest, earlier=_superseded(timeline))
