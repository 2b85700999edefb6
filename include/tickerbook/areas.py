"""The only list of the areas. Status, the doctor, export, backups, readers' grants and the first start go by it."""

from tickerbook.filings.spec import FILINGS
from tickerbook.financials.spec import FINANCIALS
from tickerbook.prices.spec import PRICES
from tickerbook.rates.spec import RATES
from tickerbook.universe.spec import UNIVERSE
from tickerbook.warehouse.schemas import Schemas

AREAS = [UNIVERSE, FINANCIALS, FILINGS, PRICES, RATES]


def our_dag_ids() -> set[str]:
    jobs = {table.job for area in AREAS for table in area.tables}
    return jobs.union(["health_check"], *(area.other_dags for area in AREAS))


def our_schemas() -> Schemas:
    # A raw answer may hold data whose licence is off, so a reader sees only its hash.
    readable_columns: dict[str, tuple[str, ...]] = {"ops.bodies": ("sha256",)}
    for area in AREAS:
        readable_columns.update(area.readable_columns)
    return Schemas([*(area.schema for area in AREAS), "ops"], readable_columns)
