"""Making sure that no two securities have one ticker on one day, which vendors' dates can bring about.

An *era* is the time for which a security had one ticker. Those that a directory showed stay, and the rest give way.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import date

from tickerbook.universe.identity.securities import Era, Security

EraPosition = tuple[int, int]  # The position of a security among all, and that of an era among the security's.


def without_overlaps(securities: Sequence[Security]) -> list[Security]:
    """The securities, with each era that overlaps a surer one shortened or dropped. One with no era left is dropped."""
    by_ticker: dict[str, dict[EraPosition, Era]] = defaultdict(dict)
    for index, security in enumerate(securities):
        for position, era in enumerate(security.eras):
            if era.valid_from:
                by_ticker[era.ticker][index, position] = era
    changed: dict[EraPosition, Era | None] = {}
    for eras in by_ticker.values():
        if len(eras) > 1:
            changed |= _giving_way(eras)
    result = list(securities)
    for index in {index for index, _ in changed}:
        eras_left = [changed.get((index, position), era) for position, era in enumerate(securities[index].eras)]
        result[index] = replace(securities[index], eras=tuple(era for era in eras_left if era))
    return [security for security in result if security.eras]


def _giving_way(eras: dict[EraPosition, Era]) -> dict[EraPosition, Era | None]:
    """Those of one ticker's eras that overlap a surer one, each with what is left of it, if anything."""
    kept: list[Era] = []
    changed = {}
    for position in sorted(eras, key=lambda position: _precedence(eras[position])):
        fitted = _fitted(eras[position], kept)
        if fitted:
            kept.append(fitted)
        if fitted is not eras[position]:
            changed[position] = fitted
    return changed


def _precedence(era: Era) -> tuple[int, date, str]:
    """Sorts first the eras that a directory showed, by their first day, and then the others, by their end.

    The era's text settles a tie, so that the order of the evidence never does.
    """
    if era.first_seen:
        return 0, era.first_seen, ""
    return 1, era.valid_to or date.max, repr(era)


def _fitted(era: Era, kept: Sequence[Era]) -> Era | None:
    """The era, starting no earlier than the end of any `kept` one that it overlaps, or None if nothing is left."""
    start = era.valid_from or date.min
    end = era.valid_to or date.max
    if start == end and era.first_seen:
        return era  # It was listed for only part of our first day, so it has no days to give up.
    for other in kept:
        other_start = other.valid_from or date.min
        other_end = other.valid_to or date.max
        if other_start != other_end and other_start < end and start < other_end:
            start = other_end
    if start >= end:
        return None
    return era if start == era.valid_from else era._replace(valid_from=start)
