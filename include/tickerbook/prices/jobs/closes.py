"""The evening's bars of all listed securities, in a few large requests to Yahoo or EODHD.

Each is a *quote*, which is provisional until Yahoo's *chart*, its history of that one security, settles it.
"""

import logging
from collections import Counter
from collections.abc import Callable, Sequence
from datetime import date, timedelta
from functools import partial
from math import isnan
from typing import NamedTuple

from tickerbook import clock
from tickerbook.core.asking import Asking, Item, ItemReply, ask_each
from tickerbook.core.fetch import FetchResult
from tickerbook.core.landing import Landing, landing
from tickerbook.core.receipts import RowCounts, changed_by
from tickerbook.core.run import Run
from tickerbook.errors import LeftOutError
from tickerbook.prices.jobs.answers import write_changes
from tickerbook.prices.jobs.replay import catch_up_with_catalog
from tickerbook.prices.rules.agreement import are_same_price
from tickerbook.prices.rules.bars import History, Mark, as_date, day_number
from tickerbook.prices.rules.history import add_quote
from tickerbook.prices.rules.market_hours import is_trading, last_finished_day
from tickerbook.prices.sources.quotes import BULK, QUOTES, READERS, SYMBOLS_IN_A_BATCH, Quote, ask_bulk, ask_quotes
from tickerbook.prices.sources.source import PriceSource
from tickerbook.prices.sources.yahoo_chart import CHART
from tickerbook.prices.spec import DAILY, LOCK
from tickerbook.prices.tables import evidence
from tickerbook.prices.tables.due import lacking_a_bar
from tickerbook.prices.tables.followed import (
    SHARE_THAT_MAY_LACK_A_CLOSE,
    FollowedSecurity,
    first_night,
    followed_securities,
    missing_closes,
    watched_days,
)
from tickerbook.prices.tables.histories import SeriesChange, load_histories
from tickerbook.prices.tables.series import Holder, series_of, set_urgent
from tickerbook.trading_days import is_gap
from tickerbook.universe.reads.coverage import last_observed
from tickerbook.universe.reads.holders import spelt_as
from tickerbook.warehouse import pulls

YAHOO_THREADS = 8  # They share one pace with the statements' workers, and each waiting request holds a turn.
SECONDS_FOR_EACH_SOURCE = 20 * 60  # A throttle can add an hour, and the task has two.
OLDEST_QUOTE = timedelta(days=14)  # An older one counts only if the ticker's present holder already had it then.
QUOTED_SERIES_AT_ONCE = 1000

Quotes = dict[str, Quote]  # By the vendor's code.

log = logging.getLogger(__name__)


class _Batch(NamedTuple):
    number: int
    symbols: Sequence[str]


def require_catalogs(run: Run) -> None:
    if last_observed(run.conn) is None:
        raise LeftOutError("The catalogs are empty, so no bar would have a security. Run universe_build first.")


def fetch_closes(run: Run, options: object = None) -> FetchResult:
    """Ask for the last closes: EODHD's whole market if there is a key, and Yahoo's quotes for what is still missing.

    A failure only degrades the table, since the charts that follow are asked for each close that is still missing.
    """
    require_catalogs(run)
    pulls.prune(run.conn)
    fetched = FetchResult()
    now = clock.now().astimezone(clock.NEW_YORK)
    day = last_finished_day(now)
    quoted = _fetch_bulk(run, day, fetched)
    symbols = [each.symbol for each in lacking_a_bar(run.conn, day) if spelt_as(each.ticker, "eodhd") not in quoted]
    if run.settings.is_disabled(QUOTES.name):
        fetched.left_out[QUOTES.name] = "switched off"
    elif symbols and not is_trading(now):  # A quote of an open market is of no finished day. The charts have that.
        _fetch_quotes(run, symbols, day, fetched)
    else:
        fetched.pulls[QUOTES.name] = []
    if run.settings.is_disabled(CHART.name):
        fetched.left_out[CHART.name] = "switched off"
    return fetched


