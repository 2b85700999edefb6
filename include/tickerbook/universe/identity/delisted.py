"""Securities that left the exchanges before we looked, as vendors remember them."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from datetime import date
from typing import NamedTuple

from tickerbook.universe.identity.evidence import LONGEST_LAG, NEAR, Evidence, Listing
from tickerbook.universe.identity.likeness import same_issuer
from tickerbook.universe.identity.names import issuer_key, read_listing
from tickerbook.universe.identity.renames import SAME_EVENT
from tickerbook.universe.identity.securities import Details, Era, Security


class DelistedListing(NamedTuple):
    """One row of a vendor's list of delisted securities."""

    source: str
    code: str  # The vendor's own. EODHD changes it when the ticker is reused.
    ticker: str
    name: str
    exchange: str
    is_etf: bool
    isin: str | None = None
    listed_on: date | None = None
    delisted_on: date | None = None
    is_reused: bool = False  # The vendor says that the ticker has had a later holder.
    key: str = ""  # Given once, and what its id stays with.
    figi: str | None = None
    share_class_figi: str | None = None


def with_keys(stored: Sequence[DelistedListing], read: Iterable[DelistedListing]) -> list[DelistedListing]:
    """One source's rows, each with the key of the stored row that it continues, or a new one."""
    likenesses: list[Callable[[DelistedListing], object]] = [
        lambda row: (row.code, row.name, row.isin, row.delisted_on),
        lambda row: row.isin and (row.ticker, row.isin),
        lambda row: (row.ticker, issuer_key(row.name)),
        lambda row: row.delisted_on and (row.ticker, row.delisted_on),
        lambda row: not row.delisted_on and row.code,
    ]
    unmatched, free, keyed = sorted(set(read), key=repr), {row.key: row for row in stored}, []
    for likeness in likenesses:
        keys = {mark: key for key, row in free.items() if (mark := likeness(row))}
        rows, unmatched = unmatched, []
        for row in rows:
            if key := keys.pop(likeness(row), None):
                keyed.append(row._replace(key=free.pop(key).key))
            else:
                unmatched.append(row)
    used = {row.key for row in stored}
    for row in unmatched:
        key = f"{row.source}:{row.code}"
        while key in used:
            key += "+"
        used.add(key)
        keyed.append(row._replace(key=key))
    return keyed


def with_delisted(
    securities: Sequence[Security], listings: Sequence[DelistedListing], evidence: Evidence
) -> list[Security]:
    """Add each delisted security that we do not hold. The keys of one that we do hold lead to it."""
    if not listings:
        return list(securities)
    result = list(securities)
    held: dict[str, list[tuple[int, Era]]] = defaultdict(list)
    by_isin: dict[str | None, int] = {}
    for position, security in enumerate(securities):
        for era in security.eras:
            held[era.ticker].append((position, era))
            by_isin |= {details.isin: position for details in _all_details(era) if details.isin}
    dated = {ticker: [era for _, era in eras] for ticker, eras in held.items()}
    ever_listed = held.keys() | {listing.ticker for listing in listings}
    for rows in _same_holders([row for row in listings if not row.listed_on or row.listed_on != row.delisted_on]):
        listing, keys = _merged(rows), tuple(row.key for row in rows)
        index = by_isin.get(listing.isin, _holder(listing, held.get(listing.ticker, [])))
        if index is None and _was_renamed(listing, evidence, ever_listed):
            continue
        if index is None:
            index = len(result)
            result.append(Security(()))
        eras = result[index].eras
        if index < len(securities):
            eras = tuple(_completed(era, listing, evidence, dated[era.ticker]) for era in eras)
            dated[listing.ticker] = [*dated.get(listing.ticker, ()), *(e for e in eras if e.ticker == listing.ticker)]
        elif all(era.ticker != listing.ticker for era in eras):
            era = _era(listing, evidence, dated.setdefault(listing.ticker, []))
            dated[listing.ticker].append(era)
            eras = tuple(sorted((*eras, era), key=lambda era: era.valid_from or date.min))
        result[index] = replace(result[index], eras=eras, keys=result[index].keys + keys)
        if listing.isin:
            by_isin[listing.isin] = index
    return result


def _same_holders(listings: Sequence[DelistedListing]) -> list[list[DelistedListing]]:
    """The rows about one holder of one ticker: two spellings of it, or two vendors. Earliest deaths first."""
    by_ticker: dict[str, list[list[DelistedListing]]] = defaultdict(list)
    for listing in sorted(listings, key=lambda row: (row.delisted_on is not None, row.key)):
        groups = by_ticker[listing.ticker]
        if group := next((group for group in groups if _is_same_holder(listing, group)), None):
            group.append(listing)
        else:
            groups.append([listing])
    for groups in by_ticker.values():
        # Names are often stale, and a ticker that was never reused has had one holder.
        if [(len(rows), rows[0].delisted_on is None) for rows in groups] == [(1, True), (1, False)]:
            groups[:] = groups if groups[0][0].is_reused else [groups[0] + groups[1]]
    holders = [rows for groups in by_ticker.values() for rows in groups]
    return sorted(holders, key=lambda rows: (rows[-1].delisted_on or date.max, rows[0].key))


def _is_same_holder(listing: DelistedListing, rows: Sequence[DelistedListing]) -> bool:
    first, last = rows[0], rows[-1]
    if listing.isin and first.isin:
        return listing.isin == first.isin
    if listing.delisted_on and last.delisted_on:
        return abs(listing.delisted_on - last.delisted_on) <= NEAR
    is_other_holder = not listing.delisted_on and listing.is_reused != first.is_reused
    return not is_other_holder and same_issuer(listing.name, first.name)


