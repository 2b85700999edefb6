"""The prices' table: which DAG keeps it, when, and with what code."""

from tickerbook.core.schedule import WEEKDAY_EVENINGS
from tickerbook.core.spec import Area, Hooks, Pipeline, TableSpec


def _closes() -> Pipeline:
    from tickerbook.prices.jobs.closes import fetch_closes, land_closes

    return Pipeline(fetch_closes, land_closes, ())


def _hooks() -> Hooks:
    from tickerbook.prices.jobs.probes import probes
    from tickerbook.prices.jobs.replay import replays
    from tickerbook.prices.reads.health import health
    from tickerbook.prices.tables.sources import store_sources

    return Hooks(health=health, probes=probes, replays=replays, rederive=store_sources)


ACTIONS = "prices.actions"
LOCK = "prices"
# The pipeline is that of the evening's closes. The charts that settle them are asked in a loop of their own.
DAILY = TableSpec("prices.daily", "prices_update", WEEKDAY_EVENINGS, _closes)

# Its files are read and landed month by month, in a loop of their own.
SCREENER = TableSpec("prices.screener_days", "prices_update", WEEKDAY_EVENINGS)
BUILD = "prices_build"

PRICES = Area("prices", (DAILY, SCREENER), other_dags=(BUILD,), hooks=_hooks)
