"""The doctor's requests to the sources of history. It asks only those that this warehouse has used or tried."""

from collections.abc import Callable
from datetime import date
from functools import partial

from tickerbook.core.issues import outages
from tickerbook.core.receipts import last_read_at
from tickerbook.core.run import Run
from tickerbook.core.source import Probe
from tickerbook.errors import LeftOutError
from tickerbook.universe.exits import notices
from tickerbook.universe.exits.job import FORMS_25
from tickerbook.universe.fails import files
from tickerbook.universe.fails.job import FAILS, FINRA
from tickerbook.universe.history.copy_lists import ARCHIVES
from tickerbook.universe.issuers import daily_index, submissions
from tickerbook.universe.members import public_files
from tickerbook.universe.table_names import COVERAGE, CUSIPS, EXITS, INDEX_COVERAGE, ISSUERS
from tickerbook.vendors import github, sec

APPLE, A_FINRA_FILE, A_BUSINESS_DAY = submissions.path_of("0000320193"), "CNMSshvol20211201.txt", date(2020, 3, 18)
A_FORM_25 = notices.path_of("1498710", "0000876661-24-001142")  # Spirit Airlines'.


def probes() -> list[Probe]:
    asks: list[tuple[str, str, str, Callable[[Run], object]]] = [
        *((each.name, github.NAME, COVERAGE, partial(github.probe, name=each.repository)) for each in ARCHIVES),
        *((source.name, github.NAME, INDEX_COVERAGE, source.probe) for source in public_files.SOURCES.values()),
        (submissions.NAME, sec.NAME, ISSUERS, _read_apple),
        (daily_index.INDEX_NAME, sec.NAME, ISSUERS, lambda run: daily_index.ask_day(run, A_BUSINESS_DAY)),
        (FORMS_25.name, sec.NAME, EXITS, lambda run: FORMS_25.check(A_FORM_25, FORMS_25.ask(run, A_FORM_25).body)),
        (FAILS.name, sec.NAME, CUSIPS, lambda run: files.read_links(sec.ask(run, files.PAGE).body)),
        (FINRA.name, FINRA.name, CUSIPS, lambda run: FINRA.check(A_FINRA_FILE, FINRA.ask(run, A_FINRA_FILE).body)),
    ]
    return [Probe(name, vendor, partial(_probe, name, table, ask)) for name, vendor, table, ask in asks]


def _read_apple(run: Run) -> None:
    submissions.read_answer(APPLE, sec.ask(run, APPLE, sec.DATA).body)


def _probe(source: str, table: str, ask: Callable[[Run], object], run: Run) -> str:
    has_failed = any(outage.detail.startswith(source) for outage in outages(run.conn, table))
    if not (has_failed or last_read_at(run.conn, table, source)):
        raise LeftOutError("not used yet: universe_history_build loads history")
    ask(run)
    return "it answers"
