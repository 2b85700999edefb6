"""The securities that have left, with EODHD's code for each."""

from collections import defaultdict
from datetime import date, timedelta
from typing import NamedTuple

from tickerbook.universe.identity.names import issuer_key
from tickerbook.universe.identity.spelling import from_directory
from tickerbook.warehouse.connection import Connection


class FormerSecurity(NamedTuple):
    security_id: int
    ticker: str  # Its last.
    left_on: date | None  # None where it is undated.
    code: str

    @property
    def last_day(self) -> date | None:
        return self.left_on and self.left_on - timedelta(days=1)


def former_securities(conn: Connection) -> list[FormerSecurity]:
    """The stocks and ETFs whose code is sure, the latest to leave first.

    A code's history follows the company, so a bare ticker is its code only while nobody has taken the ticker since.
    """
    listed = defaultdict(list)
    query = "SELECT ticker, key, code, name, isin FROM universe.former_listings WHERE source = 'eodhd_delisted'"
    for ticker, *row in conn.execute(query):
        listed[ticker].append(row)
    rows = conn.execute(
        """SELECT security_id, ticker, left_on, name, isin, anchor_key, is_ticker_taken
           FROM universe.lives JOIN universe.securities USING (security_id)
           WHERE has_left AND NOT is_when_issued AND (catalog = 'etf' OR kind IN ('common', 'adr', 'fund'))
           ORDER BY left_on DESC NULLS LAST, security_id"""
    )
    found = []
    for security_id, ticker, left_on, name, isin, anchor, is_reused in rows.fetchall():
        plain = f"{from_directory(ticker, 'eodhd')}.US"
        codes = [code for key, code, _, _ in listed[ticker] if key == anchor] or [
            code
            for _, code, their_name, their_isin in listed[ticker]
            if (isin and isin == their_isin) or issuer_key(their_name) == issuer_key(name or "") != ""
        ]
        if not codes:
            codes = [plain] if left_on else []
        if is_reused:
            codes = [code for code in codes if code != plain]
        if len(codes) == 1:
            found.append(FormerSecurity(security_id, ticker, left_on, codes[0]))
    return found
