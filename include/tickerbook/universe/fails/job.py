"""Fetching the fails-to-deliver files and FINRA's, and working their chains out again whenever either has news.

A *span* is one CUSIP under one symbol in those files, and a *chain* is the spans of one security.
"""

import hashlib
from collections.abc import Iterator, Sequence
from datetime import date

from tickerbook import clock
from tickerbook.core.collecting import FileSource, archived_requests, collect
from tickerbook.core.fetch import FetchResult, report_unread
from tickerbook.core.landing import Landing, landing
from tickerbook.core.receipts import RowCounts
from tickerbook.core.run import Run
from tickerbook.errors import LeftOutError, SourceError
from tickerbook.progress import Progress
from tickerbook.universe.fails import files, finra, missing
from tickerbook.universe.fails.descriptions import FilerName
from tickerbook.universe.fails.links import link_spans
from tickerbook.universe.fails.missing import finra_day, period_of_path
from tickerbook.universe.identity.evidence import MONTH, NEAR
from tickerbook.universe.listed.tables import decide_again
from tickerbook.universe.options import Options
from tickerbook.universe.store.history_choices import require_choice
from tickerbook.universe.store.sighted import replace_chains, replace_finra
from tickerbook.universe.table_names import CUSIPS
from tickerbook.vendors import finra as finra_vendor
from tickerbook.vendors import sec
from tickerbook.warehouse import pulls
from tickerbook.warehouse.connection import Connection, copy_rows, scalar

# How long a run may ask each source. Each takes minutes at its vendor's pace, but the SEC's throttles are waited out.
FAILS_SECONDS = 2 * 3600
FINRA_SECONDS = 3600

FAILS = FileSource(
    missing.FAILS_NAME, sec.ask, lambda path, body: files.read_file(body, period_of_path(path)), keep_forever=True
)
FINRA = FileSource(
    missing.FINRA_NAME,
    finra_vendor.ask,
    lambda file, body: finra.read_symbols(body, finra_day(file)),
    keep_forever=True,
)


def fetch_fails(run: Run, options: Options) -> FetchResult:
    """Archive each fails-to-deliver file that we lack since the chosen day, and FINRA's files of the same days.

    A source that fails is only degraded, unless that leaves us without any fails-to-deliver file.
    """
    choice = require_choice(run.conn, options, "fails")
    fetched = FetchResult()
    try:
        due = [] if run.settings.is_disabled(FAILS.name) else _missing_files(run, choice.since)
        collect(run, FAILS, due, fetched, FAILS_SECONDS, insists=options.is_build)
    except LeftOutError as reason:
        fetched.left_out[FAILS.name] = str(reason)
    except SourceError as error:
        fetched.degraded[FAILS.name] = str(error)
    periods = missing.held_periods(run.conn)
    if FAILS.name in fetched.degraded and not periods:
        raise report_unread(run, [CUSIPS], f"{FAILS.name}: {fetched.degraded[FAILS.name]}")
    if periods:
        held = missing.held_finra_days(run.conn)
        # FINRA's files of the month after a period show which securities left at its end.
        days = [day for day in missing.trading_days_of(periods, beyond=MONTH) if day not in held]
        collect(run, FINRA, list(map(missing.finra_file, days)), fetched, FINRA_SECONDS, insists=options.is_build)
    return fetched


def land_fails(run: Run, fetched: FetchResult) -> RowCounts:
    """Work the chains out from all archived files, and decide identity again if there is news."""
    with landing(run, CUSIPS) as work:
        counts = _link_again(work)
        work.file_receipt(CUSIPS, counts, fetched)
    return counts


def replay_fails(work: Landing, _: Sequence[int]) -> None:
    """Work the chains out again after a retraction, from the files that remain."""
    work.file_changes({CUSIPS: _link_again(work)})


def _missing_files(run: Run, since: date | None) -> list[str]:
    """The paths of the files that the SEC's page offers since a day and that we lack, newest first."""
    links = files.read_links(sec.ask(run, files.PAGE).body)
    periods = missing.chosen_periods(since)
    missing.note_unoffered(run.conn, [period for period in periods if period < min(links)])
    held = missing.held_periods(run.conn)
    return [links[period] for period in periods if period in links and period not in held]


