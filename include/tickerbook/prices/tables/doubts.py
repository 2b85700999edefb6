"""An issue for each security whose last answer is in doubt."""

from tickerbook.core.issues import Issue, reconcile_issues
from tickerbook.warehouse.connection import Connection

DOUBTFUL = "doubtful_prices"


def raise_doubts(conn: Connection) -> None:
    rows = conn.execute(
        """SELECT o.security_id, coalesce(e.ticker, s.ticker), doubt_day, doubt
           FROM prices.series s JOIN prices.series_owners o USING (series_id)
           LEFT JOIN LATERAL (SELECT ticker FROM universe.era_rows WHERE security_id = o.security_id
                              ORDER BY valid_from DESC NULLS LAST LIMIT 1) e ON true
           WHERE doubt IS NOT NULL"""
    )
    issues = [
        Issue(
            DOUBTFUL,
            f"{security_id}:{day}",
            "warning",
            f"{ticker}: {what}. Nothing stored was overwritten, and the next sound answer closes this.",
            "prices.daily",
            security_id,
            f"If it is right after all: tickerbook load-prices --tickers '{ticker}' --accept-implausible",
        )
        for security_id, ticker, day, what in rows.fetchall()
    ]
    reconcile_issues(conn, DOUBTFUL, issues, "a sound answer has come")
