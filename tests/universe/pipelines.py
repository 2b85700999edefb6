"""Each universe table's pipeline, by the name that its tasks carry."""

from tickerbook.universe.spec import UNIVERSE

TABLES = {table.short_name: table.pipeline() for table in UNIVERSE.tables}