def _link_again(work: Landing) -> RowCounts:
    """Replace the stored chains and decide identity again, unless the files and filers' names are as last time."""
    conn = work.run.conn
    fails_pulls = archived_requests(conn, FAILS.name)
    finra_pulls = archived_requests(conn, FINRA.name)
    names = _filer_names(conn)
    digest = hashlib.sha256(repr((fails_pulls, finra_pulls, names)).encode()).hexdigest()
    if scalar(conn, "SELECT digest FROM universe.cusip_span_inputs") == digest:
        return RowCounts()

    spans_before = scalar(conn, "SELECT count(*) FROM universe.cusip_spans")
    collector, settlement_days = _read_fails_files(conn, fails_pulls)
    listings = finra.FinraListings(_read_finra_files(conn, finra_pulls))
    chains = link_spans(collector.sightings(), collector.marks(), names, listings)
    replace_chains(conn, chains)
    replace_finra(conn, listings.files())
    _write_coverage(conn, {"fails": settlement_days, "finra": listings.days})
    _store_digest(conn, digest)

    changes = decide_again(conn)
    work.file_changes(changes)
    spans_added = max(0, sum(map(len, chains)) - spans_before)
    return RowCounts(added=spans_added, changed=1 if any(changes.values()) else 0)


def _read_fails_files(conn: Connection, pull_ids: dict[str, int]) -> tuple[files.SightingsCollector, list[date]]:
    """The archived files' rows summed up, and the settlement days that they cover. `pull_ids` is by path."""
    collector = files.SightingsCollector()
    settlement_days: list[date] = []
    for path in Progress("fails files read").through(sorted(pull_ids, key=period_of_path)):
        file = files.read_file(pulls.load(conn, pull_ids[path]).body, period_of_path(path))
        collector.add(file)
        settlement_days += file.days
    return collector, settlement_days


def _read_finra_files(conn: Connection, pull_ids: dict[str, int]) -> Iterator[tuple[date, list[str]]]:
    """Each archived file's day and symbols, oldest first. `pull_ids` is by file name."""
    for file, pull_id in Progress("FINRA days read").through(sorted(pull_ids.items())):
        day = finra_day(file)
        yield day, finra.read_symbols(pulls.load(conn, pull_id).body, day)


def _filer_names(conn: Connection) -> list[FilerName]:
    """Each former and present name of each filer that we hold."""
    names: list[FilerName] = []
    query = "SELECT cik, name, former_names, first_filed_on FROM universe.issuers ORDER BY 1"
    for cik, present_name, former_names, first_filed_on in conn.execute(query):
        newest_first = [
            FilerName(cik, former["name"], date.fromisoformat(former["from"]), date.fromisoformat(former["to"]))
            for former in former_names
        ]
        present_since = newest_first[0].until if newest_first else (first_filed_on or date.min)
        names += newest_first
        names.append(FilerName(cik, present_name, present_since, date.max))
    return names


def _store_digest(conn: Connection, digest: str) -> None:
    """Record what the chains were worked out from. The table's one row keeps the time of the very first landing."""
    conn.execute(
        """WITH old AS (DELETE FROM universe.cusip_span_inputs RETURNING first_landed_at)
           INSERT INTO universe.cusip_span_inputs SELECT %s, coalesce(min(first_landed_at), %s) FROM old""",
        [digest, clock.now()],
    )


def _write_coverage(conn: Connection, days_by_kind: dict[str, list[date]]) -> None:
    """Replace the stretches of days that the fails-to-deliver files and FINRA's cover.

    Only a gap of over a week ends a stretch. Settlement days skip the banks' holidays, and one missing day hides no
    security.
    """
    conn.execute("DELETE FROM universe.coverage WHERE kind = ANY(%s)", [list(days_by_kind)])
    for kind, days in days_by_kind.items():
        stretches: list[list[date]] = []
        for day in sorted(days):
            if stretches and day - stretches[-1][-1] <= NEAR:
                stretches[-1].append(day)
            else:
                stretches.append([day])
        rows = [(stretch[0], stretch[-1], len(stretch), kind) for stretch in stretches]
        copy_rows(conn, "universe.coverage", ("first_day", "last_day", "days", "kind"), rows)
