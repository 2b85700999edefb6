"""Former US stocks and ETFs, from the vendors' lists of the dead."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from tickerbook import clock
from tickerbook.core.fetch import FetchResult, fetch, parse_fetched
from tickerbook.core.landing import landing
from tickerbook.core.receipts import Counts
from tickerbook.core.run import Run
from tickerbook.core.source import ALL_DAYS, Source, Window
from tickerbook.universe.jobs.changes import is_outdated, require_catalogs
from tickerbook.universe.jobs.listed import file_side_receipts
from tickerbook.universe.jobs.lists import check_events, check_loss
from tickerbook.universe.jobs.lookups import Inquiry
from tickerbook.universe.jobs.options import Options
from tickerbook.universe.rules.former import Former
from tickerbook.universe.rules.lookups import Subject, urgency
from tickerbook.universe.rules.names import read_listing
from tickerbook.universe.sources import eodhd_lists, fmp_events, openfigi
from tickerbook.universe.tables.event_lines import replace_lines
from tickerbook.universe.tables.events import stored_market, write_events
from tickerbook.universe.tables.evidence import load_evidence
from tickerbook.universe.tables.former import former_count, store_formers
from tickerbook.universe.tables.listed import reconcile
from tickerbook.universe.tables.lookups import pending, take_pending
from tickerbook.universe.tables.names import DELISTED_TABLES, EVENT_TABLES, LISTED_LOCK, catalog_table
from tickerbook.universe.tables.profiles import figis_asked, store_figis

SOURCES: list[Source[Any, Any]] = [fmp_events.DELISTINGS, eodhd_lists.FORMER]


def fetch_delisted(catalog: str, run: Run, options: Options) -> FetchResult:
    require_catalogs(run)
    table, is_etf = DELISTED_TABLES[catalog], catalog == "etf"
    sources: list[Source[Window, Any]] = [
        fmp_events.DELISTINGS.checked_by(partial(check_events, run, options, "delisting", fmp_events.DELISTINGS.name)),
        eodhd_lists.FORMER.checked_by(partial(_check_eodhd, run, options, is_etf)),
    ]
    fetched = fetch(run, [table], sources)
    if eodhd_lists.FORMER.name in fetched.pulls:
        formers = parse_fetched(run, eodhd_lists.FORMER, fetched)
        _look_up_figis(run, table, [former for former in formers if former.is_etf == is_etf], options, fetched)
    return fetched


def land_delisted(catalog: str, run: Run, fetched: FetchResult) -> Counts:
    table = DELISTED_TABLES[catalog]
    with landing(run, LISTED_LOCK) as work:
        answers = work.current_pulls(table, fetched)
        for source in (fmp_events.FORMER, eodhd_lists.FORMER):
            if read := answers.get(source.name):
                today = read[0].day
                formers = [row for row in source.parse(read, ALL_DAYS) if (row.delisted_on or today) <= today]
                store_formers(run.conn, source.name, formers, is_etf=catalog == "etf")
        name = fmp_events.DELISTINGS.name
        if name in answers and not is_outdated(work, "delisting", name, fetched):
            reported = fmp_events.DELISTINGS.parse(answers[name], ALL_DAYS)
            replace_lines(run.conn, "delisting", name, reported.lines, reported.replaces)
        store_figis(run.conn, take_pending(run.conn, table))
        counts = reconcile(run.conn, load_evidence(run.conn))
        counts |= {EVENT_TABLES[kind]: n for kind, n in write_events(run.conn, stored_market(run.conn)).items()}
        work.file_receipt(table, counts[catalog_table(catalog)], fetched)
        file_side_receipts(work, counts)
    return counts[catalog_table(catalog)]


def _check_eodhd(run: Run, options: Options, is_etf: bool, formers: list[Former]) -> None:
    had = former_count(run.conn, eodhd_lists.FORMER.name, is_etf=is_etf)
    check_loss(options, had, sum(former.is_etf == is_etf for former in formers))


def _look_up_figis(run: Run, table: str, formers: Sequence[Former], options: Options, fetched: FetchResult) -> None:
    """A dead security's FIGI does not change, so each ISIN is asked about once."""
    done = {
        *figis_asked(run.conn, openfigi.BY_IDENTIFIER.name),
        *(each.finding.key for each in pending(run.conn, table)),
    }
    kinds = {f.isin: read_listing(f.ticker, f.name, f.is_etf).kind for f in formers if f.isin and f.isin not in done}
    subjects = sorted((Subject(*each) for each in kinds.items()), key=lambda each: urgency(each.kind, is_etf=False))
    inquiry = Inquiry(run, table, clock.today(), options)
    inquiry.ask([(openfigi.BY_IDENTIFIER, subjects)])
    inquiry.report(fetched)
