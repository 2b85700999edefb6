"""Fetching the Forms 25 that were filed around each departure, and storing the evidence of exits."""

from collections.abc import Sequence

from tickerbook.core.collecting import FileSource, archived_requests, collect
from tickerbook.core.fetch import FetchResult
from tickerbook.core.landing import Landing, landing
from tickerbook.core.receipts import RowCounts
from tickerbook.core.run import Run
from tickerbook.errors import LeftOutError
from tickerbook.universe.exits import notices
from tickerbook.universe.exits.later_prices import write_later_prices
from tickerbook.universe.options import Options
from tickerbook.universe.table_names import EXITS
from tickerbook.vendors import sec
from tickerbook.warehouse import pulls
from tickerbook.warehouse.connection import Connection, scalar

FORMS_25 = FileSource("sec_form25", sec.ask, lambda _, body: notices.read_notice(body), keep_forever=True)
# A first start loads prices next, and must not wait long for these. The stocks' come first, and the night asks on.
BUILD_SECONDS, UPDATE_SECONDS = 300, 3600


def fetch_exits(run: Run, options: Options) -> FetchResult:
    options.require_chosen("archives", "fails")
    if not scalar(run.conn, "SELECT true FROM universe.issuers UNION SELECT true FROM universe.cusip_span_inputs"):
        raise LeftOutError("Neither the issuers' filings nor the fails-to-deliver files have been loaded.")
    fetched, held = FetchResult(), archived_requests(run.conn, FORMS_25.name)
    missing = [path for path in wanted_notices(run.conn) if path not in held]
    seconds = BUILD_SECONDS if options.is_build else UPDATE_SECONDS
    if not collect(run, FORMS_25, missing, fetched, seconds, insists=options.is_build).trouble:
        fetched.degraded.pop(FORMS_25.name, None)  # Those that are left for the night are no fault.
    return fetched


def land_exits(run: Run, fetched: FetchResult) -> RowCounts:
    with landing(run, EXITS) as work:
        work.file_receipt(EXITS, counts := RowCounts(_write_notices(run.conn), write_later_prices(run.conn)), fetched)
    return counts


def replay_notices(work: Landing, pull_ids: Sequence[int]) -> None:
    """The view leaves out what is retracted, so nothing needs to be worked out again."""
    work.file_changes({EXITS: RowCounts(_write_notices(work.run.conn), changed=len(pull_ids))})


def wanted_notices(conn: Connection) -> list[str]:
    """The request for each 25-NSE near a departure. Those of stocks come first, and then the newest."""
    rows = conn.execute(
        """SELECT cik, accession FROM universe.departure_filings WHERE form = '25-NSE' AND is_timely GROUP BY 1, 2
           ORDER BY bool_or(kind IN ('common', 'adr')) DESC, max(filed_on) DESC, accession"""
    )
    return [notices.path_of(cik, accession) for cik, accession in rows]


def _write_notices(conn: Connection) -> int:
    landed = {pull_id for (pull_id,) in conn.execute("SELECT pull_id FROM universe.removal_notices")}
    waiting = pulls.load_many(conn, sorted(set(archived_requests(conn, FORMS_25.name).values()) - landed))
    conn.cursor().executemany(
        """INSERT INTO universe.removal_notices
           VALUES (%(pull_id)s, %(accession)s, %(paragraph)s, %(description)s, %(kinds)s)""",
        [
            {"pull_id": pull.pull_id, "accession": notices.accession_in(pull.request)}
            | notices.read_notice(pull.body)._asdict()
            for pull in waiting
        ],
    )
    return len(waiting)
