"""The latest figure of many securities on many days. `views/42_filings_trailing.sql` has the same sums for one day."""

import numpy as np

from tickerbook.timelines import NOT_FOUND, Array, Timeline, in_order, with_blank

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
        ("is_annual", "?"),
        ("is_recast", "?"),  # It moved the figure so far that the company may be counting in a new way.
    ]
)
# Days from the first day of four quarters to their last. A retailer's year has 52 or 53 weeks.
_SHORTEST_YEAR, _LONGEST_YEAR = 349, 379
_SLACK_BETWEEN_QUARTERS = 6  # Days in all. Filers can be a day or two off on where a quarter begins.


class ItemFigures:
    """The versions of one item at one frequency, such as quarterly revenue, for looking up what was known on a day.

    A figure is one security's period. Figures are numbered in that order, so the period before is the number before.
    The methods take and give arrays with an element for each row of a panel, and `NOT_FOUND` where a row has no figure.
    """

    def __init__(self, versions: Array) -> None:
        versions = in_order(versions, "security_id", "period_end", "known_from", "rank")
        is_first = _begins_a_figure(versions)
        numbers = np.cumsum(is_first) - 1
        stands = _outranks_the_earlier(numbers, versions["rank"])
        self._versions = with_blank(versions.compress(stands))
        self._by_figure = Timeline(numbers[stands], versions["known_from"][stands])
        firsts = with_blank(versions.compress(is_first))
        self._owners, self._known_from = firsts["security_id"], firsts["known_from"]
        # The figures in the order in which they became known. An old period can come late, as a comparative, so the
        # newest at each arrival is the highest number so far.
        arrivals = np.lexsort([self._known_from[:-1], self._owners[:-1]])
        self._by_security = Timeline(self._owners[arrivals], self._known_from[arrivals])
        self._newest = np.append(np.maximum.accumulate(arrivals), NOT_FOUND)

    def latest(self, security_ids: Array, days: Array) -> Array:
        """The version of each security's newest figure that stood on its day."""
        return self.as_on(self.newest(security_ids, days), days)

    def newest(self, security_ids: Array, days: Array) -> Array:
        """The number of each security's latest period that was known on its day."""
        return np.take(self._newest, self._by_security.last_until(security_ids, days))

    def before(self, figures: Array, days: Array) -> Array:
        """The number of the period before each figure's, among those that were known on its day."""
        earlier = np.maximum(figures - 1, NOT_FOUND)
        while True:
            is_own = self._owners[earlier] == self._owners[figures]
            is_not_yet_known = is_own & (self._known_from[earlier] > days)
            if not is_not_yet_known.any():
                return np.where(is_own, earlier, NOT_FOUND)
            earlier[is_not_yet_known] -= 1

    def as_on(self, figures: Array, days: Array) -> Array:
        """The version of each figure that stood on its day."""
        return np.take(
            self._versions, np.where(figures == NOT_FOUND, NOT_FOUND, self._by_figure.last_until(figures, days))
        )


def _begins_a_figure(versions: Array) -> Array:
    """For each of the sorted versions, whether it is the first of its security and period."""
    owners, periods = versions["security_id"], versions["period_end"]
    is_first = np.ones(len(versions), bool)
    is_first[1:] = (owners[1:] != owners[:-1]) | (periods[1:] != periods[:-1])
    return is_first


def _outranks_the_earlier(numbers: Array, ranks: Array) -> Array:
    """Whether each version ranks at least as high as those of its figure that were known before it."""
    keys = (numbers << 32) + ranks  # Each figure's keys are above the last one's, so one running maximum serves all.
    return np.asarray(keys == np.maximum.accumulate(keys))


def trailing(
    years: ItemFigures, quarters: ItemFigures, recasts: Array, security_ids: Array, days: Array, oldest: Array
) -> Array:
    """The latest twelve months: a fiscal year, or four adjoining quarters that no recast has left behind.

    Each row starts with its latest year. It then tries the sum to its newest quarter, and steps back a quarter at a
    time until a sum is sound or would be no newer than that year.
    """
    recasts = in_order(recasts, "security_id", "filed_on")
    recast_on = Timeline(recasts["security_id"], recasts["filed_on"])
    found = years.latest(security_ids, days)
    last_quarters = quarters.newest(security_ids, days)
    rows = np.arange(len(days))  # Those that are still trying.
    while len(rows):
        period_end = quarters.as_on(last_quarters, days[rows])["period_end"]
        # A comparison with a missing day is false, so the negation also keeps the rows that have no year.
        is_newer = (period_end >= oldest[rows]) & ~(period_end <= found["period_end"][rows])
        rows, last_quarters = rows[is_newer], last_quarters[is_newer]

        summed, first_filed_on = _sum_of_four(quarters, last_quarters, days[rows])
        # A recast between the filings of two quarters may have put them on different bases.
        has_recast_between = recast_on.has_any(security_ids[rows], first_filed_on, summed["filed_on"])
        is_mixed = has_recast_between | _is_recast_alone(np.take(found, rows), summed, first_filed_on)
        is_sound = ~np.isnan(summed["value"]) & ~is_mixed
        np.put(found, rows[is_sound], summed.compress(is_sound))

        rows = rows[~is_sound]
        last_quarters = quarters.before(last_quarters[~is_sound], days[rows])
    return found


def _is_recast_alone(year: Array, summed: Array, first_filed_on: Array) -> Array:
    """Whether a year was recast after some of its quarters in the sum were filed, which leaves those out of date.

    An amended annual report can recast a year without reprinting its quarters.
    """
    overlaps = year["period_end"] >= summed["period_start"]
    return np.asarray(year["is_recast"] & (year["filed_on"] > first_filed_on) & overlaps)


def newer(one: Array, other: Array) -> Array:
    """Row by row, the one of two figures that is of the later period. The first wins a tie."""
    return np.where(np.isnat(one["period_end"]) | (other["period_end"] > one["period_end"]), other, one)


def _sum_of_four(quarters: ItemFigures, figures: Array, days: Array) -> tuple[Array, Array]:
    """Add each quarter to the three before it, and give the earliest day on which one of the four was filed.

    A sum is NaN unless its quarters adjoin and are in one currency.
    """
    summed = quarters.as_on(figures, days)
    first_filed_on = summed["filed_on"].copy()
    length = summed["period_end"] - summed["period_start"] + 1
    for _ in range(3):
        figures = quarters.before(figures, days)
        quarter = quarters.as_on(figures, days)
        summed["value"] += np.where(quarter["currency"] == summed["currency"], quarter["value"], np.nan)
        summed["period_start"] = quarter["period_start"]
        summed["filed_on"] = np.maximum(summed["filed_on"], quarter["filed_on"])
        first_filed_on = np.minimum(first_filed_on, quarter["filed_on"])
        length += quarter["period_end"] - quarter["period_start"] + 1
    days_apart = summed["period_end"] - summed["period_start"]
    is_a_year = (days_apart >= _SHORTEST_YEAR) & (days_apart <= _LONGEST_YEAR)
    adjoin = is_a_year & (abs(days_apart + 1 - length) <= _SLACK_BETWEEN_QUARTERS)
    summed["value"][~adjoin] = np.nan
    return summed, first_filed_on
