"""The evening's bars of all listed securities, in a few large requests. They are provisional until settled."""

import logging
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import date, timedelta
from functools import partial
from math import isnan

from tickerbook import clock
from tickerbook.core.fetch import FetchResult, report_unread
from tickerbook.core.landing import Landing, landing
from tickerbook.core.receipts import Counts, changed_by, last_read_at
from tickerbook.core.run import Run
from tickerbook.errors import LeftOutError, SourceError
from tickerbook.prices.jobs.answers import write_changes
from tickerbook.prices.jobs.replay import follow_the_catalog
from tickerbook.prices.rules.agreement import are_same_price
from tickerbook.prices.rules.bars import History, Mark, as_date, day_number
from tickerbook.prices.rules.history import add_quote
from tickerbook.prices.rules.market_hours import is_trading, last_finished_day
from tickerbook.prices.sources.quotes import BULK, QUOTES, READERS, SYMBOLS_IN_A_BATCH, Quote, ask_bulk, ask_quotes
from tickerbook.prices.spec import DAILY, LOCK
from tickerbook.prices.tables import evidence
from tickerbook.prices.tables.due import Followed, followed, lacking_a_bar
from tickerbook.prices.tables.histories import Change, load_histories
from tickerbook.prices.tables.series import Holder, series_of, set_urgent
from tickerbook.trading_days import trading_day_after, trading_day_before
from tickerbook.universe.reads.coverage import last_observed
from tickerbook.universe.reads.holders import spelt_as
from tickerbook.warehouse import pulls

THREADS = 8  # They share one pace with the statements' workers, and each waiting request holds a turn.
FAILURES_TO_STOP = 5
OLDEST_QUOTE = timedelta(days=14)
SERIES_AT_ONCE = 1000

log = logging.getLogger(__name__)


def require_catalogs(run: Run) -> None:
    if last_observed(run.conn) is None:
        raise LeftOutError("The catalogs are empty, so no bar would have a security. Run universe_build first.")


def fetch_closes(run: Run, options: object = None) -> FetchResult:
    """EODHD's whole market where there is a key, and Yahoo's quotes for whatever still lacks the last close."""
    require_catalogs(run)
    pulls.prune(run.conn)
    fetched, now = FetchResult(), clock.now().astimezone(clock.NEW_YORK)
    day = last_finished_day(now)
    lacking = lacking_a_bar(run.conn, day)
    quoted = _fetch_bulk(run, day, fetched) if lacking else set()
    symbols = [each.symbol for each in lacking if spelt_as(each.ticker, "eodhd") not in quoted]
    if run.settings.is_disabled(QUOTES):
        fetched.left_out[QUOTES] = "switched off"
    elif symbols and not is_trading(now):  # A quote of an open market is of no finished day. The charts have that.
        _fetch_quotes(run, symbols, fetched)
    else:
        fetched.pulls[QUOTES] = []
    if fetched.degraded and not any(fetched.pulls.values()):
        raise report_unread(run, [DAILY.name], "; ".join(f"{name}: {why}" for name, why in fetched.degraded.items()))
    return fetched


def land_closes(run: Run, fetched: FetchResult) -> Counts:
    began_at = clock.now()
    with landing(run, LOCK) as work:
        follow_the_catalog(work)
        pull_ids = [pull_id for of_source in fetched.pulls.values() for pull_id in of_source]
        landed, by_day = evidence.landed_pulls(run.conn, pull_ids), dict[date, dict[str, dict[str, Holder]]]()
        rows: list[tuple[Holder, Quote]] = []
        for pull_id in sorted(set(pull_ids) - landed):
            pull = pulls.load(run.conn, pull_id)
            if pull.day not in by_day:
                by_day[pull.day] = _holders(followed(run.conn), pull.day)
            holders, oldest = by_day[pull.day][pull.source], day_number(pull.day - OLDEST_QUOTE)
            quotes = {} if pulls.any_retracted(run.conn, [pull_id]) else READERS[pull.source](pull)
            rows += [
                (holders[code], each)
                for code, each in quotes.items()
                if code in holders and each.bar["day"][0] >= oldest
            ]
        _land_quotes(work, rows)
        evidence.prune_quotes(run.conn)
        work.file_receipt(DAILY.name, Counts(), fetched)
    counts = changed_by(run, since=began_at).get(DAILY.name, Counts())
    log.info("The closes: %s", counts)
    return counts


