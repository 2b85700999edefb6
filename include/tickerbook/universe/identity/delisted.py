"""Adding the securities that left the exchanges before we looked, from vendors' lists of delisted securities.

A vendor's row may be about a security that we hold already, and several rows may be about one security. An *era* is the
time for which a security had one ticker. A row's *key* is what its security's id is anchored to.
"""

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
    key: str = ""  # We give it when the row is first stored, and it never changes.
    figi: str | None = None
    share_class_figi: str | None = None


class _HeldEra(NamedTuple):
    """An era that we held before reading the vendors' lists."""

    security: int  # The position of its security among all.
    era: Era


# The ways to recognise a stored row in a vendor's new list, surest first. Each gives what the two must share, or
# nothing where it does not apply to the row.
_SIGNATURES: list[Callable[[DelistedListing], object]] = [
    lambda row: (row.code, row.name, row.isin, row.delisted_on),
    lambda row: (row.ticker, row.isin) if row.isin else None,
    lambda row: (row.ticker, issuer_key(row.name)),
    lambda row: (row.ticker, row.delisted_on) if row.delisted_on else None,
    lambda row: None if row.delisted_on else row.code,
]


def with_keys(stored: Sequence[DelistedListing], read: Iterable[DelistedListing]) -> list[DelistedListing]:
    """The rows just `read` from one source, each with the key of the stored row that it continues, or a new key.

    A vendor can change a row's code, name or date, and its id must not change with them.
    """
    unmatched = sorted(set(read), key=repr)
    unclaimed = {row.key: row for row in stored}
    keyed = []
    for signature_of in _SIGNATURES:
        keys = {signature: key for key, row in unclaimed.items() if (signature := signature_of(row))}
        still_unmatched = []
        for row in unmatched:
            if key := keys.pop(signature_of(row), None):
                del unclaimed[key]
                keyed.append(row._replace(key=key))
            else:
                still_unmatched.append(row)
        unmatched = still_unmatched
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
    """The securities, and a new one for each delisted security that we do not hold.

    One that we do hold takes the rows' keys, and any identifiers and listing date that it lacks. A row that is dated on
    the day of a reported rename adds no security, since its security went on under another ticker.
    """
    result = list(securities)
    if not listings:
        return result
    held, by_isin = _indexed(securities)
    eras_by_ticker = {ticker: [each.era for each in eras] for ticker, eras in held.items()}
    ever_listed = held.keys() | {listing.ticker for listing in listings}
    lasting = [row for row in listings if not row.listed_on or row.listed_on != row.delisted_on]
    for rows in _grouped_by_holder(lasting):
        listing = _merged(rows)
        index = by_isin.get(listing.isin, _known_holder(listing, held.get(listing.ticker, [])))
        if index is None:
            if _was_renamed(listing, evidence, ever_listed):
                continue
            index = len(result)
            result.append(Security(()))
        eras = result[index].eras
        on_its_ticker = eras_by_ticker.setdefault(listing.ticker, [])
        if index < len(securities):
            eras = tuple(_completed(era, listing, evidence, on_its_ticker) for era in eras)
            on_its_ticker += [era for era in eras if era.ticker == listing.ticker]
        elif all(era.ticker != listing.ticker for era in eras):
            reported = _reported_era(listing, evidence, on_its_ticker)
            on_its_ticker.append(reported)
            eras = tuple(sorted((*eras, reported), key=lambda era: era.valid_from or date.min))
        keys = result[index].keys + tuple(row.key for row in rows)
        result[index] = replace(result[index], eras=eras, keys=keys)
        if listing.isin:
            by_isin[listing.isin] = index
    return result


def _indexed(securities: Sequence[Security]) -> tuple[dict[str, list[_HeldEra]], dict[str | None, int]]:
    """The securities' eras by ticker, and the securities' positions by each ISIN that they have had."""
    by_ticker: dict[str, list[_HeldEra]] = defaultdict(list)
    by_isin: dict[str | None, int] = {}
    for position, security in enumerate(securities):
        for era in security.eras:
            by_ticker[era.ticker].append(_HeldEra(position, era))
            for details in era.all_details:
                if details.isin:
                    by_isin[details.isin] = position
    return by_ticker, by_isin


