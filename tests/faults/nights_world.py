"""A small market with history, filings and prices, served by vendors whose faults last for nights."""

import gzip
from dataclasses import dataclass, field, replace
from datetime import date, datetime, time, timedelta
from functools import cached_property
from itertools import product
from typing import NamedTuple

from tests.keyed.eodhd import EODHD
from tests.keyed.vendors import serve_vendors
from tests.universe.history.served import Repository, as_csv, serve_folder
from tickerbook import clock
from tickerbook.sandbox import history
from tickerbook.sandbox.filings import FACTS, INDEX, SampleReport, serve_filings
from tickerbook.sandbox.history import FAILS_FOLDER, FINRA_FOLDER
from tickerbook.sandbox.market import DirectoryRow, Market
from tickerbook.sandbox.prices import CHART, NOT_FOUND, QUOTE, Traded, serve_prices
from tickerbook.sandbox.server import Reply, Sandbox, json_reply
from tickerbook.sandbox.story import trading_days
from tickerbook.sandbox.submissions import SUBMISSIONS, SUBMISSIONS_ZIP, Filer, Sent, serve_filers

DAY = timedelta(days=1)
DIRECTORIES, DATAMULE = "jonfriesen/symbol-list-data", "john-friedman/datamule-data"
STARTED_ON = date(2025, 8, 18)  # A Monday.
ARCHIVES_SINCE, FAILS_SINCE = date(2025, 8, 11), date(2025, 6, 1)
PUBLISHED_AFTER = 30 * DAY  # From a half month's first day, until the SEC has its fails file.
# The last of them leaves the exchange, and Yahoo erases it two days later.
STOCKS = [
    DirectoryRow(f"{first}{second}X", f"{name}{second.lower() * 3} Inc. - Common Stock", cik=cik)
    for cik, ((first, name), second) in enumerate(
        product({"A": "Alder", "B": "Birch", "C": "Cedar", "Y": "Yew", "Z": "Zelkova"}.items(), "DEFGHJ"), 5000
    )
]
FUND = DirectoryRow("SPY", "SPDR S&P 500 ETF Trust", "P", cik=884394, fund=1)
UNLISTED = DirectoryRow("PINKQ", "Unlisted", cik=1)  # The sandbox adds it to the SEC's file of tickers.
LEAVER, LEAVES_ON = STOCKS[-1], STARTED_ON + 2 * DAY
PAID_ON = (date(2025, 6, 10), date(2025, 8, 21))

THROTTLE = Reply("<html><title>SEC.gov | Request Rate Threshold Exceeded</title></html>", 403)
STALE = "stale"  # The vendor repeats its last answer.
# By name: the addresses that fail, and what they answer.
FAULTS = {
    "the SEC throttles": (("www.sec.gov/Archives", "www.sec.gov/files/data", "data.sec.gov"), THROTTLE),
    "June's fails files are throttled": ((f"{FAILS_FOLDER}cnsfails202506",), THROTTLE),
    "FINRA fails for July": ((f"{FINRA_FOLDER}CNMSshvol202507",), Reply("", 503)),
    "GitHub refuses": (("github.com/",), Reply("", 403)),
    "GitHub refuses datamule": ((f"github.com/{DATAMULE}",), Reply("", 403)),
    "three issuers are refused": (
        (SUBMISSIONS_ZIP, *(f"{SUBMISSIONS}CIK{row.cik:010}" for row in STOCKS[:3])),
        Reply("", 500),
    ),
    "the index is empty": ((INDEX,), Reply("CIK|Company Name|Form Type|Date Filed|Filename\n----------\n")),
    "the index is stale": ((INDEX,), STALE),
    "the facts are empty": ((FACTS,), Reply("{}")),
    "six filers are refused": (tuple(f"{FACTS}CIK{row.cik:010}" for row in STOCKS[:12:2]), Reply("", 500)),
    "Yahoo throttles": ((CHART, QUOTE), Reply("Too Many Requests", 429)),
    "Yahoo is stale": ((CHART, QUOTE), STALE),
    "quotes are empty": ((QUOTE,), json_reply({"quoteResponse": {"result": [], "error": None}})),
    "charts are not found": ((CHART,), json_reply(NOT_FOUND, 404)),
    "two charts are refused": (tuple(CHART + row.ticker for row in STOCKS[:2]), Reply("", 500)),
    "most charts are refused": (tuple(CHART + row.ticker for row in STOCKS[:24]), Reply("", 422)),
    "the leaver's chart is not found": ((CHART + LEAVER.ticker,), json_reply(NOT_FOUND, 404)),
    "EODHD is empty": ((EODHD,), json_reply([])),
    "charts lack their dividends": ((), None),
}


class Spell(NamedTuple):
    """A fault lasts from the noon of its first day to the noon after its last."""

    fault: str
    first: date
    last: date

    def is_on(self):
        return self.first <= clock.new_york_day(clock.now() - timedelta(hours=12)) <= self.last


