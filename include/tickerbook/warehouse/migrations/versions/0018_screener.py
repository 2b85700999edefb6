"""The rows of Nasdaq's screener, and what is worked out from them."""

from tickerbook.warehouse.migrate import run_sql_beside

revision = "0018"
down_revision = "0017"


def upgrade() -> None:
    run_sql_beside(__file__)
