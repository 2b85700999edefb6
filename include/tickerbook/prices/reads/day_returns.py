"""The return of one trading day each, for many securities whose days all differ."""

import numpy as np
import pandas as pd

from tickerbook.prices.reads.series import OwnedSeries
from tickerbook.prices.rules.bars import MARKS_OF_DOUBT, Mark
from tickerbook.timelines import NOT_FOUND, Array, Timeline, with_blank
from tickerbook.trading_days import trading_day_before
from tickerbook.warehouse.arrays import as_literal

DAY_RETURN = np.dtype([("value", "f8"), ("has_closes", "?"), ("is_price_only", "?")])
_BAR = np.dtype([("security_id", "i8"), ("day", "M8[D]"), ("value", "f8"), ("marks", "i2")])
# LIMIT keeps each a look-up by index. As joins they are planned as scans of every bar.
_RETURNS_WITH_BOTH_CLOSES = """
    SELECT asked.series_id, asked.day, (b.close + coalesce(p.amount, 0)) / b.base - 1 AS value, b.marks
    FROM unnest(%(each)s::int[], %(days)s::date[], %(days_before)s::date[]) AS asked (series_id, day, day_before)
    CROSS JOIN LATERAL (SELECT * FROM prices.bars WHERE (series_id, day) = (asked.series_id, asked.day) LIMIT 1) b
    CROSS JOIN LATERAL (
        SELECT FROM prices.bars WHERE (series_id, day) = (asked.series_id, asked.day_before) LIMIT 1) day_before
    LEFT JOIN LATERAL (
        SELECT * FROM prices.payouts WHERE (series_id, day) = (asked.series_id, asked.day) LIMIT 1) p ON true"""


def day_returns(series: OwnedSeries, ids: Array, days: Array) -> Array:
    """Each security's total return on its day, or its price's return where the dividends are unknown.

    It is NaN where it is in doubt, on the first day of a listing, and without the closes of both that day and the one
    before.
    """
    owners = pd.DataFrame({name: series.ownerships[name] for name in ("security_id", "series_id")})
    asked = pd.DataFrame({"security_id": ids, "day": days}).dropna().drop_duplicates().merge(owners)
    asked_days = asked["day"].to_numpy("M8[D]").tolist()
    params = {
        "each": asked["series_id"].tolist(),
        "days": asked_days,
        "days_before": map(trading_day_before, asked_days),
    }
    bars = series.read(_RETURNS_WITH_BOTH_CLOSES, {name: as_literal(values) for name, values in params.items()}, _BAR)
    places = Timeline(bars["security_id"], bars["day"]).on(ids, days)
    own = np.take(with_blank(bars), places)
    found = np.empty(len(ids), DAY_RETURN)
    is_a_listing = Timeline(series.listing_bars["security_id"], series.listing_bars["day"]).on(ids, days) != NOT_FOUND
    found["value"] = np.where(is_a_listing | (own["marks"] & MARKS_OF_DOUBT > 0), np.nan, own["value"])
    found["has_closes"] = places != NOT_FOUND
    found["is_price_only"] = own["marks"] & Mark.DIVIDENDS_UNKNOWN > 0
    return found
