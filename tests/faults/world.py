"""What happens in the played days, and what each vendor says about it at the clock's time."""

import random
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import cached_property
from itertools import islice, product
from typing import NamedTuple

from tests.keyed import eodhd, fmp
from tests.keyed.fred import serve_fred_api
from tests.keyed.vendors import serve_vendors
from tickerbook import clock
from tickerbook.sandbox import rates, rates_sample, story, yahoo
from tickerbook.sandbox.filings import SampleReport, serve_filings
from tickerbook.sandbox.market import DirectoryRow, Market
from tickerbook.sandbox.prices import Traded, serve_prices

DAY = timedelta(days=1)
BUILT_ON = date(2024, 6, 5)  # A Wednesday, within the reach of every source.
SEC_DELAY = 2 * DAY
DIRECTORY_TURNS_AT = timedelta(hours=6)  # So the repair at 02:00 still finds the evening's file.
RATES_FROM = date(2024, 5, 28)
RATE_IN_ERROR = ("UST_PAR", "10Y", BUILT_ON - DAY)
NAMES = ["Alder", "Birch", "Cedar", "Dogwood", "Elm", "Fir", "Ginkgo", "Hazel", "Ivy", "Juniper", "Kapok", "Larch"]


class Event(NamedTuple):
    day: date
    old: DirectoryRow | None  # None for a listing.
    new: DirectoryRow | None  # None for a delisting.
    is_told: bool = True


@dataclass(frozen=True)
class World:
    """A build, some weeks of events, and three calm days."""

    seed: int
    weeks: int = 1
    quiet_rows: int = 0  # Listings to which nothing happens. The checks of a directory's size need a thousand.

    @property
    def eventful_days(self):
        return [BUILT_ON + DAY * n for n in range(1, 7 * self.weeks + 1)]

    @property
    def days(self):
        return [BUILT_ON + DAY * n for n in range(1, 7 * self.weeks + 4)]

    @property
    def trading_days(self):
        return story.trading_days(self.eventful_days[0], self.eventful_days[-1])

    @cached_property
    def events(self):
        """Each trading day has a rename, a listing and a delisting, and one more of these that no vendor tells."""
        chance, rows = random.Random(self.seed), _made_up_rows()
        events, vacated = [], []
        for day in self.trading_days:
            old, arrival, departure, untold = (next(rows) for _ in range(4))
            if vacated and chance.random() < 0.5:
                arrival = replace(arrival, ticker=vacated.pop(0))
            vacated.append(old.ticker)
            if chance.random() < 0.5:
                untold = replace(untold, name=untold.name.replace("Inc. - Common Stock", "ETF"), fund=untold.cik)
            events += [
                Event(day, old, replace(old, ticker=f"{old.ticker}N")),
                Event(day, None, arrival),
                Event(day, departure, None),
                Event(day, *chance.choice([(None, untold), (untold, None)]), is_told=False),
            ]
        return events

    @cached_property
    def coins(self):
        """The day on which each new coin appears."""
        return {f"CN{number}": day for number, day in enumerate(self.eventful_days)}

    @cached_property
    def reports(self):
        """A year's report of each lasting company. Then each day one amends its own, and some show two days late."""

        def report(cik, form, day, shows_on=date.min):
            flows = {"Revenues": cik * day.toordinal(), "NetIncomeLoss": cik, "GrossProfit": 2 * cik}
            years = {(f"{year}-01-01", f"{year}-12-31"): flows for year in range(2016, 2024)}
            return SampleReport(cik, form, day, years, shows_on=shows_on)

        ciks = [320193, 789019]
        return [report(cik, "10-K", date(2024, 2, 1)) for cik in ciks] + [
            report(ciks[number % 2], "10-K/A", day, day + DAY * (number % 3))
            for number, day in enumerate([BUILT_ON, *self.eventful_days])
        ]

    @cached_property
    def traded(self):
        """By CIK. Apple splits on the third day, and Microsoft pays on the second."""
        days = story.trading_days(BUILT_ON - 7 * DAY, self.days[-1])
        listed = {event.new.cik: event.day for event in self.events if not event.old}
        left = {event.old.cik: event.day for event in self.events if not event.new}
        traded = {}
        for cik in {row.cik for day in (BUILT_ON, *self.days) for row in self.rows_on(day).values()}:
            splits = {self.trading_days[2]: 4} if cik == 320193 else {}
            closes = {
                day: round((40 + cik % 50 + number / 5) / (4 if splits and day >= min(splits) else 1), 2)
                for number, day in enumerate(days)
                if listed.get(cik, date.min) <= day < left.get(cik, date.max)
            }
            traded[cik] = Traded(closes, splits, {self.trading_days[1]: 0.75} if cik == 789019 else {})
        return traded

    def rows_on(self, day):
        lasting = [
            DirectoryRow("AAPL", "Apple Inc. - Common Stock", cik=320193),
            DirectoryRow("MSFT", "Microsoft Corporation - Common Stock", cik=789019),
            DirectoryRow("SPY", "SPDR S&P 500 ETF Trust", "P", cik=884394, fund=1),
        ]
        rows = [event.new if event.day <= day else event.old for event in self.events]
        return {row.ticker: row for row in (*lasting, *self.quiet, *rows) if row}

    @cached_property
    def quiet(self):
        """A few stocks, which Yahoo is asked about, and else ETFs and warrants."""
        rows = []
        for place, row in enumerate(islice(_made_up_rows(), 400, 400 + self.quiet_rows)):
            kind = "Common Stock" if place < 40 else "ETF" if place % 4 == 0 else "Warrant"
            row = replace(row, ticker=f"Q{row.ticker}", name=row.name.replace("Common Stock", kind))
            rows.append(replace(row, fund=row.cik) if kind == "ETF" else row)
        return rows


