"""Asking Yahoo for the charts that are due, or for some by name, and landing them batch by batch.

A *chart* is Yahoo's history of one security: either its last days, or the *whole* of it. A *canary* is a chart that
Yahoo must have, which is asked for after many misses to see whether Yahoo itself is down.
"""

import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from math import inf
from typing import NamedTuple

from tickerbook import clock
from tickerbook.core.asking import Asking, ItemReply, Tally, ask_each
from tickerbook.core.landing import landing
from tickerbook.core.outages import end_outage, settle_outage
from tickerbook.core.run import Run
from tickerbook.errors import LeftOutError, ParamError, SourceError, TickerbookError
from tickerbook.prices.jobs.answers import HistoryAnswer, land_answers, read_answer
from tickerbook.prices.jobs.closes import YAHOO_THREADS, require_catalogs
from tickerbook.prices.jobs.crashes import believe_falls_in_crashes
from tickerbook.prices.jobs.replay import catch_up_with_catalog
from tickerbook.prices.rules.agreement import have_same_closes
from tickerbook.prices.rules.bars import Bars, History, Mark, Rank, as_date, day_number
from tickerbook.prices.sources import yahoo_chart
from tickerbook.prices.sources.yahoo_chart import CHART
from tickerbook.prices.spec import DAILY, LOCK
from tickerbook.prices.tables import series
from tickerbook.prices.tables.doubts import raise_doubts
from tickerbook.prices.tables.due import OVERLAP, WHOLE_AGAIN_AFTER, charts_due, is_whole_due
from tickerbook.prices.tables.followed import FollowedSecurity, followed_securities
from tickerbook.prices.tables.histories import SeriesChange, load_histories
from tickerbook.progress import OnProgress
from tickerbook.universe.reads.history import try_securities
from tickerbook.warehouse.connection import Connection, held_lock

CHARTS_IN_A_LANDING = 25
LAST_TRADES = timedelta(days=7)  # The directory can drop a ticker some days before its last trade.


class _Request(NamedTuple):
    security: FollowedSecurity
    since: date | None  # None asks for all its history.


@dataclass
class Charts:
    """What came of a run, by ticker."""

    landed: set[str] = field(default_factory=set)
    empty: list[str] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)  # Each with its cause.
    doubted: dict[str, str] = field(default_factory=dict)  # These have landed too.
    left: int = 0  # Those that were due, and that the run did not get to.

    def __str__(self) -> str:
        counts = {
            "in doubt": len(self.doubted),
            "empty": len(self.empty),
            "failed": len(self.failed),
            "left for the next run": self.left,
        }
        others = "".join(f", {count:,} {what}" for what, count in counts.items() if count)
        return f"{len(self.landed):,} securities' charts{others}"


def load_due_charts(
    run: Run, seconds: float, on_progress: OnProgress = lambda *_: None, *, insists: bool = False
) -> Charts:
    """Ask for the charts that are due, for up to `seconds`. A run that stops early leaves the rest due.

    With `insists`, it also asks for the tickers that are resting because they keep missing.
    """
    _prepare(run)
    deadline = time.monotonic() + seconds
    with held_lock(run.conn, f"{LOCK}.charts") as is_ours:
        if not is_ours:
            raise LeftOutError("Another run is asking for the charts.")
        everyone = followed_securities(run.conn)
        charts = Charts()
        requests = [_Request(security, since) for security, since in charts_due(run.conn, everyone, insists=insists)]
        tally = _ask_and_land(
            run, requests, charts, seconds, on_progress, canaries=_canaries(everyone), insists=insists
        )
        # A whole history is asked for after its last days have landed, so that it is stored only if it has other news.
        brought_up_to_date = {request.security.key for request in requests if request.since} & set(tally.answered)
        due_whole = [
            each for each in followed_securities(run.conn) if each.key in brought_up_to_date and is_whole_due(each)
        ]
        if due_whole and not tally.stopped_by:
            requests = [_Request(each, None) for each in due_whole]
            seconds = deadline - time.monotonic()
            wholes = _ask_and_land(run, requests, charts, seconds, on_progress, canaries=_canaries(everyone))
            tally.failed |= wholes.failed
            tally.answered = [key for key in tally.answered if key not in wholes.failed]
            tally.stopped_by = wholes.stopped_by
    settle_outage(run, DAILY.name, CHART.name, tally)
    return charts


