"""Operators' rulings on identity, and taking them back."""

import getpass
from datetime import date

from tickerbook.core.landing import landing
from tickerbook.core.run import Run
from tickerbook.errors import TickerbookError
from tickerbook.trading_days import DAY
from tickerbook.universe.identity.evidence import Evidence, Ruling
from tickerbook.universe.identity.spells import read_spells
from tickerbook.universe.listed.tables import decide_again
from tickerbook.universe.reads.spelling import directory_ticker
from tickerbook.universe.store.evidence import load_evidence
from tickerbook.universe.store.rulings import add_ruling, undo_ruling
from tickerbook.universe.table_names import LISTED_LOCK


def rule(run: Run, ticker: str, day: date | None, *, old_ticker: str | None = None, note: str = "") -> Ruling:
    """Rule that from `day` the ticker is the security that was `old_ticker`, or without one a new security.

    Without a day it is the day on which the ticker last arrived.
    """
    with landing(run, LISTED_LOCK) as work:
        evidence = load_evidence(run.conn)
        ticker = directory_ticker(run.conn, ticker)
        old_ticker = old_ticker and directory_ticker(run.conn, old_ticker)
        day = _ruled_day(evidence, ticker, day)
        if old_ticker and not any(spell.start < day for spell in read_spells(evidence, old_ticker)):
            raise TickerbookError(f"We never saw {old_ticker} listed before {day}.")
        _refuse_contradiction(evidence, Ruling(0, day, ticker, old_ticker))
        evidence.rulings.append(add_ruling(run.conn, day, ticker, old_ticker, note, getpass.getuser()))
        work.file_changes(decide_again(run.conn, evidence))
    return evidence.rulings[-1]


def undo(run: Run, ruling_id: int) -> None:
    with landing(run, LISTED_LOCK) as work:
        undo_ruling(run.conn, ruling_id)
        work.file_changes(decide_again(run.conn))


def _ruled_day(evidence: Evidence, ticker: str, day: date | None) -> date:
    spells = read_spells(evidence, ticker)
    if not spells:
        raise TickerbookError(f"We never saw {ticker} in the directory.")
    seen = evidence.directory.day_from(day) if day else spells[-1].start
    if seen is None or not any(spell.covers(seen) for spell in spells):
        periods = ", ".join(f"{spell.start} to {spell.end - DAY if spell.end else 'now'}" for spell in spells)
        raise TickerbookError(f"We did not see {ticker} listed on {day}. We saw it from {periods}.")
    if seen == evidence.directory.days[0]:
        hint = "" if day else " Name the day with --on."
        raise TickerbookError(f"{ticker} was there on {seen}, the first day of coverage: nothing comes before.{hint}")
    return seen


def _refuse_contradiction(evidence: Evidence, new: Ruling) -> None:
    def departure(ruling: Ruling) -> date | None:
        spells = [spell for spell in read_spells(evidence, ruling.old_ticker or "") if spell.start < ruling.day]
        return min(spells[-1].end or ruling.day, ruling.day) if spells else None

    for old in evidence.rulings:
        has_same_source = new.old_ticker and old.old_ticker == new.old_ticker and departure(old) == departure(new)
        if has_same_source or (old.ticker, old.day) == (new.ticker, new.day):
            command = "link" if old.old_ticker else "split"
            raise TickerbookError(
                f"Ruling {old.ruling_id} already settles that. First run: tickerbook {command} --undo {old.ruling_id}"
            )
