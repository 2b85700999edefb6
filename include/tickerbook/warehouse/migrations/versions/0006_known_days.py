"""When each observed day came to be known."""

from tickerbook.warehouse.migrate import run_sql_beside

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    run_sql_beside(__file__)
