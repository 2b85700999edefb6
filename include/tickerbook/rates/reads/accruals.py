"""A loan's interest from the stored fixings."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import date, timedelta

from tickerbook.core.issues import open_evidence
from tickerbook.core.source import Window
from tickerbook.errors import TickerbookError
from tickerbook.rates.reads import values
from tickerbook.rates.reads.datasets import carriers
from tickerbook.rates.reads.missing import want_missing_days
from tickerbook.rates.rules import accrual
from tickerbook.rates.rules.calendars import Calendar
from tickerbook.rates.rules.compounding import FAMILIES
from tickerbook.rates.rules.conventions import DAYS_A_YEAR
from tickerbook.rates.rules.oracle import MISMATCH
from tickerbook.rates.rules.polling import REREAD
from tickerbook.rates.rules.rows import Subject
from tickerbook.rates.sources.registry import dataset_named
from tickerbook.rates.tables.subjects import subject_named
from tickerbook.warehouse.connection import Connection

DAYS_NAMED = 5


def accrue(
    conn: Connection,
    subject: str,
    loan: accrual.Loan,
    *,
    choice: values.VersionChoice = values.NEWEST,
    closed_days: Iterable[date] = (),
) -> tuple[accrual.Accrual, list[str]]:
    """The accrual, and the attribution of its fixings. `closed_days` are closures that the calendar does not know."""
    known = subject_named(conn, subject)
    earliest = loan.start - timedelta(days=2 * loan.lookback) - 2 * REREAD
    found = values.series(conn, [subject], Window(earliest, loan.end), choice=replace(choice, files_wants=False))
    if known.type != "interest_rate" or set(found.column("kind")) - {"fixing"}:
        raise TickerbookError(f"{known.symbol} is not an overnight rate. Accrue one such as SOFR, ESTR or SONIA.")
    fixings = {
        day: value / 100 if unit == "basis_points" else value
        for day, value, unit in zip(*map(found.column, ("business_date", "value", "unit")), strict=True)
    }
    calendar = Calendar(_calendar_name(conn, known), frozenset(closed_days), frozenset(fixings))
    schedule = accrual.periods(loan, calendar)
    if missing := sorted({period.fixing_date for period in schedule} - fixings.keys()):
        named = ", ".join(map(str, missing[:DAYS_NAMED]))
        more = f" and {len(missing) - DAYS_NAMED} more" if len(missing) > DAYS_NAMED else ""
        files = choice.files_wants and choice.is_of_now
        notes = want_missing_days(conn, known, choice.dataset, missing[0], missing[-1], files=files)
        raise TickerbookError(" ".join([f"Cannot accrue without the fixing for {named}{more}.", *notes]))
    if choice.is_of_now and (doubted := _doubted_days(conn, known.symbol) & {each.fixing_date for each in schedule}):
        raise TickerbookError(
            f"The fixing for {min(doubted)} does not add up to the publisher's own index. If it is right all the same, "
            f"close its issue: tickerbook issues --kind {MISMATCH}"
        )
    conventions = set(found.column("convention"))
    if len(conventions) > 1 or not conventions <= DAYS_A_YEAR.keys():
        raise TickerbookError(f"Only {' and '.join(DAYS_A_YEAR)} rates accrue, not {', '.join(sorted(conventions))}.")
    return accrual.accrue(loan, schedule, fixings, DAYS_A_YEAR[conventions.pop()]), found.sources


def _doubted_days(conn: Connection, rate: str) -> set[date]:
    indexes = [family.index for family in FAMILIES if family.rate == rate]
    mismatches = (each for _, each in open_evidence(conn, MISMATCH) if each.get("name") in indexes)
    return {date.fromisoformat(day) for each in mismatches for day in each["fixings"]}


def _calendar_name(conn: Connection, subject: Subject) -> str:
    of_datasets = (dataset_named(key).declaration.calendar for key, _ in carriers(conn, subject.symbol))
    return subject.calendar or next(of_datasets, "weekdays")
