"""The sample's stocks in Nasdaq's screener and in its archive, which has the dead that Yahoo has erased."""

from datetime import date
from math import prod
from pathlib import Path

from tickerbook import clock
from tickerbook.prices.rules.market_hours import last_finished_day
from tickerbook.prices.rules.screener_rows import EXCHANGES
from tickerbook.sandbox import story
from tickerbook.sandbox.history_sample import SLACK_LAST_DAY
from tickerbook.sandbox.identifiers import is_etf
from tickerbook.sandbox.market import DirectoryRow
from tickerbook.sandbox.prices_sample import traded_by
from tickerbook.sandbox.screener import (
    SampleRows,
    Stock,
    add_commits,
    evening_commit,
    files_of,
    serve_archive,
    serve_live,
)
from tickerbook.sandbox.server import Sandbox
from tickerbook.sandbox.vendors import SAMPLE_PROFILE
from tickerbook.universe.identity.spelling import from_directory

FIRST_DAY, LAST_DAY = date(2021, 2, 1), date(2022, 10, 28)
_SLACK = DirectoryRow("WORK", "Slack Technologies, Inc. Class A Common Stock", "N", cik=1764925)
_EXCHANGE_OF = {"Q": "nasdaq", "N": "nyse", "A": "amex"}
# An exchange without a priced row is a fault of the screener's, and the sample has no stock on NYSE American.
_ON_AMEX = DirectoryRow("ZZZA", "A stock that no security of the sample holds", "A")


def serve_sample(sandbox: Sandbox, folder: Path) -> None:
    """The archive's repository is made in `folder`, which must be empty."""
    add_commits(folder, (evening_commit(day, _stocks_on(day)) for day in story.trading_days(FIRST_DAY, LAST_DAY)))
    serve_archive(sandbox, folder)
    serve_live(sandbox, _live_files)


def _live_files() -> dict[str, SampleRows]:
    """The catalogs take their sectors from the same rows."""
    files = files_of(last_finished_day(clock.now().astimezone(clock.NEW_YORK)), _stocks_on(clock.today()))
    return {exchange: [SAMPLE_PROFILE | row for row in files[exchange]] for exchange in EXCHANGES}


def _stocks_on(day: date) -> dict[str, Stock]:
    rows = [row for row in story.rows_on(day).values() if not is_etf(row)]
    if day <= SLACK_LAST_DAY:
        rows.append(_SLACK)
    return {from_directory(row.ticker, "nasdaq_screener"): _stock(row, day) for row in [*rows, _ON_AMEX]}


def _stock(row: DirectoryRow, listed_on: date) -> Stock:
    traded = traded_by(row, listed_on)

    def shares(day: date) -> float:
        return 1e9 * prod(ratio for ex_day, ratio in traded.splits.items() if ex_day <= day)

    return Stock(traded, _EXCHANGE_OF[row.exchange], shares)
