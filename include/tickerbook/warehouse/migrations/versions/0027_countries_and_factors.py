"""The screener's countries, and the last comparison with Ken French's factors."""

from tickerbook.warehouse.migrate import run_sql_beside

revision = "0027"
down_revision = "0026"


def upgrade() -> None:
    run_sql_beside(__file__)
