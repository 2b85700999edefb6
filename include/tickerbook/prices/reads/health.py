"""The prices' line of `tickerbook status`."""

from datetime import timedelta

from tickerbook import clock
from tickerbook.core.health import Health, spec_health
from tickerbook.core.spec import TableSpec
from tickerbook.prices.tables.due import ROTATION, followed
from tickerbook.warehouse.connection import Connection

GRACE = timedelta(days=5)  # A long weekend, and a night more.


def health(conn: Connection, table: TableSpec) -> list[Health]:
    """The closes are as fresh as their last read. The charts are asked one by one, so none of them may be overdue."""
    line = spec_health(conn, table)
    if line.state in ("never landed", "no source"):
        return [line]
    listed = [each for each in followed(conn) if each.valid_to is None]
    # One that failed has been tried, and is the `degraded` issue's.
    tried = [max(filter(None, (each.asked_at, each.failed_at)), default=None) for each in listed]
    waiting = [each for each, moment in zip(listed, tried, strict=True) if moment is None]
    overdue = sum(moment is not None and clock.now() - moment > ROTATION + GRACE for moment in tried)
    overdue += sum(clock.today() - each.valid_from > GRACE or 2 * len(waiting) > len(listed) for each in waiting)
    line = line.noting(f"{len(waiting):,} of {len(listed):,} securities are still to be backfilled" if waiting else "")
    if overdue:
        advice = f"{table.job} goes on with them each evening. To do so now: tickerbook load-prices"
        return [line.turned_stale(f"{overdue:,} securities' charts are overdue: {advice}")]
    return [line]
