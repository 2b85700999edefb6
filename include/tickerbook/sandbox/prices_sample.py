"""The sample's prices. They are made up, and so is Microsoft's split."""

import random
from datetime import date
from functools import cache

from tickerbook import clock
from tickerbook.sandbox import story
from tickerbook.sandbox.market import DirectoryRow
from tickerbook.sandbox.prices import Traded, serve_prices
from tickerbook.sandbox.server import Sandbox

FIRST_DAY, LAST_DAY, SPLIT_ON = date(2021, 1, 4), date(2022, 12, 30), date(2022, 8, 15)
MICROSOFT = 789019
# By CIK, the first close. Any other is 50.
_FIRST_CLOSES: dict[int | None, int] = {320193: 130, 789019: 220, 1326801: 270, 1418091: 54, 1156039: 320, 21510: 150}
_LISTED_ON = {"FTGS": date(2022, 10, 27), "XPER": date(2022, 10, 3)}
_PAYS = (320193, 789019, 1156039)


def serve_sample(sandbox: Sandbox) -> None:
    def traded_as(symbol: str) -> Traded | None:
        """As at Yahoo, a symbol has all the history of its present holder, and one that has left has none."""
        if (row := story.rows_on(clock.today()).get(symbol.replace("-", "."))) is None:
            return None
        return traded_by(row, clock.today())

    serve_prices(sandbox, traded_as)


def traded_by(row: DirectoryRow, day: date) -> Traded:
    """All the bars of the security that has this row of the directory on a day."""
    listed_on = _LISTED_ON.get(row.ticker, date.max)
    return _traded(row.cik, row.fund or row.ticker.partition(".")[2], listed_on if listed_on <= day else FIRST_DAY)


@cache
def _traded(cik: int | None, which: object, first_day: date) -> Traded:
    chance, price, closes = random.Random(f"{cik} {which}"), float(_FIRST_CLOSES.get(cik, 50)), {}
    splits = {SPLIT_ON: 2.0} if cik == MICROSOFT else {}
    for day in story.trading_days(first_day, LAST_DAY):
        price *= (1 + (chance.random() - 0.49) * 0.04) / splits.get(day, 1)
        closes[day] = round(price, 2)
    paid_on = [day for day in closes if day.month % 3 == 2 and day.weekday() == 3 and 8 <= day.day <= 14]
    return Traded(closes, splits, dict.fromkeys(paid_on if cik in _PAYS else (), 0.25))