def _made_up_rows():
    for cik, words in enumerate(product(NAMES, repeat=3), 5000):
        # One long word, so that no two issuers are alike.
        name = "".join(reversed(words)).capitalize()
        yield DirectoryRow("".join(word[0] for word in words), f"{name} Inc. - Common Stock", cik=cik)


class Stage:
    """Serves a world through the sandbox's vendors."""

    def __init__(self, world, sandbox):
        self._world, self._market, self._adds_deletes = world, Market(), []
        self._market.serve(sandbox)
        self._vendors = serve_vendors(sandbox, self._market)
        self._first_coins = dict(self._vendors.bitstamp.coins)
        rates.serve_values(sandbox, _rates)
        serve_fred_api(sandbox, _rates)
        yahoo.serve_series(sandbox, self._statements)
        serve_filings(sandbox, lambda: world.reports)
        serve_prices(sandbox, lambda symbol: self._traded.get(symbol))
        self._vendors.eodhd.traded = lambda: self._traded
        for event in world.events:
            if event.is_told:
                self._tell(event)

    def turn_to_now(self):
        now = clock.now().astimezone(clock.NEW_YORK)
        day = story.trading_days(BUILT_ON, (now - DIRECTORY_TURNS_AT).date())[-1]
        self._market.rows, self._market.filed = self._world.rows_on(day), self._world.rows_on(now.date() - SEC_DELAY)
        self._market.created_at = min(now, datetime.combine(day, time(21), clock.NEW_YORK))
        self._market.adds_deletes = [line for line in self._adds_deletes if line[0] <= day]
        self._market.status_updates = [
            (on, ticker, "Security Additions" if action == "Add" else "Issue Deletions")
            for on, ticker, action in self._market.adds_deletes
        ]
        # Both vendors still have those that have just left.
        gone = {event.old.ticker: event.old for event in self._world.events if not event.new and event.day <= day}
        self._traded = {ticker: self._world.traded[row.cik] for ticker, row in (gone | self._market.rows).items()}
        coins = {code: f"Coin {code}" for code, on in self._world.coins.items() if on <= now.date()}
        self._vendors.bitstamp.coins = self._first_coins | coins

    def _tell(self, event):
        day, old, new, lists = str(event.day), event.old, event.new, self._vendors.fmp.lists
        name = (old or new).name.partition(" - ")[0]
        if old and new:
            lists["symbol-change"].append(fmp.rename(day, old.ticker, new.ticker, name))
            self._vendors.eodhd.renames.append(eodhd.rename(day, old.ticker, new.ticker, name))
        elif new:
            lists["ipos-calendar"].append(fmp.ipo(day, new.ticker, name))
            self._adds_deletes.append((event.day, new.ticker, "Add"))
        else:
            lists["delisted-companies"].append(fmp.delisting(day, old.ticker, name, exchange="NASDAQ"))
            self._adds_deletes.append((event.day, old.ticker, "Delete"))

    def _statements(self, symbol):
        """Each company has its own figures, and Apple restates its own after the build."""
        if row := self._market.rows.get(symbol):
            scale = row.cik + (symbol == "AAPL" and clock.today() > BUILT_ON)
            return {
                name: [yahoo.point(point["asOfDate"], point["reportedValue"]["raw"] * scale) for point in points[-1:]]
                for name, points in yahoo.sample_series("MSFT", BUILT_ON).items()
            }
        return None


def _rates(dataset, subject, tenor, first, last):
    """The sample's recent days. One value is wrong at the build, and corrected the day after."""
    values = dict(rates_sample.sample(dataset, subject, tenor, max(first, RATES_FROM), last))
    for day in values:
        if (subject, tenor, day) == RATE_IN_ERROR and clock.today() == BUILT_ON:
            values[day] += Decimal("0.03")
    return values
