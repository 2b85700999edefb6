"""From the shares of a filing to the shares that trade on a day: market values, counts and per-share figures."""

from datetime import date
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from tickerbook.filings.rules.as_of import VERSION
from tickerbook.filings.rules.reports import COVER
from tickerbook.filings.rules.share_counts import EPS_OF, ON_THE_SHEET
from tickerbook.panel.column import SCREENER, Column, Reasons
from tickerbook.panel.fields import FieldFrequency
from tickerbook.panel.filed import Filings
from tickerbook.panel.market import MarketColumns
from tickerbook.panel.rows import PanelRows
from tickerbook.prices.reads.loaded import loaded_until
from tickerbook.timelines import EVER, NEVER, Array, Timeline, with_blank
from tickerbook.warehouse.connection import Connection


class Count(NamedTuple):
    item: str
    frequency: FieldFrequency
    lag: int  # The days before its period's end that it speaks for. An average is of its period's middle.


# The newest count is taken, and of two as new the first. A balance sheet's may lack a small class, so it yields to the
# average of its own quarter. It is all that Alphabet filed until 2024.
COUNTS = (
    Count(COVER, "quarterly", 0),
    Count("shares_basic", "quarterly", 45),
    Count("shares_diluted", "quarterly", 45),
    Count(ON_THE_SHEET, "quarterly", 45),
    Count("shares_basic", "annual", 182),
    Count("shares_diluted", "annual", 182),
)
ITEMS = {count.item for count in COUNTS} | {"total_assets"}
# Days since the count's own day. A foreign filer may report only once a year.
STALE_AFTER, STALE_ABROAD_AFTER = 230, 500
SPLIT_LAG = 7  # Days. A split can take legal effect, and so show in a filing, before it trades.
WIDEST_BETWEEN_CLASSES = 2
# A class is thin where another has this many times its dollar volume. A day's volume counts as a round lot at least,
# so that a dear class, such as BRK.A, is not thin on a day when few of its shares trade.
THIN_BESIDE, ROUND_LOT = 100, 100
TRACKING_STOCKS_APART = (1.2, 100)  # Counts that are further apart are one company's in two units, as with Berkshire.
WIDEST_FROM_ASSETS = 100
# The screener can count one class of several, as a seventeenth of RKT, so only a far larger gap shows a slip.
WIDEST_FROM_THE_SCREENER = 100
# Days around the first filing on a new share basis, within which its split began to trade.
SPLIT_BEFORE_FILING, SPLIT_AFTER_FILING, ONE_QUARTER = 400, 120, 92

# The columns that group a day's classes. An issuer with tracking stocks has several stocks, each with its classes.
_ONE_ISSUER = ["issuer", "day"]
_ONE_STOCK = [*_ONE_ISSUER, "stock"]


