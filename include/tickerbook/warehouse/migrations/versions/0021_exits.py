"""The evidence of why each security left, and of what its holders got."""

from tickerbook.warehouse.migrate import run_sql_beside

revision = "0021"
down_revision = "0020"


def upgrade() -> None:
    run_sql_beside(__file__)
