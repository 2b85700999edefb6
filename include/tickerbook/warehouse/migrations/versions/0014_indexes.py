"""Indexes for reads by ticker, and for returns over long spans."""

from tickerbook.warehouse.migrate import run_sql_beside

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    run_sql_beside(__file__)
