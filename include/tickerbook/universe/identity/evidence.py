"""The evidence that identity is decided from, as plain values.

The *directory* is Nasdaq's daily file of every US listing, and a day is *observed* if we have its directory. A
*partial* directory lacks the ETFs that are listed off Nasdaq. A *filer* is a company or trust at the SEC, with a CIK as
its number.
"""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import Literal, NamedTuple

from tickerbook.universe.identity.timeline import TickerTimeline

# The longest that one piece of evidence may lag another: a new ticker its old one's departure, or the SEC a rename.
LONGEST_LAG = timedelta(days=90)
# Two dates this close can be one event: a short absence, or a vendor's date against the directory's.
NEAR = timedelta(days=7)
MONTH = timedelta(days=28)

DIRECTORY = "nasdaq_directory"
SEC_TICKERS = "sec_tickers"
SEC_FUNDS = "sec_funds"
FOUND_BY_US = "in_universe"  # The source of the events that no vendor reported.

EventKind = Literal["symbol_change", "listing", "delisting"]
Filers = tuple[tuple[str, str], ...]  # A ticker's rows in the SEC's file, each a CIK and a name. It can have two.
# A ticker's rows in the SEC's file of funds: class id, series id and the trust's CIK.
FundClasses = tuple[tuple[str, str, str], ...]


class Listing(NamedTuple):
    """A ticker's row in the directory."""

    name: str
    exchange: str
    is_etf: bool

    @property
    def needs_whole_directory(self) -> bool:
        """Whether it is an ETF that is listed off Nasdaq, which a partial directory lacks."""
        return self.is_etf and self.exchange != "NASDAQ"


class EventLine(NamedTuple):
    """One source's word on one event. A symbol change has the old ticker in `ticker`."""

    kind: EventKind
    event_date: date
    ticker: str
    new_ticker: str = ""
    name: str = ""
    exchange: str = ""
    is_announced: bool = False  # Only expected: it does not prove that the event happened.
    source: str = ""


class Profile(NamedTuple):
    """A vendor's answer about whatever held a ticker on `day`."""

    source: str
    ticker: str
    day: date
    figi: str | None = None
    share_class_figi: str | None = None
    isin: str | None = None
    cusip: str | None = None
    cik: str | None = None
    listed_on: date | None = None


class Ruling(NamedTuple):
    """An operator's word: from `day`, `ticker` is the security that was `old_ticker`, or without one a new security."""

    ruling_id: int
    day: date
    ticker: str
    old_ticker: str | None = None


class Days(NamedTuple):
    """A stretch of calendar days."""

    start: date
    end: date  # The first day after them.


class CusipSpan(NamedTuple):
    """One CUSIP under one symbol in the SEC's fails-to-deliver files, which show a security only on some days."""

    cusip: str
    symbol: str  # Without separators: BRKB, ABRPRA.
    name: str  # Cut at 30 characters, and abbreviated.
    kind: str
    start: date
    end: date  # The last day on which its price, the close of the day before, had moved. Dead symbols linger on.
    cik: str | None = None  # That of the filer whose name fits it, where only one does.
    link: str | None = None  # The evidence that it continues the span before it.
    ticker: str | None = None  # FINRA's spelling of the symbol, where FINRA shows it as listed.
    # The days on which it may have been listed: those from first to last sighting, or as FINRA corrects them.
    days: tuple[Days, ...] = ()
    shown: Days | None = None  # From the first to the last day on which FINRA shows it.
    is_arrival_seen: bool = False  # FINRA lacks it just before `days`, so those start with its listing.
    is_departure_seen: bool = False  # FINRA lacks it just after `days`, so those end with its delisting.
    is_denied: bool = False  # FINRA has files for its days, and none has it.


class SeenFiling(NamedTuple):
    """One of a filer's filings at the SEC."""

    filed_on: date
    form: str
    file_number: str = ""
    items: str = ""  # The numbers of an 8-K's items, with commas between.


class FinraFiles(NamedTuple):
    """What FINRA's daily files of listed securities hold."""

    days: Sequence[date] = ()  # Those whose file we have, in order.
    # By symbol without separators, each stretch of days in which the files have it, with no long absence.
    runs: Mapping[str, Sequence[Days]] = {}


