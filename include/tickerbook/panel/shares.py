"""From the shares of a filing to the shares that trade on a day: market values, counts and per-share figures.

A filing counts shares as they were then. Each split since has changed them, so a count is *carried* to a row's day.
"""

from datetime import date
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from tickerbook.filings.rules.as_of import VERSION
from tickerbook.filings.rules.reports import COVER
from tickerbook.filings.rules.share_counts import EPS_OF, ON_THE_SHEET
from tickerbook.panel import share_classes
from tickerbook.panel.column import SCREENER, Column, Reasons
from tickerbook.panel.fields import FieldFrequency
from tickerbook.panel.filed import CANADIAN_FORM, DOMESTIC_FORM, Filings
from tickerbook.panel.market import MarketColumns
from tickerbook.panel.rows import PanelRows
from tickerbook.prices.reads.loaded import loaded_until
from tickerbook.timelines import EVER, NEVER, Array, Timeline, with_blank
from tickerbook.warehouse.connection import Connection


class CountSource(NamedTuple):
    """A filed item that counts a company's shares."""

    item: str
    frequency: FieldFrequency
    lag: int  # The days before its period's end that it speaks for. An average is of its period's middle.


# The newest count is taken, and of two that are as new, the first in this list. The balance sheet's count may lack a
# small class, so it yields to the average of its own quarter. It is in the list since Alphabet filed no other until
# 2024.
COUNT_SOURCES = (
    CountSource(COVER, "quarterly", 0),
    CountSource("shares_basic", "quarterly", 45),
    CountSource("shares_diluted", "quarterly", 45),
    CountSource(ON_THE_SHEET, "quarterly", 45),
    CountSource("shares_basic", "annual", 182),
    CountSource("shares_diluted", "annual", 182),
)
ITEMS = {count.item for count in COUNT_SOURCES} | {"total_assets"}
# A count is stale this many days after its period's end. A foreign filer may report only once a year.
STALE_AFTER, STALE_ABROAD_AFTER = 230, 500
SPLIT_LAG = 7  # Days. A split can take legal effect, and so show in a filing, before it trades.
# A market value that is this many times the assets, or this many times less, is absurd.
WIDEST_FROM_ASSETS = 100
# The screener can count one class of several, as a seventeenth of RKT, so only a far larger gap shows a slip.
WIDEST_FROM_THE_SCREENER = 100
# Days around the first filing on a new share basis, within which its split began to trade.
SPLIT_BEFORE_FILING, SPLIT_AFTER_FILING, ONE_QUARTER = 400, 120, 92
LONG_AGO = 10_000  # Days. Older than any count that is used.


class SplitsSince(NamedTuple):
    factor: Array  # The shares of the row's day for one share of its figure: 4 after a 4 for 1.
    is_in_doubt: Array


class _CarriedCounts(NamedTuple):
    figures: Array  # Each row's count as filed, with its value put in the shares of the row's day.
    reasons: Reasons


