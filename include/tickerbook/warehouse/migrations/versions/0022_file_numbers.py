"""The file number of each filing, which tells a business development company from any other."""

from tickerbook.warehouse.migrate import run_sql_beside

revision = "0022"
down_revision = "0021"


def upgrade() -> None:
    run_sql_beside(__file__)
