"""One security's part of a user's file, as it is archived: as traded, in JSON."""

from datetime import date

import numpy as np
import orjson

from tickerbook.prices.rules.bars import PRICES, Action, Origin, Rank, Served, as_date, day_number
from tickerbook.prices.sources.columns import bars_from
from tickerbook.prices.sources.source import PriceSource
from tickerbook.warehouse.pulls import Pull

ORIGIN = Origin(id=5, rank=Rank.USERS_FILE)


def as_body(served: Served) -> bytes:
    columns = {name: served.bars[name].tolist() for name in (*PRICES, "volume")}
    return orjson.dumps(
        {
            "days": [as_date(day) for day in served.bars["day"].tolist()],
            "columns": columns,
            "actions": [
                (as_date(day), kind, float(action.value)) for (day, kind), action in sorted(served.actions.items())
            ],
            "has_dividends": served.has_dividends,
            "has_splits": served.has_splits,
            "scale": served.scale,
        }
    )


def read_imported(pull: Pull) -> Served:
    stored = orjson.loads(pull.body)
    days = np.array([day_number(date.fromisoformat(day)) for day in stored["days"]])
    actions = {(day_number(date.fromisoformat(day)), kind): Action(value) for day, kind, value in stored["actions"]}
    bars = bars_from(days, stored["columns"], ORIGIN, pull.pull_id)
    return Served(bars, actions, **{name: stored[name] for name in ("has_dividends", "has_splits", "scale")})


IMPORT = PriceSource("import_prices", ORIGIN, "import", "your own file", read_imported)
