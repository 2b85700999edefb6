"""Landing one batch: its verdicts or figures, its receipts and its place in the queue, all or nothing."""

from collections.abc import Mapping

from tickerbook.core.fetch import FetchResult
from tickerbook.core.issues import Issue, end_issues, open_issues
from tickerbook.core.landing import landing
from tickerbook.core.receipts import Counts
from tickerbook.core.run import Run
from tickerbook.financials.jobs.asking import Batch
from tickerbook.financials.rules.figures import HEADLINES, Scope
from tickerbook.financials.rules.sweeps import ACTIVE_TICKERS, Sweep
from tickerbook.financials.rules.trust import headlines_seen
from tickerbook.financials.sources.stockdex_seam import known_metrics
from tickerbook.financials.tables import figures, refreshes, undecided, verdicts
from tickerbook.financials.tables.queue import Claims
from tickerbook.warehouse.connection import Connection


def land_batch(run: Run, sweep: Sweep, batch: Batch, claims: Claims) -> None:
    if batch.disbelieved:
        with landing(run, f"finance.{sweep.job}"):
            (verdicts.withdraw if sweep.job == "check" else refreshes.withdraw)(run.conn, batch.disbelieved)
    if not (batch.fetches or batch.failures):
        return
    with landing(run, f"finance.{sweep.job}") as books:
        counts, postponed = _land_verdicts(run, batch) if sweep.job == "check" else _land_figures(run, sweep, batch)
        failures = {**batch.failures, **postponed}
        answers = {fetch.ticker: fetch.figures for fetch in batch.fetches if fetch.ticker not in failures}
        undecided.record(run.conn, sweep.job, answers, failures)
        fetched = FetchResult(
            began_at=batch.began_at, pulls={"yahoo": []}, is_partial=sweep.limits.max_batches is not None
        )
        if trouble := undecided.summary(run.conn, sweep.job):
            fetched.degraded["yahoo"] = trouble
        for table in sweep.tables:
            books.file_receipt(table, counts[table], fetched)
        with_data = {ticker for ticker, answer in answers.items() if answer}
        claims.settle(with_data, answers.keys() - with_data, failures)


def _land_verdicts(run: Run, batch: Batch) -> tuple[dict[str, Counts], Mapping[str, str]]:
    candidates = {candidate.ticker: candidate for candidate in batch.candidates}
    found = {candidates[fetch.ticker]: bool(fetch.figures) for fetch in batch.fetches}
    return {ACTIVE_TICKERS: verdicts.land(run.conn, found, batch.began_at)}, {}


def _land_figures(run: Run, sweep: Sweep, batch: Batch) -> tuple[dict[str, Counts], Mapping[str, str]]:
    landed = figures.land(run.conn, batch.fetches, sweep.scope, known_metrics())
    _report_headlines(run.conn, batch, sweep.scope)
    counts = {table: landed.counts[name] for table, name in zip(sweep.tables, sweep.scope.statements, strict=True)}
    return counts, landed.postponed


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
