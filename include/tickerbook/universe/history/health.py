"""What the tables of history lack, for their lines of `tickerbook status`."""

from collections.abc import Callable
from datetime import timedelta
from typing import NamedTuple

from tickerbook import clock
from tickerbook.clock import new_york_time
from tickerbook.core import asks, receipts
from tickerbook.core.collecting import archived_requests
from tickerbook.core.health import Health, Lack, has_not_run, table_health
from tickerbook.core.spec import TableSpec
from tickerbook.universe.exits.job import FORMS_25, wanted_notices
from tickerbook.universe.fails import missing as fails
from tickerbook.universe.history import missing_copies
from tickerbook.universe.history.copy_lists import DIRECTORIES, SEC_ARCHIVES
from tickerbook.universe.identity.evidence import DIRECTORY
from tickerbook.universe.issuers import submissions
from tickerbook.universe.issuers.job import FEWEST_MISSES_TO_DOUBT
from tickerbook.universe.issuers.missing import filings_covered, held_filers
from tickerbook.universe.issuers.tables import days_read
from tickerbook.universe.members import public_files
from tickerbook.universe.members.job import lacking_public
from tickerbook.universe.options import HistorySource
from tickerbook.universe.reads import health as todays
from tickerbook.universe.store.history_choices import HistoryChoice, stored_choice
from tickerbook.universe.table_names import COVERAGE, CUSIPS, EXITS, INDEX_COVERAGE, ISSUERS
from tickerbook.warehouse.connection import Connection, scalar

SHARE_OF_FILES, SHARE_OF_FILERS = 0.005, 0.02  # What a fresh table may lack.
ONLY_NOTED = 1  # The share for a count that never makes a table stale.
DIRECTORY_AGE, MEMBERS_AGE = timedelta(days=3), timedelta(days=14)
FAILS_AGE = timedelta(days=45)  # From a half month's first day. The SEC publishes its file after about 30.
FILINGS_AGE = timedelta(days=8)
BUILD_AGE = timedelta(days=1)  # Until then, a table that has never landed may still be loading.


class _ChosenSource(NamedTuple):
    source: HistorySource
    with_lacks: Callable[[Connection, Health, HistoryChoice], Health]


def health(conn: Connection, table: TableSpec) -> list[Health]:
    """Any table of the universe. One of history has a line only once a build has asked for it."""
    if table.name == ISSUERS:
        line = table_health(conn, ISSUERS)
        if line.state == "never landed":
            return []
        return [line if submissions.NAME in line.left_out else _with_last_run(conn, _issuers(conn, line), table)]
    if table.name == EXITS:
        line = table_health(conn, EXITS)
        if line.state == "never landed":
            return []
        return [line if FORMS_25.name in line.left_out else _with_last_run(conn, _exits(conn, line), table)]
    if table.name not in _TABLES:
        return todays.health(conn, table)
    source, with_lacks = _TABLES[table.name]
    if not (choice := stored_choice(conn, source)):
        return []
    line = table_health(conn, table.name)
    if line.state == "never landed" and choice.chosen_at > clock.now() - BUILD_AGE:
        return [line.noting(f"its build began at {new_york_time(choice.chosen_at)}")]
    return [_with_last_run(conn, with_lacks(conn, line, choice), table)]


def _with_last_run(conn: Connection, line: Health, table: TableSpec) -> Health:
    """Only a run learns what is new at the vendors, so without one the counts prove nothing."""
    assert table.schedule
    newest = receipts.newest_fetch(conn, table.name)
    if newest and line.state != "no source" and newest.fetch_began_at < table.schedule.due(clock.now()):
        return line.turned_stale(f"last asked for at {new_york_time(newest.fetch_began_at)}: {has_not_run(table.job)}")
    return line


def _archives(conn: Connection, line: Health, choice: HistoryChoice) -> Health:
    if DIRECTORIES.name in line.left_out:
        return line
    held, misses = missing_copies.held_days(conn), missing_copies.misses(conn, DIRECTORIES)
    expected = missing_copies.expected_directories(missing_copies.days_to_load(choice.since))
    absent = {each for each in expected if each in misses and misses[each].outcome == "empty"}
    overdue = {each for each in expected if each not in held and each.day < clock.today() - DIRECTORY_AGE} - absent
    last_absent = max((each.day for each in absent), default=None)
    bad = sum(len(missing_copies.bad_copies(conn, each)) for each in SEC_ARCHIVES if each.name not in line.left_out)
    sec_files = sum(each.source != DIRECTORY for each in held) + bad
    return line.lacking(
        Lack(len(overdue), len(expected) - len(absent), "trading days lack their directory", SHARE_OF_FILES),
        Lack(bad, sec_files, "copies of the SEC's files cannot be read", SHARE_OF_FILES),
        Lack(len(absent), len(expected), f"days are not in the archive, the last being {last_absent}", ONLY_NOTED),
    )


