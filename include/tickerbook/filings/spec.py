"""The filings' tables: which DAG keeps each, when, and with what code."""

from datetime import time

from tickerbook.core.schedule import Schedule
from tickerbook.core.spec import Area, Hooks, Pipeline, TableSpec
from tickerbook.filings.rules import builds


def _update() -> Pipeline:
    from tickerbook.filings.jobs.update import fetch_update, land_update

    return Pipeline(fetch_update, land_update, ())


def _hooks() -> Hooks:
    from tickerbook.filings.jobs.probes import probes
    from tickerbook.filings.jobs.replay import REPLAYS
    from tickerbook.filings.reads.health import health

    return Hooks(health=health, probes=probes, replays=lambda: REPLAYS)


# EDGAR closes at 22:00 and writes its index in the night, so the day's filings are in before the next open.
STATEMENTS = TableSpec("filings.statements", "filings_update", Schedule(time(5)), _update)
# The build loads the zip batch by batch, in a loop of its own.
FILERS = TableSpec("filings.filers", "filings_build")
BUILD_CRON = f"0 {builds.HOUR} {builds.DAY_OF_MONTH} * *"

FILINGS = Area("filings", (STATEMENTS, FILERS), hooks=_hooks)