class Shares:
    def __init__(self, conn: Connection, rows: PanelRows, filings: Filings, market: MarketColumns) -> None:
        self._conn, self._rows, self._filings, self._market = conn, rows, filings, market
        self._has_close = ~np.isnan(market.bars["close"])

    def market_value(self) -> Column:
        """The close times the issuer's shares.

        The count is from the filings. Where that one is missing, absurd, or of other shares than trade, the screener's
        count is taken, and the value is marked as an estimate.
        """
        filed = self._filed_counts
        unlike = dict(self.unlike_the_traded)
        # The screener's count can mend the other reasons, but it makes no warrant a stock.
        is_no_stock = unlike.pop("not a stock")
        # A cover page can have a placeholder of 1,000 shares.
        is_absurd = _times_apart(filed.figures["value"], self._screener_counts) > WIDEST_FROM_THE_SCREENER
        is_unusable = np.logical_or.reduce([*unlike.values(), *filed.reasons.values(), is_absurd])
        is_estimated = is_unusable & ~np.isnan(self._screener_counts)
        shares = np.where(is_estimated, self._screener_counts, filed.figures["value"])

        def unless_estimated(reasons: Reasons) -> Reasons:
            return {reason: holds & ~is_estimated for reason, holds in reasons.items()}

        reasons = {
            "not a stock": is_no_stock,
            **unless_estimated(unlike),
            **self._market.lacking,
            **self._market.disputed,
            **unless_estimated(filed.reasons),
            "split missing from the prices": self._lacks_a_later_split,
            "counted under another class": self._are_minor(np.where(is_estimated, self._screener_counts, np.nan)),
        }
        beside = {"shares": shares}
        for name in ("period_end", "filed_on"):
            beside[name] = np.where(is_estimated, np.datetime64("NaT"), filed.figures[name])
        return Column(shares * self._market.bars["close"], reasons, beside, bases={SCREENER: is_estimated})

    @cached_property
    def _screener_counts(self) -> Array:
        """The screener's count of each row's shares."""
        return self._market.closes.share_counts(self._rows.ids, self._rows.close_days)

    @cached_property
    def _lacks_a_later_split(self) -> Array:
        """The rows whose close the vendor has adjusted for a later split that it does not list.

        Before an unlisted 10 for 1, such closes are a tenth of those traded, and so the market value would be too. A
        close that the screener has given or borne out is right.
        """
        ids = self._rows.ids
        is_before_one = self._unlisted_splits.has_any(ids, self._rows.close_days - 1, np.full(len(ids), NEVER))
        return np.asarray(is_before_one & ~self._market.bars["is_screened"])

    @cached_property
    def _unlisted_splits(self) -> Timeline:
        """The splits that the filings show and the prices do not, each on the day when it was first filed."""
        steps, splits = self._market.closes.steps, self._filings.clear_splits
        ids, filed_on = splits["security_id"], splits["filed_on"]
        after, until = filed_on - SPLIT_BEFORE_FILING, filed_on + SPLIT_AFTER_FILING
        is_listed = steps("ratio").has_any(ids, after, until)
        shows_as_a_jump = steps("null_return").has_any(ids, after, until)
        # Companies often split just before they go public, and no price can show that.
        was_trading = steps("first_bar").has_any(ids, np.full(len(ids), EVER), filed_on - ONE_QUARTER)
        is_unlisted = was_trading & ~is_listed & ~shows_as_a_jump
        if is_unlisted.any():  # A split can be filed some days before it trades, so the prices must reach past those.
            is_unlisted &= filed_on + SPLIT_LAG < np.datetime64(loaded_until(self._conn) or date.min)
        return Timeline(ids[is_unlisted], filed_on[is_unlisted])

    def splits_since(self, figures: Array, *, is_cover: bool = False) -> SplitsSince:
        """The splits between each row's filed figure and the row's day, as one factor.

        A statement already reflects the splits until it is filed. A cover page's count reflects those until its own
        date.
        """
        ids, days, steps = self._rows.ids, self._rows.close_days, self._market.closes.steps
        filed_on = figures["filed_on"]
        since = figures["period_end"] if is_cover else filed_on - 1

        # A figure may or may not reflect a split that trades within days of its filing.
        is_in_doubt = steps("split").has_any(ids, since, np.minimum(filed_on + SPLIT_LAG, days))
        # These two kinds of split have no ratio that we could apply.
        is_in_doubt |= steps("hidden_split").has_any(ids, since, days)
        is_in_doubt |= self._unlisted_splits.has_any(ids, filed_on, days)
        # A day without a return may hide a split.
        may_lack_a_split = steps("null_return").has_any(ids, since, days)
        if not is_cover:
            # A filing that restates for a split which has not traded yet is in shares that do not exist yet.
            has_traded = steps("ratio").has_any(ids, since - STALE_ABROAD_AFTER, since)
            may_lack_a_split |= self._filings.showed_a_split(filed_on) & ~has_traded
        is_in_doubt |= may_lack_a_split & self._has_close

        return SplitsSince(steps("split").product(ids, since, days), is_in_doubt & ~np.isnat(since))

    @cached_property
    def unlike_the_traded(self) -> Reasons:
        """The rows whose traded share may not be the one that the filings count, by the reason why."""
        details, forms = self._rows.details, self._filings.forms
        # The directory calls many depositary shares common stock, as BP's, or nothing, as TSM's. So a foreign
        # filer's stock counts as one, unless its name says that it is an ordinary share.
        may_be_foreign = self._filings.has_filed & (forms != DOMESTIC_FORM) & (forms != CANADIAN_FORM)
        is_depositary = may_be_foreign & ~details["is_named_a_share"].to_numpy(bool, na_value=False)
        return {
            "not a stock": ~details["kind"].isin(share_classes.STOCK_KINDS).to_numpy(),
            "depositary share": is_depositary | details["kind"].isin(["adr"]).to_numpy(),
            "classes differ in price": self._has_unlike_classes,
        }

    @cached_property
    def _filed_counts(self) -> _CarriedCounts:
        """For each row, the newest filed count that can be carried to its day without doubt."""
        rows, filings = self._rows, self._filings
        oldest = rows.close_days - np.where(filings.forms == DOMESTIC_FORM, STALE_AFTER, STALE_ABROAD_AFTER)
        best = with_blank(np.empty(0, VERSION)).repeat(len(rows.ids))
        best_counted_on = rows.close_days - LONG_AGO
        has_fresh = np.zeros(len(rows.ids), bool)
        has_usable = np.zeros(len(rows.ids), bool)

        for source in COUNT_SOURCES:
            if not filings.has_any(source.item):
                continue
            figures = filings.latest(source.item, source.frequency)
            is_usable = figures["period_end"] >= oldest
            has_fresh |= is_usable
            if source.item in EPS_OF:
                is_usable &= ~self._reaches_before_listing(figures)
            has_usable |= is_usable

            counted_on = figures["period_end"] - source.lag
            is_better = is_usable & (counted_on > best_counted_on)
            if is_better.any():
                splits = self.splits_since(figures, is_cover=source.item == COVER)
                figures["value"] *= splits.factor
                is_better &= ~splits.is_in_doubt
                np.put(best, np.flatnonzero(is_better), figures.compress(is_better))
                best_counted_on[is_better] = counted_on[is_better]

        reasons = {
            "no filings": ~filings.has_filed,
            "share count stale or missing": ~has_fresh,
            "share count from before its listing": ~has_usable,
            "split in doubt": np.isnan(best["value"]),
        }
        return _CarriedCounts(best, reasons)

    def _reaches_before_listing(self, averages: Array) -> Array:
        """Whether each average count is partly of days before the company went public, which makes it far too low."""
        began = averages["period_start"]
        has_listed_since = self._market.closes.steps("first_bar").has_any(self._rows.ids, began, self._rows.close_days)
        return np.asarray(has_listed_since & ~self._filings.had_filed(began))

    @cached_property
    def _classes(self) -> pd.DataFrame:
        return share_classes.find_classes(self._rows, self._market)

    @cached_property
    def _has_unlike_classes(self) -> Array:
        """The rows whose issuer's count may be in the shares of another class, which has another price."""
        found = np.zeros(len(self._rows.ids), bool)
        if self._classes.empty:
            return found
        places = self._classes.index.to_numpy()
        counts = self._filed_counts.figures["value"]
        is_absurd = self._is_absurd_beside_assets(counts)[places]
        is_denied = _times_apart(counts, self._screener_counts)[places] > share_classes.WIDEST_BETWEEN_CLASSES
        found[places] = share_classes.may_be_counted_in_another_class(self._classes, is_absurd, is_denied)
        return found

    def _is_absurd_beside_assets(self, count: Array) -> Array:
        """Whether a count gives a market value that is out of all proportion to the issuer's assets."""
        assets = np.maximum(self._filings.latest("total_assets", "quarterly")["value"], 1)
        return np.asarray(_times_apart(count * self._market.bars["close"], assets) > WIDEST_FROM_ASSETS)

    def _are_minor(self, screener_counts: Array) -> Array:
        """The rows whose issuer's value stands under another class."""
        found = np.zeros(len(self._rows.ids), bool)
        if not self._classes.empty:
            found[share_classes.minor_classes(self._classes, self._rows, self._market, screener_counts)] = True
        return found


def _times_apart(one: Array, other: Array) -> Array:
    """The larger over the smaller, and NaN where either is missing."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.asarray(np.maximum(one, other) / np.minimum(one, other))
