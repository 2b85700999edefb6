"""What makes a table fresh, and who closed an issue."""

from tickerbook.warehouse.migrate import run_sql_beside

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    run_sql_beside(__file__)
