"""What may leave the warehouse."""

from psycopg import sql

from tickerbook.errors import TickerbookError
from tickerbook.rates.reads.datasets import attributions
from tickerbook.warehouse.connection import Connection
from tickerbook.warehouse.public_tables import Export

LICENSED = ("rates.observations", "rates.versions", "rates.preferred")
WITHOUT_VALUES = ("rates.subjects", "rates.datasets", "rates.wants")

# The view chooses among internal datasets too, which would leave out the points that an open one also has.
_PREFERRED_AMONG_OPEN = sql.SQL(
    """(SELECT * FROM (
            SELECT DISTINCT ON (subject, business_date, kind, tenor, maturity_date, convention) *
            FROM rates.observations WHERE dataset IN (SELECT dataset FROM rates.datasets WHERE licence = 'open')
            ORDER BY subject, business_date, kind, tenor, maturity_date, convention, priority, dataset, series) chosen
        WHERE NOT EXISTS (SELECT FROM rates.filled_blank(series_id, business_date)))"""
)


def export_of(conn: Connection, relation: str) -> Export:
    """The query for a public rates table. Values come only from open datasets, and each row names its source."""
    if relation not in (*LICENSED, *WITHOUT_VALUES):
        raise TickerbookError(f"{relation} is not exported. Choose from: {', '.join((*LICENSED, *WITHOUT_VALUES))}")
    table = sql.Identifier(*relation.split("."))
    if relation in WITHOUT_VALUES:
        return Export(sql.SQL("SELECT * FROM {} ORDER BY 1").format(table), [], [])
    query = sql.SQL(
        """SELECT r.*, d.attribution FROM {} r JOIN rates.datasets d USING (dataset) WHERE d.licence = 'open'
           ORDER BY r.subject, r.business_date, r.kind, r.tenor_days, r.dataset, r.version"""
    ).format(_PREFERRED_AMONG_OPEN if relation == "rates.preferred" else table)
    stored = conn.execute(
        "SELECT DISTINCT dataset, licence FROM rates.datasets JOIN rates.series_keys USING (dataset) ORDER BY 1"
    ).fetchall()
    sources = attributions(conn, [dataset for dataset, licence in stored if licence == "open"])
    return Export(query, sources, [dataset for dataset, licence in stored if licence == "internal"])
