"""Asking Yahoo for charts, and landing them batch by batch: departures, jumps, the backfill and the rotation."""

import gzip
import logging
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from datetime import datetime
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from tickerbook import clock
from tickerbook.core.fetch import report_unread
from tickerbook.core.issues import DEGRADED, Issue, end_issues, open_issues
from tickerbook.core.landing import WHILE_DEGRADED, Landing, landing
from tickerbook.core.run import Run
from tickerbook.errors import LeftOutError, SourceError
from tickerbook.prices.jobs.answers import Answered, land_answers
from tickerbook.prices.jobs.closes import THREADS, require_catalogs
from tickerbook.prices.jobs.replay import follow_the_catalog
from tickerbook.prices.rules.bars import Mark, Served
from tickerbook.prices.rules.market_hours import FINISHED_AT, last_finished_day
from tickerbook.prices.sources import yahoo_chart
from tickerbook.prices.sources.yahoo_chart import SOURCE, read_chart
from tickerbook.prices.spec import DAILY, LOCK
from tickerbook.prices.tables import series
from tickerbook.prices.tables.due import Followed, charts_due, followed
from tickerbook.warehouse import pulls
from tickerbook.warehouse.connection import held_lock

if TYPE_CHECKING:
    from tickerbook.vendors.yahoo import Session

BATCH, BATCH_SECONDS = 25, 60
FAILURES_TO_STOP = 10  # In a row.
FEWEST_EMPTY_TO_DOUBT = 20

OnProgress = Callable[[int, int], None]
log = logging.getLogger(__name__)


class _Chart(NamedTuple):
    asked: Followed
    is_whole: bool
    body: bytes = b""
    gzipped: bytes | None = None
    served: Served | None = None
    error: SourceError | None = None


@dataclass
class Tally:
    due: int = 0
    landed: int = 0
    empty: list[str] = field(default_factory=list)  # Listed tickers, of which Yahoo has nothing.
    failed: dict[str, str] = field(default_factory=dict)
    doubted: dict[str, str] = field(default_factory=dict)
    done: int = 0

    def __str__(self) -> str:
        counts = {"in doubt": len(self.doubted), "empty": len(self.empty), "failed": len(self.failed)}
        counts["left for the next run"] = self.due - self.done
        return f"{self.landed:,} securities' charts" + "".join(f", {n:,} {what}" for what, n in counts.items() if n)


def load_due_charts(run: Run, seconds: float, on_progress: OnProgress = lambda *_: None) -> Tally:
    """A run that is stopped, or whose time is up, leaves the rest due."""
    _begin(run)
    with held_lock(run.conn, f"{LOCK}.charts") as is_ours:
        if not is_ours:
            raise LeftOutError("Another run is asking for the charts.")
        now = clock.now().astimezone(clock.NEW_YORK)
        closed_at = datetime.combine(last_finished_day(now), FINISHED_AT, clock.NEW_YORK)
        due = charts_due(followed(run.conn), closed_at)
        tally = _load(run, due, time.monotonic() + seconds, on_progress)
    _report(run, tally)
    return tally


def load_named_charts(
    run: Run, security_ids: Sequence[int], *, is_accepted: bool = False, on_progress: OnProgress = lambda *_: None
) -> Tally:
    """All their history, due or not. They are followed from then on."""
    _begin(run)
    named = [each for each in followed(run.conn, also=security_ids) if each.security_id in security_ids]
    wholly = [each._replace(asked_whole_at=None) for each in named]
    return _load(run, wholly, float("inf"), on_progress, is_accepted=is_accepted)


def _begin(run: Run) -> None:
    require_catalogs(run)
    if run.settings.is_disabled(SOURCE):
        raise LeftOutError(f"{SOURCE} is switched off")
    with landing(run, LOCK) as work:
        follow_the_catalog(work)


def _load(
    run: Run, due: Sequence[Followed], deadline: float, on_progress: OnProgress, *, is_accepted: bool = False
) -> Tally:
    from tickerbook.vendors.yahoo import Session, is_refusal

    session, tally, batch = Session(run.http, run.settings), Tally(len(due)), list[_Chart]()
    streak, landed_at, stopped_by = 0, time.monotonic(), None
    log.info("%s: %d are due", SOURCE, len(due))
    for chart in _charts(session, due, deadline):
        if stopped_by and chart.error:
            continue
        batch.append(chart)
        streak = streak + 1 if chart.error else 0
        if chart.error and (is_refusal(chart.error) or streak == FAILURES_TO_STOP):
            stopped_by = chart.error
            session.closed.set()
        if len(batch) == BATCH or time.monotonic() - landed_at > BATCH_SECONDS:
            _land(run, batch, tally, is_accepted=is_accepted)
            batch, landed_at = [], time.monotonic()
            on_progress(tally.done, tally.due)
            log.log(logging.INFO if tally.done % 100 < BATCH else logging.DEBUG, "%s: %s", SOURCE, tally)
    _land(run, batch, tally, is_accepted=is_accepted)
    if tally.landed > BATCH:
        run.conn.execute("ANALYZE prices.series, prices.bars, prices.payouts, prices.action_rows")
    if stopped_by:
        raise report_unread(run, [DAILY.name], f"{SOURCE}: {stopped_by}. The securities not reached stay due")
    return tally


