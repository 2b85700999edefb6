"""What history the user has chosen, and each answer about an issuer."""

from tickerbook.warehouse.migrate import run_sql_beside

revision = "0016"
down_revision = "0015"


def upgrade() -> None:
    run_sql_beside(__file__)
