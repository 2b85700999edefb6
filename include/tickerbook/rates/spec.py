"""The rates' one table. Each dataset declares when its own values are due, so the table has no schedule."""

from tickerbook.core.spec import Area, Hooks, TableSpec


def _hooks() -> Hooks:
    from tickerbook.rates.jobs.probes import probes
    from tickerbook.rates.jobs.replay import replays
    from tickerbook.rates.reads.exports import export_of
    from tickerbook.rates.reads.health import health

    return Hooks(health=health, probes=probes, export=export_of, replays=replays)


# Receipts and issues name each dataset as `rates.KEY`. A failure that concerns no one dataset opens its issue here.
OBSERVATIONS = TableSpec("rates.observations", "rates_update")
# `rates.points` holds values whatever their licence. The read functions need its keys.
_KEYS = ("series_id", "business_date", "version", "published_at", "recorded_at", "withdrawn_at", "pull_id")

RATES = Area("rates", (OBSERVATIONS,), hooks=_hooks, readable_columns={"rates.points": _KEYS})
