"""Whether an answer holds the accounts that are stored, restated or not, or other ones.

Other ones are Yahoo's mistake or a reverse merger, which no single answer tells apart.
"""

import re
from collections.abc import Collection
from datetime import date, timedelta
from statistics import median

from tickerbook.financials.rules.figures import YahooFigures

FEWEST_TO_COMPARE = 6
LARGEST_RESTATEMENT = 1.25
_MOVED_BY_SPLITS = re.compile("EPS|Share|Basic|Diluted")


def why_unlike(answer: YahooFigures, held: YahooFigures) -> str | None:
    ours, theirs = _year_ends(held), _year_ends(answer)
    if len(theirs) > 1 and not ours & theirs and any(min(theirs) < day < max(theirs) for day in ours):
        return f"its years end in {max(theirs):%B}, and the stored ones in {max(ours):%B}"
    shared = [key for key, (value, _) in answer.items() if value and held.get(key, (0,))[0]]
    shared = [key for key in shared if not _MOVED_BY_SPLITS.search(key[0])]
    if len(shared) < FEWEST_TO_COMPARE:
        return None
    ratios = [answer[key][0] / held[key][0] for key in shared]
    # A company that changes its reporting currency restates every figure at about one rate.
    is_converted = 2 * sum(answer[key][1] != held[key][1] for key in shared) > len(shared)
    rate = abs(median(ratios)) or 1 if is_converted else 1
    far = sum(not 1 / LARGEST_RESTATEMENT <= ratio / rate <= LARGEST_RESTATEMENT for ratio in ratios)
    return (
        f"{far:,} of the {len(shared):,} figures that it shares with the stored ones are far off"
        if 2 * far > len(shared)
        else None
    )


def first_day_covered(answer: YahooFigures) -> date:
    """Stored periods that end from this day on overlap the answer's."""
    return min(day - timedelta(days=360 if metric.startswith("annual") else 85) for metric, day in answer)


def _year_ends(figures: Collection[tuple[str, date]]) -> set[date]:
    return {day for metric, day in figures if metric.startswith("annual")}