def _fetch_bulk(run: Run, day: date, fetched: FetchResult) -> set[str]:
    """The day, and any that were missed before it. Return the codes that the day has."""
    read_at = last_read_at(run.conn, DAILY.name, BULK)
    days = [max(day - OLDEST_QUOTE / 2, last_finished_day(read_at.astimezone(clock.NEW_YORK))) if read_at else day]
    while days[-1] < day:
        days.append(trading_day_after(days[-1]))
    try:
        if run.settings.is_disabled(BULK):
            raise LeftOutError("switched off")
        for each in days[1:] or [day]:
            quotes = _archive(run, BULK, str(each), partial(ask_bulk, run, each), fetched)
        return {code for code, quote in quotes.items() if quote.bar["day"][0] == day_number(day)}
    except LeftOutError as reason:
        fetched.left_out[BULK] = str(reason)
    except SourceError as error:
        fetched.degraded[BULK] = run.http.redact(str(error))
    return set()


def _fetch_quotes(run: Run, symbols: Sequence[str], fetched: FetchResult) -> None:
    from tickerbook.vendors.yahoo import Session

    session, failures, quoted = Session(run.http, run.settings), list[str](), 0
    batches = [symbols[start : start + SYMBOLS_IN_A_BATCH] for start in range(0, len(symbols), SYMBOLS_IN_A_BATCH)]
    log.info("%s: asking for %d symbols, in %d requests", QUOTES, len(symbols), len(batches))
    with ThreadPoolExecutor(THREADS) as pool:
        try:
            for batch, answer in [(batch, pool.submit(ask_quotes, session, batch)) for batch in batches]:
                try:
                    quoted += len(_archive(run, QUOTES, ",".join(batch), answer.result, fetched))
                except SourceError as error:
                    failures.append(run.http.redact(str(error)))
                    if len(failures) == FAILURES_TO_STOP:
                        session.closed.set()
        finally:
            session.closed.set()
    if not failures and len(symbols) >= SYMBOLS_IN_A_BATCH > 2 * quoted and len(symbols) > len(followed(run.conn)) / 2:
        failures.append(f"it quotes only {quoted} of {len(symbols):,} symbols")
    if failures:
        fetched.degraded[QUOTES] = failures[0] + f", and {len(failures) - 1:,} more" * (len(failures) > 1)
        fetched.is_partial = True


def _archive(run: Run, source: str, request: str, ask: Callable[[], bytes], fetched: FetchResult) -> dict[str, Quote]:
    body = ask()
    pulls.refuse_retracted(run.conn, source, request, body)
    pull = pulls.Pull(0, source, request, clock.today(), clock.now(), body)
    pull = replace(pull, pull_id=pulls.archive(run.conn, source, request, body))
    quotes = READERS[source](pull)
    fetched.pulls.setdefault(source, []).append(pull.pull_id)
    return quotes


def _holders(everyone: Sequence[Followed], day: date) -> dict[str, dict[str, Holder]]:
    """By source and symbol, those that held their present tickers on the day of asking."""
    held = [each for each in everyone if each.valid_from <= day < (each.valid_to or date.max)]
    return {
        QUOTES: {each.symbol: Holder(each.security_id, each.ticker, day) for each in held},
        BULK: {spelt_as(each.ticker, "eodhd"): Holder(each.security_id, each.ticker, day) for each in held},
    }


def _land_quotes(work: Landing, rows: Sequence[tuple[Holder, Quote]]) -> None:
    conn = work.run.conn
    series = series_of(conn, (holder for holder, _ in rows))
    evidence.add_quotes(conn, ((series[holder.security_id], holder, quote) for holder, quote in rows))
    quotes: dict[int, list[Quote]] = {}
    for holder, quote in rows:
        quotes.setdefault(series[holder.security_id], []).append(quote)
    ids = sorted(quotes)
    for some in (ids[start : start + SERIES_AT_ONCE] for start in range(0, len(ids), SERIES_AT_ONCE)):
        stored = load_histories(conn, {each: min(int(quote.bar["day"][0]) for quote in quotes[each]) for each in some})
        changes = []
        for series_id, history in stored.items():
            for quote in quotes[series_id]:
                history = add_quote(history, *quote)
            changes.append(Change(series_id, stored[series_id], history))
        write_changes(work, changes)
        urgent = [
            each.series_id
            for each in changes
            if each.new is not each.old and _needs_a_chart(each.new, quotes[each.series_id][-1])
        ]
        set_urgent(conn, urgent, is_urgent=True, is_news=True)


def _needs_a_chart(history: History, quote: Quote) -> bool:
    """It has jumped, or it traded on a day that we missed."""
    if history.bars["marks"][-1] & Mark.UNCONFIRMED_JUMP:
        return True
    if len(history.bars) < 2 or as_date(history.bars["day"][-2]) >= trading_day_before(
        as_date(history.bars["day"][-1])
    ):
        return False
    return isnan(quote.previous_close) or not are_same_price(history.bars["close"][-2], quote.previous_close)  # type: ignore[arg-type]
