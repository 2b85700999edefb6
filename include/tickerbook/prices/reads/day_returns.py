"""The return of one trading day each, for many securities whose days all differ."""

import numpy as np
import pandas as pd

from tickerbook.prices.reads.closes import NULL_TOTAL_RETURN
from tickerbook.prices.reads.series import OwnedSeries
from tickerbook.prices.rules.bars import Mark
from tickerbook.timelines import NOT_FOUND, Array, Timeline, with_blank
from tickerbook.trading_days import trading_day_before
from tickerbook.warehouse.arrays import as_literal

DAY_RETURN = np.dtype([("value", "f8"), ("has_closes", "?"), ("is_price_only", "?")])
_BAR = np.dtype([("security_id", "i8"), ("day", "M8[D]"), ("value", "f8"), ("marks", "i2")])
# LIMIT keeps each a look-up by index. As joins they are planned as scans of every bar.
_WITH_THEIR_EVES = """
    SELECT asked.series_id, asked.day, (b.close + coalesce(p.amount, 0)) / b.base - 1 AS value, b.marks
    FROM unnest(%(each)s::int[], %(days)s::date[], %(eves)s::date[]) AS asked (series_id, day, eve)
    CROSS JOIN LATERAL (SELECT * FROM prices.bars WHERE (series_id, day) = (asked.series_id, asked.day) LIMIT 1) b
    CROSS JOIN LATERAL (SELECT FROM prices.bars WHERE (series_id, day) = (asked.series_id, asked.eve) LIMIT 1) eve
    LEFT JOIN LATERAL (
        SELECT * FROM prices.payouts WHERE (series_id, day) = (asked.series_id, asked.day) LIMIT 1) p ON true"""


def day_returns(series: OwnedSeries, ids: Array, days: Array) -> Array:
    """The total return, or the price's where dividends are unknown. NaN where in doubt, or without both closes."""
    owners = pd.DataFrame({name: series.spans[name] for name in ("security_id", "series_id")})
    asked = pd.DataFrame({"security_id": ids, "day": days}).dropna().drop_duplicates().merge(owners)
    asked_days = asked["day"].to_numpy("M8[D]").tolist()
    params = {"each": asked["series_id"].tolist(), "days": asked_days, "eves": map(trading_day_before, asked_days)}
    bars = series.read(_WITH_THEIR_EVES, {name: as_literal(values) for name, values in params.items()}, _BAR)
    places = Timeline(bars["security_id"], bars["day"]).on(ids, days)
    own, found = np.take(with_blank(bars), places), np.empty(len(ids), DAY_RETURN)
    is_a_seam = Timeline(series.seams["security_id"], series.seams["day"]).on(ids, days) != NOT_FOUND
    found["value"] = np.where(is_a_seam | (own["marks"] & NULL_TOTAL_RETURN > 0), np.nan, own["value"])
    found["has_closes"], found["is_price_only"] = places != NOT_FOUND, own["marks"] & Mark.DIVIDENDS_UNKNOWN > 0
    return found
