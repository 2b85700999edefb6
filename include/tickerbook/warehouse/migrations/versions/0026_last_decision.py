"""What the last decision of identity rested on, so that a night decides only what its news can reach."""

from tickerbook.warehouse.migrate import run_sql_beside

revision = "0026"
down_revision = "0025"


def upgrade() -> None:
    run_sql_beside(__file__)
