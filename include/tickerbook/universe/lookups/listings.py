"""The look-ups of a listed catalog: who is asked about which listings."""

import zlib
from collections import Counter
from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

from tickerbook.core.fetch import FetchResult
from tickerbook.core.run import Run
from tickerbook.universe.identity.evidence import Listing
from tickerbook.universe.identity.names import read_listing
from tickerbook.universe.lookups import eodhd_codes, fmp_profiles, fmp_screener, nasdaq_screener, openfigi
from tickerbook.universe.lookups.queue import pending
from tickerbook.universe.lookups.rules import CATCH_UP, Asked, Target, is_due, urgency
from tickerbook.universe.lookups.runner import LookupRunner
from tickerbook.universe.lookups.source import Lookup
from tickerbook.universe.lookups.tables import last_asked, last_changes
from tickerbook.universe.options import Options
from tickerbook.universe.table_names import EQUITIES, ETFS

BY_TICKER: dict[str, Sequence[Lookup]] = {
    EQUITIES: [
        *(fmp_screener.SCREENER, fmp_profiles.PROFILE, fmp_profiles.SEC_PROFILE),
        *(openfigi.BY_TICKER, nasdaq_screener.SCREENER),
    ],
    ETFS: [fmp_screener.SCREENER, fmp_profiles.PROFILE, fmp_profiles.ETF_INFO, openfigi.BY_TICKER],
}
# These ask by the identifiers that the others found, and get what the others leave of the time, or a fifth.
BY_IDENTIFIER: dict[str, Sequence[Lookup]] = {
    EQUITIES: [openfigi.BY_ISIN, eodhd_codes.CODES],
    ETFS: [eodhd_codes.CODES],
}
TICKERS_SHARE = 0.8


class _Candidate(NamedTuple):
    target: Target
    urgency: int
    changed_on: date
    was_seen_arriving: bool
    asked: dict[str, Asked]  # By source.
    waiting: set[str]  # The sources whose answer waits for a landing.
    shares_its_figi: bool = False


def look_up_listings(
    run: Run, table: str, listings: dict[str, Listing], day: date, options: Options, fetched: FetchResult
) -> None:
    """Ask about the table's listings in the directory of `day`, and add each source's state to the result."""
    own = {ticker: listing for ticker, listing in listings.items() if listing.is_etf == (table == ETFS)}
    runner = LookupRunner(run, table, day, options)
    for lookups, share in ((BY_TICKER[table], TICKERS_SHARE), (BY_IDENTIFIER[table], 1)):
        candidates = _candidates(run, table, own, day)
        runner.ask([(lookup, _due(lookup, candidates, day, options)) for lookup in lookups], share)
    runner.report(fetched)


def _candidates(run: Run, table: str, listings: dict[str, Listing], day: date) -> list[_Candidate]:
    asked, changes = last_asked(run.conn), last_changes(run.conn, listings, day)
    # What shows first after a short gap is as new to the vendors as any other arrival.
    covered = run.conn.execute(
        "SELECT first_day, lag(last_day) OVER (ORDER BY first_day) FROM universe.coverage WHERE kind = 'whole'"
    )
    first_looks = {first_day for first_day, before in covered if before is None or first_day - before > CATCH_UP}
    waiting: dict[str, set[str]] = {}
    for source, asked_on, finding, _ in pending(run.conn, table):
        asked[finding.key][source] = Asked(asked_on, finding)
        waiting.setdefault(finding.key, set()).add(source)
    candidates = []
    for ticker, (name, _, is_etf) in listings.items():
        # Vendors know an ETN that the directory flags as an ETF by its ticker, as they do a fund.
        kind, changed_on = "fund" if is_etf else read_listing(ticker, name).kind, changes[ticker]
        # OpenFIGI sorts last, and its word on a FIGI comes first.
        known = [each.finding for _, each in sorted(asked[ticker].items(), reverse=True) if each.day >= changed_on]
        figi = next((finding.figi for finding in known if finding.figi), None)
        isin = next((finding.isin for finding in known if finding.isin), None)
        about = (
            urgency(kind, is_etf),
            changed_on,
            changed_on > min(first_looks, default=date.max) and changed_on not in first_looks,
        )
        candidates.append(
            _Candidate(Target(ticker, kind, figi, isin), *about, asked[ticker], waiting.get(ticker, set()))
        )
    # Vendors sometimes give a stock's ISIN to its warrants and units too. Asking by it would give them its FIGI.
    holders = Counter(each.target.isin for each in candidates)
    figi_holders = Counter(each.target.figi for each in candidates if each.target.figi)
    return [
        each._replace(
            target=each.target._replace(isin=None) if holders[each.target.isin] > 1 else each.target,
            shares_its_figi=figi_holders[each.target.figi or ""] > 1,
        )
        for each in candidates
    ]


def _due(lookup: Lookup, candidates: Sequence[_Candidate], day: date, options: Options) -> list[Target]:
    """Those longest without an answer go first, and among them the urgent, then the latest arrivals."""

    def is_wanted(each: _Candidate) -> bool:
        if options.is_build and lookup.name not in each.waiting:
            return True
        asked = each.asked.get(lookup.name)
        if asked and each.shares_its_figi and each.was_seen_arriving and asked.day < day <= each.changed_on + CATCH_UP:
            return True  # The vendor was probably still answering for the ticker's last holder.
        return is_due(
            asked, each.changed_on, day, was_seen_arriving=each.was_seen_arriving, is_urgent=each.urgency == 0
        )

    def place(each: _Candidate) -> tuple[date, int, int, int]:
        asked = each.asked.get(lookup.name)
        answered_on = asked.day if asked and asked.day >= each.changed_on else date.min
        # Shuffled by the day, so that a run of symbols that always fail never stands in the same others' way.
        return answered_on, each.urgency, -each.changed_on.toordinal(), zlib.crc32(f"{each.target.key}{day}".encode())

    wanted = [each for each in candidates if lookup.can_ask(each.target) and is_wanted(each)]
    return [each.target for each in sorted(wanted, key=place)]
