"""The series whose archived answers the next run checks again."""

from tickerbook.warehouse.migrate import run_sql_beside

revision = "0023"
down_revision = "0022"


def upgrade() -> None:
    run_sql_beside(__file__)
