"""Fetching the fails-to-deliver files with FINRA's, and working the spans out again whenever either has news."""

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

# Each takes minutes at the vendors' pace. The SEC's time leaves room for waiting out its throttles.
FAILS_SECONDS, FINRA_SECONDS = 2 * 3600, 3600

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
    """Ask for each file that we lack since the chosen day, and for FINRA's days beside those that we hold."""
    choice, fetched = require_choice(run.conn, options, "fails"), FetchResult()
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
        # The month beyond a file shows who left at its end.
        days = [day for day in missing.trading_days_of(periods, beyond=MONTH) if day not in held]
        collect(run, FINRA, list(map(missing.finra_file, days)), fetched, FINRA_SECONDS, insists=options.is_build)
    return fetched


def land_fails(run: Run, fetched: FetchResult) -> RowCounts:
    with landing(run, CUSIPS) as work:
        counts = _link_again(work)
        work.file_receipt(CUSIPS, counts, fetched)
    return counts


def replay_fails(work: Landing, _: Sequence[int]) -> None:
    work.file_changes({CUSIPS: _link_again(work)})


def _missing_files(run: Run, since: date | None) -> list[str]:
    links, periods = files.read_links(sec.ask(run, files.PAGE).body), missing.chosen_periods(since)
    missing.note_unoffered(run.conn, [period for period in periods if period < min(links)])
    held = missing.held_periods(run.conn)
    return [links[period] for period in periods if period in links and period not in held]


def _link_again(work: Landing) -> RowCounts:
    conn = work.run.conn
    fails, finra_files, names = (
        archived_requests(conn, FAILS.name),
        archived_requests(conn, FINRA.name),
        _filer_names(conn),
    )
    digest = hashlib.sha256(repr((fails, finra_files, names)).encode()).hexdigest()
    if scalar(conn, "SELECT digest FROM universe.cusip_span_inputs") == digest:
        return RowCounts()
    before = scalar(conn, "SELECT count(*) FROM universe.cusip_spans")
    fold, covered = files.Fold(), []
    for path in Progress("fails files read").through(sorted(fails, key=period_of_path)):
        fold.add(file := files.read_file(pulls.load(conn, fails[path]).body, period_of_path(path)))
        covered += file.days
    listed = finra.Listed(_finra_symbols(conn, finra_files))
    chains = link_spans(fold.sightings(), fold.marks(), names, listed)
    replace_chains(conn, chains)
    replace_finra(conn, listed.files())
    _write_coverage(conn, {"fails": covered, "finra": listed.days})
    conn.execute(
        """WITH old AS (DELETE FROM universe.cusip_span_inputs RETURNING first_landed_at)
           INSERT INTO universe.cusip_span_inputs SELECT %s, coalesce(min(first_landed_at), %s) FROM old""",
        [digest, clock.now()],
    )
    work.file_changes(changes := decide_again(conn))
    return RowCounts(added=max(0, sum(map(len, chains)) - before), changed=int(any(changes.values())))


def _finra_symbols(conn: Connection, requests: dict[str, int]) -> Iterator[tuple[date, list[str]]]:
    for file, pull_id in Progress("FINRA days read").through(sorted(requests.items())):
        yield finra_day(file), finra.read_symbols(pulls.load(conn, pull_id).body, finra_day(file))


def _filer_names(conn: Connection) -> list[FilerName]:
    names = []
    for cik, name, former, first_filed_on in conn.execute(
        "SELECT cik, name, former_names, first_filed_on FROM universe.issuers ORDER BY 1"
    ):
        earlier = [
            FilerName(cik, each["name"], *map(date.fromisoformat, (each["from"], each["to"]))) for each in former
        ]
        names += [*earlier, FilerName(cik, name, earlier[0].until if earlier else first_filed_on or date.min, date.max)]
    return names


def _write_coverage(conn: Connection, days_by_kind: dict[str, list[date]]) -> None:
    """Settlement days skip the banks' holidays, and one file that is missing hides nobody, so only a week is a gap."""
    conn.execute("DELETE FROM universe.coverage WHERE kind = ANY(%s)", [list(days_by_kind)])
    for kind, days in days_by_kind.items():
        spans: list[list[date]] = []
        for day in sorted(days):
            if spans and day - spans[-1][-1] <= NEAR:
                spans[-1].append(day)
            else:
                spans.append([day])
        rows = [(span[0], span[-1], len(span), kind) for span in spans]
        copy_rows(conn, "universe.coverage", ("first_day", "last_day", "days", "kind"), rows)