def land_closes(run: Run, fetched: FetchResult) -> RowCounts:
    """Land the quotes that `fetch_closes` has archived, and count the bars that changed."""
    began_at = clock.now()
    with landing(run, LOCK) as work:
        catch_up_with_catalog(work)
        pull_ids = [pull_id for of_source in fetched.pulls.values() for pull_id in of_source]
        already_landed = evidence.landed_pulls(run.conn, pull_ids)
        holders_by_day: dict[date, dict[str, dict[str, FollowedSecurity]]] = {}
        rows: list[tuple[Holder, Quote]] = []
        for pull_id in sorted(set(pull_ids) - already_landed):
            pull = pulls.load(run.conn, pull_id)
            if pull.day not in holders_by_day:
                holders_by_day[pull.day] = _holders_by_code(followed_securities(run.conn), pull.day)
            if not pulls.any_retracted(run.conn, [pull_id]):
                rows += _held_quotes(pull, holders_by_day[pull.day][pull.source])
        _land_quotes(work, rows)
        evidence.prune_quotes(run.conn)
        work.file_receipt(DAILY.name, RowCounts(), fetched)
    counts = changed_by(run, since=began_at).get(DAILY.name, RowCounts())
    log.info("The closes: %s", counts)
    return counts


def _fetch_bulk(run: Run, last_day: date, fetched: FetchResult) -> set[str]:
    """Ask EODHD for each day that many securities lack. Return the codes for which it has the last day's close."""
    try:
        run.settings.required_key(BULK.vendor)
        if run.settings.is_disabled(BULK.name):
            raise LeftOutError("switched off")
        days = _days_lacking(run, last_day)
        answers = _fetch(run, BULK, days, ask=partial(ask_bulk, run), key=str, request=str, fetched=fetched)
    except LeftOutError as reason:
        fetched.left_out[BULK.name] = str(reason)
        return set()
    return {code for quotes in answers for code, quote in quotes.items() if quote.day == day_number(last_day)}


def _days_lacking(run: Run, last_day: date) -> list[date]:
    """The days whose close many listed securities lack, the newest first.

    A day costs a hundred of EODHD's calls, so a few missing closes are left to the charts.
    """
    listed = [each for each in followed_securities(run.conn) if each.valid_to is None]
    since = first_night(run.conn) if run.settings.is_disabled(CHART.name) else None
    days = watched_days(last_day, since)
    holes = missing_closes(run.conn, listed, days)
    lacking = Counter[date]()
    for each in listed:
        # The days before a security's first bar are left to the request for its whole chart.
        lacking.update(day for day in holes.get(each.security_id, ()) if day >= (each.first_day or last_day))
    return sorted(
        (day for day, count in lacking.items() if count > SHARE_THAT_MAY_LACK_A_CLOSE * len(listed)), reverse=True
    )


def _fetch_quotes(run: Run, symbols: Sequence[str], day: date, fetched: FetchResult) -> None:
    """Ask Yahoo for some symbols' quotes, in batches. It is degraded if it lacks the day's close for most of them."""
    from tickerbook.vendors.yahoo import Session

    session = Session(run.http, run.settings)
    starts = range(0, len(symbols), SYMBOLS_IN_A_BATCH)
    batches = [_Batch(number, symbols[start : start + SYMBOLS_IN_A_BATCH]) for number, start in enumerate(starts, 1)]
    try:
        answers = _fetch(
            run,
            QUOTES,
            batches,
            ask=lambda batch: ask_quotes(session, batch.symbols),
            key=lambda batch: f"batch {batch.number}",
            request=lambda batch: ",".join(batch.symbols),
            fetched=fetched,
        )
    finally:
        session.closed.set()
    quoted = sum(quote.day == day_number(day) for quotes in answers for quote in quotes.values())
    # A second run in an evening asks only for those that Yahoo lacks, and must not take that for a fault.
    if quoted < len(symbols) / 2 and len(symbols) > len(followed_securities(run.conn)) / 2:
        fetched.degraded.setdefault(
            QUOTES.name, f"it has the close of {day} for {quoted:,} of {len(symbols):,} symbols"
        )


