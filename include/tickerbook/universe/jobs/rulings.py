"""Operators' rulings on identity, and taking them back."""

import getpass
from datetime import date

from tickerbook.core.landing import Landing, landing
from tickerbook.core.run import Run
from tickerbook.errors import TickerbookError
from tickerbook.universe.jobs.changes import write_untold_changes
from tickerbook.universe.reads.spelling import directory_ticker
from tickerbook.universe.rules.calendar import DAY
from tickerbook.universe.rules.evidence import Evidence, Ruling
from tickerbook.universe.rules.identity.stints import read_stints
from tickerbook.universe.tables.events import stored_market
from tickerbook.universe.tables.evidence import load_evidence
from tickerbook.universe.tables.listed import reconcile
from tickerbook.universe.tables.names import LISTED_LOCK
from tickerbook.universe.tables.notices import raise_notices
from tickerbook.universe.tables.rulings import add_ruling, undo_ruling


def rule(run: Run, ticker: str, day: date | None, *, old_ticker: str | None = None, note: str = "") -> Ruling:
    """Rule that from `day` the ticker is the security that was `old_ticker`, or without one a new security.

    Without a day it is the day on which the ticker last arrived.
    """
    with landing(run, LISTED_LOCK) as work:
        evidence = load_evidence(run.conn)
        ticker = directory_ticker(run.conn, ticker)
        old_ticker = old_ticker and directory_ticker(run.conn, old_ticker)
        day = _ruled_day(evidence, ticker, day)
        if old_ticker and not any(stint.start < day for stint in read_stints(evidence, old_ticker)):
            raise TickerbookError(f"We never saw {old_ticker} listed before {day}.")
        _refuse_contradiction(evidence, Ruling(0, day, ticker, old_ticker))
        evidence.rulings.append(add_ruling(run.conn, day, ticker, old_ticker, note, getpass.getuser()))
        _apply(work, evidence)
    return evidence.rulings[-1]


def undo(run: Run, ruling_id: int) -> None:
    with landing(run, LISTED_LOCK) as work:
        undo_ruling(run.conn, ruling_id)
        _apply(work, load_evidence(run.conn))


def _ruled_day(evidence: Evidence, ticker: str, day: date | None) -> date:
    stints = read_stints(evidence, ticker)
    if not stints:
        raise TickerbookError(f"We never saw {ticker} in the directory.")
    seen = evidence.directory.day_from(day) if day else stints[-1].start
    if seen is None or not any(stint.covers(seen) for stint in stints):
        spans = ", ".join(f"{stint.start} to {stint.end - DAY if stint.end else 'now'}" for stint in stints)
        raise TickerbookError(f"We did not see {ticker} listed on {day}. We saw it from {spans}.")
    if seen == evidence.directory.days[0]:
        hint = "" if day else " Name the day with --on."
        raise TickerbookError(f"{ticker} was there on {seen}, the first day of coverage: nothing comes before.{hint}")
    return seen


def _refuse_contradiction(evidence: Evidence, new: Ruling) -> None:
    def departure(ruling: Ruling) -> date | None:
        stints = [stint for stint in read_stints(evidence, ruling.old_ticker or "") if stint.start < ruling.day]
        return min(stints[-1].end or ruling.day, ruling.day) if stints else None

    for old in evidence.rulings:
        has_same_source = new.old_ticker and old.old_ticker == new.old_ticker and departure(old) == departure(new)
        if has_same_source or (old.ticker, old.day) == (new.ticker, new.day):
            command = "link" if old.old_ticker else "split"
            raise TickerbookError(
                f"Ruling {old.ruling_id} already settles that. First run: tickerbook {command} --undo {old.ruling_id}"
            )


def _apply(work: Landing, evidence: Evidence) -> None:
    conn = work.run.conn
    for table, counts in reconcile(conn, evidence).items():
        work.file_receipt(table, counts)
    write_untold_changes(work, quietly=True)
    raise_notices(conn, stored_market(conn))
