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

_A_YEAR_AND_MORE = 400  # Days. A trailing figure needs the quarters before its last.


class Filings:
    def __init__(self, conn: Connection, rows: PanelRows, items: Collection[str], longest_age: int) -> None:
        self._rows, self._oldest = rows, rows.closes - longest_age
        first = rows.days[0] - timedelta(days=longest_age + _A_YEAR_AND_MORE)
        histories = FilingHistories(conn, rows.securities)
        self._versions = histories.versions(sorted(items), first, rows.days[-1])
        self._figures: dict[tuple[str, bool], ItemFigures] = {}
        reports = histories.forms()
        self._reports = Timeline(reports["security_id"], reports["known_from"])
        self.has_filed = self.had_filed(rows.closes)
        named = reports.compress(reports["form"] != b"")
        places = Timeline(named["security_id"], named["known_from"]).last_until(rows.ids, rows.closes)
        self.forms = with_blank(named)["form"][places]  # Of the last quarterly or annual report.
        splits, self.clear_splits = histories.splits()
        self._splits = Timeline(splits["security_id"], splits["filed_on"])

    def showed_a_split(self, filed_on: Array) -> Array:
        return np.greater_equal(self._splits.on(self._rows.ids, filed_on), 0)

    def had_filed(self, days: Array) -> Array:
        return np.greater_equal(self._reports.last_until(self._rows.ids, days), 0)

    def has_any(self, item: str) -> bool:
        return bool(len(self._versions[item]))

    def latest(self, item: str, frequency: FieldFrequency) -> Array:
        ids, days = self._rows.ids, self._rows.closes
        if frequency == "ttm":
            years, quarters = self._figures_of(item, is_annual=True), self._figures_of(item, is_annual=False)
            recasts = self._versions[item][self._versions[item]["is_recast"]]
            return trailing(years, quarters, recasts, ids, days, self._oldest)
        return self._figures_of(item, is_annual=frequency == "annual").latest(ids, days)

    def trailing_eps(self) -> tuple[Array, Array]:
        """The trailing income over the newest diluted count, and the figures whose filing gives its share basis.

        The last year's filed EPS stands instead where it is as new, or where that quotient did not give it. That is so
        with large preferred dividends.
        """
        year, shares = self.latest("eps_diluted", "annual"), self.latest("shares_diluted", "annual")
        error = np.abs(self.latest("net_income", "annual")["value"] / shares["value"] - year["value"])
        misleads = error > np.maximum(0.02, 0.05 * np.abs(year["value"]))
        figures, count = self.latest("net_income", "ttm"), newer(self.latest("shares_diluted", "quarterly"), shares)
        figures["value"] /= count["value"]
        figures["filed_on"] = np.maximum(figures["filed_on"], count["filed_on"])
        is_newer = (count["period_end"] >= figures["period_start"]) & ~(figures["period_end"] <= year["period_end"])
        return np.where(is_newer & ~misleads, figures, year), np.where(is_newer & ~misleads, count, year)

    def _figures_of(self, item: str, *, is_annual: bool) -> ItemFigures:
        if (item, is_annual) not in self._figures:
            versions = self._versions[item]
            self._figures[item, is_annual] = ItemFigures(versions.compress(versions["is_annual"] == is_annual))
        return self._figures[item, is_annual]
