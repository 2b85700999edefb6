"""The countries that Nasdaq's screener has given some securities, each with the day from which it was known."""

from collections.abc import Sequence

from tickerbook.warehouse.arrays import as_literal
from tickerbook.warehouse.connection import Connection
from tickerbook.warehouse.reader import Frame, as_frame


def screener_countries(conn: Connection, ids: Sequence[int]) -> Frame:
    """Each country that a security was given, by security and day. A file counts for the ticker's holder on its day.

    Only one file a month is read, so a ticker's first holder also gets the last one before we first saw it.
    """
    query = """
        SELECT security_id, seen.day AS known_from, c.country
        FROM universe.eras e JOIN prices.country_spells c ON c.ticker = e.ticker COLLATE "C",
        LATERAL (SELECT CASE WHEN EXISTS (
                     SELECT FROM universe.eras earlier WHERE earlier.ticker = e.ticker
                     AND earlier.catalog IN ('equity', 'etf') AND earlier.valid_from < e.valid_from)
                 THEN e.valid_from ELSE e.valid_from - 31 END AS day) held_from,
        LATERAL (SELECT min(day) AS day FROM prices.country_files
                 WHERE exchange = c.exchange AND day >= greatest(c.valid_from, held_from.day)) seen
        WHERE security_id = ANY(%s::bigint[]) AND e.catalog IN ('equity', 'etf') AND e.valid_from IS NOT NULL
          AND seen.day < least(c.valid_to, e.valid_to, 'infinity')
        ORDER BY security_id, known_from, c.country"""
    return as_frame(conn.execute(query, [as_literal(ids)], prepare=False))
