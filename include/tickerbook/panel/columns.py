"""Each field's column, from the areas that it needs."""

import dataclasses
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from tickerbook.filings.rules.formulas import BY_NAME
from tickerbook.panel import book_equity, domicile, shares
from tickerbook.panel.column import Column
from tickerbook.panel.earnings import Earnings
from tickerbook.panel.fields import Field, FiledField, Plain, RateField, Return, WindowField
from tickerbook.panel.filed import Filings
from tickerbook.panel.industry import read_industry
from tickerbook.panel.market import MarketColumns
from tickerbook.panel.request import PanelRequest
from tickerbook.panel.rows import PanelRows
from tickerbook.panel.windows import Windows
from tickerbook.prices.reads.series import OwnedSeries
from tickerbook.warehouse.connection import Connection


def items_of(fields: Sequence[Field]) -> set[str]:
    """The standard items that must be read from the filings to work these fields out."""
    items = {field.item for field in fields if isinstance(field, FiledField)}
    # Counts and per-share figures are carried through splits, which takes all that a market value takes.
    depends_on_shares = not all(BY_NAME[item].is_amount for item in items)
    if depends_on_shares or Plain("market_value") in fields:
        items |= shares.ITEMS
    if Plain("book_equity") in fields:
        items |= book_equity.ITEMS
    if "eps_diluted" in items:  # Trailing EPS is worked out from the income.
        items.add("net_income")
    return items


@dataclasses.dataclass
class Columns:
    """Works out any field for one piece's rows. What several fields need is read once, when the first asks."""

    conn: Connection
    rows: PanelRows
    request: PanelRequest

    def of(self, field: Field) -> Column:
        match field:
            case FiledField():
                return self._filed(field)
            case Return():
                return self.market.returns(field)
            case RateField():
                return self._rate(field)
            case WindowField(measure="dollar_volume"):
                return self._windows.dollar_volume(field.length)
            case WindowField(measure="volatility"):
                return self._windows.volatility(field.length)
            case WindowField(measure="beta"):
                return self._windows.beta(field.length, self.request.market_returns)
        return self._plain(field)

    def _plain(self, field: Field) -> Column:
        match field:
            case Plain("market_value"):
                return self._shares.market_value()
            case Plain("book_equity"):
                return book_equity.book_equity(self._filed(book_equity.EQUITY), self._filings)
            case Plain("is_domestic"):
                return domicile.are_domestic(self.rows, self.countries, self._filings)
            case Plain("dividend_yield"):
                return self.market.dividend_yield()
            case Plain("last_earnings"):
                return self.earnings.last_day()
            case Plain("days_since_earnings"):
                return self.earnings.days_since()
            case Plain("earnings_return"):
                return self.earnings.first_days_return(self.series)
        return self.market.of_the_day(field.name)

    @cached_property
    def series(self) -> OwnedSeries:
        return OwnedSeries(self.conn, self.rows.securities)

    @cached_property
    def market(self) -> MarketColumns:
        return MarketColumns(self.series, self.rows, self.request)

    @cached_property
    def earnings(self) -> Earnings:
        return Earnings(self.conn, self.rows, self.request.options.max_age)

    @cached_property
    def industry(self) -> pd.DataFrame:
        return read_industry(self.conn, self.rows)

    @cached_property
    def countries(self) -> pd.Categorical:
        return domicile.read_countries(self.conn, self.rows)

    def _filed(self, field: FiledField) -> Column:
        """The latest filed figure of each row. A count or a per-share figure is put in the shares of the row's day."""
        item, filings = BY_NAME[field.item], self._filings
        if item.kind == "per_share" and field.frequency == "ttm":
            figures, share_basis = filings.trailing_eps()
        else:
            figures = share_basis = filings.latest(field.item, field.frequency)

        values = figures["value"]
        is_recent = (figures["period_end"] >= self.rows.close_days - self.request.options.max_age) & ~np.isnan(values)
        reasons = {"no filings": ~filings.has_filed & ~is_recent, "no recent figure": ~is_recent}
        beside: dict[str, Any] = {name: figures[name] for name in ("period_end", "filed_on")}

        if not item.is_count:
            if self.request.options.any_currency:
                currencies, codes = np.unique(figures["currency"], return_inverse=True)
                beside["currency"] = pd.Categorical.from_codes(codes, pd.Index(currencies.astype(str)))
            else:
                reasons["not in dollars"] = figures["currency"] != b"USD"

        if not item.is_amount:
            splits = self._shares.splits_since(share_basis, is_cover=item.kind == "cover")
            values = values * splits.factor if item.is_count else values / splits.factor
            reasons |= {**self._shares.unlike_the_traded, "split in doubt": splits.is_in_doubt}
        return Column(values, reasons, beside)

    def _rate(self, field: RateField) -> Column:
        """A rate is the same for every security, so each row takes its day's."""
        found = self.request.rates[field.name]
        values = self.rows.spread([each.value for each in found], "f8")
        days = self.rows.spread([each.business_date for each in found])
        return Column(values, {"no recent rate": np.isnan(values)}, {"business_date": days})

    @cached_property
    def _filings(self) -> Filings:
        longest_age = max(self.request.options.max_age, shares.STALE_ABROAD_AFTER)
        return Filings(self.conn, self.rows, items_of(self.request.fields), longest_age)

    @cached_property
    def _shares(self) -> shares.Shares:
        return shares.Shares(self.conn, self.rows, self._filings, self.market)

    @cached_property
    def _windows(self) -> Windows:
        return Windows(
            self.series, self.rows, [field for field in self.request.fields if isinstance(field, WindowField)]
        )
