"""Asking the listed sources of whole histories, such as EODHD for the securities that Yahoo has erased."""

from collections.abc import Sequence
from functools import partial

from tickerbook import clock
from tickerbook.core.asking import Asking, ItemReply, Tally, ask_each
from tickerbook.core.asks import last_asks, rests_until
from tickerbook.core.landing import landing
from tickerbook.core.outages import end_outage, settle_outage
from tickerbook.core.run import Run
from tickerbook.errors import LeftOutError
from tickerbook.prices.jobs.answers import HistoryAnswer, land_answers, read_answer
from tickerbook.prices.jobs.replay import catch_up_with_catalog
from tickerbook.prices.rules.market_hours import finished_at
from tickerbook.prices.sources.registry import SOURCES
from tickerbook.prices.sources.source import AskedSecurity, HistoryAsking, PriceSource
from tickerbook.prices.spec import DAILY, LOCK
from tickerbook.prices.tables import evidence, series
from tickerbook.prices.tables.doubts import raise_doubts

HISTORIES_IN_A_LANDING = 25


def load_due_histories(run: Run, seconds: float, *, insists: bool = False) -> dict[str, Tally]:
    """Ask each source for up to `seconds`, and return what came of it. Raise `LeftOutError` if none can be asked.

    `insists` also asks for the missing histories that are resting after a miss.
    """
    tallies = {}
    reasons = []
    for source in SOURCES:
        if source.histories is None:
            continue
        try:
            tallies[source.name] = _load(run, source, source.histories, seconds, insists=insists)
        except LeftOutError as reason:
            end_outage(run, DAILY.name, source.name)
            reasons.append(f"{source.name}: {reason}")
    if not tallies:
        raise LeftOutError("; ".join(reasons))
    return tallies


def _load(run: Run, source: PriceSource, histories: HistoryAsking, seconds: float, *, insists: bool) -> Tally:
    """Ask one source for the histories that are due, and land them. Raise `LeftOutError` if it cannot be asked."""
    if histories.needs_key:
        run.settings.required_key(source.vendor)
    if run.settings.is_disabled(source.name):
        raise LeftOutError("switched off")
    with landing(run, LOCK) as work:
        catch_up_with_catalog(work)
    subjects = histories.subjects(run.conn)
    answered_at = {key: ask.answered_at for key, ask in last_asks(run.conn, source.name).items() if ask.answered_at}
    landed_at = evidence.last_landed_at(run.conn, source.name)
    cut_short = series.lacking_last_days(run.conn)

    def is_due(subject: AskedSecurity) -> bool:
        """Whether it was never answered, still lacks its last days and has rested, or was answered long ago."""
        last = answered_at.get(subject.key) or landed_at.get(subject.security_id)
        if last is None:
            return True
        if subject.left_on and subject.security_id in cut_short:
            return insists or clock.now() >= rests_until(last, finished_at(subject.left_on))
        return clock.now() - last >= histories.again_after

    asking = Asking[AskedSecurity, HistoryAnswer](
        source.name,
        ask=lambda subject: histories.ask(run, subject.code),
        read=partial(read_answer, source),
        store=partial(_land, run, source),
        key=lambda subject: subject.key,
        canaries=lambda: [subject for subject in subjects if subject.key in answered_at],
        batch=HISTORIES_IN_A_LANDING,
    )
    tally = ask_each(run, asking, [subject for subject in subjects if is_due(subject)], seconds, insists=insists)
    raise_doubts(run.conn)
    settle_outage(run, DAILY.name, source.name, tally, is_required=False)
    return tally


def _land(run: Run, source: PriceSource, replies: Sequence[ItemReply[AskedSecurity, HistoryAnswer]]) -> None:
    with landing(run, LOCK) as work:
        land_answers(work, source, [reply.parsed for reply in replies if reply.parsed])
