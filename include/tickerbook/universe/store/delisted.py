"""The vendors' rows about delisted securities. A row that a vendor drops stays, since the dead do not come back."""

from collections.abc import Collection, Sequence

from tickerbook.universe.identity.delisted import DelistedListing, with_keys
from tickerbook.warehouse.connection import Connection, copy_rows, scalar

_STORED = DelistedListing._fields[: DelistedListing._fields.index("key") + 1]


def stored_delisted(conn: Connection, tickers: Collection[str] | None = None) -> list[DelistedListing]:
    """With `tickers`, only the rows that can be judged among those tickers alone."""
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
    query = "SELECT count(*) FROM universe.former_listings WHERE source = %s AND is_etf = %s"
    return int(scalar(conn, query, [source, is_etf]))


def store_delisted(conn: Connection, source: str, read: Sequence[DelistedListing], *, is_etf: bool) -> bool:
    """Store one catalog's rows from a source's whole list, and say if any changed."""
    rows = conn.execute(f"SELECT {', '.join(_STORED)} FROM universe.former_listings WHERE source = %s", [source])
    stored = sorted((DelistedListing(*row) for row in rows.fetchall()), key=lambda row: row.key)
    changed = [row for row in set(with_keys(stored, read)) - set(stored) if row.is_etf == is_etf]
    conn.execute("DELETE FROM universe.former_listings WHERE key = ANY(%s)", [[row.key for row in changed]])
    copy_rows(conn, "universe.former_listings", _STORED, (row[: len(_STORED)] for row in changed))
    return bool(changed)
