"""Yahoo's tables. Their jobs work through a queue of tickers in a loop of their own, so they have no pipeline."""

from datetime import time, timedelta

from tickerbook.core.schedule import Schedule
from tickerbook.core.spec import Area, Hooks, TableSpec
from tickerbook.financials.rules.figures import Scope
from tickerbook.financials.rules.sweeps import ACTIVE_TICKERS, statement_tables


def _hooks() -> Hooks:
    from tickerbook.core.source import Probe
    from tickerbook.financials.jobs.probes import probe
    from tickerbook.financials.jobs.replay import REPLAYS
    from tickerbook.financials.reads.health import health

    return Hooks(health=health, probes=lambda: [Probe("yahoo", "yahoo", probe)], replays=lambda: REPLAYS)


# A verdict lasts a month, so most days ask only about new listings, and what a failed check left.
CHECKED = TableSpec(ACTIVE_TICKERS, "active_tickers_check", Schedule(time(6), grace=timedelta(days=1)))
# After the evening's catalog update, so that a ticker's holder is up to date.
STATEMENTS = tuple(TableSpec(table, "financial_data_etl", Schedule(time(20))) for table in statement_tables(Scope()))

FINANCIALS = Area("finance", (CHECKED, *STATEMENTS), hooks=_hooks)
