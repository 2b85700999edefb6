"""Vendors' dates can put two securities on one ticker on one day. What we observed stands, and the rest gives way."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import date

from tickerbook.universe.identity.securities import Era, Security


def without_overlaps(securities: Sequence[Security]) -> list[Security]:
    by_ticker: dict[str, list[tuple[int, int]]] = defaultdict(list)
    for index, security in enumerate(securities):
        for position, era in enumerate(security.eras):
            if era.valid_from:
                by_ticker[era.ticker].append((index, position))
    result = list(securities)
    fitted: dict[tuple[int, int], Era | None] = {}
    for places in (places for places in by_ticker.values() if len(places) > 1):
        eras = {(index, position): securities[index].eras[position] for index, position in places}
        kept: list[Era] = []
        for place, era in sorted(eras.items(), key=lambda item: _precedence(item[1])):
            fit = _fit(era, kept)
            kept += [fit] if fit else []
            if fit is not era:
                fitted[place] = fit
    for index in {index for index, _ in fitted}:
        eras_left = (fitted.get((index, position), era) for position, era in enumerate(securities[index].eras))
        result[index] = replace(securities[index], eras=tuple(filter(None, eras_left)))
    return [security for security in result if security.eras]


def _precedence(era: Era) -> tuple[bool, date, str]:
    return (
        era.first_seen is None,
        era.first_seen or era.valid_to or date.max,
        repr(era) if era.first_seen is None else "",
    )


def _fit(era: Era, kept: Sequence[Era]) -> Era | None:
    """The era, starting no earlier than the end of any that it overlaps. None where nothing is left of it."""
    start, end = era.valid_from or date.min, era.valid_to or date.max
    if start == end and era.first_seen:
        return era  # Listed for part of the first day.
    for other in kept:
        if (
            other.valid_from != other.valid_to
            and (other.valid_from or date.min) < end
            and start < (other.valid_to or date.max)
        ):
            start = other.valid_to or date.max
    if start >= end:
        return None
    return era if start == era.valid_from else era._replace(valid_from=start)
