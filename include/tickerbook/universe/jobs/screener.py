"""Capturing FMP's screener in place of Nasdaq's directory, where `listing_source` is `fmp`."""

import json
from collections.abc import Iterator

from tickerbook import clock
from tickerbook.core.fetch import Source, Window, fetch, report_unread
from tickerbook.core.run import Run
from tickerbook.errors import ParamError, TickerbookError
from tickerbook.transport.messages import Answer, parse_text
from tickerbook.universe.jobs.lists import check_loss
from tickerbook.universe.jobs.options import Options
from tickerbook.universe.rules.evidence import Listing
from tickerbook.universe.rules.shrinkage import count_by_exchange
from tickerbook.universe.sources.fmp_screener import ask_screener, read_listings
from tickerbook.universe.sources.nasdaq_directory import Directory
from tickerbook.universe.tables import captures
from tickerbook.universe.tables.names import LISTED_TABLES
from tickerbook.warehouse import pulls
from tickerbook.warehouse.connection import scalar

SCREENER = "fmp_listed"


def capture_screener(run: Run, options: Options) -> None:
    def ask(run: Run, _: Window) -> Iterator[Answer]:
        pages = [parse_text(answer.body) for answer in ask_screener(run)]
        yield (answer := Answer(json.dumps(pages).encode(), request="company-screener"))  # A capture is one pull.
        before = scalar(
            run.conn,
            """SELECT rows_by_exchange FROM universe.captures JOIN ops.pulls USING (pull_id)
               WHERE source = %s ORDER BY pull_id DESC LIMIT 1""",
            [SCREENER],
        )
        counts = count_by_exchange(read_capture(answer.body))
        for exchange, count in (before or {}).items():
            check_loss(options, count, counts[exchange], f"rows of {exchange}")

    step = fetch(run, LISTED_TABLES, [Source(SCREENER, ask, keep_forever=True)])
    if reason := step.left_out.get(SCREENER):
        error = ParamError if options.listing_source else TickerbookError
        raise error(f"listing_source is fmp, but FMP's screener cannot be asked: {reason}")
    if reason := step.degraded.get(SCREENER):
        raise report_unread(run, LISTED_TABLES, f"{SCREENER}: {reason}")
    pull = pulls.load(run.conn, step.pulls[SCREENER][0])
    screened = Directory(pull.fetched_at.astimezone(clock.NEW_YORK), read_capture(pull.body))
    captures.accept(run.conn, pull.pull_id, screened, step.began_at, is_pending=True)


def read_capture(body: bytes) -> dict[str, Listing]:
    return read_listings([page.encode() for page in json.loads(body)])