def _grouped_by_holder(listings: Sequence[DelistedListing]) -> list[list[DelistedListing]]:
    """The rows in groups, each about one holder of one ticker, such as two vendors' rows about it.

    The group with the earliest delisting comes first. Within a group, the rows with no date come first.
    """
    by_ticker: dict[str, list[list[DelistedListing]]] = defaultdict(list)
    for listing in sorted(listings, key=lambda row: (row.delisted_on is not None, row.key)):
        groups = by_ticker[listing.ticker]
        if group := next((group for group in groups if _is_same_holder(listing, group)), None):
            group.append(listing)
        else:
            groups.append([listing])
    holders = []
    for groups in by_ticker.values():
        if _are_one_holder_under_two_names(groups):
            undated, dated = groups
            holders.append(undated + dated)
        else:
            holders += groups
    return sorted(holders, key=lambda rows: (rows[-1].delisted_on or date.max, rows[0].key))


def _are_one_holder_under_two_names(groups: Sequence[Sequence[DelistedListing]]) -> bool:
    """Whether a ticker has just one row with no date and one with a date, and was never reused.

    Those are about one holder however unlike their names are, since vendors' names are often stale.
    """
    if [len(rows) for rows in groups] != [1, 1]:
        return False
    (first,), (second,) = groups
    return first.delisted_on is None and second.delisted_on is not None and not first.is_reused


def _is_same_holder(listing: DelistedListing, rows: Sequence[DelistedListing]) -> bool:
    """Whether a row is about the same security as a group of its ticker's rows: by ISIN, else by date, else by name."""
    first = rows[0]
    last = rows[-1]
    if listing.isin and first.isin:
        return listing.isin == first.isin
    if listing.delisted_on and last.delisted_on:
        return abs(listing.delisted_on - last.delisted_on) <= NEAR
    is_other_holder = not listing.delisted_on and listing.is_reused != first.is_reused
    return not is_other_holder and same_issuer(listing.name, first.name)


def _merged(rows: Sequence[DelistedListing]) -> DelistedListing:
    """One row for a holder's group of rows: one that has an ISIN if any does, with the dates of the last."""
    named = next((row for row in rows if row.isin), rows[0])
    return named._replace(listed_on=rows[-1].listed_on, delisted_on=rows[-1].delisted_on)


def _known_holder(listing: DelistedListing, eras: Sequence[_HeldEra]) -> int | None:
    """The position of the security that a row is about, if it is one of those that had `eras` on the row's ticker."""
    latest_first = sorted(eras, key=lambda held: held.era.valid_from or date.min, reverse=True)
    for rank, (security, era) in enumerate(latest_first):
        is_named_alike = any(same_issuer(listing.name, details.name) for details in era.all_details)
        if listing.delisted_on:
            is_same = _fits_dated_row(era, listing, listing.delisted_on, is_named_alike=is_named_alike)
        else:
            is_same = _fits_undated_row(era, listing, is_named_alike=is_named_alike, is_latest=rank == 0)
        if is_same:
            return security
    return None


def _fits_dated_row(era: Era, listing: DelistedListing, delisted_on: date, *, is_named_alike: bool) -> bool:
    """Whether a row with a delisting date is about an era's security. Under another name, the dates must be close."""
    if not is_named_alike:
        return era.valid_to is not None and abs(era.valid_to - delisted_on) <= NEAR
    if era.valid_to is not None:
        if abs(era.valid_to - delisted_on) <= LONGEST_LAG:
            return True
        # The vendor's date is very late, but the row's days do take in the era's end.
        if listing.listed_on and listing.listed_on < era.valid_to < delisted_on:
            return True
    # The row is dated while the era lasts. If the era had only just begun, the row is about the holder before.
    had_just_begun = era.began_by is not None and not era.covers(delisted_on - 2 * NEAR)
    return era.covers(delisted_on) and not had_just_begun


def _fits_undated_row(era: Era, listing: DelistedListing, *, is_named_alike: bool, is_latest: bool) -> bool:
    """Whether a row with no delisting date is about an era's security. `is_latest` marks the ticker's newest era."""
    # The caller has already tried the row's ISIN. So if both have one, they differ.
    has_other_isin = bool(listing.isin and era.details.isin)
    can_be_last_holder = not listing.is_reused and not has_other_isin
    if era.valid_to is None:
        return is_named_alike and can_be_last_holder
    return is_named_alike or (is_latest and can_be_last_holder)