class Shares:
    def __init__(self, conn: Connection, rows: PanelRows, filings: Filings, market: MarketColumns) -> None:
        self._conn, self._rows, self._filings, self._market = conn, rows, filings, market
        self._has_close = ~np.isnan(market.bars["close"])

    def market_value(self) -> Column:
        """By the filings' count, or by the screener's where that is missing, absurd, or of other shares than trade."""
        (count, of_the_count), unlike, screened = self._count, dict(self.unlike_the_traded), self._screened
        # A cover page can have a placeholder of 1,000 shares.
        is_absurd = _times_apart(count["value"], screened) > WIDEST_FROM_THE_SCREENER
        not_a_stock = {"not a stock": unlike.pop("not a stock")}
        is_unusable = np.logical_or.reduce([*unlike.values(), *of_the_count.values(), is_absurd])
        is_estimated = is_unusable & ~np.isnan(screened)
        shares = np.where(is_estimated, screened, count["value"])
        reasons = {
            **not_a_stock,
            **{reason: holds & ~is_estimated for reason, holds in unlike.items()},
            **self._market.lacking,
            **self._market.disputed,
            **{reason: holds & ~is_estimated for reason, holds in of_the_count.items()},
            "split missing from the prices": self._lacks_a_later_split,
            "counted under another class": self._are_minor(np.where(is_estimated, screened, np.nan)),
        }
        filed = {name: np.where(is_estimated, np.datetime64("NaT"), count[name]) for name in ("period_end", "filed_on")}
        return Column(
            shares * self._market.bars["close"], reasons, {"shares": shares, **filed}, {SCREENER: is_estimated}
        )

    @cached_property
    def _screened(self) -> Array:
        """The screener's count of each row's shares."""
        return self._market.closes.share_counts(self._rows.ids, self._rows.closes)

    @cached_property
    def _lacks_a_later_split(self) -> Array:
        """The rows before a split that the vendor has adjusted its closes for, and does not list.

        Before a 10 for 1 they are a tenth of those traded. A close that the screener has given or borne out is right.
        """
        ids = self._rows.ids
        is_before_one = self._unlisted_splits.has_any(ids, self._rows.closes - 1, np.full(len(ids), NEVER))
        return np.asarray(is_before_one & ~self._market.bars["is_screened"])

    @cached_property
    def _unlisted_splits(self) -> Timeline:
        """The splits that the filings show, where the prices neither list one nor jump. Each has its filing's day."""
        closes, splits = self._market.closes, self._filings.clear_splits
        ids, filed_on = splits["security_id"], splits["filed_on"]
        after, until = filed_on - SPLIT_BEFORE_FILING, filed_on + SPLIT_AFTER_FILING
        is_hidden = ~closes.steps("ratio").has_any(ids, after, until)
        is_hidden &= ~closes.steps("null_return").has_any(ids, after, until)
        is_hidden &= closes.steps("first_bar").has_any(ids, np.full(len(ids), EVER), filed_on - ONE_QUARTER)
        # A split can be filed some days before it trades.
        if is_hidden.any():
            is_hidden &= filed_on + SPLIT_LAG < np.datetime64(loaded_until(self._conn) or date.min)
        return Timeline(ids[is_hidden], filed_on[is_hidden])

    def since_filing(self, figures: Array, *, is_cover: bool = False) -> tuple[Array, Array]:
        """The day's shares for one of each figure's, and where that is in doubt.

        A statement is restated for the splits until it is filed. A cover page's count is of its own day, or may be.
        """
        ids, today, steps = self._rows.ids, self._rows.closes, self._market.closes.steps
        since = figures["period_end"] if is_cover else figures["filed_on"] - 1
        is_unclear = steps("split").has_any(ids, since, np.minimum(figures["filed_on"] + SPLIT_LAG, today))
        is_unclear |= steps("hidden_split").has_any(ids, since, today)
        is_unclear |= self._unlisted_splits.has_any(ids, figures["filed_on"], today)
        is_ahead = self._filings.showed_a_split(figures["filed_on"])  # It is in new shares that do not trade yet.
        is_ahead &= ~steps("ratio").has_any(ids, since - STALE_ABROAD_AFTER, since) & (not is_cover)
        is_unclear |= (is_ahead | steps("null_return").has_any(ids, since, today)) & self._has_close
        return steps("split").product(ids, since, today), is_unclear & ~np.isnat(since)

    @cached_property
    def unlike_the_traded(self) -> Reasons:
        """The rows whose share may not be the one that the filings count."""
        details, forms = self._rows.details, self._filings.forms
        # The directory calls many depositary shares common stock, as BP's, or nothing, as TSM's.
        may_be_foreign = self._filings.has_filed & (forms != b"10") & (forms != b"40")
        is_depositary = may_be_foreign & ~details["is_named_a_share"].to_numpy(bool, na_value=False)
        return {
            "not a stock": ~details["kind"].isin(["common", "adr"]).to_numpy(),
            "depositary share": is_depositary | details["kind"].isin(["adr"]).to_numpy(),
            "classes differ in price": self._has_unlike_classes,
        }

    @cached_property
    def _count(self) -> tuple[Array, Reasons]:
        """The newest count that can be carried to the day, in that day's shares."""
        rows, filings = self._rows, self._filings
        oldest = rows.closes - np.where(filings.forms == b"10", STALE_AFTER, STALE_ABROAD_AFTER)
        count, counted_on = with_blank(np.empty(0, VERSION)).repeat(len(rows.ids)), rows.closes - 10_000
        has_fresh, has_whole = np.zeros((2, len(rows.ids)), bool)
        for item, frequency, lag in (each for each in COUNTS if filings.has_any(each.item)):
            figures = filings.latest(item, frequency)
            is_usable = figures["period_end"] >= oldest
            has_fresh |= is_usable
            if item in EPS_OF:  # An average over days before the company went public is far too low.
                began = figures["period_start"]
                has_listed_since = self._market.closes.steps("first_bar").has_any(rows.ids, began, rows.closes)
                is_usable &= filings.had_filed(began) | ~has_listed_since
            has_whole |= is_usable
            if (is_newer := is_usable & (figures["period_end"] - lag > counted_on)).any():
                factor, is_unclear = self.since_filing(figures, is_cover=item == COVER)
                figures["value"] *= factor
                is_newer &= ~is_unclear
                np.put(count, np.flatnonzero(is_newer), figures.compress(is_newer))
                counted_on[is_newer] = figures["period_end"][is_newer] - lag
        return count, {
            "no filings": ~filings.has_filed,
            "share count stale or missing": ~has_fresh,
            "share count from before its listing": ~has_whole,
            "split in doubt": np.isnan(count["value"]),
        }

    @cached_property
    def _classes(self) -> pd.DataFrame:
        """The rows of the issuers that have several classes of stock on their day."""
        details, bars = self._rows.details, self._market.bars
        if not self._rows.has_classes:
            return pd.DataFrame()
        may_have_others = np.isin(self._rows.ids, self._rows.roster.classes["security_id"])
        places = np.flatnonzero(may_have_others & (details["issuer"] >= 0) & details["kind"].isin(["common", "adr"]))
        keys = {"issuer": details["issuer"].to_numpy()[places], "day": self._rows.day_numbers[places]}
        stocks = pd.DataFrame(keys | {"close": bars["close"][places], "volume": bars["volume"][places]}, places)
        return stocks[stocks.duplicated(_ONE_ISSUER, keep=False)]

    @cached_property
    def _has_unlike_classes(self) -> Array:
        """The rows whose issuer's count may be in the shares of another class, which has another price.

        A filing does not say which class its count is in, and one BRK.A is 1,500 BRK.B. No company counts itself in a
        class that hardly trades, so such a class costs the others nothing while their count is plausible.
        """
        classes, found = self._classes, np.zeros(len(self._rows.ids), bool)
        if classes.empty:
            return found
        places, is_thin = classes.index.to_numpy(), _are_thin(classes)
        differ_with_the_thin = _differ_in_price(classes)
        differ_without_the_thin = _differ_in_price(classes.assign(close=classes["close"].mask(is_thin)))
        lack_a_close = classes["close"].isna().groupby([classes["issuer"], classes["day"]]).transform("any")

        count = self._count[0]["value"]
        is_absurd = self._is_absurd_beside_assets(count)[places]
        is_denied = _times_apart(count, self._screened)[places] > WIDEST_BETWEEN_CLASSES
        found[places] = (
            differ_without_the_thin
            | (differ_with_the_thin & (is_thin | is_absurd | is_denied))
            | (lack_a_close & is_absurd)
        )
        return found

    def _is_absurd_beside_assets(self, count: Array) -> Array:
        """Where no other class's close bears a count out, only the issuer's size can."""
        assets = np.maximum(self._filings.latest("total_assets", "quarterly")["value"], 1)
        return np.asarray(_times_apart(count * self._market.bars["close"], assets) > WIDEST_FROM_ASSETS)

    def _are_minor(self, screened: Array) -> Array:
        """The rows whose issuer's value stands under another class. Only the classes in the panel compete for it."""
        found = np.zeros(len(self._rows.ids), bool)
        if self._classes.empty:
            return found
        classes = self._classes[self._rows.is_asked_for[self._classes.index]]
        classes = classes.join(self._rows.details[["ticker", "is_class_a"]])
        classes = classes.assign(
            close=classes["close"].mask(self._market.is_disputed[classes.index]),
            stock=_number_stocks(classes.assign(shares=screened[classes.index])),
        )
        ranked = _main_class_first(classes)
        found[ranked.index[ranked.duplicated(_ONE_STOCK)]] = True
        return found


