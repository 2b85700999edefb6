"""The latest figures that had been filed before each row's close."""

from collections.abc import Collection
from datetime import timedelta

import numpy as np

from tickerbook.filings.reads.histories import FilingHistories
from tickerbook.filings.rules.as_of import ItemFigures, newer, trailing
from tickerbook.panel.fields import FieldFrequency
from tickerbook.panel.rows import PanelRows
from tickerbook.timelines import Array, Timeline, with_blank
from tickerbook.warehouse.connection import Connection

# How the form of a quarterly or annual report begins: 10-K and 10-Q, or a Canadian's 40-F. Other foreigners file 20-F.
DOMESTIC_FORM, CANADIAN_FORM, NO_FORM = b"10", b"40", b""
_A_YEAR_AND_MORE = 400  # Days. A trailing figure needs the quarters before its last.
# How far income over shares may be from the filed EPS and still count as giving it: two cents, or 5% if that is more.
_EPS_CENTS, _EPS_SHARE = 0.02, 0.05


class Filings:
    def __init__(self, conn: Connection, rows: PanelRows, items: Collection[str], longest_age: int) -> None:
        """Read what the rows' securities filed of some `items`, back to `longest_age` days before the first row."""
        self._rows = rows
        self._oldest = rows.close_days - longest_age
        histories = FilingHistories(conn, rows.securities)

        first = rows.days[0] - timedelta(days=longest_age + _A_YEAR_AND_MORE)
        self._versions = histories.versions(sorted(items), first, rows.days[-1])
        self._figures: dict[tuple[str, bool], ItemFigures] = {}

        reports = histories.forms()
        self._reports = Timeline(reports["security_id"], reports["known_from"])
        self.has_filed = self.had_filed(rows.close_days)
        periodic = reports.compress(reports["form"] != NO_FORM)
        places = Timeline(periodic["security_id"], periodic["known_from"]).last_until(rows.ids, rows.close_days)
        self.forms = with_blank(periodic)["form"][places]  # Of each row's last quarterly or annual report.

        splits, self.clear_splits = histories.splits()
        self._splits = Timeline(splits["security_id"], splits["filed_on"])

    def showed_a_split(self, filed_on: Array) -> Array:
        """For each row, whether its filing of that day was the first to restate figures for a split."""
        return np.greater_equal(self._splits.on(self._rows.ids, filed_on), 0)

    def had_filed(self, days: Array) -> Array:
        """For each row, whether its company had filed any report by that day."""
        return np.greater_equal(self._reports.last_until(self._rows.ids, days), 0)

    def has_any(self, item: str) -> bool:
        """Whether any of the rows' securities has filed this item."""
        return bool(len(self._versions[item]))

    def latest(self, item: str, frequency: FieldFrequency) -> Array:
        """For each row, the figure of the newest period that was known at its close, or a blank record."""
        ids, days = self._rows.ids, self._rows.close_days
        if frequency == "ttm":
            years, quarters = self._figures_of(item, is_annual=True), self._figures_of(item, is_annual=False)
            recasts = self._versions[item][self._versions[item]["is_recast"]]
            return trailing(years, quarters, recasts, ids, days, self._oldest)
        return self._figures_of(item, is_annual=frequency == "annual").latest(ids, days)

    def trailing_eps(self) -> tuple[Array, Array]:
        """Each row's trailing EPS, and the figure whose filing says which splits that EPS already reflects.

        Quarters' EPS cannot be added up across a split, so this is the trailing income over the newest diluted count.
        The last fiscal year's EPS, as filed, stands instead where it is as new, or where the same quotient would not
        have given it, as happens with large preferred dividends.
        """
        filed_eps = self.latest("eps_diluted", "annual")
        years_count = self.latest("shares_diluted", "annual")
        years_quotient = self.latest("net_income", "annual")["value"] / years_count["value"]
        tolerance = np.maximum(_EPS_CENTS, _EPS_SHARE * np.abs(filed_eps["value"]))
        quotient_misleads = np.abs(years_quotient - filed_eps["value"]) > tolerance

        count = newer(self.latest("shares_diluted", "quarterly"), years_count)
        quotient = self.latest("net_income", "ttm")
        quotient["value"] /= count["value"]
        quotient["filed_on"] = np.maximum(quotient["filed_on"], count["filed_on"])

        is_count_of_the_period = count["period_end"] >= quotient["period_start"]
        is_year_as_new = quotient["period_end"] <= filed_eps["period_end"]
        takes_quotient = is_count_of_the_period & ~is_year_as_new & ~quotient_misleads
        return np.where(takes_quotient, quotient, filed_eps), np.where(takes_quotient, count, filed_eps)

    def _figures_of(self, item: str, *, is_annual: bool) -> ItemFigures:
        if (item, is_annual) not in self._figures:
            versions = self._versions[item]
            self._figures[item, is_annual] = ItemFigures(versions.compress(versions["is_annual"] == is_annual))
        return self._figures[item, is_annual]
