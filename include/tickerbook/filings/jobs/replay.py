"""A filer's figures worked out again, once one of its answers has been retracted or restored."""

from collections.abc import Sequence

from tickerbook.core import asks
from tickerbook.core.landing import Landing
from tickerbook.core.receipts import RowCounts
from tickerbook.core.retraction import Replay
from tickerbook.filings.jobs.filer import LOCK, land_filer
from tickerbook.filings.sources.company_facts import SOURCE, request_of
from tickerbook.filings.spec import STATEMENTS
from tickerbook.filings.tables import awaited, filers
from tickerbook.filings.tables.vocabulary import load_vocabulary

# The figures of those filers as lines of text. `tickerbook retract` shows which lines a retraction would change.
SHOWN = """SELECT 'filings.statements',
                  concat_ws(' ', cik, item, frequency, period_end, value::numeric, currency, 'filed', filed_on)
           FROM filings.versions WHERE withdrawn_at IS NULL
             AND cik = ANY(ARRAY(SELECT substr(request, 4, 10) FROM ops.pulls WHERE pull_id = ANY(%(pull_ids)s)))"""


def _replay(work: Landing, pull_ids: Sequence[int]) -> None:
    """Land again the filers of some pulls, from the answers that now stand, and await the reports that this loses."""
    conn = work.run.conn
    vocabulary = load_vocabulary(conn)
    ciks = filers.ciks_of_pulls(conn, list(pull_ids))
    before = awaited.loaded_reports(conn, ciks)
    work.file_changes({STATEMENTS.name: sum((land_filer(conn, vocabulary, cik) for cik in ciks), RowCounts())})
    after = awaited.loaded_reports(conn, ciks)
    awaited.add(conn, before - after)  # Only the retracted answer had these.
    asks.forget(conn, SOURCE, {request_of(row.cik) for row in before - after})
    awaited.settle(conn, list(after - before))


REPLAYS = {SOURCE: Replay(LOCK, _replay, SHOWN)}