def _charts(session: "Session", due: Sequence[Followed], deadline: float) -> Iterator[_Chart]:
    """As they come. Only a few are asked ahead, so that memory is bounded and a stop wastes little."""
    waiting, under_way = iter(due), set[Future[_Chart]]()
    with ThreadPoolExecutor(THREADS) as pool:
        try:
            while True:
                if time.monotonic() < deadline and not session.closed.is_set():
                    under_way |= {pool.submit(_ask, session, each) for each in islice(waiting, BATCH - len(under_way))}
                if not under_way:
                    return
                done, under_way = wait(under_way, return_when=FIRST_COMPLETED)
                yield from (future.result() for future in done)
        finally:
            session.closed.set()


def _ask(session: "Session", asked: Followed) -> _Chart:
    since, body = asked.since, b""
    try:
        body = yahoo_chart.ask(session, asked.symbol, since)
        served = read_chart(pulls.Pull(0, SOURCE, asked.symbol, clock.today(), clock.now(), body))
    except SourceError as error:
        return _Chart(asked, since is None, body, error=error)
    return _Chart(asked, since is None, body, gzip.compress(body, compresslevel=1), served)


def _land(run: Run, batch: Sequence[_Chart], tally: Tally, *, is_accepted: bool) -> None:
    with landing(run, LOCK) as work:
        ids = series.series_of(run.conn, (chart.asked.holder for chart in batch))
        answers, failed = [], []
        for chart in batch:
            series_id = ids[chart.asked.security_id]
            try:
                answers.append(Answered(series_id, chart.asked.holder, *_archive(work, chart)))
            except SourceError as error:
                failed.append(series_id)
                tally.failed[chart.asked.ticker] = run.http.redact(str(error))
        histories = land_answers(work, answers, is_accepted=is_accepted)
        answered = {
            ids[chart.asked.security_id]: chart for chart in batch if ids[chart.asked.security_id] not in failed
        }
        series.stamp(run.conn, failed, "failed_at")
        series.stamp(run.conn, answered, "asked_at")
        series.stamp(run.conn, [each for each, chart in answered.items() if chart.is_whole], "asked_whole_at")
        unsettled = set()
        for series_id, chart in answered.items():
            if (history := histories.get(series_id)) is None:
                tally.empty += [chart.asked.ticker] * (chart.asked.valid_to is None)
            elif history.doubt:
                tally.doubted[chart.asked.ticker] = history.doubt.what
            if history is None or history.doubt or (history.bars["marks"] & Mark.UNCONFIRMED_JUMP).any():
                unsettled.add(series_id)
        series.set_urgent(run.conn, unsettled, is_urgent=True)
        series.set_urgent(run.conn, answered.keys() - unsettled, is_urgent=False)
    tally.landed, tally.done = tally.landed + len(histories), tally.done + len(batch)


def _archive(work: Landing, chart: _Chart) -> tuple[int, Served]:
    conn, symbol = work.run.conn, chart.asked.symbol
    if chart.served is None:
        if chart.body:  # To show what Yahoo now sends.
            pulls.archive(conn, SOURCE, symbol, chart.body)
        raise chart.error or SourceError("no answer")
    if not len(chart.served.bars):
        return 0, chart.served
    pulls.refuse_retracted(conn, SOURCE, symbol, chart.body)
    return pulls.archive(conn, SOURCE, symbol, chart.body, gzipped=chart.gzipped), chart.served


def _report(run: Run, tally: Tally) -> None:
    log.info("%s: %s", SOURCE, tally)
    troubles = [f"{ticker}: {cause}" for ticker, cause in tally.failed.items()]
    if len(tally.empty) >= FEWEST_EMPTY_TO_DOUBT and len(tally.empty) > tally.landed:
        troubles.insert(0, f"{len(tally.empty):,} of {tally.done:,} answers are empty")
    key = f"{DAILY.name}:{SOURCE}"
    if troubles:
        detail = f"{SOURCE}: {troubles[0]}" + f", and {len(troubles) - 1:,} more" * (len(troubles) > 1)
        open_issues(run.conn, [Issue(DEGRADED, key, "warning", detail, DAILY.name, action=WHILE_DEGRADED)])
    elif tally.done == tally.due:
        end_issues(run.conn, DEGRADED, [key], "the source no longer fails")
