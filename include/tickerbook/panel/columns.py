"""Each field's column, from the areas that it needs."""

import dataclasses
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from tickerbook.filings.reads.histories import notes_until
from tickerbook.filings.rules.formulas import BY_NAME
from tickerbook.panel import shares
from tickerbook.panel.calendar import close_of, closing_time
from tickerbook.panel.column import Column
from tickerbook.panel.earnings import Earnings
from tickerbook.panel.fields import EARNINGS, MARKET, Field, Filed, Plain, Rate, Return
from tickerbook.panel.filed import Filings
from tickerbook.panel.market import Market
from tickerbook.panel.rows import Rows
from tickerbook.rates.reads.published import last_published
from tickerbook.timelines import Array
from tickerbook.warehouse.connection import Connection

BIAS = (
    "From 2021 to 2024, leaving them out added 5.6 points a year to an equal-weighted portfolio of US stocks, "
    "and 12 to one of stocks under $5."
)
LOAD_THE_DEAD = "To load their prices from February 2021 on, with no key: tickerbook run prices_build"


@dataclasses.dataclass
class Columns:
    conn: Connection
    rows: Rows
    fields: Sequence[Field]
    max_age: int
    any_currency: bool
    assumed_loss: float
    _rate_notes: list[str] = dataclasses.field(default_factory=list)

    def of(self, field: Field) -> Column:
        match field:
            case Filed():
                return self._filed(field)
            case Return():
                return self._market.returns(field)
            case Rate():
                return self._rate(field)
            case Plain("market_value"):
                return self._shares.market_value()
            case Plain("last_earnings"):
                return self._earnings.last_day()
            case Plain("days_since_earnings"):
                return self._earnings.days_since()
            case Plain("earnings_return"):
                return self._earnings.first_days_return()
        return self._market.of_the_day(field.name)

    def notes(self) -> list[str]:
        notes = notes_until(self.conn, self.rows.days[-1]) if self._items else []
        if self._has_prices:
            last_day = self._market.closes.last_day
            if last_day is None or last_day < close_of(self.rows.days[-1]):
                loaded = f"Prices are loaded only until {last_day}" if last_day else "No prices are loaded"
                notes.append(f"{loaded}. See: tickerbook status")
            if waiting := self._market.closes.series_waiting():
                notes.append(f"A load of the screener is unfinished: {waiting:,} securities wait for their prices.")
            notes += self._market.thin_days()
        has_dividends = any(isinstance(field, Return) and field.has_dividends for field in self.fields)
        if has_dividends and (since := self._market.closes.first_provisional_day()):
            notes.append(f"Some bars from {since} on are provisional, so returns lack any dividend of those days.")
        if any(field.name in EARNINGS for field in self.fields):
            notes += self._earnings.notes()
        return notes + self._rate_notes

    def survivorship(self, order: Array, is_gone: Array) -> list[str]:
        """A note with the size of the bias, where on some day most of the securities that have since left lack a close.

        `order` picks the panel's rows, and `is_gone` says which of those are such securities, or have no id.
        """
        if not self._has_prices:
            return []
        day_numbers, lacks_a_close = self.rows.day_numbers[order], self._market.lacking["no close"][order]
        gone, unpriced = (
            np.bincount(day_numbers[counted], minlength=len(self.rows.days))
            for counted in (is_gone, is_gone & lacks_a_close)
        )
        if not len(biased := np.flatnonzero(2 * unpriced > gone)):
            return []
        since = self._market.closes.first_screener_day
        remedy = f"Nasdaq's screener prices them from {since} on." if since else LOAD_THE_DEAD
        last = self.rows.days[biased[-1]]
        said = f"On {len(biased):,} of the days, the last {last}, most securities that have since left have no price."
        return [f"{said} {BIAS} {remedy}"]

    @property
    def _has_prices(self) -> bool:
        return any(isinstance(field, Return) or field.name in MARKET for field in self.fields)

    def _filed(self, field: Filed) -> Column:
        item, filings = BY_NAME[field.item], self._filings
        if item.kind == "per_share" and field.frequency == "ttm":
            figures, basis = filings.trailing_eps()
        else:
            figures = basis = filings.latest(field.item, field.frequency)
        values = figures["value"]
        is_recent = (figures["period_end"] >= self.rows.closes - self.max_age) & ~np.isnan(values)
        reasons = {"no filings": ~filings.has_filed & ~is_recent, "no recent figure": ~is_recent}
        beside = {name: figures[name] for name in ("period_end", "filed_on")}
        if not item.is_count and self.any_currency:
            beside["currency"] = figures["currency"].astype(str)
        elif not item.is_count:
            reasons["not in dollars"] = figures["currency"] != b"USD"
        if not item.is_amount:
            factor, is_unclear = self._shares.since_filing(basis, is_cover=item.kind == "cover")
            values = values * factor if item.is_count else values / factor
            reasons |= {**self._shares.unlike_the_traded, "split in doubt": is_unclear}
        return Column(values, reasons, beside)

    def _rate(self, field: Rate) -> Column:
        found = last_published(self.conn, field.subject, [closing_time(day) for day in self.rows.days])
        if lacking := sum(each.value is None for each in found):
            self._rate_notes.append(f"{field.name} has no value on {lacking:,} of the days. See: tickerbook status")
        values = self.rows.spread([each.value for each in found], "f8")
        days = self.rows.spread([each.business_date for each in found])
        return Column(values, {"no recent rate": np.isnan(values)}, {"business_date": days})

    @cached_property
    def _items(self) -> set[str]:
        items = {field.item for field in self.fields if isinstance(field, Filed)}
        if Plain("market_value") in self.fields or not all(BY_NAME[item].is_amount for item in items):
            items |= shares.ITEMS
        return items | ({"net_income"} if "eps_diluted" in items else set())

    @cached_property
    def _filings(self) -> Filings:
        return Filings(self.conn, self.rows, self._items, max(self.max_age, shares.STALE_ABROAD_AFTER))

    @cached_property
    def _market(self) -> Market:
        returns = [field for field in self.fields if isinstance(field, Return)]
        return Market(self.conn, self.rows, returns, self.assumed_loss)

    @cached_property
    def _earnings(self) -> Earnings:
        return Earnings(self.conn, self.rows, self.max_age)

    @cached_property
    def _shares(self) -> shares.Shares:
        return shares.Shares(self.rows, self._filings, self._market)
