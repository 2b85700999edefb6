"""Each universe table's pipeline, by the name that its tasks carry."""

from tickerbook.universe.spec import HISTORY, UNIVERSE

TABLES = {table.short_name: table.pipeline() for table in UNIVERSE.tables}
TODAYS_TABLES = {table.short_name: table.pipeline() for table in UNIVERSE.tables if table not in HISTORY}
