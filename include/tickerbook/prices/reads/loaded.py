"""How far prices are loaded, for a reader's warnings."""

from datetime import date

from tickerbook.prices.reads.series import OWN, OwnedSeries
from tickerbook.warehouse.connection import Connection, scalar


def loaded_until(conn: Connection, day: date = date.max) -> date | None:
    """The last day that any security has a bar for, or `day` if that is earlier, which is far quicker to find."""
    last_bar = "(SELECT max(day) FROM prices.bars WHERE series_id = s.series_id)"
    if day < date.max and scalar(conn, f"SELECT true FROM prices.series s WHERE {last_bar} >= %s LIMIT 1", [day]):
        return day
    last_day: date | None = scalar(conn, f"SELECT max({last_bar}) FROM prices.series s")
    return last_day


def first_screener_day(conn: Connection) -> date | None:
    """The first day that the archive of Nasdaq's screener has given. From then on, departed companies have prices."""
    day: date | None = scalar(conn, "SELECT min(day) FROM prices.screener_days WHERE NOT is_live")
    return day


def series_waiting(conn: Connection) -> int:
    """Count the series that a load of the screener, under way or stopped, has yet to give their rows."""
    return int(scalar(conn, "SELECT count(*) FROM prices.series WHERE screener_due_from IS NOT NULL"))


def first_provisional_day(series: OwnedSeries, until: date) -> date | None:
    """The first day, up to `until`, on which any of these series still has only an evening's quote.

    Such a bar is looked for only from a series' first stored quote on, and after its vendor's history ends.
    """
    query = f"""SELECT min(b.day) FROM prices.series s
                JOIN (SELECT series_id, min(day) AS quoted_from FROM prices.quotes WHERE {OWN} GROUP BY 1) q
                    USING (series_id),
                LATERAL (SELECT day FROM prices.bars WHERE series_id = s.series_id
                         AND source = ANY(ARRAY(TABLE prices.provisional_sources))
                         AND day >= greatest(s.settled_until + 1, quoted_from) ORDER BY day LIMIT 1) b
                WHERE b.day <= %(until)s"""
    cursor = series.conn.execute(query, {"series": series.literal, "until": until}, prepare=False)
    [(day,)] = cursor.fetchall()
    return day if isinstance(day, date) else None
