"""FINRA's daily short volume, which has only listed securities, and nearly all of them on any day."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from datetime import date, timedelta
from itertools import pairwise
from typing import NamedTuple

from tickerbook.errors import SourceError
from tickerbook.trading_days import trading_day_after
from tickerbook.transport.messages import excerpt, parse_text
from tickerbook.universe.identity.absences import FEWEST_TO_DENY, LONGEST_ABSENCE
from tickerbook.universe.identity.evidence import NEAR, CusipSpan, Days, FinraFiles
from tickerbook.universe.identity.names import STOCKS
from tickerbook.universe.identity.spelling import to_directory, without_separators

FIRST_DAY = date(2018, 8, 1)
# In files. A stock that is in every file for weeks was not listed on the days beside those, if so many lack it.
FEWEST_BEYOND_A_DAILY_RUN = 3
# How far before its first sighting, or after its last, a span is believed to be the holder of FINRA's symbol.
LONGEST_REACH = timedelta(days=400)


class FileStretch(NamedTuple):
    """The files from first to last that have a symbol, by their position among all."""

    first: int
    last: int
    files: int  # How many of them have it.
    ticker: str

    @property
    def is_steady(self) -> bool:
        """Only the absence of a security that trades on most days says that it has left."""
        return self.files >= max(5, 0.8 * (self.last - self.first + 1))

    @property
    def is_daily(self) -> bool:
        return self.files == self.last - self.first + 1 >= FEWEST_TO_DENY


def read_symbols(body: bytes, day: date) -> list[str]:
    header, *lines = parse_text(body).strip().splitlines() or [""]
    if not header.startswith("Date|Symbol|"):
        raise SourceError(f"expected the columns Date and Symbol, got {excerpt(body)}")
    if len(lines) < 2 or lines[-1].strip() != str(len(lines) - 1):
        raise SourceError("its last line does not count its rows, so it is not whole")
    if not all(line.startswith(f"{day:%Y%m%d}|") for line in (lines[0], lines[-2])):
        raise SourceError(f"it is not of {day}")
    return [line[9:].partition("|")[0] for line in lines[:-1]]


class Listed:
    """Which symbols FINRA shows on which days."""

    def __init__(self, files: Iterable[tuple[date, Sequence[str]]]) -> None:
        self.days: list[date] = []
        runs: dict[str, list[list[int]]] = {}
        for place, (day, symbols) in enumerate(files):
            self.days.append(day)
            for symbol in symbols:
                if (own := runs.get(symbol)) and place - own[-1][1] <= LONGEST_ABSENCE:
                    own[-1][1:] = place, own[-1][2] + 1
                else:
                    runs.setdefault(symbol, []).append([place, place, 1])
        self._runs: dict[str, list[FileStretch]] = {}
        for symbol, own in runs.items():
            ticker = to_directory(re.sub("/", ".", symbol), "cqs")
            for spelling in without_separators(ticker, "warrant" if "/WS" in symbol else ""):
                self._runs.setdefault(spelling, []).extend(
                    FileStretch(first, last, count, ticker) for first, last, count in own
                )

    def files(self) -> FinraFiles:
        runs = {symbol: sorted(map(self._days_of, own)) for symbol, own in self._runs.items()}
        return FinraFiles(self.days, runs)

    def corrected(self, span: CusipSpan, others: Sequence[CusipSpan]) -> CusipSpan:
        """The span with its days as FINRA has them. `others` are the other spans of its symbol."""
        first, after = bisect_left(self.days, span.start), bisect_left(self.days, span.end + timedelta(days=1))
        runs = [run for run in self._runs.get(span.symbol, ()) if self._holds(run, span, others)]
        if len({run.ticker for run in runs}) > 1:  # VSTA is also VST.A.
            runs = [run for run in runs if (run.ticker == span.symbol) == (span.kind != "warrant")]
        if not runs:
            return span._replace(is_denied=after - first >= FEWEST_TO_DENY)
        runs.sort()
        days = [self._days_of(runs[0])]
        for before, run in pairwise(runs):
            own = self._days_of(run)
            days[-1:] = [days[-1], own] if before.is_steady or run.is_steady else [days[-1]._replace(end=own.end)]
        shown = Days(days[0].start, days[-1].end)
        # Beyond the edge of FINRA's files, or where another holder shares the run, the sightings decide.
        is_open_before = self._is_open(span, runs[0], runs[0].first)
        is_open_after = self._is_open(span, runs[-1], len(self.days) - 1 - runs[-1].last)
        owns_start = span.start - shown.start <= LONGEST_REACH
        owns_start &= not any(shown.start < other.end and other.start < span.start for other in others)
        owns_end = shown.end - span.end <= LONGEST_REACH
        owns_end &= not any(span.start < other.start < shown.end for other in others)
        is_arrival_seen = runs[0].is_steady and owns_start and not is_open_before
        is_departure_seen = runs[-1].is_steady and owns_end and not is_open_after
        if is_open_before:
            days[0] = days[0]._replace(start=min(span.start, shown.start) if owns_start else span.start)
        elif not is_arrival_seen:
            days[0] = days[0]._replace(start=max(span.start, shown.start))
        if is_open_after:
            days[-1] = days[-1]._replace(end=max(span.end, shown.end) if owns_end else span.end)
        elif not is_departure_seen:
            days[-1] = days[-1]._replace(end=min(span.end, shown.end))
        return span._replace(
            ticker=runs[0].ticker,
            days=tuple(each for each in days if each.start < each.end),
            shown=shown,
            is_arrival_seen=is_arrival_seen,
            is_departure_seen=is_departure_seen,
        )

    def _days_of(self, run: FileStretch) -> Days:
        return Days(self.days[run.first], trading_day_after(self.days[run.last]))

    def _is_open(self, span: CusipSpan, run: FileStretch, files_beyond: int) -> bool:
        """Whether too few files lie beyond one end of a run to show that it stops there."""
        if span.kind in STOCKS and run.is_daily:
            return files_beyond < FEWEST_BEYOND_A_DAILY_RUN
        return files_beyond < (FEWEST_TO_DENY if run.is_steady else LONGEST_ABSENCE)

    def _holds(self, run: FileStretch, span: CusipSpan, others: Sequence[CusipSpan]) -> bool:
        """Whether a run is the span's. Fails settle after the trades, so a short span can come just after its run."""
        first, last = self.days[run.first], self.days[run.last]
        if first < span.end and span.start <= last:
            return True
        return last < span.start <= last + NEAR and not any(
            first < other.end and other.start <= last for other in others
        )
