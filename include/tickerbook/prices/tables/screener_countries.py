"""The country that the screener gives each ticker, from each exchange's first file of each month."""

from collections.abc import Mapping
from datetime import date
from typing import NamedTuple

from psycopg.rows import class_row

from tickerbook.warehouse.connection import Connection, copy_rows


class CountryFile(NamedTuple):
    exchange: int
    day: date
    pull_id: int
    blob: str


def files_due(conn: Connection, source: int) -> list[CountryFile]:
    """The files whose countries are still to be read, oldest first.

    Each file is stored as a change to the one before. So where an earlier month has been loaded since, or a file has
    been retracted, all that was read from that day on is forgotten and is due again.
    """
    wanted = """SELECT DISTINCT ON (exchange, date_trunc('month', day)) exchange, day, pull_id
                FROM prices.screener_files WHERE source = %(source)s AND pull_id NOT IN (TABLE ops.retracted_pulls)
                ORDER BY exchange, date_trunc('month', day), day"""
    # The first day on which the files that are wanted differ from those that were read.
    query = f"""SELECT min(day) FROM ({wanted}) w FULL JOIN prices.country_files r USING (exchange, day, pull_id)
                WHERE w.day IS NULL OR r.day IS NULL"""
    ((since,),) = conn.execute(query, {"source": source}).fetchall()
    if since is None:
        return []
    conn.execute("DELETE FROM prices.country_files WHERE day >= %s", [since])
    conn.execute("DELETE FROM prices.country_spells WHERE valid_from >= %s", [since])
    conn.execute("UPDATE prices.country_spells SET valid_to = NULL WHERE valid_to >= %s", [since])
    query = f"""SELECT exchange, w.day, pull_id, split_part(request, '@', 2) AS blob
                FROM ({wanted}) w JOIN ops.pulls USING (pull_id) WHERE w.day >= %(since)s ORDER BY w.day, exchange"""
    cursor = conn.cursor(row_factory=class_row(CountryFile))
    return cursor.execute(query, {"source": source, "since": since}).fetchall()


def newest_countries(conn: Connection, exchange: int) -> dict[str, str]:
    """Each ticker's country, as in the exchange's last file that was read."""
    query = "SELECT ticker, country FROM prices.country_spells WHERE exchange = %s AND valid_to IS NULL"
    return dict(conn.execute(query, [exchange]).fetchall())


def add_file(conn: Connection, file: CountryFile, before: Mapping[str, str], countries: Mapping[str, str]) -> None:
    """Store a file's countries as changes to those of the file `before`, and record that it has been read."""
    ended = [ticker for ticker, country in before.items() if countries.get(ticker) != country]
    conn.execute(
        """UPDATE prices.country_spells SET valid_to = %s
           WHERE ticker = ANY(%s) AND exchange = %s AND valid_to IS NULL""",
        [file.day, ended, file.exchange],
    )
    begun = [
        (ticker, file.exchange, file.day, country)
        for ticker, country in countries.items()
        if before.get(ticker) != country
    ]
    copy_rows(conn, "prices.country_spells", ("ticker", "exchange", "valid_from", "country"), begun)
    conn.execute("INSERT INTO prices.country_files VALUES (%s, %s, %s)", [file.exchange, file.day, file.pull_id])
