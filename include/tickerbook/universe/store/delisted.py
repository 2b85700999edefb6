"""The vendors' rows about delisted securities. A row that a vendor drops stays, since the dead do not come back."""

from collections.abc import Collection, Sequence

from tickerbook.universe.identity.delisted import DelistedListing, with_keys
from tickerbook.warehouse.connection import Connection, copy_rows, scalar

# The fields up to `key` are stored. The FIGIs after it are joined on from OpenFIGI's answers.
_STORED = DelistedListing._fields[: DelistedListing._fields.index("key") + 1]


def stored_delisted(conn: Connection, tickers: Collection[str] | None = None) -> list[DelistedListing]:
    """The stored rows with their FIGIs: all of them, or those of some tickers.

    With `tickers`, a ticker is left out if one of its ISINs also stands under another ticker, in a vendor's row or in
    an era outside `tickers`. Its rows can be judged only together with that other ticker.
    """
    rows = conn.execute(
        f"""SELECT {", ".join(f"f.{column}" for column in _STORED)}, a.figi, a.share_class_figi
            FROM universe.former_listings f
            LEFT JOIN universe.figi_answers a ON a.source = 'openfigi_unlisted' AND a.key = f.isin
            WHERE %(is_whole)s OR f.ticker = ANY(%(tickers)s) AND NOT EXISTS (
                SELECT FROM universe.former_listings own WHERE own.ticker = f.ticker AND own.isin IS NOT NULL AND (
                    EXISTS (SELECT FROM universe.former_listings o WHERE o.isin = own.isin AND o.ticker <> own.ticker)
                    OR own.isin IN (SELECT isin FROM universe.era_rows WHERE ticker <> ALL(%(tickers)s))))""",
        {"is_whole": tickers is None, "tickers": list(tickers or ())},
        prepare=False,
    )
    return [DelistedListing(*row) for row in rows.fetchall()]


def delisted_count(conn: Connection, source: str, *, is_etf: bool) -> int:
    """How many rows of ETFs, or of other securities, we hold from a source."""
    query = "SELECT count(*) FROM universe.former_listings WHERE source = %s AND is_etf = %s"
    return int(scalar(conn, query, [source, is_etf]))


def store_delisted(conn: Connection, source: str, read: Sequence[DelistedListing], *, is_etf: bool) -> bool:
    """Store the ETFs, or else the other securities, from a source's whole list. Return whether any row changed."""
    rows = conn.execute(f"SELECT {', '.join(_STORED)} FROM universe.former_listings WHERE source = %s", [source])
    stored = sorted((DelistedListing(*row) for row in rows.fetchall()), key=lambda row: row.key)
    new_or_changed = set(with_keys(stored, read)) - set(stored)
    changed = [row for row in new_or_changed if row.is_etf == is_etf]
    conn.execute("DELETE FROM universe.former_listings WHERE key = ANY(%s)", [[row.key for row in changed]])
    copy_rows(conn, "universe.former_listings", _STORED, (row[: len(_STORED)] for row in changed))
    return bool(changed)