def _was_renamed(listing: DelistedListing, evidence: Evidence, ever_listed: Collection[str]) -> bool:
    """Whether a vendor reports that the row's ticker was renamed when the row says that it was delisted.

    The new ticker must be one that was ever listed, since a bankrupt stock's move over the counter is reported as a
    rename too.
    """
    if listing.delisted_on is None:
        return False
    renames = evidence.reported_about(listing.ticker, "symbol_change")
    onward = [line for line in renames if line.new_ticker in ever_listed]
    return any(abs(line.event_date - listing.delisted_on) <= SAME_EVENT for line in onward)


def _details(listing: DelistedListing) -> Details:
    """An era's details, as far as a vendor's row gives them."""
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
    """The era with the identifiers that it lacks from a row, and the row's start if it began before we looked.

    Only an era that ends with the row's ticker leaving is changed. `holders` are all the eras on that ticker.
    """
    if era.ticker != listing.ticker or not era.has_left:
        return era
    details = era.details.filled_from(_details(listing))
    others = [other for other in holders if other.valid_to != era.valid_to]
    start = _sure_start(listing._replace(delisted_on=era.valid_from), evidence, others)
    if start and era.date_basis == "seen_at_start":
        return era._replace(details=details, valid_from=start, date_basis="told")
    return era._replace(details=details)


def _reported_era(listing: DelistedListing, evidence: Evidence, others: Sequence[Era]) -> Era:
    """The era that only a vendor's row shows. It is undated unless both of the row's dates can be trusted.

    `others` are the other eras on its ticker.
    """
    start = None if _may_be_day_of_reuse(listing, evidence, others) else _sure_start(listing, evidence, others)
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
    """Whether a row's delisting date may in truth be the day on which the next holder took its ticker.

    FMP makes that mistake: Cameron left CAM in 2016, but its row says 2025, when another security took the ticker. So a
    date is doubted if a vendor reports a listing on that ticker, or a rename to it, at about that time. It is also
    doubted if we do not know when the next of the `others` that held the ticker began.
    """
    end = listing.delisted_on
    if end is None:
        return False
    later = [era for era in others if era.valid_from and era.valid_from >= end - SAME_EVENT]
    starts = [line.event_date for line in evidence.reported_about(listing.ticker, "listing")]
    starts += [line.event_date for line in evidence.renames_to(listing.ticker)]
    # A profile is what a vendor answered about the ticker's holder of the day.
    starts += [profile.listed_on for profile in evidence.profiles.get(listing.ticker, ()) if profile.listed_on]
    if any(abs(start - end) <= SAME_EVENT for start in starts):
        return True
    following = min(later, key=lambda era: era.valid_from or date.max, default=None)
    # An era that is `seen_at_start` was already listed when our records begin.
    is_start_unknown = following is not None and following.date_basis == "seen_at_start"
    return is_start_unknown and not any(start > end for start in starts)


def _sure_start(listing: DelistedListing, evidence: Evidence, others: Sequence[Era]) -> date | None:
    """The day from which a row's security surely held its ticker, beside the `others` that have held it.

    The row's listing date may be of an earlier ticker, so a later rename to this ticker, or the end of another holder's
    era, takes its place. None means that the vendor's dates are missing, or clash with what we know.
    """
    if listing.listed_on is None or listing.delisted_on is None:
        return None
    end = listing.delisted_on
    renamed_on = [line.event_date for line in evidence.renames_to(listing.ticker) if line.event_date < end]
    start = max([listing.listed_on, *renamed_on])
    for era in others:
        # A holder that begins just after `end` clashes too: `end` is then the day of the reuse, and can be years late.
        if era.valid_from and era.valid_from <= end + SAME_EVENT and start < (era.valid_to or date.max):
            start = era.valid_to or date.max
    # Had a directory of those days had the security, we would hold it already.
    last_look = evidence.looked_before(end - NEAR, Listing(listing.name, listing.exchange, listing.is_etf))
    was_seen_vacant = last_look is not None and last_look >= start
    return start if start < end and not was_seen_vacant else None