@dataclass
class Truth:
    """What really happened, up to a last day."""

    last_day: date

    def listed_on(self, day):
        return [FUND, *(row for row in STOCKS if row != LEAVER or day < LEAVES_ON)]

    @cached_property
    def traded(self):
        """By ticker."""
        days = trading_days(FAILS_SINCE, self.last_day)
        return {
            row.ticker: Traded(
                {day: round(40 + place + n / 20, 2) for n, day in enumerate(days) if row in self.listed_on(day)},
                dividends=dict.fromkeys(PAID_ON, 0.25) if row != LEAVER else {},
            )
            for place, row in enumerate([FUND, *STOCKS])
        }

    @cached_property
    def reports(self):
        """Each company's last year, and then its quarter: three companies a day, of which one shows a day late."""
        year, quarter = ("2024-01-01", "2024-12-31"), ("2025-04-01", "2025-06-30")
        days = trading_days(STARTED_ON, STARTED_ON + 13 * DAY)
        reports = [SampleReport(row.cik, "10-K", date(2025, 2, 14), {year: {"Revenues": row.cik}}) for row in STOCKS]
        for place, row in enumerate(STOCKS):
            day = days[place // 3]
            shows_on = day + 2 * DAY if place % 3 == 0 else day
            reports.append(SampleReport(row.cik, "10-Q", day, {quarter: {"Revenues": place}}, shows_on=shows_on))
        return reports

    def half_months(self, until):
        days = (FAILS_SINCE + number * DAY for number in range((until - FAILS_SINCE).days + 1))
        return [day for day in days if day.day in (1, 15)]


@dataclass(eq=False)
class NightVendors(Sandbox):
    """Serves the truth as it stands at the clock's time, but for the spells that are on."""

    truth: Truth
    folder: object  # For the repositories.
    spells: list[Spell] = field(default_factory=list)

    def __post_init__(self):
        super().__init__()
        self.struck, self._fails_served_on = set(), None
        self.index_read_on = STARTED_ON  # The last day on which a sound index was served.
        self._last_answers, self._archived, self._market = {}, set(), Market()
        self._market.serve(self)
        serve_vendors(self, self._market).eodhd.traded = lambda: self.truth.traded
        serve_filings(self, lambda: self.truth.reports)
        serve_prices(self, self._at_yahoo)
        serve_folder(self, "github.com/", self.folder)
        serve_filers(self, [self._filer(row) for row in (FUND, UNLISTED, *STOCKS)])
        filers = as_csv([("name", "cik", "tickers"), *((r.name, f"{r.cik:010}", f"['{r.ticker}']") for r in STOCKS)])
        Repository(self.folder / DATAMULE).commit(
            f"{ARCHIVES_SINCE}T12:00Z",
            {"data/filer_metadata/listed_filer_metadata.csv.gz": gzip.compress(filers, mtime=0)},
        )

    def _filer(self, row):
        """Each announces its results on the day of its report. The one that leaves is bought."""
        filings = [Sent("8-K", each.filed_on, "2.02") for each in self.truth.reports if each.cik == row.cik]
        if row == LEAVER:
            filings.append(Sent("25-NSE", LEAVES_ON, paragraph="(a)(3)"))
        return Filer(row.cik, row.name.partition(" - ")[0], "3571", filings=filings)

    def turn_to_now(self):
        now = clock.now().astimezone(clock.NEW_YORK)
        day = trading_days(ARCHIVES_SINCE, (now - timedelta(hours=6)).date())[-1]
        self._market.rows = {row.ticker: row for row in self.truth.listed_on(day)}
        self._market.sec_catches_up()
        self._market.created_at = min(now, datetime.combine(day, time(21), clock.NEW_YORK))
        self._archive_directories(now.date())
        if now.date() != self._fails_served_on:
            self._serve_fails(now.date())

    def _serve_fails(self, today):
        self._fails_served_on = today
        unpublished = self.truth.half_months(today)[len(self.truth.half_months(today - PUBLISHED_AFTER))]
        failing = [
            history.TradedCusip(
                f"SAMP{place:02}100", row.ticker, row.name.partition(" - ")[0].upper(), min(days), max(days)
            )
            for place, row in enumerate([FUND, *STOCKS])
            if (days := self.truth.traded[row.ticker].closes)
        ]
        history.serve_fails(self, failing, FAILS_SINCE, today - DAY)  # FINRA's files come daily.
        history.serve_fails(self, failing, FAILS_SINCE, unpublished - DAY, with_finra=False)

    def answer(self, call):
        for spell in self.spells:
            prefixes, reply = FAULTS[spell.fault]
            if spell.is_on() and call.path.startswith(prefixes) and (reply != STALE or call.path in self._last_answers):
                self.struck.add(spell.fault)
                return self._last_answers[call.path] if reply == STALE else reply
        if call.path.startswith(INDEX):
            self.index_read_on = clock.today()
        self._last_answers[call.path] = reply = super().answer(call)
        return reply

    def _at_yahoo(self, symbol):
        traded = self.truth.traded.get(symbol)
        if traded is None or (symbol == LEAVER.ticker and clock.today() >= LEAVES_ON + 2 * DAY):
            return None
        lacks_dividends = any(spell.fault == "charts lack their dividends" and spell.is_on() for spell in self.spells)
        return replace(traded, dividends={}) if lacks_dividends else traded

    def _archive_directories(self, today):
        header = ("Symbol", "Name", "Exchange", "Yahoo Symbol", "Instrument Name", "Instrument Symbol")
        files = {
            f"data/{day}.csv": as_csv(
                [
                    header,
                    *((r.ticker, r.name, "NASDAQ Global MarketSM", r.ticker) for r in self.truth.listed_on(day)[1:]),
                ]
            )
            for day in trading_days(ARCHIVES_SINCE, today - DAY)
            if day not in self._archived
        }
        if files:
            Repository(self.folder / DIRECTORIES).commit(f"{today}T11:00Z", files)
            self._archived.update(trading_days(ARCHIVES_SINCE, today - DAY))
