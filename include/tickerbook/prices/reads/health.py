"""The prices' line of `tickerbook status`: the closes and the settled charts that the listed securities lack."""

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
    TOLERATED,
    FollowedSecurity,
    first_night,
    followed_securities,
    missing_closes,
    watched_days,
)
from tickerbook.warehouse.connection import Connection

SCREENER_DAYS = "prices.screener_days"
GRACE = timedelta(days=5)  # A long weekend, and a night more.


def health(conn: Connection, table: TableSpec) -> list[Health]:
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
    listed, asks = [each for each in followed_securities(conn) if each.valid_to is None], last_asks(conn, CHART.name)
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
    """The worst day's, and the newest that is missing.

    A close counts as missing once its evening's grace is over, or once the security's chart has been asked for it.
    """
    since = None if has_charts else first_night(conn)
    days = watched_days(last_finished_day(clock.now().astimezone(clock.NEW_YORK)), since)
    if not has_charts:  # Nothing can then bring the days before a security's first bar.
        listed = [each._replace(listed_from=max(each.listed_from, each.first_day or due_day)) for each in listed]
    holes, lacking = missing_closes(conn, listed, days), Counter[date]()
    for each in listed:
        ask = asks.get(each.key)
        for day in holes.get(each.security_id, ()):
            if day <= due_day or (ask and ask.asked_at >= finished_at(day)):
                lacking[day] += 1
    if not lacking:
        return []
    lacks = {
        day: Lack(
            count, sum(each.listed_from <= day for each in listed), f"securities lack the close of {day}", TOLERATED
        )
        for day, count in lacking.items()
    }
    worst = max(lacks, key=lambda day: (lacks[day].missing / lacks[day].of, day))
    return [lacks[day] for day in sorted({worst, max(lacks)}, reverse=True)]


def _missing_charts(listed: Sequence[FollowedSecurity], asks: Mapping[str, Ask], due_day: date) -> list[Lack]:
    """Only a chart brings the history and the dividends, and settles the evenings' closes."""
    waiting, overdue = 0, 0
    for each in listed:
        ask = asks.get(each.key)
        if not each.is_backfilled:
            waiting += 1
            continue
        keeps_missing = ask and ask.missed_since and clock.now() - ask.missed_since > GRACE
        is_behind = each.settled_until and clock.today() - each.settled_until > ROTATION + GRACE
        # The vendor can go on answering with a chart whose last bar stays the same.
        is_frozen = ask and ask.answered_at and ask.answered_at.date() - (each.settled_until or date.min) > GRACE
        if keeps_missing or is_behind or is_frozen:
            overdue += 1
    # A new listing waits for the evening's run, however few the others are.
    excused = sum(each.is_new and each.valid_from > due_day and not each.is_backfilled for each in listed)
    tolerated = TOLERATED + excused / max(1, len(listed))
    return [
        Lack(waiting, len(listed), "securities are still to be backfilled", tolerated),
        Lack(overdue, len(listed), "securities' charts are overdue", TOLERATED),
    ]
