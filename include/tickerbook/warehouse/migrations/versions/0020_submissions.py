"""The filings that exits and earnings dates are read from."""

from tickerbook.warehouse.migrate import run_sql_beside

revision = "0020"
down_revision = "0019"


def upgrade() -> None:
    run_sql_beside(__file__)
