"""Which symbols FINRA's files have, and on which days."""

from tickerbook.warehouse.migrate import run_sql_beside

revision = "0019"
down_revision = "0018"


def upgrade() -> None:
    run_sql_beside(__file__)
