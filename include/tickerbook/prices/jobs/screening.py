"""Giving series what Nasdaq's screener says of them: after another source's answer, and when it has new rows itself.

The screener fills the days that other sources lack, and checks those that they have. It can also show a *hidden split*:
one for which a vendor has adjusted its closes without listing it.
"""

from collections.abc import Mapping
from dataclasses import replace

from tickerbook.prices.rules.bars import History, PriceAnswer, Rank, actions_before, no_bars
from tickerbook.prices.rules.history import add_answer
from tickerbook.prices.rules.screener_bars import ScreenerSeries, recent_idle_days, screener_series_of
from tickerbook.prices.rules.second_source import hidden_splits, undo_hidden_splits, with_screener
from tickerbook.prices.rules.share_counts import ShareCountRows, is_steady, share_counts
from tickerbook.prices.tables import screener_files, screener_series
from tickerbook.prices.tables.histories import BEFORE_EVERY_DAY, load_actions
from tickerbook.warehouse.connection import Connection

# The days of rows that are read before the first that can change. A price is compared across a halt of this long.
DAYS_OF_CONTEXT = 75


class Screening:
    """The screener's rows of some series, each from a day on. Without any stored file, it changes nothing."""

    def __init__(self, conn: Connection, since: Mapping[int, int]) -> None:
        self._conn = conn
        self._since = since
        self._files = screener_files.load_files(conn)
        with_context = {series_id: day - DAYS_OF_CONTEXT for series_id, day in since.items()}
        self._rows = screener_series.load_rows(conn, with_context) if self._files else {}
        self._listed = screener_series.listed_among(conn, since) if self._files else set()
        self._screened: dict[int, ScreenerSeries] = {}
        self._checked: dict[int, History] = {}  # By series, the history whose closes `_screened` was made with.

    def add_answer(self, series_id: int, history: History, answer: PriceAnswer, is_accepted: bool) -> History:
        """The history with another source's answer, checked against the screener."""
        return self.apply(series_id, add_answer(history, self.as_traded(series_id, answer), is_accepted=is_accepted))

    def as_traded(self, series_id: int, answer: PriceAnswer) -> PriceAnswer:
        """A vendor's answer, with any split undone that it is adjusted for and does not list."""
        splits = hidden_splits(answer.bars, answer.actions, self._screen(series_id, History()))
        if not splits:
            return answer
        bars, actions = undo_hidden_splits(answer.bars, answer.actions, splits)
        return replace(answer, bars=bars, actions=actions, scale=answer.scale * max(1, *splits.values()))

    def hides_a_split(self, series_id: int, history: History) -> bool:
        """Whether a history has a hidden split. All its earlier bars are then off, so it must be `repaired` whole."""
        if not len(history.bars):
            return False
        return bool(hidden_splits(history.bars, history.actions, self._screen(series_id, history)))

    def apply(self, series_id: int, history: History) -> History:
        """Return the history, filled and checked by the screener from the series' day on."""
        if self._files is None:
            return history
        screened = self._screen(series_id, history)
        return with_screener(history, screened, self._since[series_id], is_listed=series_id in self._listed)

    def repaired(self, series_id: int, history: History) -> History:
        """A whole history, with any split undone that its vendor had adjusted it for and not listed."""
        splits = hidden_splits(history.bars, history.actions, self._screen(series_id, history))
        bars, actions = undo_hidden_splits(history.bars, history.actions, splits)
        return replace(history, bars=bars, actions=actions)

    def store_counts_and_idle_days(self, histories: Mapping[int, History]) -> None:
        """Store the screener's share counts and days without a trade, for the histories that `apply` has returned."""
        if not (self._files and histories):
            return
        since = {each: self._since[each] for each in histories}
        screener_series.replace_dated(self._conn, "prices.share_rows", since, self._share_counts(histories, since))
        idle = {each: recent_idle_days(self._screened[each]) for each in histories}
        screener_series.replace_dated(self._conn, "prices.idle_days", since, idle)

    def _share_counts(self, histories: Mapping[int, History], since: Mapping[int, int]) -> dict[int, ShareCountRows]:
        """Each series' steady share counts. The few whose count leaps or splits are judged by all their rows."""
        assert self._files
        believed = screener_series.counts_before(self._conn, since)
        counts = {}
        unsteady = {}
        for each, history in histories.items():
            if each in believed and not is_steady(self._screened[each], history.actions, believed[each]):
                unsteady[each] = BEFORE_EVERY_DAY
            else:
                counts[each] = share_counts(self._screened[each], history.actions)
        if not unsteady:
            return counts
        rows = screener_series.load_rows(self._conn, unsteady)
        stored = load_actions(self._conn, unsteady)
        for each in unsteady:
            actions = actions_before(stored[each], since[each])
            actions |= histories[each].actions
            counts[each] = share_counts(screener_series_of(rows.get(each, []), self._files, no_bars()), actions)
        return counts

    def _screen(self, series_id: int, history: History) -> ScreenerSeries:
        """What the screener says of a series. The history lends its closes for the days that the screener lacks.

        The result is kept until it is asked for with another history.
        """
        if self._checked.get(series_id) is not history:
            rows = self._rows.get(series_id)
            if rows and self._files:
                others = history.bars.compress(history.bars["rank"] != Rank.SCREENER)
                self._screened[series_id] = screener_series_of(rows, self._files, others)
            else:
                self._screened[series_id] = ScreenerSeries()
            self._checked[series_id] = history
        return self._screened[series_id]