def _fetch(
    run: Run,
    source: PriceSource,
    items: Sequence[Item],
    ask: Callable[[Item], bytes],
    key: Callable[[Item], str],
    request: Callable[[Item], str],
    fetched: FetchResult,
) -> list[Quotes]:
    """Ask a source for each item, archive its answers, note them in `fetched`, and return their quotes.

    `key` names an item in `ops.asks`, and `request` names its answer in `ops.pulls`.
    """
    archived: dict[int, Quotes] = {}

    def read(item: Item, body: bytes) -> Quotes | None:
        unarchived = pulls.Pull(0, source.name, request(item), clock.today(), clock.now(), body)
        return READERS[source.name](unarchived) or None

    def archive(replies: Sequence[ItemReply[Item, Quotes]]) -> None:
        for reply in replies:
            if reply.parsed:
                pulls.refuse_retracted(run.conn, source.name, request(reply.item), reply.body)
                pull_id = pulls.archive(run.conn, source.name, request(reply.item), reply.body)
                archived[pull_id] = reply.parsed

    # A batch has other symbols each night, so one that came back empty is no reason to wait before asking again.
    is_in_batches = source is QUOTES
    asking = Asking(source.name, ask, read, archive, key, threads=YAHOO_THREADS if is_in_batches else 1)
    tally = ask_each(run, asking, items, SECONDS_FOR_EACH_SOURCE, insists=is_in_batches)
    fetched.pulls[source.name] = list(archived)
    if tally.trouble:
        fetched.degraded[source.name] = tally.trouble
    return list(archived.values())


def _holders_by_code(everyone: Sequence[FollowedSecurity], day: date) -> dict[str, dict[str, FollowedSecurity]]:
    """By source and by that vendor's code, the securities that held their present tickers on the day of asking."""
    held = [each for each in everyone if each.valid_from <= day < (each.valid_to or date.max)]
    return {
        QUOTES.name: {each.symbol: each for each in held},
        BULK.name: {spelt_as(each.ticker, "eodhd"): each for each in held},
    }


def _held_quotes(pull: pulls.Pull, holders: dict[str, FollowedSecurity]) -> list[tuple[Holder, Quote]]:
    """Pair each of a pull's quotes with the security that holds its code.

    An idle ticker repeats its last trade. If that is old, and from before the present holder had the ticker, it is an
    earlier holder's and is left out.
    """
    rows = []
    for code, quote in READERS[pull.source](pull).items():
        holder = holders.get(code)
        if holder and as_date(quote.day) >= min(pull.day - OLDEST_QUOTE, holder.valid_from):
            rows.append((Holder(holder.security_id, holder.ticker, pull.day), quote))
    return rows


def _land_quotes(work: Landing, rows: Sequence[tuple[Holder, Quote]]) -> None:
    """Store the quotes as evidence, and add them to their securities' series."""
    conn = work.run.conn
    series = series_of(conn, (holder for holder, _ in rows))
    evidence.add_quotes(conn, ((series[holder.security_id], holder, quote) for holder, quote in rows))
    quotes: dict[int, list[Quote]] = {}
    for holder, quote in rows:
        quotes.setdefault(series[holder.security_id], []).append(quote)
    series_ids = sorted(quotes)
    for start in range(0, len(series_ids), QUOTED_SERIES_AT_ONCE):
        _add_to_series(work, {each: quotes[each] for each in series_ids[start : start + QUOTED_SERIES_AT_ONCE]})


def _add_to_series(work: Landing, quotes: dict[int, list[Quote]]) -> None:
    """Add each series' quotes to its bars, and make its chart urgent if the last quote needs checking."""
    since = {series_id: min(quote.day for quote in its_quotes) for series_id, its_quotes in quotes.items()}
    changes = []
    urgent = []
    for series_id, stored in load_histories(work.run.conn, since).items():
        history = stored
        for quote in quotes[series_id]:
            history = add_quote(history, quote.bar, quote.previous_close)
        changes.append(SeriesChange(series_id, stored, history))
        if history is not stored and _needs_a_chart(history, quotes[series_id][-1]):
            urgent.append(series_id)
    write_changes(work, changes)
    set_urgent(work.run.conn, urgent, is_urgent=True, is_news=True)


def _needs_a_chart(history: History, quote: Quote) -> bool:
    """Whether a history's last bar has jumped, or the security may have traded on a day that we missed before it."""
    bars = history.bars
    if bars["marks"][-1] & Mark.UNCONFIRMED_JUMP:
        return True
    if len(bars) < 2 or not is_gap(as_date(bars["day"][-2]), as_date(bars["day"][-1])):
        return False
    # If the quote's previous close is the one that we hold, the security did not trade on the days between.
    return isnan(quote.previous_close) or not are_same_price(bars["close"][-2], quote.previous_close)
