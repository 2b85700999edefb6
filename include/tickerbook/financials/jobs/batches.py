"""Landing one batch: its verdicts or figures, its receipts and its place in the queue, all or nothing."""

from collections import defaultdict
from collections.abc import Mapping

from tickerbook import clock
from tickerbook.core import asks
from tickerbook.core.fetch import FetchResult
from tickerbook.core.issues import DEGRADED, Issue, end_issues, open_issues
from tickerbook.core.landing import WHILE_DEGRADED, Landing, landing
from tickerbook.core.receipts import RowCounts
from tickerbook.core.run import Run
from tickerbook.financials.jobs.asking import Batch
from tickerbook.financials.rules.figures import HEADLINES, Scope
from tickerbook.financials.rules.sweeps import ACTIVE_TICKERS, Sweep
from tickerbook.financials.rules.trust import EMPTY_DAYS_IF_LISTED, EMPTY_DAYS_IF_ONCE_ACTIVE, headlines_seen
from tickerbook.financials.sources.stockdex_seam import known_metrics
from tickerbook.financials.tables import figures, refreshes, replacements, undecided, verdicts
from tickerbook.financials.tables.fetches import SOURCE
from tickerbook.financials.tables.queue import QueueClaims
from tickerbook.financials.tables.undecided import Undecided
from tickerbook.universe.reads.holders import departed, holders
from tickerbook.warehouse import pulls
from tickerbook.warehouse.connection import Connection


def land_batch(run: Run, sweep: Sweep, batch: Batch, claims: QueueClaims) -> None:
    if batch.disbelieved:
        with landing(run, f"finance.{sweep.job}"):
            (verdicts.withdraw if sweep.job == "check" else refreshes.withdraw)(run.conn, batch.disbelieved)
    for ticker, body in batch.unreadable.items():
        pulls.archive(run.conn, SOURCE, ticker, body)
    if not (batch.fetches or batch.failures):
        return
    with landing(run, f"finance.{sweep.job}") as books:
        conn, counts = run.conn, defaultdict[str, RowCounts](RowCounts)
        in_doubt = undecided.empty_days(conn, sweep.job, [fetch.ticker for fetch in batch.fetches])
        doubted = _doubted_empties(conn, sweep, batch, in_doubt)
        believed = [fetch for fetch in batch.fetches if fetch.ticker not in doubted]
        failures = {ticker: Undecided(reason) for ticker, reason in batch.failures.items()}
        if sweep.job == "load":
            landed = figures.land(conn, believed, sweep, known_metrics())
            _report_headlines(conn, batch, sweep.scope)
            counts |= {f"finance.{statement}": count for statement, count in landed.counts.items()}
            failures |= landed.postponed
        answers = {fetch.ticker: bool(fetch.figures) for fetch in believed if fetch.ticker not in failures}
        judged = {ticker for ticker in answers if ACTIVE_TICKERS in sweep.tables or ticker in in_doubt}
        found = {each: answers[each.ticker] for each in batch.candidates if each.ticker in judged}
        counts[ACTIVE_TICKERS] = verdicts.land(conn, found if sweep.scope == Scope() else {}, batch.began_at)
        replacements.release(conn, answers if sweep.job == "load" else ())
        undecided.record(conn, sweep.job, answers, failures | doubted)
        _file_receipts(books, sweep, batch, counts)
        if sweep.job == "load":
            _record_asks(conn, answers, failures, doubted)
        with_data = {ticker for ticker, has_figures in answers.items() if has_figures}
        claims.settle(with_data, {*answers, *doubted} - with_data, failures)