@dataclass
class Evidence:
    """All that the rules read. `filers` and `funds` are the SEC's two ticker files."""

    directory: TickerTimeline[Listing] = field(default_factory=TickerTimeline)
    filers: TickerTimeline[Filers] = field(default_factory=TickerTimeline)
    funds: TickerTimeline[FundClasses] = field(default_factory=TickerTimeline)
    # The events that vendors report, under each ticker that they name, oldest first.
    reported: dict[str, list[EventLine]] = field(default_factory=dict)
    profiles: dict[str, list[Profile]] = field(default_factory=dict)  # By ticker, oldest first.
    rulings: list[Ruling] = field(default_factory=list)
    # The filings that the rules read, by CIK, oldest first.
    filings: dict[str, list[SeenFiling]] = field(default_factory=dict)
    has_reported_renames: bool = False  # Some vendor has reported a rename, of any ticker.
    # Where our first day's directory was replaced that same day, the earlier file is kept under the day before, the
    # eve, so that what changed between the two shows. The eve was not observed, and no era claims it.
    eve: date | None = None
    partial_days: frozenset[date] = frozenset()  # The observed days whose directory is partial.
    # The chains of the fails-to-deliver files. Each is one security's spans, oldest first.
    sighted: list[list[CusipSpan]] = field(default_factory=list)
    # By ticker, the days on which it was in a large index. This and `finra` are loaded only if there are chains.
    in_an_index: dict[str, list[Days]] = field(default_factory=dict)
    finra: FinraFiles = field(default_factory=FinraFiles)
    _whole_days: list[date] = field(default_factory=list)  # The last result of `whole_days`.
    _whole_days_inputs: object = None  # What that result was worked out from.

    def days_seeing(self, listing: Listing | None) -> list[date]:
        """The observed days on which a directory could have had such a row."""
        return self.whole_days() if listing and listing.needs_whole_directory else self.directory.days

    def whole_days(self) -> list[date]:
        """The observed days whose directory is not partial. The rules ask often, so the list is kept until the days
        change.
        """
        days = self.directory.days
        if not self.partial_days:
            return days
        inputs = (self.partial_days, len(days), days[-1:])
        if inputs != self._whole_days_inputs:
            self._whole_days = [day for day in days if day not in self.partial_days]
            self._whole_days_inputs = inputs
        return self._whole_days

    def looked_before(self, day: date, listing: Listing | None = None) -> date | None:
        """The last observed day before `day`, if any. With a `listing`, the last whose directory could have had that
        row.
        """
        days = self.days_seeing(listing)
        index = bisect_left(days, day)
        return days[index - 1] if index else None

    def tickers(self) -> set[str]:
        """Every ticker that the directory, the SEC's file of companies or a reported event has named."""
        return set().union(self.directory.changes, self.filers.changes, self.reported)

    def ends_long_gap(self, day: date, listing: Listing | None = None) -> bool:
        """Whether an observed day follows so many unobserved ones that a ticker can have come and gone unseen."""
        return day - (self.looked_before(day, listing) or day) > LONGEST_LAG

    def add_lines(self, lines: list[EventLine]) -> None:
        """Add vendors' events to `reported`, under both the old and the new ticker of a rename."""
        for line in sorted(lines, key=lambda line: (line.event_date, line)):
            if line.kind == "symbol_change":
                self.has_reported_renames = True
            for ticker in {line.ticker, line.new_ticker} - {""}:
                self.reported.setdefault(ticker, []).append(line)

    def reported_about(self, ticker: str, kind: EventKind) -> list[EventLine]:
        """The events of a kind that vendors say have happened to a ticker. For renames, those away from it."""
        lines = self.reported.get(ticker, ())
        return [line for line in lines if line.kind == kind and line.ticker == ticker and not line.is_announced]

    def renames_to(self, ticker: str) -> list[EventLine]:
        """The renames to a ticker that vendors report or announce, oldest first."""
        return [line for line in self.reported.get(ticker, ()) if line.new_ticker == ticker]