def _merged(rows: Sequence[DelistedListing]) -> DelistedListing:
    named = next((row for row in rows if row.isin), rows[0])
    return named._replace(listed_on=rows[-1].listed_on, delisted_on=rows[-1].delisted_on)


def _all_details(era: Era) -> list[Details]:
    return [*(details for _, details in era.earlier), era.details]


def _holder(listing: DelistedListing, eras: Sequence[tuple[int, Era]]) -> int | None:
    """Which of the ticker's known holders it is, if any."""
    latest_first = sorted(eras, key=lambda held: held[1].valid_from or date.min, reverse=True)
    for position, (index, era) in enumerate(latest_first):
        is_alike = any(same_issuer(listing.name, details.name) for details in _all_details(era))
        has_other_isin = bool(listing.isin and era.details.isin)
        if day := listing.delisted_on:
            ends_then = era.valid_to is not None and abs(era.valid_to - day) <= (LONGEST_LAG if is_alike else NEAR)
            is_late = is_alike and era.valid_to is not None and (listing.listed_on or day) < era.valid_to < day
            goes_on = is_alike and era.covers(day) and (era.began_by is None or era.covers(day - 2 * NEAR))
            is_same = ends_then or is_late or goes_on
        elif era.valid_to:
            is_same = is_alike or (position == 0 and not listing.is_reused and not has_other_isin)
        else:
            is_same = is_alike and not listing.is_reused and not has_other_isin
        if is_same:
            return index
    return None


def _was_renamed(listing: DelistedListing, evidence: Evidence, ever_listed: Collection[str]) -> bool:
    """A bankrupt stock's move over the counter is reported as a rename too, to a ticker that no exchange lists."""
    day, renames = listing.delisted_on, evidence.reported_about(listing.ticker, "symbol_change")
    onward = [line for line in renames if line.new_ticker in ever_listed]
    return day is not None and any(abs(line.event_date - day) <= SAME_EVENT for line in onward)


def _details(listing: DelistedListing) -> Details:
    # A US ISIN is a CUSIP between a country and a check digit.
    cusip = listing.isin[2:11] if listing.isin and listing.isin.startswith("US") else None
    reading = read_listing(listing.ticker, listing.name, listing.is_etf)
    return Details(
        name=listing.name or None,
        exchange=listing.exchange,
        figi=listing.figi,
        share_class_figi=listing.share_class_figi,
        isin=listing.isin,
        cusip=cusip,
        kind=reading.kind,
        is_spac=reading.is_spac,
        is_when_issued=reading.is_when_issued,
    )


def _completed(era: Era, listing: DelistedListing, evidence: Evidence, holders: Sequence[Era]) -> Era:
    """An ended era that we saw takes the identifiers that it lacks, and its start if that was before we looked."""
    if era.ticker != listing.ticker or not era.has_left:
        return era
    details = era.details.filled_from(_details(listing))
    others = [other for other in holders if other.valid_to != era.valid_to]
    start = _start(listing._replace(delisted_on=era.valid_from), evidence, others)
    if start and era.date_basis == "seen_at_start":
        return era._replace(details=details, valid_from=start, date_basis="told")
    return era._replace(details=details)


def _era(listing: DelistedListing, evidence: Evidence, others: Sequence[Era]) -> Era:
    start = None if _may_be_day_of_reuse(listing, evidence, others) else _start(listing, evidence, others)
    return Era(
        listing.ticker,
        "etf" if listing.is_etf else "equity",
        valid_from=start,
        valid_to=listing.delisted_on if start else None,
        date_basis="told" if start else "undated",
        details=_details(listing),
        end_basis="told" if start else "undated",
        ended_by="delisting",
    )


def _may_be_day_of_reuse(listing: DelistedListing, evidence: Evidence, others: Sequence[Era]) -> bool:
    """FMP dates some delistings on the day that the ticker was reused: Cameron left CAM in 2016, and is dated 2025.

    So a date is trusted only if no later holder began then, and we know when the next one did begin.
    """
    if (end := listing.delisted_on) is None:
        return False
    later = [era for era in others if era.valid_from and era.valid_from >= end - SAME_EVENT]
    starts = [line.event_date for line in evidence.reported_about(listing.ticker, "listing")]
    starts += [line.event_date for line in evidence.renames_to(listing.ticker)]
    starts += [profile.listed_on for profile in evidence.profiles.get(listing.ticker, ()) if profile.listed_on]
    if any(abs(start - end) <= SAME_EVENT for start in starts):
        return True
    following = min(later, key=lambda era: era.valid_from or date.max, default=None)
    is_start_unknown = following is not None and following.date_basis == "seen_at_start"
    return is_start_unknown and not any(start > end for start in starts)


def _start(listing: DelistedListing, evidence: Evidence, others: Sequence[Era]) -> date | None:
    """From when it surely held its ticker. None where the vendor's dates are missing or clash with what we know."""
    start, end = listing.listed_on, listing.delisted_on
    if start is None or end is None:
        return None
    start = max([start, *(line.event_date for line in evidence.renames_to(listing.ticker) if line.event_date < end)])
    for era in others:
        # A delisting that falls where the next holder begins is the day of the reuse, and can be years late.
        if era.valid_from and era.valid_from <= end + SAME_EVENT and start < (era.valid_to or date.max):
            start = era.valid_to or date.max
    looked = evidence.looked_before(end - NEAR, Listing(listing.name, listing.exchange, listing.is_etf))
    was_seen_vacant = looked is not None and looked >= start
    return start if start < end and not was_seen_vacant else None
