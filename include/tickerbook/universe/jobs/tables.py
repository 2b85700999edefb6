"""Each table's fetch and landing, described once for its build, its update and its repair."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from tickerbook.core.fetch import FetchResult
from tickerbook.core.receipts import Counts
from tickerbook.core.run import Run
from tickerbook.universe.jobs.catalogs import CATALOGS, fetch_catalog, land_catalog
from tickerbook.universe.jobs.changes import SOURCES, fetch_changes, land_changes
from tickerbook.universe.jobs.delisted import fetch_delisted, land_delisted
from tickerbook.universe.jobs.listed import fetch_listed, land_listed
from tickerbook.universe.jobs.members import fetch_constituents, land_constituents
from tickerbook.universe.jobs.options import Options
from tickerbook.universe.tables.names import CONSTITUENTS, DELISTED_TABLES, EVENT_TABLES, LISTED_TABLES, catalog_table


class Table(NamedTuple):
    fetch: Callable[
        [Run, Options], FetchResult | None
    ]  # None where there is nothing to land, as for a catalog never built.
    land: Callable[[Run, FetchResult], Counts]


def _of(which: str, fetch: Callable[..., FetchResult | None], land: Callable[..., Counts]) -> Table:
    return Table(partial(fetch, which), partial(land, which))


# By the name that tasks carry: `equity_universe` makes `build_equity_universe`.
TABLES: dict[str, Table] = {
    table.removeprefix("universe."): jobs
    for table, jobs in (
        *((table, _of(table, fetch_listed, land_listed)) for table in LISTED_TABLES),
        *((catalog_table(catalog), _of(catalog, fetch_catalog, land_catalog)) for catalog in CATALOGS),
        *((table, _of(catalog, fetch_delisted, land_delisted)) for catalog, table in DELISTED_TABLES.items()),
        *((EVENT_TABLES[kind], _of(kind, fetch_changes, land_changes)) for kind in SOURCES),
        (CONSTITUENTS, Table(fetch_constituents, land_constituents)),
    )
}