def load_named_charts(
    run: Run, security_ids: Collection[int], *, is_accepted: bool = False, on_progress: OnProgress = lambda *_: None
) -> Charts:
    """Ask for the whole charts of some securities, due or not. They are then kept up to date like the others.

    Such a run opens and closes no outage, since a few tickers say nothing of the table's health.
    """
    _prepare(run)
    wanted = set(security_ids)
    charts = Charts()
    named = [each for each in followed_securities(run.conn, also=wanted) if each.security_id in wanted]
    requests = [_Request(each, None) for each in named]
    tally = _ask_and_land(run, requests, charts, inf, on_progress, insists=True, is_accepted=is_accepted)
    for each in named:
        if each.ticker not in charts.landed and each.ticker not in charts.empty:
            charts.failed.setdefault(each.ticker, f"not asked, since {tally.stopped_by}")
    for security_id in wanted - {each.security_id for each in named}:
        charts.failed[f"security {security_id}"] = "its last ticker has a new holder, or its days are not known"
    charts.left = 0
    return charts


def load_charts_of(run: Run, tickers: str, *, is_accepted: bool, on_progress: OnProgress = lambda *_: None) -> Charts:
    """Load the whole charts of the latest holders of a list such as `AAPL, brk.b`. A mistyped one stops no other."""
    security_ids = []
    unknown = {}
    named = [ticker.strip() for ticker in tickers.replace(";", ",").split(",") if ticker.strip()]
    for ticker, found in zip(named, try_securities(run.conn, named), strict=True):
        if isinstance(found, TickerbookError):
            unknown[ticker] = f"{found} Prices are kept for US listings"
        else:
            security_ids.append(found)
    if not security_ids:
        first_cause = next(iter(unknown.values()), "No ticker is named. Write them like AAPL,BRK.B")
        raise ParamError(f"{first_cause}.")
    charts = load_named_charts(run, security_ids, is_accepted=is_accepted, on_progress=on_progress)
    charts.failed |= unknown
    return charts


def what_came_of_each(charts: Charts) -> list[str]:
    """A line for each ticker of a run, for the user."""
    outcomes = dict.fromkeys(sorted(charts.landed), "landed")
    outcomes |= {ticker: f"landed, but {doubt}" for ticker, doubt in charts.doubted.items()}
    outcomes |= dict.fromkeys(charts.empty, "Yahoo has no bars of it. What is stored stays")
    outcomes |= {ticker: f"failed: {cause}" for ticker, cause in charts.failed.items()}
    return [f"{ticker}: {outcome}." for ticker, outcome in outcomes.items()]


def require_any_landed(charts: Charts) -> None:
    if not charts.landed:
        raise ParamError(f"No chart landed. {' '.join(what_came_of_each(charts)[:3])}")


def _prepare(run: Run) -> None:
    """Raise `LeftOutError` if no chart can be asked for. Otherwise bring the series' owners up to date."""
    require_catalogs(run)
    if run.settings.is_disabled(CHART.name):
        end_outage(run, DAILY.name, CHART.name)
        raise LeftOutError(f"{CHART.name} is switched off")
    with landing(run, LOCK) as work:
        catch_up_with_catalog(work)


def _canaries(everyone: Sequence[FollowedSecurity]) -> list[_Request]:
    """Requests that Yahoo should answer: the last days of the listed securities, those with the newest charts first.

    On the first night none has a chart, so the largest come first.
    """
    listed = [each for each in everyone if each.valid_to is None]
    listed.sort(key=lambda each: each.settled_until or date.min, reverse=True)
    return [_Request(each, (each.settled_until or clock.today()) - OVERLAP) for each in listed]


