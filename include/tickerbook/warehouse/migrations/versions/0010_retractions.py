"""Retracting an answer, and what each area needs to do without it."""

from tickerbook.warehouse.migrate import run_sql_beside

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    run_sql_beside(__file__)
