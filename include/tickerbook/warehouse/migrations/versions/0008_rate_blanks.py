"""What a second source must not fill: the points that the publisher left blank."""

from tickerbook.warehouse.migrate import run_sql_beside

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    run_sql_beside(__file__)
