"""A filer's figures worked out again, once one of its answers has been retracted or restored."""

from collections.abc import Sequence

from tickerbook.core.landing import Landing
from tickerbook.core.receipts import Counts
from tickerbook.core.retraction import Replay
from tickerbook.filings.jobs.filer import LOCK, land_filer
from tickerbook.filings.sources.company_facts import SOURCE
from tickerbook.filings.spec import STATEMENTS
from tickerbook.filings.tables import filers
from tickerbook.filings.tables.vocabulary import load_vocabulary

SHOWN = """SELECT 'filings.statements',
                  concat_ws(' ', cik, item, frequency, period_end, value::numeric, currency, 'filed', filed_on)
           FROM filings.versions WHERE withdrawn_at IS NULL
             AND cik = ANY(ARRAY(SELECT substr(request, 4, 10) FROM ops.pulls WHERE pull_id = ANY(%(pull_ids)s)))"""


def _replay(work: Landing, pull_ids: Sequence[int]) -> None:
    conn = work.run.conn
    vocabulary = load_vocabulary(conn)
    counts = (land_filer(conn, vocabulary, cik) for cik in filers.ciks_of_pulls(conn, list(pull_ids)))
    work.file_changes({STATEMENTS.name: sum(counts, Counts())})


REPLAYS = {SOURCE: Replay(LOCK, _replay, SHOWN)}
