"""Which securities' charts are due, and from which day. The work is what is missing, and then each one's turn.

A *chart* is Yahoo's history of one security. Its *backfill* is the first request for all of it. A *hole* is a recent
trading day without a close. A request that has brought nothing *rests* before it is made again, for ever longer.
"""

from collections.abc import Mapping, Sequence
from datetime import date, datetime, timedelta
from typing import NamedTuple

from tickerbook import clock
from tickerbook.core.asks import Ask, last_asks, rests_until
from tickerbook.prices.rules.market_hours import finished_at, last_finished_day
from tickerbook.prices.sources.yahoo_chart import CHART
from tickerbook.prices.tables.followed import FollowedSecurity, followed_securities, missing_closes, watched_days
from tickerbook.trading_days import trading_day_before
from tickerbook.warehouse.connection import Connection

OVERLAP = timedelta(days=30)  # A chart is asked for from this long before the first day that we lack.
ROTATION = timedelta(days=14)  # Each security's chart is asked for at least this often.
# A night asks for a tenth, so that those of one backfill do not all fall due together.
NIGHTS_IN_ROTATION = 10
FEWEST_IN_A_NIGHT = 200
# Yahoo can serve a history without its dividends, and nothing in the answer shows that.
WHOLE_AGAIN_AFTER = timedelta(weeks=8)


class DueChart(NamedTuple):
    security: FollowedSecurity
    since: date | None  # None is all its history.


def lacking_a_bar(conn: Connection, day: date) -> list[FollowedSecurity]:
    """The followed securities that are listed and have no bar for a day, the largest first."""
    listed = [each for each in followed_securities(conn) if each.valid_to is None]
    query = """SELECT series_id FROM prices.series s WHERE EXISTS (SELECT FROM prices.bars
               WHERE (series_id, day) = (s.series_id, %s))"""
    have = {series_id for (series_id,) in conn.execute(query, [day])}
    return [each for each in listed if each.series_id not in have]


def charts_due(conn: Connection, everyone: Sequence[FollowedSecurity], *, insists: bool) -> list[DueChart]:
    """The charts to ask for, in order. With `insists`, a security with a hole does not rest.

    First come the securities that have left, since Yahoo soon erases those. Then come the jumps and doubts, the
    backfill, the holes, and the night's share of all the others.
    """
    last_day = last_finished_day(clock.now().astimezone(clock.NEW_YORK))
    asks = last_asks(conn, CHART.name)
    holes = missing_closes(conn, everyone, watched_days(last_day), ignores_screener=True)
    departed, urgent, backfill, with_holes, others = (list[FollowedSecurity]() for _ in range(5))
    for each in everyone:
        ask = asks.get(each.key)
        its_holes = holes.get(each.security_id)
        has_missed = ask is not None and ask.outcome != "answered"
        asked_at = _last_asked_at(each, ask)
        is_asked_since_the_close = asked_at >= finished_at(last_day)
        if each.valid_to:
            if has_missed or not each.is_backfilled or clock.new_york_day(asked_at) < each.valid_to:
                departed.append(each)
        elif not each.is_backfilled:
            backfill.append(each)
        elif has_missed or _is_urgent_now(each, asked_at, is_asked_since_the_close):
            urgent.append(each)
        elif its_holes and (insists or clock.now() >= rests_until(asked_at, _open_since(its_holes))):
            with_holes.append(each)
        elif not is_asked_since_the_close:
            others.append(each)
    backfill.sort(key=lambda each: not each.is_new)  # New listings first, and then still the largest first.
    due = [*departed, *urgent, *backfill, *with_holes, *_in_turn(others, asks, followed_count=len(everyone))]
    return [DueChart(each, _first_day_to_ask(each, holes.get(each.security_id, []))) for each in due]


def _is_urgent_now(security: FollowedSecurity, asked_at: datetime, is_asked_since_the_close: bool) -> bool:
    """Whether a jump or a doubt calls for a chart: at once if it is new, and then at most once a day, between rests."""
    if security.urgent_at is None:
        return False
    if security.urgent_at > asked_at:
        return True
    return not is_asked_since_the_close and clock.now() >= rests_until(asked_at, security.urgent_at)


def _in_turn(
    securities: list[FollowedSecurity], asks: Mapping[str, Ask], followed_count: int
) -> list[FollowedSecurity]:
    """Tonight's share of the securities that lack nothing: those asked for longest ago, and all that are overdue."""

    def asked_at(security: FollowedSecurity) -> datetime:
        return _last_asked_at(security, asks.get(security.key))

    overdue = sum(clock.now() - asked_at(each) >= ROTATION for each in securities)
    count = max(overdue, followed_count // NIGHTS_IN_ROTATION, FEWEST_IN_A_NIGHT)
    return sorted(securities, key=asked_at)[:count]


def is_whole_due(security: FollowedSecurity) -> bool:
    """Whether a security's whole history is to be asked for again, as it is every eight weeks.

    While one of its days is in doubt, it is also asked for daily at first, and then ever more seldom.
    """
    if security.whole_due_at is None or security.asked_whole_at is None or clock.now() >= security.whole_due_at:
        return True
    if security.doubt_day is None or security.urgent_at is None:
        return False
    return clock.now() >= rests_until(security.asked_whole_at, security.urgent_at)


def _last_asked_at(security: FollowedSecurity, ask: Ask | None) -> datetime:
    """When a security's chart was last asked for. Under a new ticker that is unknown, so its last day stands in."""
    return ask.asked_at if ask else finished_at(security.settled_until or date(1900, 1, 1))


def _open_since(holes: list[date]) -> datetime:
    """When the newest unbroken run of missing days began. A halted stock is so asked for ever more seldom."""
    first = holes[-1]
    missing = set(holes)
    while trading_day_before(first) in missing:
        first = trading_day_before(first)
    return finished_at(first)


def _first_day_to_ask(security: FollowedSecurity, holes: list[date]) -> date | None:
    """The day from which to ask for a chart, or None for all its history.

    The overlap lets the answer be checked against what is stored, and brings Yahoo's corrections.
    """
    if not security.is_backfilled or security.settled_until is None:
        return None
    return min([security.settled_until, *holes[:1]]) - OVERLAP
