"""Using FINRA's daily files of short volume to say on which days a span of the fails-to-deliver files was listed.

A *span* is one CUSIP under one symbol in those files, and a third of the spans trade only over the counter. FINRA's
files have only listed securities, and nearly all of them on any day, but no CUSIPs. A *run* is a stretch of FINRA's
files in which one symbol is never missing for long.
"""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import pairwise
from typing import NamedTuple

from tickerbook.errors import SourceError
from tickerbook.trading_days import DAY, trading_day_after
from tickerbook.transport.messages import excerpt, parse_text
from tickerbook.universe.identity.absences import FEWEST_TO_DENY, LONGEST_ABSENCE
from tickerbook.universe.identity.evidence import NEAR, CusipSpan, Days, FinraFiles
from tickerbook.universe.identity.names import STOCKS
from tickerbook.universe.identity.spelling import to_directory, without_separators

FIRST_DAY = date(2018, 8, 1)  # Of FINRA's files.
# A stock that is in every file for weeks, and then missing from this many, was not listed on those days.
FEWEST_BEYOND_A_DAILY_RUN = 3
# How far before its first sighting, or after its last, a span is believed to be the holder of FINRA's symbol. A listed
# stock can go a year without a failed delivery, as BDX did in 2020.
LONGEST_REACH = timedelta(days=400)
# A run is steady if it has at least this many files, and this share of the files from its first to its last.
FEWEST_STEADY_FILES = 5
STEADY_SHARE = 0.8
_SYMBOL_START = len("20201201|")


class SymbolRun(NamedTuple):
    """A run of one symbol. `first` and `last` are positions among all files, oldest first."""

    first: int
    last: int
    files: int  # How many of the files from first to last have the symbol.
    ticker: str  # The symbol as the directory spells it.

    @property
    def is_steady(self) -> bool:
        """Whether it traded on most days. Only then does a file that lacks it suggest that it was not listed."""
        return self.files >= max(FEWEST_STEADY_FILES, STEADY_SHARE * (self.last - self.first + 1))

    @property
    def is_daily(self) -> bool:
        """Whether it is in every file, for two weeks or more."""
        return self.files == self.last - self.first + 1 and self.files >= FEWEST_TO_DENY


@dataclass(slots=True)
class _GrowingRun:
    """A `SymbolRun` while the files are still being read."""

    first: int
    last: int
    files: int


class _RunEdge(NamedTuple):
    """The day on which a span's listed days start or end."""

    day: date
    is_seen: bool  # FINRA's files show the security arrive or leave on that very day.


def read_symbols(body: bytes, day: date) -> list[str]:
    """The symbols in one day's file. Raise `SourceError` unless it is whole and of that day."""
    header, *lines = parse_text(body).strip().splitlines() or [""]
    if not header.startswith("Date|Symbol|"):
        raise SourceError(f"expected the columns Date and Symbol, got {excerpt(body)}")
    rows = lines[:-1]
    if not rows or lines[-1].strip() != str(len(rows)):
        raise SourceError("its last line does not count its rows, so it is not whole")
    if not all(row.startswith(f"{day:%Y%m%d}|") for row in (rows[0], rows[-1])):
        raise SourceError(f"it is not of {day}")
    return [row[_SYMBOL_START:].partition("|")[0] for row in rows]


