"""With an EODHD key: the histories of securities that have left, which Yahoo has erased."""

import logging
import time
from dataclasses import replace

from tickerbook import clock
from tickerbook.core.issues import DEGRADED, Issue, reconcile_issues
from tickerbook.core.landing import WHILE_DEGRADED, landing
from tickerbook.core.run import Run
from tickerbook.errors import KeyRejectedError, LeftOutError, SourceError
from tickerbook.prices.jobs.answers import Answered, land_answers
from tickerbook.prices.rules.bars import Served, day_number, no_bars
from tickerbook.prices.sources import eodhd_history
from tickerbook.prices.sources.eodhd_history import SOURCE, read_history
from tickerbook.prices.spec import DAILY, LOCK
from tickerbook.prices.tables import series
from tickerbook.universe.reads.former import FormerSecurity, former_securities
from tickerbook.vendors import eodhd
from tickerbook.warehouse import pulls

FAILURES_TO_STOP, BATCH = 5, 25
LONGEST_HALT = 365  # Days between a last trade and a delisting.

log = logging.getLogger(__name__)


def load_dead(run: Run, seconds: float) -> int:
    """Ask once for each, the latest to leave first, and count those that EODHD had."""
    run.settings.required_key(eodhd.NAME)
    if run.settings.is_disabled(SOURCE):
        raise LeftOutError(f"{SOURCE} is switched off")
    query = """SELECT security_id FROM prices.series JOIN prices.series_owners USING (series_id)
               WHERE asked_dead_at IS NOT NULL"""
    asked = {security_id for (security_id,) in run.conn.execute(query)}
    due = [each for each in former_securities(run.conn) if each.security_id not in asked]
    log.info("%s: %d are due", SOURCE, len(due))
    deadline, failures, streak, found = time.monotonic() + seconds, list[str](), 0, 0
    for start in range(0, len(due), BATCH):
        answers = []
        for former in due[start : start + BATCH]:
            if streak >= FAILURES_TO_STOP or time.monotonic() > deadline:
                break
            try:
                answers.append((former, *_ask(run, former)))
                streak = 0
            except SourceError as error:
                failures.append(run.http.redact(f"{former.code}: {error}"))
                is_final = isinstance(error, KeyRejectedError) or error.status == eodhd.ALLOWANCE_SPENT
                streak += FAILURES_TO_STOP if is_final else 1
        if answers:
            found += _land(run, answers)
            log.log(
                logging.DEBUG if start % 1000 else logging.INFO, "%s: %d of %d", SOURCE, start + len(answers), len(due)
            )
    key, more = f"{DAILY.name}:{SOURCE}", f", and {len(failures) - 1:,} more" * (len(failures) > 1)
    issues = [
        Issue(DEGRADED, key, "warning", f"{SOURCE}: {each}{more}", DAILY.name, action=WHILE_DEGRADED)
        for each in failures[:1]
    ]
    reconcile_issues(run.conn, DEGRADED, issues, "the source no longer fails", among=key.__eq__)
    return found


def _ask(run: Run, former: FormerSecurity) -> tuple[int, Served]:
    body = eodhd_history.ask(run, former.code)
    pulls.refuse_retracted(run.conn, SOURCE, former.code, body)
    pull_id = pulls.archive(run.conn, SOURCE, former.code, body)
    served = read_history(pulls.Pull(pull_id, SOURCE, former.code, clock.today(), clock.now(), body))
    if (
        former.left_on
        and not (abs(served.bars["day"] - day_number(former.left_on) + LONGEST_HALT / 2) <= LONGEST_HALT / 2).any()
    ):
        served = replace(served, bars=no_bars())  # It is another holder's of the ticker.
    return pull_id, served


def _land(run: Run, answers: list[tuple[FormerSecurity, int, Served]]) -> int:
    with landing(run, LOCK) as work:
        holders = [series.Holder(former.security_id, former.ticker, former.last_day) for former, _, _ in answers]
        ids = series.series_of(run.conn, holders)
        landing_now = [
            Answered(ids[who.security_id], who, *answer[1:]) for who, answer in zip(holders, answers, strict=True)
        ]
        series.stamp(run.conn, ids.values(), "asked_dead_at")
        return len(land_answers(work, landing_now))
