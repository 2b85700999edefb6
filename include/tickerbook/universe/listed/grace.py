"""What is listed, where a screener decides it. Screeners drop live symbols for days at a time."""

from collections.abc import Mapping
from datetime import date, timedelta
from typing import NamedTuple

from tickerbook.universe.identity.evidence import NEAR, Evidence, Listing
from tickerbook.universe.identity.likeness import same_issuer

GRACE = timedelta(days=14)


class GracedListings(NamedTuple):
    listings: dict[str, Listing]
    absent_since: dict[str, date]  # Missing from the screener, and still counted as listed.
    ended_on: dict[str, date]  # No longer counted, each with the day from which it was in truth gone.


def apply_grace(
    evidence: Evidence, shown: Mapping[str, Listing], absent: Mapping[str, date], day: date
) -> GracedListings:
    before = evidence.directory.snapshot(day)
    screened = GracedListings({ticker: _fuller(before.get(ticker), row) for ticker, row in shown.items()}, {}, {})
    for ticker in before.keys() - shown.keys():
        since = absent.get(ticker, day)
        reported = (*evidence.reported_about(ticker, "delisting"), *evidence.reported_about(ticker, "symbol_change"))
        if days := [line.event_date for line in reported if since - NEAR <= line.event_date <= day]:
            screened.ended_on[ticker] = max(since, min(days))
        elif day - since >= GRACE:
            screened.ended_on[ticker] = since
        else:
            screened.listings[ticker], screened.absent_since[ticker] = before[ticker], since
    return screened


def _fuller(known: Listing | None, shown: Listing) -> Listing:
    """The directory's name also says what kind of security it is, so it stays while the issuer does."""
    return shown._replace(name=known.name) if known and same_issuer(known.name, shown.name) else shown
