"""`rates.datasets`: the operator's settings for each dataset, and its liveness."""

from datetime import datetime, timedelta
from typing import NamedTuple

from tickerbook.rates.rules.declaration import DatasetDeclaration, Licence
from tickerbook.warehouse.connection import Connection


class DatasetState(NamedTuple):
    licence: Licence
    priority: int
    polled_at: datetime | None = None
    answered_at: datetime | None = None
    feed_delay: timedelta | None = None


def state_of(conn: Connection, declaration: DatasetDeclaration) -> DatasetState:
    query = "SELECT licence, priority, polled_at, answered_at, feed_delay FROM rates.datasets WHERE dataset = %s"
    row = conn.execute(query, [declaration.key]).fetchone()
    return DatasetState(*row) if row else DatasetState(declaration.licence, declaration.priority)


def register(conn: Connection, declaration: DatasetDeclaration) -> None:
    """Store the declaration's texts. The operator's settings stay as they are."""
    conn.execute(
        """INSERT INTO rates.datasets (dataset, vendor, attribution, terms, licence, priority, republishes)
           VALUES (%(key)s, %(vendor)s, %(attribution)s, %(terms)s, %(licence)s, %(priority)s, %(republishes)s)
           ON CONFLICT (dataset) DO UPDATE SET (vendor, attribution, terms, republishes)
               = (excluded.vendor, excluded.attribution, excluded.terms, excluded.republishes)""",
        vars(declaration),
    )


def configure(
    conn: Connection, declaration: DatasetDeclaration, licence: Licence | None = None, priority: int | None = None
) -> None:
    with conn.transaction():
        register(conn, declaration)
        conn.execute(
            """UPDATE rates.datasets SET licence = coalesce(%s, licence), priority = coalesce(%s, priority)
               WHERE dataset = %s""",
            [licence, priority, declaration.key],
        )


def note_answer(
    conn: Connection, dataset: str, answered_at: datetime, polled_at: datetime | None, feed_delay: timedelta | None
) -> None:
    conn.execute(
        """UPDATE rates.datasets SET answered_at = greatest(answered_at, %s), polled_at = greatest(polled_at, %s),
               feed_delay = coalesce(%s, feed_delay) WHERE dataset = %s""",
        [answered_at, polled_at, feed_delay, dataset],
    )