class FinraListings:
    """Which symbols FINRA shows on which days."""

    def __init__(self, files: Iterable[tuple[date, Sequence[str]]]) -> None:
        """`files` has each file's day and symbols, oldest first."""
        self.days: list[date] = []
        growing: dict[str, list[_GrowingRun]] = {}
        for position, (day, symbols) in enumerate(files):
            self.days.append(day)
            for symbol in symbols:
                runs = growing.get(symbol)
                if runs and position - runs[-1].last <= LONGEST_ABSENCE:
                    runs[-1].last = position
                    runs[-1].files += 1
                else:
                    growing.setdefault(symbol, []).append(_GrowingRun(position, position, files=1))
        self._runs = _by_fails_spelling(growing)

    def files(self) -> FinraFiles:
        """The files' days and each symbol's runs, in the form that is stored as evidence."""
        days_by_symbol = {symbol: sorted(map(self._days_of, runs)) for symbol, runs in self._runs.items()}
        return FinraFiles(self.days, days_by_symbol)

    def corrected(self, span: CusipSpan, others: Sequence[CusipSpan]) -> CusipSpan:
        """The span with the days on which FINRA shows it as listed. `others` are the other spans of its symbol.

        A span that FINRA never shows keeps its days. It is marked as denied if we have enough files of those days.
        """
        runs = self._runs_of(span, others)
        if not runs:
            files_during = bisect_left(self.days, span.end + DAY) - bisect_left(self.days, span.start)
            return span._replace(is_denied=files_during >= FEWEST_TO_DENY)
        listed = self._listed_days(runs)
        shown = Days(listed[0].start, listed[-1].end)
        start = self._start_of(span, others, runs[0], shown)
        end = self._end_of(span, others, runs[-1], shown)
        listed[0] = listed[0]._replace(start=start.day)
        listed[-1] = listed[-1]._replace(end=end.day)
        return span._replace(
            ticker=runs[0].ticker,
            days=tuple(days for days in listed if days.start < days.end),
            shown=shown,
            is_arrival_seen=start.is_seen,
            is_departure_seen=end.is_seen,
        )

    def _runs_of(self, span: CusipSpan, others: Sequence[CusipSpan]) -> list[SymbolRun]:
        """The runs that belong to a span, oldest first."""
        runs = [run for run in self._runs.get(span.symbol, ()) if self._belongs_to(run, span, others)]
        if len({run.ticker for run in runs}) > 1:
            # Without separators, two tickers can be spelt alike: VSTA is a stock, and also the warrant VST.A.
            if span.kind == "warrant":
                runs = [run for run in runs if run.ticker != span.symbol]
            else:
                runs = [run for run in runs if run.ticker == span.symbol]
        return sorted(runs)

    def _belongs_to(self, run: SymbolRun, span: CusipSpan, others: Sequence[CusipSpan]) -> bool:
        """Whether a run shares days with a span, or else ends just before it and shares days with no other span.

        Trades settle days after they are made, so the fails of a short listing can all come after its last trade.
        """
        first_day = self.days[run.first]
        last_day = self.days[run.last]
        if first_day < span.end and span.start <= last_day:
            return True
        if not last_day < span.start <= last_day + NEAR:
            return False
        return not any(first_day < other.end and other.start <= last_day for other in others)

    def _listed_days(self, runs: Sequence[SymbolRun]) -> list[Days]:
        """The days of some runs. Two in a row are joined if neither is steady: a thin security goes weeks untraded."""
        listed = [self._days_of(runs[0])]
        for before, run in pairwise(runs):
            days = self._days_of(run)
            if before.is_steady or run.is_steady:
                listed.append(days)
            else:
                listed[-1] = listed[-1]._replace(end=days.end)
        return listed

    def _start_of(self, span: CusipSpan, others: Sequence[CusipSpan], first_run: SymbolRun, shown: Days) -> _RunEdge:
        """The first day on which a span was listed, where FINRA has its symbol on the `shown` days.

        FINRA's first day counts only if no earlier span of the symbol can have been the one that FINRA saw then.
        """
        has_earlier_holder = any(shown.start < other.end and other.start < span.start for other in others)
        owns_first_day = span.start - shown.start <= LONGEST_REACH and not has_earlier_holder
        if self._may_go_on(span, first_run, files_beyond=first_run.first):
            return _RunEdge(min(span.start, shown.start) if owns_first_day else span.start, is_seen=False)
        if first_run.is_steady and owns_first_day:
            return _RunEdge(shown.start, is_seen=True)
        return _RunEdge(max(span.start, shown.start), is_seen=False)

    def _end_of(self, span: CusipSpan, others: Sequence[CusipSpan], last_run: SymbolRun, shown: Days) -> _RunEdge:
        """The first day on which a span was no longer listed. This is the mirror of `_start_of`."""
        has_later_holder = any(span.start < other.start < shown.end for other in others)
        owns_last_day = shown.end - span.end <= LONGEST_REACH and not has_later_holder
        if self._may_go_on(span, last_run, files_beyond=len(self.days) - 1 - last_run.last):
            return _RunEdge(max(span.end, shown.end) if owns_last_day else span.end, is_seen=False)
        if last_run.is_steady and owns_last_day:
            return _RunEdge(shown.end, is_seen=True)
        return _RunEdge(min(span.end, shown.end), is_seen=False)

    def _may_go_on(self, span: CusipSpan, run: SymbolRun, files_beyond: int) -> bool:
        """Whether we have too few files beyond one end of a run to show that it stops there.

        The more seldom a security trades, the more files must lack it.
        """
        if span.kind in STOCKS and run.is_daily:
            return files_beyond < FEWEST_BEYOND_A_DAILY_RUN
        if run.is_steady:
            return files_beyond < FEWEST_TO_DENY
        return files_beyond < LONGEST_ABSENCE

    def _days_of(self, run: SymbolRun) -> Days:
        return Days(self.days[run.first], trading_day_after(self.days[run.last]))


def _by_fails_spelling(growing: dict[str, list[_GrowingRun]]) -> dict[str, list[SymbolRun]]:
    """The runs of FINRA's symbols, such as ACND/WS, under their spellings in the fails-to-deliver files: ACNDWS."""
    by_spelling: dict[str, list[SymbolRun]] = {}
    for symbol, runs in growing.items():
        ticker = to_directory(symbol.replace("/", "."), "cqs")
        kind = "warrant" if "/WS" in symbol else ""
        finished = [SymbolRun(run.first, run.last, run.files, ticker) for run in runs]
        for spelling in without_separators(ticker, kind):
            by_spelling.setdefault(spelling, []).extend(finished)
    return by_spelling
