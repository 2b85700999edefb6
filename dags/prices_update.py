"""Keeps daily prices, splits and dividends, every weekday evening after the listed catalogs have landed.

**Writes** `prices.daily` and `prices.actions`. First it takes the day's closes in a few large requests, as provisional.
`load_screener` follows the archive of Nasdaq's screener, once `prices_build` has run, and asks the screener itself for
a day that nothing else has given.
Then `load_charts` asks Yahoo one by one: for departures and jumps, for each security that has not been backfilled or
lacks a close, and for a tenth of the others, which settles their closes. With an EODHD key, `load_dead` asks for those
that have left.

**It waits** up to 90 minutes for the catalogs, and then goes on without. A manual run never waits.

**A skipped task** means that its source was unread, or has no key. Each run asks for whatever is still missing. A
`doubtful_prices` issue means that an answer disagrees with a split or with what is stored, and overwrote nothing.

**A failed `load_charts`** with `tickers` means that none of them landed. Its log says what came of each.

**A rerun is safe**, and goes on where the last one stopped. The first backfill takes about seven hours at Yahoo's pace.
"""

from datetime import timedelta

from airflow.sdk import Param, dag

from tickerbook.area_tasks.prices import MOST_HOURS, load_charts, load_dead, load_screener
from tickerbook.orchestration.house_rules import crons_of, house_rules
from tickerbook.orchestration.operators import FetchOperator, LandOperator
from tickerbook.orchestration.sensor import TableSensor
from tickerbook.orchestration.tasks import number_param
from tickerbook.prices.spec import DAILY
from tickerbook.universe.spec import LISTED

PARAMS = {
    "tickers": Param(
        None,
        type=["null", "string"],
        description="All history of just these, with commas between: AAPL,BRK.B. Empty asks for all that are due.",
    ),
    "accept_implausible": Param(
        False, type="boolean", description="With `tickers`: land an answer that is in doubt, over what is stored."
    ),
    "hours": number_param(12, 0, MOST_HOURS, "How long to go on asking one by one. The rest stays due.", kind="number"),
}


@dag(**house_rules(__doc__, tags=["prices", "update"], params=PARAMS, crons=crons_of([DAILY])))
def prices_update() -> None:
    catalogs = [TableSensor(table=table, patience=timedelta(minutes=90), soft_fail=True) for table in LISTED]
    closes = LandOperator(table=DAILY)
    catalogs >> FetchOperator(table=DAILY, trigger_rule="all_done") >> closes
    screener = load_screener()
    closes >> screener >> [load_charts(), load_dead()]


prices_update()
