"""An issue for each security whose last answer is in doubt."""

from tickerbook.core.issues import Issue, reconcile_issues
from tickerbook.prices.rules.bars import Origin
from tickerbook.warehouse.connection import Connection

DOUBTFUL = "doubtful_prices"
_OF_AN_IMPORT = (
    "Those bars are from your own file. If it is right, import it again with --accept-implausible. "
    "If not: tickerbook retract import_prices"
)


def raise_doubts(conn: Connection) -> None:
    rows = conn.execute(
        f"""SELECT o.security_id, coalesce(e.ticker, s.ticker), doubt_day, doubt, EXISTS (
                      SELECT FROM prices.bars b WHERE (b.series_id, b.day) = (s.series_id, s.doubt_day)
                        AND b.source = {Origin.IMPORT})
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
            _OF_AN_IMPORT
            if is_imported
            else f"If it is right after all: tickerbook load-prices --tickers '{ticker}' --accept-implausible",
        )
        for security_id, ticker, day, what, is_imported in rows.fetchall()
    ]
    reconcile_issues(conn, DOUBTFUL, issues, "a sound answer has come")
