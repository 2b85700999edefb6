"""The nightly update: read EDGAR's index of filings, and ask for the facts of each company that has filed.

A filing is *awaited*, in a table, from when the index names it until its filer's facts show it. The *fetch* asks the
SEC and archives the answers. The *landing* then writes them, in one transaction. `SOURCE` is the SEC's API of facts.
"""

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date, timedelta
from typing import Any

from tickerbook import clock
from tickerbook.core import asks
from tickerbook.core.fetch import FetchResult, fetch, parse_fetched
from tickerbook.core.landing import landing
from tickerbook.core.receipts import RowCounts
from tickerbook.core.run import Run
from tickerbook.core.source import Window
from tickerbook.edgar_days import LONGEST_CLOSURE
from tickerbook.errors import LeftOutError
from tickerbook.filings.jobs.answers import by_filer, land_answers
from tickerbook.filings.jobs.asking import ask_filers
from tickerbook.filings.jobs.filer import LOCK, describe_faults
from tickerbook.filings.rules.awaited import Awaited
from tickerbook.filings.rules.index_days import missing_days
from tickerbook.filings.sources.company_facts import SOURCE, request_of
from tickerbook.filings.sources.xbrl_index import INDEX, MAY_BE_MISSING_FOR, IndexedFiling, first_days
from tickerbook.filings.spec import STATEMENTS
from tickerbook.filings.tables import awaited, index_days
from tickerbook.filings.tables.progress import LoadProgress, advance, last_built_at, load_progress
from tickerbook.filings.tables.vocabulary import load_vocabulary
from tickerbook.warehouse.connection import Connection

DAY = timedelta(days=1)
SECONDS_FOR_OLD_QUARTERS = 3600


def fetch_update(run: Run, options: Mapping[str, Any]) -> FetchResult:
    """Read EDGAR's index, and ask for each filer that has a filing which we do not hold yet.

    The result notes a source as `left_out` if it is not in use, and as `degraded` if it gave trouble. It `is_partial`
    if some filers were not asked, and the table then does not count as fresh.
    """
    waiting = awaited.unsettled(run.conn)
    if load_progress(run.conn).read_on is None and not waiting:
        raise LeftOutError("No filings have been loaded. Run filings_build first.")
    fetched = _fetch_index(run, timedelta(days=options.get("lookback_days", 45)))
    if INDEX.name in fetched.left_out:
        return fetched
    if run.settings.is_disabled(SOURCE):
        fetched.left_out[SOURCE] = "switched off"
        fetched.is_partial = True
        return fetched
    new = _not_yet_awaited(run.conn, parse_fetched(run, INDEX, fetched))
    # A filer is asked for ever more seldom while an old filing fails to show. A new filing makes it due at once.
    asks.forget(run.conn, SOURCE, {request_of(row.cik) for row in new})
    tally = ask_filers(run, by_filer([*waiting, *new]))
    fetched.pulls[SOURCE] = []  # This only says that it was asked. The landing finds its answers in the archive.
    if tally.trouble or tally.left:
        fetched.degraded[SOURCE] = tally.trouble or f"{tally.left:,} filers are left for the next run"
    fetched.is_partial = bool(tally.stopped_by or tally.left)
    return fetched


def land_update(run: Run, fetched: FetchResult) -> RowCounts:
    """Note the index's new filings as awaited, store the filers' archived answers, and record how far we have read."""
    conn = run.conn
    fetched = fetched.model_copy(deep=True)  # What the landing finds wrong is added to it.
    day = clock.new_york_day(fetched.began_at)
    vocabulary = load_vocabulary(conn)  # The numbers under which items and concepts are stored.
    with landing(run, LOCK) as work:
        missing = []
        if INDEX.name in fetched.pulls:
            filed = parse_fetched(run, INDEX, fetched)
            awaited.add(conn, _not_yet_awaited(conn, filed))
            index_days.add_days(conn, (each.filed_on for each in filed if each.filed_on < day))
            missing = missing_days(_built_on(conn), day - DAY, index_days.held_days(conn))
        if len(missing) > LONGEST_CLOSURE:  # So few missing days may just be days on which EDGAR was closed.
            lack = f"it is empty, stale or cut for {len(missing):,} business days, the first {missing[0]}"
            fetched.degraded.setdefault(INDEX.name, lack)
        counts, faults = land_answers(conn, vocabulary, fetched.began_at)
        if faults:
            fetched.degraded.setdefault(SOURCE, describe_faults(faults))
        if fetched.is_complete:
            first_unread_day = min([day, *missing])
            advance(conn, LoadProgress(read_on=first_unread_day))
        work.file_receipt(STATEMENTS.name, counts, fetched)
    return counts


def _fetch_index(run: Run, lookback: timedelta) -> FetchResult:
    """Fetch the index of every quarter since `lookback` before the last build.

    The newest quarter must answer. An older one that fails stops no other.
    """
    today = clock.today()
    newest = Window(today - MAY_BE_MISSING_FOR, today)
    fetched = fetch(run, [STATEMENTS.name], [INDEX], newest)
    if INDEX.name in fetched.left_out:
        return fetched
    # Days that we hold are read again too: the SEC adds late filings to them, and a cut file can pass for a whole one.
    quarters = {*first_days(Window(_built_on(run.conn) - lookback, today))} - {*first_days(newest)}
    deadline = time.monotonic() + SECONDS_FOR_OLD_QUARTERS
    for quarter in sorted(quarters, reverse=True):
        if time.monotonic() > deadline:
            break
        older = fetch(run, [STATEMENTS.name], [replace(INDEX, is_required=False)], Window(quarter, quarter))
        fetched.pulls[INDEX.name] += older.pulls.get(INDEX.name, [])
        fetched.degraded |= older.degraded
    return fetched


def _built_on(conn: Connection) -> date:
    return clock.new_york_day(last_built_at(conn) or clock.now())


def _not_yet_awaited(conn: Connection, filed: Sequence[IndexedFiling]) -> list[Awaited]:
    """The index's filings that are news to us. Until the zip has been loaded, only filers loaded by name count."""
    of_any_filer = load_progress(conn).zip_loaded_at is not None
    return awaited.new_among(conn, filed, of_any_filer=of_any_filer, built_on=_built_on(conn))
