"""Keeps the equity and ETF catalogs, every weekday at 08:30 and 18:00.

**Writes** `universe.equity_universe` and `etf_universe` from every captured directory not yet applied, then the
changes that no vendor reported, then the `new_listing`, `rename` and `delisting` issues.

**The evening run waits** up to 12 hours for the three changes tables, whichever Airflow DAG lands them. The directory
is captured first, so waiting loses nothing. Morning and manual runs never wait.

**A skipped capture** means that the directory was unread: earlier captures still land, and `listed_universe_repair`
tries again at 02:00. If it really has shrunk that much, trigger a run with `accept_shrink`.

**A rerun is safe.** A directory carries its own date, so clearing an old run cannot write today's list into the past.
"""

from airflow.sdk import dag

from tickerbook.area_tasks.universe import ON_FAILURE, capture_directory, land_untold_changes, open_universe_issues
from tickerbook.area_tasks.universe_params import DIRECTORY_PARAMS
from tickerbook.orchestration.house_rules import crons_of, house_rules
from tickerbook.orchestration.operators import FetchOperator, LandOperator
from tickerbook.orchestration.sensor import TableSensor
from tickerbook.universe.spec import LISTED


@dag(**house_rules(__doc__, tags=["universe", "update"], params=DIRECTORY_PARAMS, crons=crons_of(LISTED)))
def listed_universe_update() -> None:
    awaited = dict.fromkeys(other for table in LISTED for other in table.waits_for)
    sensors = [TableSensor(table=each, trigger_rule="none_failed", on_failure_callback=ON_FAILURE) for each in awaited]
    capture_directory() >> sensors
    events = land_untold_changes()
    for table in LISTED:
        # An unread capture skips, and the captures before it must still land.
        sensors >> FetchOperator(table=table, trigger_rule="none_failed") >> LandOperator(table=table) >> events
    events >> open_universe_issues()


listed_universe_update()
