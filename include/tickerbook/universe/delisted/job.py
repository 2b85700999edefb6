"""Delisted US stocks and ETFs, from the vendors' lists."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from tickerbook import clock
from tickerbook.core.fetch import FetchResult, fetch, parse_fetched
from tickerbook.core.landing import Read, landing
from tickerbook.core.receipts import RowCounts
from tickerbook.core.run import Run
from tickerbook.core.source import Source, Window
from tickerbook.universe.changes import fmp_events
from tickerbook.universe.changes.job import land_lines, require_catalogs
from tickerbook.universe.changes.reported import check_events
from tickerbook.universe.delisted import eodhd_delisted
from tickerbook.universe.identity.delisted import DelistedListing
from tickerbook.universe.identity.names import read_listing
from tickerbook.universe.listed.tables import reconcile
from tickerbook.universe.lookups import openfigi
from tickerbook.universe.lookups.queue import pending, take_pending
from tickerbook.universe.lookups.rules import Target, urgency
from tickerbook.universe.lookups.runner import LookupRunner
from tickerbook.universe.lookups.tables import figis_asked, store_figis
from tickerbook.universe.options import Options, check_loss
from tickerbook.universe.store.delisted import delisted_count, store_delisted
from tickerbook.universe.store.events import write_events
from tickerbook.universe.store.evidence import load_evidence
from tickerbook.universe.table_names import DELISTED_TABLES, LISTED_LOCK, catalog_table
from tickerbook.warehouse import pulls
from tickerbook.warehouse.connection import Connection

SOURCES: list[Source[Any, Any]] = [fmp_events.DELISTINGS, eodhd_delisted.DELISTED]
LISTS = [fmp_events.DELISTED, eodhd_delisted.DELISTED]


def fetch_delisted(catalog: str, run: Run, options: Options) -> FetchResult:
    require_catalogs(run)
    table, is_etf = DELISTED_TABLES[catalog], catalog == "etf"
    sources: list[Source[Window, Any]] = [
        fmp_events.DELISTINGS.checked_by(partial(check_events, run, options, "delisting", fmp_events.DELISTINGS.name)),
        eodhd_delisted.DELISTED.checked_by(partial(_check_eodhd, run, options, is_etf)),
    ]
    fetched = fetch(run, [table], sources)
    if eodhd_delisted.DELISTED.name in fetched.pulls:
        listings = parse_fetched(run, eodhd_delisted.DELISTED, fetched)
        _look_up_figis(run, table, [listing for listing in listings if listing.is_etf == is_etf], options, fetched)
    return fetched


def land_delisted(catalog: str, run: Run, fetched: FetchResult) -> RowCounts:
    table = DELISTED_TABLES[catalog]
    with landing(run, LISTED_LOCK) as work:
        for read in work.answers(table, LISTS, fetched):
            land_list(run.conn, catalog, read)
        land_lines(work, table, "delisting", [fmp_events.DELISTINGS], fetched)
        store_figis(run.conn, take_pending(run.conn, table))
        counts = reconcile(run.conn, load_evidence(run.conn)) | write_events(run.conn)
        work.file_receipt(table, counts[catalog_table(catalog)], fetched)
        work.file_changes(counts)
    return counts[catalog_table(catalog)]


def land_list(conn: Connection, catalog: str, read: Read[list[DelistedListing]]) -> None:
    listings = [row for row in read.parsed if (row.delisted_on or read.day) <= read.day]
    if store_delisted(conn, read.source, listings, is_etf=catalog == "etf"):
        pulls.keep(conn, *read.pull_ids)


def _check_eodhd(run: Run, options: Options, is_etf: bool, listings: list[DelistedListing]) -> None:
    had = delisted_count(run.conn, eodhd_delisted.DELISTED.name, is_etf=is_etf)
    check_loss(options, had, sum(listing.is_etf == is_etf for listing in listings))


def _look_up_figis(
    run: Run, table: str, listings: Sequence[DelistedListing], options: Options, fetched: FetchResult
) -> None:
    """A dead security's FIGI does not change, so each ISIN is asked about once."""
    done = {
        *figis_asked(run.conn, openfigi.BY_IDENTIFIER.name),
        *(each.finding.key for each in pending(run.conn, table)),
    }
    kinds = {f.isin: read_listing(f.ticker, f.name, f.is_etf).kind for f in listings if f.isin and f.isin not in done}
    targets = sorted((Target(*each) for each in kinds.items()), key=lambda each: urgency(each.kind, is_etf=False))
    runner = LookupRunner(run, table, clock.today(), options)
    runner.ask([(openfigi.BY_IDENTIFIER, targets)])
    runner.report(fetched)
