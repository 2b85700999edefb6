"""Asking the SEC about each filer whose CIK we hold: the new ones first, and then a few of the oldest answers again."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta

from psycopg.types.json import Jsonb

from tickerbook import clock
from tickerbook.core import silence
from tickerbook.core.collecting import Files, archived_requests, collect
from tickerbook.core.fetch import FetchResult
from tickerbook.core.landing import Landing, landing
from tickerbook.core.receipts import Counts
from tickerbook.core.run import Run
from tickerbook.errors import LeftOutError, SourceError
from tickerbook.universe.identity.evidence import SEC_TICKERS
from tickerbook.universe.issuers.submissions import Issuer, path_of, read_issuer
from tickerbook.universe.listed import sec as ticker_files
from tickerbook.universe.options import Options
from tickerbook.universe.table_names import ISSUERS
from tickerbook.vendors import sec
from tickerbook.warehouse import pulls
from tickerbook.warehouse.connection import Connection, copy_rows

SUBMISSIONS = Files("sec_submissions", lambda run, path: sec.ask(run, path, sec.DATA), read_issuer)
ASKED_AGAIN_AFTER, REFRESHES_A_RUN = timedelta(days=30), 200
BUILD_SECONDS, UPDATE_SECONDS = 90 * 60, 45 * 60
FEWEST_MISSES_TO_DOUBT = 50


def fetch_issuers(run: Run, options: Options) -> FetchResult:
    options.require_chosen("archives", "fails")
    fetched, name = FetchResult(), SUBMISSIONS.name
    if not options.is_build and (reason := silence.why_resting(run.conn, name)):
        fetched.left_out[name] = reason
        return fetched
    due = _due(run.conn, _todays_ciks(run) if options.is_build else [])
    absent = collect(run, SUBMISSIONS, due, fetched, BUILD_SECONDS if options.is_build else UPDATE_SECONDS).empty
    if len(absent) == len(due) >= FEWEST_MISSES_TO_DOUBT and not archived_requests(run.conn, name):
        fetched.degraded[name] = f"the SEC knows none of {len(due):,} filers"
    else:
        for path in absent:  # An empty answer says that it was asked.
            pulls.archive(run.conn, name, path, b"")
    if archived_requests(run.conn, name):
        silence.note_answer(run.conn, name)
    elif name in fetched.degraded and (reason := silence.note_failure(run.conn, name, fetched.degraded[name])):
        return FetchResult(began_at=fetched.began_at, left_out={name: reason})
    return fetched


def land_issuers(run: Run, fetched: FetchResult) -> Counts:
    with landing(run, ISSUERS) as work:
        work.file_receipt(ISSUERS, counts := _store_new_answers(run.conn), fetched)
    return counts


def replay_issuers(work: Landing, _: Sequence[int]) -> None:
    gone = work.run.conn.execute("DELETE FROM universe.issuers WHERE pull_id IN (TABLE ops.retracted_pulls)").rowcount
    work.file_changes({ISSUERS: Counts(ended=gone) + _store_new_answers(work.run.conn)})


def _todays_ciks(run: Run) -> list[str]:
    """Before the first build, today's filers are not among those that we hold."""
    with suppress(SourceError, LeftOutError):
        if not run.settings.is_disabled(SEC_TICKERS):
            filers = ticker_files.read_filers(sec.ask(run, f"files/{ticker_files.FILES[SEC_TICKERS]}").body)
            return [cik for rows in filers.values() for cik, _ in rows]
    return []


def _due(conn: Connection, others: list[str]) -> list[str]:
    rows = conn.execute(
        """WITH held AS (
               SELECT cik, CASE WHEN valid_to IS NULL THEN 0 ELSE 1 END AS place FROM universe.era_details
               UNION SELECT filer ->> 0, 2 FROM universe.sightings, jsonb_array_elements(value) filer
                     WHERE source = %(tickers)s
               UNION SELECT unnest(%(others)s::text[]), 2),
           asked AS (
               SELECT request, max(fetched_at) AS asked_at FROM ops.pulls
               WHERE source = %(source)s AND pull_id NOT IN (TABLE ops.retracted_pulls) GROUP BY 1)
           SELECT cik, asked_at IS NULL FROM held LEFT JOIN asked ON request = 'submissions/CIK' || cik || '.json'
           WHERE cik ~ '^\\d{10}$' AND coalesce(asked_at < %(cutoff)s, true)
           GROUP BY cik, asked_at ORDER BY asked_at NULLS FIRST, min(place), cik""",
        {
            "tickers": SEC_TICKERS,
            "others": others,
            "source": SUBMISSIONS.name,
            "cutoff": clock.now() - ASKED_AGAIN_AFTER,
        },
    ).fetchall()
    return [path_of(cik) for cik, _ in rows[: sum(is_new for _, is_new in rows) + REFRESHES_A_RUN]]


def _store_new_answers(conn: Connection) -> Counts:
    stored = {
        path_of(row[0]): (pull_id, Issuer(*row))
        for pull_id, *row in conn.execute(f"SELECT pull_id, {', '.join(Issuer._fields)} FROM universe.issuers")
    }
    counts, rows = Counts(), []
    for path, pull_id in archived_requests(conn, SUBMISSIONS.name).items():
        stored_id, was = stored.get(path, (0, None))
        if pull_id > stored_id and (pull := pulls.load(conn, pull_id)).body:
            issuer = read_issuer(path, pull.body)
            counts += Counts(added=was is None, changed=was not in (None, issuer))
            rows.append((*issuer[:5], Jsonb(issuer.former_names), issuer.first_filed_on, pull.day, pull_id))
    conn.execute("DELETE FROM universe.issuers WHERE cik = ANY(%s)", [[row[0] for row in rows]])
    copy_rows(conn, "universe.issuers", (*Issuer._fields, "read_on", "pull_id"), rows)
    return counts
