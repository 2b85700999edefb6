"""The day of each answer's newest filing, which shows whether it has what EDGAR's index names."""

from tickerbook.warehouse.migrate import run_sql_beside

revision = "0025"
down_revision = "0024"


def upgrade() -> None:
    run_sql_beside(__file__)