def _file_receipts(books: Landing, sweep: Sweep, batch: Batch, counts: Mapping[str, RowCounts]) -> None:
    if sweep.named:  # A few tickers make no table fresher, and end no outage.
        books.file_changes({table: counts.get(table, RowCounts()) for table in (*sweep.tables, ACTIVE_TICKERS)})
        _report_undecided(books.run.conn, sweep)
        return
    fetched = FetchResult(began_at=batch.began_at, pulls={SOURCE: []}, is_partial=bool(sweep.limits.max_batches))
    if trouble := undecided.summary(books.run.conn, sweep.job):
        fetched.degraded[SOURCE] = trouble
    for table in sweep.tables:
        books.file_receipt(table, counts.get(table, RowCounts()), fetched)
    if ACTIVE_TICKERS not in sweep.tables:
        books.file_changes({ACTIVE_TICKERS: counts[ACTIVE_TICKERS]})


def _report_undecided(conn: Connection, sweep: Sweep) -> None:
    """The `degraded` issue is about single tickers, so it lasts exactly as long as any of them is undecided."""
    keys = {table: f"{table}:{SOURCE}" for table in sweep.tables}
    if trouble := undecided.summary(conn, sweep.job):
        detail = f"{SOURCE}: {trouble}"
        open_issues(
            conn, [Issue(DEGRADED, keys[table], "warning", detail, table, None, WHILE_DEGRADED) for table in keys]
        )
    else:
        end_issues(conn, DEGRADED, keys.values(), "no ticker is undecided")


def _record_asks(
    conn: Connection, answers: Mapping[str, bool], failures: Mapping[str, Undecided], doubted: Mapping[str, Undecided]
) -> None:
    results = [asks.Result(ticker, "answered" if has_figures else "empty") for ticker, has_figures in answers.items()]
    results += [asks.Result(ticker, "failed", each.reason) for ticker, each in failures.items()]
    results += [asks.Result(ticker, "empty", each.reason) for ticker, each in doubted.items()]
    asks.record(conn, SOURCE, results)


def _doubted_empties(conn: Connection, sweep: Sweep, batch: Batch, in_doubt: Mapping[str, int]) -> dict[str, Undecided]:
    """Yahoo says "no data" in the same words for a fault, so it must say so on several days of a likely live ticker."""
    empty = [fetch.ticker for fetch in batch.fetches if not fetch.figures]
    if not empty or sweep.scope != Scope():  # Many a live company lacks one statement or one frequency.
        return {}
    was_active, listed = verdicts.were_active(conn, empty), holders(conn, empty, clock.today(), spelling="yahoo")
    active_on, doubted = verdicts.found_active_on(conn, empty), {}
    for ticker in empty:
        days = in_doubt.get(ticker, 1)
        if was_active.get(ticker) and days < EMPTY_DAYS_IF_ONCE_ACTIVE:
            # Months can pass between two loads, so a departure counts from when the ticker was last found active.
            since = active_on.get(ticker, clock.today()) - undecided.FORGOTTEN_AFTER
            has_left = ticker not in listed and ticker in departed(conn, since)
            doubted[ticker] = Undecided(undecided.HAS_LEFT if has_left else undecided.WAS_ACTIVE, days)
        elif ticker in listed and ticker not in was_active and days < EMPTY_DAYS_IF_LISTED:
            doubted[ticker] = Undecided(undecided.NEW_AND_EMPTY, days)
    return doubted


def _report_headlines(conn: Connection, batch: Batch, scope: Scope) -> None:
    statements = {name: metric.statement for name, metric in known_metrics().items()}
    seen = headlines_seen([fetch.figures for fetch in batch.fetches], scope, statements)
    tickers = [fetch.ticker for fetch in batch.fetches if fetch.figures]
    end_issues(conn, "missing_item", [item for item in seen if seen[item]], "Yahoo serves it again")
    open_issues(
        conn,
        (
            Issue(
                "missing_item",
                item,
                "error",
                f"None of a batch's {len(tickers)} companies has {item}. Yahoo may have moved it to a new code.",
                f"finance.{HEADLINES[item]}",
                action="Upgrade tickerbook, then: tickerbook load-financials --refresh-after-days 0",
                evidence={"tickers": tickers},
            )
            for item in seen
            if not seen[item]
        ),
    )
