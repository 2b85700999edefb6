"""Fetching the fails-to-deliver files with FINRA's, and working the spans out again whenever either has news."""

import hashlib
import logging
from collections.abc import Iterator, Sequence
from datetime import date, timedelta

from tickerbook import clock
from tickerbook.core.collecting import Files, archived_requests, collect
from tickerbook.core.fetch import FetchResult, report_unread
from tickerbook.core.health import table_health
from tickerbook.core.landing import Landing, landing
from tickerbook.core.receipts import Counts
from tickerbook.core.run import Run
from tickerbook.errors import LeftOutError, SourceError
from tickerbook.trading_days import DAY, trading_day_after
from tickerbook.universe.fails import files, finra
from tickerbook.universe.fails.descriptions import FilerName
from tickerbook.universe.fails.links import link_spans
from tickerbook.universe.identity.evidence import MONTH, NEAR
from tickerbook.universe.listed.tables import decide_again
from tickerbook.universe.options import Options
from tickerbook.universe.store.sighted import replace_chains
from tickerbook.universe.table_names import CUSIPS
from tickerbook.vendors import finra as finra_vendor
from tickerbook.vendors import sec
from tickerbook.warehouse import pulls
from tickerbook.warehouse.connection import Connection, copy_rows, scalar

SECONDS_FOR_EACH = 50 * 60  # Both together fit in a task's two hours.
HALF_MONTH = timedelta(days=17)

log = logging.getLogger(__name__)


def _period(path: str) -> date:
    return files.period_of(path) or date.min


def _finra_day(file: str) -> date:
    return date.fromisoformat(file.removeprefix("CNMSshvol").removesuffix(".txt"))


FAILS = Files("sec_fails", sec.ask, lambda path, body: files.read_file(body, _period(path)), keep_forever=True)
FINRA = Files(
    "finra",
    finra_vendor.ask,
    lambda file, body: finra.read_symbols(body, _finra_day(file)),
    keep_forever=True,
)


def fetch_fails(run: Run, options: Options) -> FetchResult:
    """An update keeps the files coming once a build has loaded some, and tries again a build that was unread."""
    options.require_chosen("fails")
    held, fetched = set(map(_period, archived_requests(run.conn, FAILS.name))), FetchResult()
    if not (options.is_build or held or table_health(run.conn, CUSIPS).state == "unread"):
        raise LeftOutError("No fails-to-deliver file has been loaded. Run universe_history_build first.")
    since = max(finra.FIRST_DAY, (options.since if options.is_build else min(held, default=None)) or date.min)
    first_period = since.replace(day=1 if since.day < 15 else 15)
    try:
        links = {} if run.settings.is_disabled(FAILS.name) else files.read_links(sec.ask(run, files.PAGE).body)
        due = [path for period, path in sorted(links.items(), reverse=True) if first_period <= period not in held]
        collect(run, FAILS, due, fetched, SECONDS_FOR_EACH)
    except LeftOutError as reason:
        fetched.left_out[FAILS.name] = str(reason)
    except SourceError as error:
        fetched.degraded[FAILS.name] = str(error)
    periods = set(map(_period, archived_requests(run.conn, FAILS.name)))
    if FAILS.name in fetched.degraded and not periods:
        raise report_unread(run, [CUSIPS], f"{FAILS.name}: {fetched.degraded[FAILS.name]}")
    if periods:
        _fetch_finra(run, options, periods, fetched)
    return fetched


def land_fails(run: Run, fetched: FetchResult) -> Counts:
    with landing(run, CUSIPS) as work:
        counts = _link_again(work)
        work.file_receipt(CUSIPS, counts, fetched)
    return counts


def replay_fails(work: Landing, _: Sequence[int]) -> None:
    work.file_changes({CUSIPS: _link_again(work)})


def _fetch_finra(run: Run, options: Options, periods: set[date], fetched: FetchResult) -> None:
    """The days of each file, and a month beyond, which shows who left at its end. An update asks for no old hole."""
    held = set(map(_finra_day, archived_requests(run.conn, FINRA.name)))
    start = min(periods) if options.is_build or not held else max(held) - NEAR
    day, days = trading_day_after(start - DAY), []
    while day < clock.today() and day <= max(periods) + HALF_MONTH + MONTH:
        days += [day] if day not in held and any(day - HALF_MONTH - MONTH <= each <= day for each in periods) else []
        day = trading_day_after(day)
    absent = collect(
        run, FINRA, [f"CNMSshvol{day:%Y%m%d}.txt" for day in reversed(days)], fetched, SECONDS_FOR_EACH
    ).empty
    if len(absent) > NEAR.days:
        fetched.left_out[f"{len(absent):,} of FINRA's days"] = "it has no file for them, so `listed` refuses them"


def _link_again(work: Landing) -> Counts:
    conn = work.run.conn
    fails, finra_files, names = (
        archived_requests(conn, FAILS.name),
        archived_requests(conn, FINRA.name),
        _filer_names(conn),
    )
    digest = hashlib.sha256(repr((fails, finra_files, names)).encode()).hexdigest()
    if scalar(conn, "SELECT digest FROM universe.cusip_span_inputs") == digest:
        return Counts()
    before = scalar(conn, "SELECT count(*) FROM universe.cusip_spans")
    fold, covered = files.Fold(), []
    for done, path in enumerate(sorted(fails, key=_period)):
        fold.add(file := files.read_file(pulls.load(conn, fails[path]).body, _period(path)))
        covered += file.days
        if done % 24 == 0:
            log.info("%s: %d of %d files read", FAILS.name, done, len(fails))
    listed = finra.Listed(_finra_symbols(conn, finra_files))
    chains = link_spans(fold.sightings(), fold.marks(), names, listed)
    replace_chains(conn, chains)
    _write_coverage(conn, {"fails": covered, "finra": listed.days})
    conn.execute(
        """WITH old AS (DELETE FROM universe.cusip_span_inputs RETURNING first_landed_at)
           INSERT INTO universe.cusip_span_inputs SELECT %s, coalesce(min(first_landed_at), %s) FROM old""",
        [digest, clock.now()],
    )
    work.file_changes(changes := decide_again(conn))
    return Counts(added=max(0, sum(map(len, chains)) - before), changed=int(any(changes.values())))


def _finra_symbols(conn: Connection, requests: dict[str, int]) -> Iterator[tuple[date, list[str]]]:
    for file, pull_id in sorted(requests.items()):
        yield _finra_day(file), finra.read_symbols(pulls.load(conn, pull_id).body, _finra_day(file))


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
