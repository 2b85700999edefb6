"""Indexes by which a read of a few securities costs no more than those do."""

from tickerbook.warehouse.migrate import run_sql_beside

revision = "0024"
down_revision = "0023"


def upgrade() -> None:
    run_sql_beside(__file__)
