"""The prices' line of `tickerbook status`: the closes and the charts that the listed securities lack.

A *chart* is Yahoo's history of one security, and its *backfill* is the first request for all of it. A `Lack` is a count
of what is missing, out of how many, with the share that is tolerated.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date, timedelta

from tickerbook import clock
from tickerbook.core.asks import Ask, last_asks
from tickerbook.core.health import Health, Lack, table_health
from tickerbook.core.spec import TableSpec
from tickerbook.prices.reads.screener_health import screener_health
from tickerbook.prices.rules.market_hours import finished_at, last_finished_day
from tickerbook.prices.sources.yahoo_chart import CHART
from tickerbook.prices.tables import screener_files
from tickerbook.prices.tables.due import ROTATION
from tickerbook.prices.tables.followed import (
    SHARE_THAT_MAY_LACK_A_CLOSE,
    FollowedSecurity,
    first_night,
    followed_securities,
    missing_closes,
    watched_days,
)
from tickerbook.warehouse.connection import Connection

SCREENER_DAYS = "prices.screener_days"
CHART_GRACE = timedelta(days=5)  # A long weekend, and a night more.


def health(conn: Connection, table: TableSpec) -> list[Health]:
    """The status of one of the prices' tables, with what it lacks."""
    if table.name == SCREENER_DAYS:
        return screener_health(conn, table)
    line = table_health(conn, table.name)
    has_charts = CHART.name not in line.left_out
    if has_charts and line.state == "no source":  # The quotes are switched off, and the charts have the same days.
        line = replace(line, state="fresh")
    if line.state == "never landed" and (until := screener_files.newest_day(conn)):
        return [line.noting(f"the screener's files are read until {until}, and {table.job} has yet to run")]
    if line.state in ("never landed", "no source"):
        return [line]
    assert table.schedule
    due_day = last_finished_day(table.schedule.due(clock.now()))
    listed = [each for each in followed_securities(conn) if each.valid_to is None]
    asks = last_asks(conn, CHART.name)
    lacks = _missing_closes(conn, listed, asks, due_day, has_charts=has_charts)
    if has_charts:
        lacks += _missing_charts(listed, asks, due_day)
    else:
        line = line.noting(
            "without Yahoo's charts, listed securities' quotes stay provisional and lack their dividends"
        )
    if any(lack.is_too_much for lack in lacks):
        line = line.noting("to ask now: tickerbook load-prices")
    return [line.lacking(*lacks)]


def _missing_closes(
    conn: Connection, listed: Sequence[FollowedSecurity], asks: Mapping[str, Ask], due_day: date, *, has_charts: bool
) -> list[Lack]:
    """Count the missing closes of two days: the day that lacks the largest share, and the newest that lacks any.

    A close counts as missing from `due_day` back, by when its evening's run should have landed, or once the security's
    chart has been asked for it.
    """
    since = None if has_charts else first_night(conn)
    days = watched_days(last_finished_day(clock.now().astimezone(clock.NEW_YORK)), since)
    if not has_charts:  # Nothing can then bring the days before a security's first bar.
        listed = [each._replace(listed_from=max(each.listed_from, each.first_day or due_day)) for each in listed]
    holes = missing_closes(conn, listed, days)
    lacking = Counter[date]()
    for each in listed:
        ask = asks.get(each.key)
        for day in holes.get(each.security_id, ()):
            if day <= due_day or (ask and ask.asked_at >= finished_at(day)):
                lacking[day] += 1
    if not lacking:
        return []
    lacks = {}
    for day, count in lacking.items():
        listed_then = sum(each.listed_from <= day for each in listed)
        lacks[day] = Lack(count, listed_then, f"securities lack the close of {day}", SHARE_THAT_MAY_LACK_A_CLOSE)
    worst = max(lacks, key=lambda day: (lacks[day].missing / lacks[day].of, day))
    newest = max(lacks)
    return [lacks[day] for day in sorted({worst, newest}, reverse=True)]


def _missing_charts(listed: Sequence[FollowedSecurity], asks: Mapping[str, Ask], due_day: date) -> list[Lack]:
    """Count the securities that still wait for their backfill, and those whose chart is overdue.

    Only a chart brings the history and the dividends, and settles the evenings' closes.
    """
    waiting = 0
    overdue = 0
    for each in listed:
        ask = asks.get(each.key)
        if not each.is_backfilled:
            waiting += 1
            continue
        keeps_missing = ask and ask.missed_since and clock.now() - ask.missed_since > CHART_GRACE
        is_behind = each.settled_until and clock.today() - each.settled_until > ROTATION + CHART_GRACE
        # The vendor can go on answering with a chart whose last bar stays the same.
        is_frozen = ask and ask.answered_at and ask.answered_at.date() - (each.settled_until or date.min) > CHART_GRACE
        if keeps_missing or is_behind or is_frozen:
            overdue += 1
    # A new listing waits for the evening's run, however few the others are.
    excused = sum(each.is_new and each.valid_from > due_day and not each.is_backfilled for each in listed)
    tolerated = SHARE_THAT_MAY_LACK_A_CLOSE + excused / max(1, len(listed))
    return [
        Lack(waiting, len(listed), "securities are still to be backfilled", tolerated),
        Lack(overdue, len(listed), "securities' charts are overdue", SHARE_THAT_MAY_LACK_A_CLOSE),
    ]