def _members(conn: Connection, line: Health, _: HistoryChoice) -> Health:
    lacking = [name for name in lacking_public(conn, MEMBERS_AGE) if name not in line.left_out]
    what = f"indices are missing, or were not read for {MEMBERS_AGE.days} days ({', '.join(lacking)})"
    return line.lacking(Lack(len(lacking), len(public_files.SOURCES), what))


def _fails(conn: Connection, line: Health, choice: HistoryChoice) -> Health:
    if through := scalar(conn, "SELECT max(last_day) FROM universe.coverage WHERE kind = 'fails'"):
        line = line.noting(f"the fails-to-deliver files reach {through}")
    held, lacks = fails.held_periods(conn), []
    if fails.FAILS_NAME not in line.left_out:
        due = {period for period in fails.chosen_periods(choice.since) if period < clock.today() - FAILS_AGE} | held
        unoffered = fails.unoffered(conn) - held
        lacks += [
            Lack(len(due - unoffered - held), len(due - unoffered), "fails files are missing", SHARE_OF_FILES),
            Lack(len(unoffered), len(due | unoffered), "half months are older than the SEC's first file", ONLY_NOTED),
        ]
    if fails.FINRA_NAME not in line.left_out:
        days = set(fails.trading_days_of(held))
        missing = days - fails.held_finra_days(conn)
        lacks.append(Lack(len(missing), len(days), "FINRA days are missing", SHARE_OF_FILES))
    return line.lacking(*lacks)


def _issuers(conn: Connection, line: Health) -> Health:
    filers, known = held_filers(conn), days_read(conn)
    outcomes = {submissions.cik_in(key): last.outcome for key, last in asks.last_asks(conn, submissions.NAME).items()}
    lacking = [cik for cik in filers if cik not in known]
    unknown = sum(outcomes.get(cik) == "empty" for cik in lacking)
    # A filer is new until a run has had its turn at it. A run that failed has had its turn at all.
    new = sum(cik not in outcomes for cik in lacking) if line.state == "fresh" else 0
    few = _few_of(len(filers))
    coverage = filings_covered(conn)
    covered = [coverage.get(cik) for cik in filers if cik in known]
    behind = sum(each is None or each.last_day < clock.today() - FILINGS_AGE for each in covered)
    in_part = sum(each is not None and each.first_day is not None for each in covered)
    return line.lacking(
        Lack(len(lacking) - unknown - new, len(filers), "filers are missing", SHARE_OF_FILERS),
        Lack(unknown, len(filers), "filers are unknown to the SEC", few),
        Lack(behind, len(filers), f"filers' filings were not read within {FILINGS_AGE.days} days", SHARE_OF_FILERS),
        Lack(in_part, len(filers), "filers lack their older filings", few),
        Lack(new, len(filers), "filers are new since the last run", ONLY_NOTED),
    )


def _exits(conn: Connection, line: Health) -> Health:
    wanted, held = wanted_notices(conn), archived_requests(conn, FORMS_25.name)
    last_asks = asks.last_asks(conn, FORMS_25.name)
    outcomes = [last_asks[path].outcome if path in last_asks else None for path in wanted if path not in held]
    # As with filers, one that no run has asked for counts only once a run has failed.
    waiting = outcomes.count(None) if line.state == "fresh" else 0
    absent = outcomes.count("empty")
    return line.lacking(
        Lack(len(outcomes) - absent - waiting, len(wanted), "Forms 25 are missing", SHARE_OF_FILERS),
        Lack(absent, len(wanted), "Forms 25 have no text at the SEC", _few_of(len(wanted))),
        Lack(waiting, len(wanted), "Forms 25 wait for the next run", ONLY_NOTED),
    )


def _few_of(count: int) -> float:
    """The share that the SEC may itself lack. Among few items that can be large by chance."""
    return max(SHARE_OF_FILERS, FEWEST_MISSES_TO_DOUBT / max(count, 1))


_TABLES = {
    COVERAGE: _ChosenSource("archives", _archives),
    INDEX_COVERAGE: _ChosenSource("members", _members),
    CUSIPS: _ChosenSource("fails", _fails),
}