def _times_apart(one: Array, other: Array) -> Array:
    """The larger over the smaller, and NaN where either is missing."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.asarray(np.maximum(one, other) / np.minimum(one, other))


def _are_thin(classes: pd.DataFrame) -> pd.Series:
    """A class whose volume is unknown is not thin."""
    traded = classes["close"] * classes["volume"]
    most_traded = traded.groupby([classes["issuer"], classes["day"]]).transform("max")
    at_least_a_lot = classes["close"] * classes["volume"].clip(lower=ROUND_LOT)
    return most_traded > THIN_BESIDE * at_least_a_lot


def _differ_in_price(classes: pd.DataFrame) -> pd.Series:
    closes = classes.groupby(_ONE_ISSUER)["close"]
    return closes.transform("max") > WIDEST_BETWEEN_CLASSES * closes.transform("min")


def _main_class_first(classes: pd.DataFrame) -> pd.DataFrame:
    """Class A leads, or else the shortest ticker, unless another class traded twice as much, or alone has a close."""
    classes = classes.assign(is_class_a=classes["is_class_a"].fillna(False), length=classes["ticker"].str.len())
    by_name = classes.sort_values(["is_class_a", "length", "ticker"], ascending=[False, True, True])
    is_first_by_name = ~by_name.duplicated(_ONE_STOCK)
    traded = (by_name["close"] * by_name["volume"]).fillna(0)
    by_name = by_name.assign(has_close=by_name["close"].notna(), weight=traded.mask(is_first_by_name, 2 * traded))
    return by_name.sort_values(["has_close", "weight"], ascending=False, kind="stable")


def _number_stocks(classes: pd.DataFrame) -> pd.Series:
    """Tell an issuer's tracking stocks apart, such as Liberty's three. The screener gives each a count of its own."""
    classes = classes.sort_values([*_ONE_ISSUER, "shares"])
    step = classes["shares"] / classes.groupby(_ONE_ISSUER)["shares"].shift()
    return classes.assign(is_another=step.between(*TRACKING_STOCKS_APART)).groupby(_ONE_ISSUER)["is_another"].cumsum()
