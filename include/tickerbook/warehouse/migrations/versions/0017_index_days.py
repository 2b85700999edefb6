"""The days of EDGAR's index that are held, and when all filers were last read."""

from tickerbook.warehouse.migrate import run_sql_beside

revision = "0017"
down_revision = "0016"


def upgrade() -> None:
    run_sql_beside(__file__)
