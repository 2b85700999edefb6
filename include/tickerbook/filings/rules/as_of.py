"""The latest figure of many securities on many days. `views/42_filings_trailing.sql` has the same sums for one day."""

import numpy as np

from tickerbook.timelines import NONE, Array, Timeline, in_order, with_blank

FIGURE = [
    ("value", "f8"),
    ("currency", "S3"),
    ("period_start", "M8[D]"),
    ("period_end", "M8[D]"),
    ("filed_on", "M8[D]"),
]
VERSION = np.dtype(
    [
        *FIGURE,
        ("security_id", "i8"),
        ("known_from", "M8[D]"),
        ("rank", "i8"),  # Of a figure's known versions, the highest stands.
        *(("position", "i8"), ("is_annual", "?"), ("is_recast", "?")),
    ]
)
_DAYS_IN_A_YEAR, _SLACK_AT_SEAMS = (349, 379), 6


class Figures:
    """One item at one frequency. Its figures are numbered by security and period."""

    def __init__(self, versions: Array) -> None:
        versions = in_order(versions, "security_id", "period_end", "known_from", "rank")
        is_first = np.ones(len(versions), bool)
        is_first[1:] = versions[["security_id", "period_end"]][1:] != versions[["security_id", "period_end"]][:-1]
        numbers = np.cumsum(is_first) - 1
        ranks = (numbers << 32) + versions["rank"]
        stands = ranks == np.maximum.accumulate(ranks)
        self._versions = with_blank(versions[stands])
        self._by_figure = Timeline(numbers[stands], versions["known_from"][stands])
        firsts = with_blank(versions[is_first])
        self._owners, self._known_from = firsts["security_id"], firsts["known_from"]
        arrivals = np.lexsort([self._known_from[:-1], self._owners[:-1]])
        self._by_security = Timeline(self._owners[arrivals], self._known_from[arrivals])
        self._newest = np.append(np.maximum.accumulate(arrivals), NONE)

    def latest(self, security_ids: Array, days: Array) -> Array:
        return self.as_on(self.newest(security_ids, days), days)

    def newest(self, security_ids: Array, days: Array) -> Array:
        return np.take(self._newest, self._by_security.last_until(security_ids, days))

    def before(self, figures: Array, days: Array) -> Array:
        """The period before each figure's, among those that were known on its day."""
        earlier = np.maximum(figures - 1, NONE)
        while (
            is_unknown := (self._known_from[earlier] > days) & (self._owners[earlier] == self._owners[figures])
        ).any():
            earlier -= is_unknown
        return np.where(self._owners[earlier] == self._owners[figures], earlier, NONE)

    def as_on(self, figures: Array, days: Array) -> Array:
        return np.take(self._versions, np.where(figures == NONE, NONE, self._by_figure.last_until(figures, days)))


def trailing(
    years: Figures, quarters: Figures, recasts: Array, security_ids: Array, days: Array, oldest: Array
) -> Array:
    """The latest twelve months: a fiscal year, or four adjoining quarters that no recast has left behind."""
    recasts = in_order(recasts, "security_id", "filed_on")
    recast_on = Timeline(recasts["security_id"], recasts["filed_on"])
    found, ends = years.latest(security_ids, days), quarters.newest(security_ids, days)
    rows = np.arange(len(days))
    while len(rows):
        period_end = quarters.as_on(ends, days[rows])["period_end"]
        is_better = (period_end >= oldest[rows]) & ~(period_end <= found["period_end"][rows])
        rows, ends = rows[is_better], ends[is_better]
        summed, first_filed_on = _sum_of_four(quarters, ends, days[rows])
        is_mixed = recast_on.has_any(security_ids[rows], first_filed_on, summed["filed_on"])
        year = found[rows]  # An amended annual report recasts the year, and leaves its quarters as they were.
        is_mixed |= (
            year["is_recast"] & (year["filed_on"] > first_filed_on) & (year["period_end"] >= summed["period_start"])
        )
        is_sound = ~np.isnan(summed["value"]) & ~is_mixed
        found[rows[is_sound]] = summed[is_sound]
        rows = rows[~is_sound]
        ends = quarters.before(ends[~is_sound], days[rows])
    return found


def newer(one: Array, other: Array) -> Array:
    """Row by row, the figure of the later period. The first wins a tie."""
    return np.where(np.isnat(one["period_end"]) | (other["period_end"] > one["period_end"]), other, one)


def _sum_of_four(quarters: Figures, figures: Array, days: Array) -> tuple[Array, Array]:
    """Each sum, which is NaN unless its quarters adjoin, and the day on which the first of them was filed."""
    summed = quarters.as_on(figures, days)
    first_filed_on, length = summed["filed_on"].copy(), summed["period_end"] - summed["period_start"] + 1
    for _ in range(3):
        figures = quarters.before(figures, days)
        quarter = quarters.as_on(figures, days)
        summed["value"] += np.where(quarter["currency"] == summed["currency"], quarter["value"], np.nan)
        summed["period_start"] = quarter["period_start"]
        summed["filed_on"] = np.maximum(summed["filed_on"], quarter["filed_on"])
        first_filed_on = np.minimum(first_filed_on, quarter["filed_on"])
        length += quarter["period_end"] - quarter["period_start"] + 1
    span = summed["period_end"] - summed["period_start"]
    adjoin = (span >= _DAYS_IN_A_YEAR[0]) & (span <= _DAYS_IN_A_YEAR[1]) & (abs(span + 1 - length) <= _SLACK_AT_SEAMS)
    summed["value"][~adjoin] = np.nan
    return summed, first_filed_on