def _ask_and_land(
    run: Run,
    requests: Sequence[_Request],
    charts: Charts,
    seconds: float,
    on_progress: OnProgress,
    *,
    canaries: Sequence[_Request] = (),
    insists: bool = False,
    is_accepted: bool = False,
) -> Tally:
    """Ask for the requests, and add what came of them to `charts`."""
    from tickerbook.vendors.yahoo import Session

    session = Session(run.http, run.settings)
    asking = Asking[_Request, HistoryAnswer](
        CHART.name,
        ask=lambda request: yahoo_chart.ask(session, request.security.symbol, request.since),
        read=lambda request, body: read_answer(CHART, request.security.subject, body),
        store=lambda replies: _land(run, replies, charts, is_accepted=is_accepted),
        key=lambda request: request.security.key,
        canaries=lambda: canaries,
        threads=YAHOO_THREADS,
        batch=CHARTS_IN_A_LANDING,
    )
    try:
        tally = ask_each(run, asking, requests, seconds, insists=insists, on_progress=on_progress)
    finally:
        session.closed.set()
    with landing(run, LOCK) as work:
        believe_falls_in_crashes(work)
    raise_doubts(run.conn)
    if len(tally.answered) > CHARTS_IN_A_LANDING:
        run.conn.execute("ANALYZE prices.series, prices.bars, prices.payouts, prices.action_rows")
    tickers = {request.security.key: request.security.ticker for request in requests}
    charts.landed |= {tickers[key] for key in tally.answered}
    charts.empty += [tickers[key] for key in tally.empty]
    charts.failed |= {tickers[key]: cause for key, cause in tally.failed.items()}
    charts.left += tally.left
    return tally


def _land(
    run: Run, replies: Sequence[ItemReply[_Request, HistoryAnswer]], charts: Charts, *, is_accepted: bool
) -> None:
    """Land one batch of charts, record what is next due for each series, and note any doubts in `charts`."""
    answered = [(reply.item, reply.parsed) for reply in replies if reply.parsed]
    with landing(run, LOCK) as work:
        if not is_accepted:
            for request, answer in answered:
                _require_same_company(run.conn, request.security, answer.prices.bars)
        changes = land_answers(work, CHART, [answer for _, answer in answered], is_accepted=is_accepted)
        landed = [(request, changes[request.security.security_id]) for request, _ in answered]
        _note_what_is_due(run.conn, landed)
    for request, change in landed:
        charts.doubted.pop(request.security.ticker, None)
        if change.new.doubt:
            charts.doubted[request.security.ticker] = change.new.doubt.what


def _note_what_is_due(conn: Connection, landed: Sequence[tuple[_Request, SeriesChange]]) -> None:
    """Record when each series' whole chart is next due, and whether a doubt or a jump makes it urgent."""
    got_whole = []
    needs_whole = []
    urgent = []
    not_urgent = []
    for request, change in landed:
        if request.since is None:
            got_whole.append(change.series_id)
        elif _shows_an_oversight(change, request.security.settled_until):
            needs_whole.append(change.series_id)
        if _is_unsettled(change.new):
            urgent.append(change.series_id)
        else:
            not_urgent.append(change.series_id)
    series.note_whole_answer(conn, got_whole, due_again_at=clock.now() + WHOLE_AGAIN_AFTER)
    series.ask_whole_next(conn, needs_whole)
    series.set_urgent(conn, urgent, is_urgent=True)
    series.set_urgent(conn, not_urgent, is_urgent=False)


def _require_same_company(conn: Connection, security: FollowedSecurity, bars: Bars) -> None:
    """Refuse a chart that runs on after its security has left, unless it agrees with the closes that we hold.

    The symbol may now be another company's, over the counter. If the security itself has moved there, the closes agree.
    """
    if security.valid_to is None or as_date(bars["day"][-1]) <= security.valid_to + LAST_TRADES:
        return
    since = {security.series_id: day_number(security.valid_to - OVERLAP)} if security.series_id else {}
    if not any(have_same_closes(history.bars, bars) for history in load_histories(conn, since).values()):
        raise SourceError(
            f"it left on {security.valid_to}, and nothing that we hold shows that the company now trading as "
            f"{security.symbol} is the same. If it is, pass --accept-implausible"
        )


def _shows_an_oversight(change: SeriesChange, settled_until: date | None) -> bool:
    """Whether an earlier chart lacked an action of its own days, or began too late. It may then lack much more."""
    new_days = [day for day, _ in change.new.actions.keys() - change.old.actions.keys()]
    old, new = (history.bars["day"][history.bars["rank"] > Rank.SCREENER] for history in (change.old, change.new))
    if len(old) and len(new) and new[0] < old[0]:
        return True
    return settled_until is not None and any(as_date(day) < settled_until for day in new_days)


def _is_unsettled(history: History) -> bool:
    """Whether a history still has a doubt, or an evening's quote whose jump no chart has confirmed."""
    return history.doubt is not None or bool((history.bars["marks"] & Mark.UNCONFIRMED_JUMP).any())
