"""What stands under a security's title: its identifiers, and how it left if it has."""

from datetime import date
from typing import NamedTuple

from psycopg.rows import class_row

from tickerbook.console.rendering import last_day_in, records
from tickerbook.warehouse.connection import Connection

# By column of `universe.era_details`. The search takes each of these, so the page shows each.
_IDENTIFIERS = {
    "cik": "CIK",
    "series_id": "Fund series",
    "class_id": "Fund class",
    "figi": "FIGI",
    "share_class_figi": "Share class FIGI",
    "isin": "ISIN",
    "cusip": "CUSIP",
}


class ShownIdentifier(NamedTuple):
    value: str
    through: date | None  # The last day for which we know it. None where the security's last row still has it.


class ShownExit(NamedTuple):
    """The fields are those of `universe.exits` and `prices.last_bars`. Each is None where it is not known."""

    last_day: date | None
    end_basis: str | None
    reason: str | None
    evidence: str | None
    link: str | None
    successor_id: int | None
    last_bar: date | None
    last_close: float | None
    delisting_return: float | None
    delisting_return_basis: str | None


def read_identifiers(conn: Connection, security_id: int) -> dict[str, list[ShownIdentifier]]:
    """By label, each identifier that the security has had, the latest first."""
    query = """SELECT * FROM universe.era_details WHERE security_id = %s
               ORDER BY valid_from DESC NULLS LAST, valid_to DESC"""
    latest_first = records(conn.execute(query, [security_id]))
    identifiers = {}
    for column, label in _IDENTIFIERS.items():
        last_days: dict[str, date | None] = {}
        for row in latest_first:
            if row[column]:
                last_days.setdefault(row[column], None if row is latest_first[0] else last_day_in(row["valid_to"]))
        if last_days:
            identifiers[label] = [ShownIdentifier(value, through) for value, through in last_days.items()]
    return identifiers


def read_exit(conn: Connection, security_id: int) -> ShownExit | None:
    """How a stock or ETF left. None while it is listed, even if it had once left and come back."""
    if not conn.execute("SELECT FROM universe.lives WHERE security_id = %s AND has_left", [security_id]).rowcount:
        return None
    found = conn.cursor(row_factory=class_row(ShownExit)).execute(
        """SELECT coalesce(exit.last_day, life.left_on - 1) AS last_day, life.end_basis,
                  nullif(exit.reason, 'unknown') AS reason, exit.evidence, exit.link, exit.successor_id,
                  bar.day AS last_bar, bar.close AS last_close, bar.delisting_return, bar.delisting_return_basis
           FROM (SELECT * FROM universe.lives WHERE security_id = %(id)s) life
           LEFT JOIN (SELECT * FROM universe.exits WHERE security_id = %(id)s) exit
               ON exit.left_on IS NOT DISTINCT FROM life.left_on
           LEFT JOIN (SELECT * FROM prices.last_bars WHERE security_id = %(id)s) bar ON true""",
        {"id": security_id},
        prepare=False,
    )
    return found.fetchone()
