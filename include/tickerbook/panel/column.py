"""One field's values, with why each missing one is missing."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from tickerbook.timelines import Array

# The reasons for a missing value, and the bases of an estimate, that several modules name.
NOT_YET = "not yet"  # A forward return whose end is still to come. The living lack it like the dead, so it is no bias.
DAY_IN_DOUBT, DIVIDENDS_IN_DOUBT = "a day in doubt", "dividends in doubt"
PRICE_ONLY, LAST_TRADE, SCREENER = "price only", "last trade", "screener"
ASSUMED_LOSS, OVER_THE_COUNTER = "assumed loss", "over the counter"
LAST_DAYS_MISSED = "last days missed"
# By reason, a flag for each row. A row's value is null if any reason holds for it, and the first that does is shown.
Reasons = Mapping[str, Array]


class Column(NamedTuple):
    values: Array
    reasons: Reasons
    beside: Mapping[str, Any] = {}  # More columns, such as the filing date, by the end of their names.
    bases: Reasons | None = None  # The rows whose value is an estimate, by its kind. None where none can be.
