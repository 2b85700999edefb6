"""The index, crypto and commodity catalogs: read the vendors' lists, ask about new coins, land."""

from collections.abc import Callable, Sequence
from datetime import date
from functools import partial
from typing import Any, NamedTuple

from tickerbook import clock
from tickerbook.core.fetch import FetchResult, fetch, parse_fetched
from tickerbook.core.issues import was_ever_unread
from tickerbook.core.landing import landing
from tickerbook.core.receipts import RowCounts, has_landed, last_read_at
from tickerbook.core.run import Run
from tickerbook.core.source import Source, Window
from tickerbook.errors import SourceError
from tickerbook.universe.catalogs import bitstamp, eodhd_lists, fmp_lists
from tickerbook.universe.catalogs.coins import merge_coins
from tickerbook.universe.catalogs.entries import CatalogItem, CatalogSpell, Entry, by_code
from tickerbook.universe.catalogs.indices import match_indices
from tickerbook.universe.catalogs.tables import store_list, stored_spells, write_catalog
from tickerbook.universe.lookups import openfigi
from tickerbook.universe.lookups.queue import pending, take_pending
from tickerbook.universe.lookups.rules import Target
from tickerbook.universe.lookups.runner import LookupRunner
from tickerbook.universe.lookups.tables import coin_candidates, figis_asked, store_figis
from tickerbook.universe.options import Options, check_loss, count_believed
from tickerbook.universe.table_names import catalog_table
from tickerbook.warehouse.connection import Connection


class Catalog(NamedTuple):
    sources: Sequence[Source[Window, list[Entry]]]
    # Decides which rows of all its sources' lists are one thing.
    items: Callable[[Connection, list[CatalogSpell]], list[CatalogItem]]


def _indices(_: Connection, spells: list[CatalogSpell]) -> list[CatalogItem]:
    """EODHD only adds its codes to the indices that the others list."""
    codes = [spell for spell in spells if spell.source == eodhd_lists.INDICES.name]
    return match_indices([spell for spell in spells if spell.source != eodhd_lists.INDICES.name], codes)


MADE_FROM = {
    "index": Catalog([fmp_lists.INDICES, eodhd_lists.INDICES], _indices),
    # Where coins that share a code arrive together, the earlier vendor's gets the plain code.
    "crypto": Catalog(
        [bitstamp.COINS, fmp_lists.COINS, eodhd_lists.COINS],
        lambda conn, spells: merge_coins(spells, coin_candidates(conn)),
    ),
    "commodity": Catalog([fmp_lists.COMMODITIES], lambda _, spells: by_code(spells)),
}


def sources_of(catalog: str) -> list[Source[Any, Any]]:
    return [*MADE_FROM[catalog].sources, *([openfigi.COINS] if catalog == "crypto" else [])]


def fetch_catalog(catalog: str, run: Run, options: Options) -> FetchResult | None:
    table = catalog_table(catalog)
    if not options.is_build and not _was_built_or_tried(run.conn, table):
        return None
    sources = [each.checked_by(partial(_check, run, options, table, each.name)) for each in MADE_FROM[catalog].sources]
    fetched = fetch(run, [table], sources, needs_all=catalog != "crypto")  # Each list of coins stands by itself.
    if fetched.pulls.keys() == {eodhd_lists.INDICES.name} and fmp_lists.INDICES.name in fetched.left_out:
        del fetched.pulls[eodhd_lists.INDICES.name]
        fetched.left_out[eodhd_lists.INDICES.name] = "it only adds codes to FMP's indices"
    if catalog == "crypto":
        _look_up_coins(run, table, options, fetched)
    return fetched


def land_catalog(catalog: str, run: Run, fetched: FetchResult) -> RowCounts:
    table = catalog_table(catalog)
    with landing(run, table) as work:
        for read in work.answers(table, MADE_FROM[catalog].sources, fetched):
            store_list(run.conn, read)
        store_figis(run.conn, take_pending(run.conn, table))
        work.file_receipt(table, counts := decide_catalog(run.conn, catalog), fetched)
    return counts


def decide_catalog(conn: Connection, catalog: str) -> RowCounts:
    spells = stored_spells(conn, [source.name for source in MADE_FROM[catalog].sources])
    return write_catalog(conn, catalog, MADE_FROM[catalog].items(conn, spells))


def _was_built_or_tried(conn: Connection, table: str) -> bool:
    """A first build that was unread is an outage like any other, which the repair and the updates make good."""
    return has_landed(conn, table) or was_ever_unread(conn, table)


def _check(run: Run, options: Options, table: str, source: str, entries: list[Entry]) -> None:
    if not entries:
        raise SourceError("the list has no row of the kind that we keep")
    held = {spell.code: spell.first_seen for spell in stored_spells(run.conn, [source]) if not spell.first_missed}
    last_read = clock.new_york_day(last_read_at(run.conn, table, source) or clock.now())
    just_added, offered = {code for code, day in held.items() if day >= last_read}, {entry.code for entry in entries}
    check_loss(options, count_believed(held.keys(), just_added, offered), len(offered), few=5)


def _look_up_coins(run: Run, table: str, options: Options, fetched: FetchResult) -> None:
    codes = [
        entry.code
        for source in MADE_FROM["crypto"].sources
        if source.name in fetched.pulls
        for entry in parse_fetched(run, source, fetched)
    ]
    asked = figis_asked(run.conn, openfigi.COINS.name)
    waiting = {answered.finding.key for answered in pending(run.conn, table)}
    due = [code for code in dict.fromkeys(codes) if code not in waiting and (options.is_build or code not in asked)]
    runner = LookupRunner(run, table, clock.today(), options)
    longest_unasked_first = sorted(due, key=lambda code: asked.get(code, date.min))
    runner.ask([(openfigi.COINS, [Target(code) for code in longest_unasked_first])])
    runner.report(fetched)
