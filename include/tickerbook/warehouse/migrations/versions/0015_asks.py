"""What each source was last asked, item by item, and the list of the sources of prices."""

from tickerbook.warehouse.migrate import run_sql_beside

revision = "0015"
down_revision = "0014"


def upgrade() -> None:
    run_sql_beside(__file__)
