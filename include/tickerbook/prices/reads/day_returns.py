"""The return of one trading day each, for many securities whose days all differ."""

import numpy as np

from tickerbook.timelines import Array, Timeline, in_order, with_blank
from tickerbook.trading_days import trading_day_before
from tickerbook.warehouse.arrays import read_array
from tickerbook.warehouse.connection import Connection

DAY_RETURN = np.dtype(
    [("security_id", "i8"), ("day", "M8[D]"), ("value", "f8"), ("has_closes", "?"), ("is_price_only", "?")]
)


def day_returns(conn: Connection, ids: Array, days: Array) -> Array:
    """The total return, or the price's where dividends are unknown. NaN where in doubt, or without both closes."""
    is_dated = ~np.isnat(days)
    pairs = np.unique(np.stack([ids[is_dated], days[is_dated].astype("int64")]), axis=1)
    asked = pairs[1].astype("M8[D]").tolist()
    query = """
        SELECT security_id, day, true AS has_closes, reason IS NOT DISTINCT FROM 'dividends unknown' AS is_price_only,
               coalesce(CASE WHEN reason = 'dividends unknown' THEN price_return ELSE total_return END, 'NaN') AS value
        FROM unnest(%b::bigint[], %b::date[], %b::date[]) asked (security_id, day, eve)
        JOIN prices.returns USING (security_id, day)
        WHERE (security_id, eve) IN (
            SELECT security_id, day FROM unnest(%b::bigint[], %b::date[]) asked (security_id, day)
            JOIN prices.daily USING (security_id, day))"""
    owners, eves = pairs[0].tolist(), list(map(trading_day_before, asked))
    found = in_order(read_array(conn, query, [owners, asked, eves, owners, eves], DAY_RETURN), "security_id", "day")
    return np.take(with_blank(found), Timeline(found["security_id"], found["day"]).on(ids, days))
