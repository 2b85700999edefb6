"""What a security traded at after it left, from the fails-to-deliver files, which follow its CUSIP over the counter."""

import math
from collections.abc import Collection, Iterator
from datetime import date, timedelta
from typing import NamedTuple

from tickerbook.core.collecting import archived_requests
from tickerbook.progress import Progress
from tickerbook.universe.fails.files import FailsFile, read_file
from tickerbook.universe.fails.missing import FAILS_NAME, period_of_day, period_of_path
from tickerbook.warehouse import pulls
from tickerbook.warehouse.connection import Connection, copy_rows

WATCHED_FOR = timedelta(days=45)  # About 30 trading days. `52_exits.sql` looks no further.


class LaterPrice(NamedTuple):
    cusip: str
    settled_on: date
    symbol: str
    price: float
    pull_id: int


def write_later_prices(conn: Connection) -> int:
    """Read each file whose half month has gained or lost a departure since it was last read. Count those files."""
    departures = conn.execute(
        "SELECT cusip, left_on FROM universe.departures WHERE cusip IS NOT NULL AND left_on IS NOT NULL"
    ).fetchall()
    read_for: dict[int, list[str]] = dict(conn.execute("TABLE universe.fails_price_files").fetchall())
    due = {}
    for path, pull_id in archived_requests(conn, FAILS_NAME).items():
        period = period_of_path(path)
        cusips = sorted({cusip for cusip, day in departures if period_of_day(day) <= period <= day + WATCHED_FOR})
        if cusips != read_for.get(pull_id, []):
            due[pull_id] = cusips
    for pull_id, cusips in Progress("fails files read for prices").through(list(due.items())):
        pull = pulls.load(conn, pull_id)
        conn.execute("DELETE FROM universe.fails_price_files WHERE pull_id = %s", [pull_id])
        conn.execute("INSERT INTO universe.fails_price_files VALUES (%s, %s)", [pull_id, cusips])
        prices = _prices(read_file(pull.body, period_of_path(pull.request)), set(cusips), pull_id)
        copy_rows(conn, "universe.fails_prices", LaterPrice._fields, prices)
    return len(due)


def _prices(file: FailsFile, cusips: Collection[str], pull_id: int) -> Iterator[LaterPrice]:
    for day, cusip, symbol, _, _, written in file.rows():
        if cusip not in cusips:
            continue
        try:
            price, settled_on = float(written), date.fromisoformat(day)
        except ValueError:  # A dot stands for no price.
            continue
        if 0 < price < math.inf:
            yield LaterPrice(cusip, settled_on, symbol, price, pull_id)
