"""One field's values, with why each missing one is missing."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from tickerbook.timelines import Array

NOT_YET = "not yet"  # It holds for the living and the dead alike, so it is no bias.
DAY_IN_DOUBT, DIVIDENDS_IN_DOUBT = "a day in doubt", "dividends in doubt"
PRICE_ONLY, LAST_TRADE, SCREENER = "price only", "last trade", "screener"
ASSUMED_LOSS, OVER_THE_COUNTER = "assumed loss", "over the counter"
LAST_DAYS_MISSED = "last days missed"
Reasons = Mapping[str, Array]  # The rows that each holds for. The first that does is the row's reason.


class Column(NamedTuple):
    values: Array
    reasons: Reasons
    beside: Mapping[str, Any] = {}  # More columns, such as the filing date, by the end of their names.
    bases: Reasons | None = None  # The rows whose value is an estimate, by its kind. None where none can be.
