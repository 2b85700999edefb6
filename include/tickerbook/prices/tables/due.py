"""Which securities' charts are due, and from which day. The work is what is missing, and then each one's turn."""

from collections.abc import Sequence
from datetime import date, datetime, timedelta
from typing import NamedTuple

from tickerbook import clock
from tickerbook.core.asks import Ask, last_asks, rests_until
from tickerbook.prices.rules.market_hours import finished_at, last_finished_day
from tickerbook.prices.sources.yahoo_chart import CHART
from tickerbook.prices.tables.followed import FollowedSecurity, followed_securities, missing_closes, watched_days
from tickerbook.trading_days import trading_day_before
from tickerbook.warehouse.connection import Connection

OVERLAP, ROTATION = timedelta(days=30), timedelta(days=14)
# A night asks for a tenth, so that those of one backfill do not all fall due together.
NIGHTS_IN_ROTATION, FEWEST_IN_A_NIGHT = 10, 200
# Yahoo can serve a history without its dividends, and nothing in the answer shows that.
WHOLE_AGAIN_AFTER = timedelta(weeks=8)


class DueChart(NamedTuple):
    security: FollowedSecurity
    since: date | None  # None is all its history.


def lacking_a_bar(conn: Connection, day: date) -> list[FollowedSecurity]:
    """The listed ones, the largest first."""
    listed = [each for each in followed_securities(conn) if each.valid_to is None]
    query = """SELECT series_id FROM prices.series s WHERE EXISTS (SELECT FROM prices.bars
               WHERE (series_id, day) = (s.series_id, %s))"""
    have = {series_id for (series_id,) in conn.execute(query, [day])}
    return [each for each in listed if each.series_id not in have]


def charts_due(conn: Connection, everyone: Sequence[FollowedSecurity], *, insists: bool) -> list[DueChart]:
    """Departures, then jumps and doubts, then the backfill, then the holes, then the night's share of the rest."""
    last_day = last_finished_day(clock.now().astimezone(clock.NEW_YORK))
    asks = last_asks(conn, CHART.name)
    holes = missing_closes(conn, everyone, watched_days(last_day), but_for_the_screener=True)
    departed, urgent, backfill, with_holes, rest = (list[FollowedSecurity]() for _ in range(5))
    for each in everyone:
        ask, own_holes = asks.get(each.key), holes.get(each.security_id)
        has_missed = ask is not None and ask.outcome != "answered"
        asked_at = _last_asked_at(each, ask)
        is_asked_since_the_close = asked_at >= finished_at(last_day)
        if each.valid_to:
            if has_missed or not each.is_backfilled or clock.new_york_day(asked_at) < each.valid_to:
                departed.append(each)  # Yahoo erases it soon.
        elif not each.is_backfilled:
            backfill.append(each)
        elif (
            has_missed
            or (each.urgent_at and each.urgent_at > asked_at)
            or (
                each.urgent_at and not is_asked_since_the_close and clock.now() >= rests_until(asked_at, each.urgent_at)
            )
        ):
            urgent.append(each)
        elif own_holes and (insists or clock.now() >= rests_until(asked_at, _open_since(own_holes))):
            with_holes.append(each)
        elif not is_asked_since_the_close:
            rest.append(each)
    backfill.sort(key=lambda each: not each.is_new)
    rest.sort(key=lambda each: _last_asked_at(each, asks.get(each.key)))
    overdue = sum(clock.now() - _last_asked_at(each, asks.get(each.key)) >= ROTATION for each in rest)
    in_turn = rest[: max(overdue, len(everyone) // NIGHTS_IN_ROTATION, FEWEST_IN_A_NIGHT)]
    due = [*departed, *urgent, *backfill, *with_holes, *in_turn]
    return [DueChart(each, _first_day_to_ask(each, holes.get(each.security_id, []))) for each in due]


def is_whole_due(security: FollowedSecurity) -> bool:
    """It is, every eight weeks. While an older day is in doubt it is too, at first daily and then ever more seldom."""
    if security.whole_due_at is None or security.asked_whole_at is None or clock.now() >= security.whole_due_at:
        return True
    if security.doubt_day is None or security.urgent_at is None:
        return False
    return clock.now() >= rests_until(security.asked_whole_at, security.urgent_at)


def _last_asked_at(security: FollowedSecurity, ask: Ask | None) -> datetime:
    """Under a new ticker it has no ask, and its last settled day tells."""
    return ask.asked_at if ask else finished_at(security.settled_until or date(1900, 1, 1))


def _open_since(holes: list[date]) -> datetime:
    """When the newest unbroken run of missing days began. A halted stock is so asked for ever more seldom."""
    first, missing = holes[-1], set(holes)
    while trading_day_before(first) in missing:
        first = trading_day_before(first)
    return finished_at(first)


def _first_day_to_ask(security: FollowedSecurity, holes: list[date]) -> date | None:
    """The overlap lets the answer be checked against what is stored, and brings Yahoo's corrections."""
    if not security.is_backfilled or security.settled_until is None:
        return None
    return min([security.settled_until, *holes[:1]]) - OVERLAP
