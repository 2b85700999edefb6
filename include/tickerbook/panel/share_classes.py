"""Issuers with several classes of stock: which class carries the market value, and where the classes' prices clash.

The filings give one count for all of an issuer's classes. So one class, the *main* one, carries the whole issuer's
value, and the count is of use only if the classes trade at about one price, as GOOG and GOOGL do.
"""

import numpy as np
import pandas as pd

from tickerbook.panel.market import MarketColumns
from tickerbook.panel.rows import PanelRows
from tickerbook.timelines import Array

STOCK_KINDS = ["common", "adr"]
WIDEST_BETWEEN_CLASSES = 2  # Classes whose prices are more times apart than this are unlike.
# A class is thin where another has this many times its dollar volume. A day's volume counts as a round lot at least,
# so that a dear class, such as BRK.A, is not thin on a day when few of its shares trade.
THIN_BESIDE, ROUND_LOT = 100, 100
# How many times apart the screener's counts of two tracking stocks are. Closer counts are one count for two classes.
# Counts that are further apart are one company's in two units, as with Berkshire.
TRACKING_STOCKS_APART = (1.2, 100)

# The columns that group a day's classes. An issuer with tracking stocks has several stocks, each with its classes.
_ONE_ISSUER = ["issuer", "day"]
_ONE_STOCK = [*_ONE_ISSUER, "stock"]


def find_classes(rows: PanelRows, market: MarketColumns) -> pd.DataFrame:
    """The rows whose issuer has another class on their day, with `issuer`, `day`, `close` and `volume`.

    The index has their places among all the rows.
    """
    if not rows.has_classes:
        return pd.DataFrame()
    details = rows.details
    may_have_others = np.isin(rows.ids, rows.roster.classes["security_id"])
    places = np.flatnonzero(may_have_others & (details["issuer"] >= 0) & details["kind"].isin(STOCK_KINDS))
    columns = {
        "issuer": details["issuer"].to_numpy()[places],
        "day": rows.day_numbers[places],
        "close": market.bars["close"][places],
        "volume": market.bars["volume"][places],
    }
    stocks = pd.DataFrame(columns, index=places)
    return stocks[stocks.duplicated(_ONE_ISSUER, keep=False)]


def may_be_counted_in_another_class(classes: pd.DataFrame, is_absurd: Array, is_denied: Array) -> pd.Series:
    """For each class, whether its issuer's count may be in the shares of another class, which has another price.

    A filing does not say which class its count is in, and one BRK.A is 1,500 BRK.B. But no company counts itself in a
    class that hardly trades, so such a class does not spoil the others, unless their count looks wrong: `is_absurd`
    beside the issuer's assets, or `is_denied` by the screener's count.
    """
    is_thin = _are_thin(classes)
    differ_with_the_thin = _differ_in_price(classes)
    differ_without_the_thin = _differ_in_price(classes.assign(close=classes["close"].mask(is_thin)))
    one_lacks_a_close = classes["close"].isna().groupby([classes["issuer"], classes["day"]]).transform("any")
    return (
        differ_without_the_thin
        | (differ_with_the_thin & (is_thin | is_absurd | is_denied))
        | (one_lacks_a_close & is_absurd)
    )


def minor_classes(classes: pd.DataFrame, rows: PanelRows, market: MarketColumns, screener_counts: Array) -> pd.Index:
    """The places of the rows whose issuer's value stands under another class.

    Only the classes that the caller asked for compete, so a panel of GOOG alone has Alphabet's value under GOOG.
    """
    classes = classes[rows.is_asked_for[classes.index]].join(rows.details[["ticker", "is_class_a"]])
    classes = classes.assign(
        close=classes["close"].mask(market.is_disputed[classes.index]),
        stock=_number_stocks(classes.assign(shares=screener_counts[classes.index])),
    )
    ranked = _main_class_first(classes)
    return ranked.index[ranked.duplicated(_ONE_STOCK)]


def _are_thin(classes: pd.DataFrame) -> pd.Series:
    """Whether each class hardly traded, beside its issuer's busiest class. One whose volume is unknown is not thin."""
    traded = classes["close"] * classes["volume"]
    most_traded = traded.groupby([classes["issuer"], classes["day"]]).transform("max")
    at_least_a_lot = classes["close"] * classes["volume"].clip(lower=ROUND_LOT)
    return most_traded > THIN_BESIDE * at_least_a_lot


def _differ_in_price(classes: pd.DataFrame) -> pd.Series:
    """For each class, whether its issuer's dearest class costs far more than its cheapest."""
    closes = classes.groupby(_ONE_ISSUER)["close"]
    return closes.transform("max") > WIDEST_BETWEEN_CLASSES * closes.transform("min")


def _main_class_first(classes: pd.DataFrame) -> pd.DataFrame:
    """Sort the classes so that each stock's main class comes first.

    That is class A, or else the shortest ticker, unless another class traded twice as much, or alone has a close.
    """
    classes = classes.assign(is_class_a=classes["is_class_a"].fillna(False), length=classes["ticker"].str.len())
    by_name = classes.sort_values(["is_class_a", "length", "ticker"], ascending=[False, True, True])
    is_first_by_name = ~by_name.duplicated(_ONE_STOCK)
    traded = (by_name["close"] * by_name["volume"]).fillna(0)
    by_name = by_name.assign(has_close=by_name["close"].notna(), weight=traded.mask(is_first_by_name, 2 * traded))
    return by_name.sort_values(["has_close", "weight"], ascending=False, kind="stable")


def _number_stocks(classes: pd.DataFrame) -> pd.Series:
    """Number each issuer's tracking stocks from 0, so that each gets a market value.

    Liberty Media had three in 2022, each with several classes. The screener gives each stock a count of its own.
    """
    classes = classes.sort_values([*_ONE_ISSUER, "shares"])
    step = classes["shares"] / classes.groupby(_ONE_ISSUER)["shares"].shift()
    return classes.assign(is_another=step.between(*TRACKING_STOCKS_APART)).groupby(_ONE_ISSUER)["is_another"].cumsum()
