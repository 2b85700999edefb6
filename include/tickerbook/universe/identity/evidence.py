"""Everything that identity is decided from."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import Literal, NamedTuple

from tickerbook.universe.identity.timeline import TickerTimeline

# How long departures and arrivals stay open to pairing, and how late the SEC may be.
LONGEST_LAG = timedelta(days=90)
# Two dates this close can be one event: a short absence, or a vendor's date against the directory's.
NEAR = timedelta(days=7)
MONTH = timedelta(days=28)

DIRECTORY, SEC_TICKERS, SEC_FUNDS = "nasdaq_directory", "sec_tickers", "sec_funds"
FOUND_BY_US = "in_universe"  # The source of the events that no vendor reported.

EventKind = Literal["symbol_change", "listing", "delisting"]
Filers = tuple[tuple[str, str], ...]  # CIK and name. A ticker can stand under two.
FundClasses = tuple[tuple[str, str, str], ...]  # Class id, series id and CIK.


class Listing(NamedTuple):
    """A ticker's row in the directory."""

    name: str
    exchange: str
    is_etf: bool

    @property
    def needs_whole_directory(self) -> bool:
        """A partial directory lacks the ETFs that are listed off Nasdaq."""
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
    start: date
    end: date  # The first day after them.


class CusipSpan(NamedTuple):
    """One CUSIP under one symbol in the SEC's fails-to-deliver files, which show a security only on some days."""

    cusip: str
    symbol: str  # Without separators: BRKB, ABRPRA.
    name: str  # Cut at 30 characters, and abbreviated.
    kind: str
    start: date
    end: date  # The day of its last fresh price, which is the close of the day before. The dead linger after that.
    cik: str | None = None  # Of the one filer that went by its name.
    link: str | None = None  # The evidence that it continues the span before it.
    ticker: str | None = None  # FINRA's spelling of the symbol, where FINRA shows it as listed.
    # The days on which it may have been listed: those from first to last sighting, or as FINRA corrects them.
    days: tuple[Days, ...] = ()
    shown: Days | None = None  # From the first to the last day on which FINRA shows it.
    is_arrival_seen: bool = False  # FINRA lacks it just before its days, so they start with its listing.
    is_departure_seen: bool = False
    is_denied: bool = False  # FINRA has files for its days, and none has it.


class SeenFiling(NamedTuple):
    """One of a filer's filings at the SEC."""

    filed_on: date
    form: str
    file_number: str = ""
    items: str = ""  # An 8-K's, with commas between.


class FinraFiles(NamedTuple):
    """What FINRA's daily files of listed securities hold."""

    days: Sequence[date] = ()  # Those whose file we have, in order.
    # By symbol without separators, the days from the first file to the last of each run that has it.
    runs: Mapping[str, Sequence[Days]] = {}


@dataclass
class Evidence:
    directory: TickerTimeline[Listing] = field(default_factory=TickerTimeline)
    filers: TickerTimeline[Filers] = field(default_factory=TickerTimeline)
    funds: TickerTimeline[FundClasses] = field(default_factory=TickerTimeline)
    reported: dict[str, list[EventLine]] = field(default_factory=dict)  # By each ticker that it names, oldest first.
    profiles: dict[str, list[Profile]] = field(default_factory=dict)  # By ticker, oldest first.
    rulings: list[Ruling] = field(default_factory=list)
    filings: dict[str, list[SeenFiling]] = field(
        default_factory=dict
    )  # By CIK, oldest first. Only those that rules read.
    has_reported_renames: bool = False
    # Where the first day's directory was replaced that same day, the earlier file stands on the day before, so that
    # what changed between the two shows. That day was not observed, and no era claims it.
    eve: date | None = None
    partial_days: frozenset[date] = frozenset()  # The observed days whose directory is partial.
    sighted: list[list[CusipSpan]] = field(default_factory=list)  # Each list is one security's, oldest first.
    in_an_index: dict[str, list[Days]] = field(default_factory=dict)  # By ticker. Loaded only beside `sighted`.
    finra: FinraFiles = field(default_factory=FinraFiles)  # Loaded only beside `sighted`.
    _whole: tuple[object, list[date]] = (None, [])  # `whole_days`, with what they were worked out from.

    def days_seeing(self, listing: Listing | None) -> list[date]:
        """The observed days on which a directory could have had such a row."""
        return self.whole_days() if listing and listing.needs_whole_directory else self.directory.days

    def whole_days(self) -> list[date]:
        days, key = self.directory.days, (self.partial_days, len(self.directory.days), self.directory.days[-1:])
        if self.partial_days and self._whole[0] != key:
            self._whole = key, [day for day in days if day not in self.partial_days]
        return self._whole[1] if self.partial_days else days

    def looked_before(self, day: date, listing: Listing | None = None) -> date | None:
        """The last day before one on which we would have seen the row."""
        days = self.days_seeing(listing)
        return days[index - 1] if (index := bisect_left(days, day)) else None

    def tickers(self) -> set[str]:
        return set().union(self.directory.changes, self.filers.changes, self.reported)

    def ends_long_gap(self, day: date, listing: Listing | None = None) -> bool:
        """Whether an observed day follows so many unobserved ones that a ticker can have come and gone unseen."""
        return day - (self.looked_before(day, listing) or day) > LONGEST_LAG

    def add_lines(self, lines: list[EventLine]) -> None:
        for line in sorted(lines, key=lambda line: (line.event_date, line)):
            self.has_reported_renames |= line.kind == "symbol_change"
            for ticker in {line.ticker, line.new_ticker} - {""}:
                self.reported.setdefault(ticker, []).append(line)

    def reported_about(self, ticker: str, kind: EventKind) -> list[EventLine]:
        """The events of a kind that happened to a ticker. For symbol changes, those away from it."""
        lines = self.reported.get(ticker, ())
        return [line for line in lines if line.kind == kind and line.ticker == ticker and not line.is_announced]

    def renames_to(self, ticker: str) -> list[EventLine]:
        return [line for line in self.reported.get(ticker, ()) if line.new_ticker == ticker]
