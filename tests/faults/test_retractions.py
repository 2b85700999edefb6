"""Whatever is retracted and restored, the present answers are those of a warehouse that never had the retracted."""

import random
from collections import Counter
from datetime import date, timedelta
from decimal import Decimal

import pytest

from tests.faults.comparison import snapshot
from tests.faults.disturbances import at
from tests.keyed import fmp
from tests.keyed.vendors import serve_vendors
from tests.universe.generated import TICKERS, generate
from tests.universe.pipelines import TABLES
from tickerbook import clock
from tickerbook.areas import AREAS
from tickerbook.core.retraction import find_answers, retract
from tickerbook.core.run import start_run
from tickerbook.core.source import Window
from tickerbook.filings.jobs.build import build_named
from tickerbook.financials.jobs.planning import plan_load
from tickerbook.financials.jobs.processes import run_sweep
from tickerbook.financials.rules.figures import HEADLINES, Scope
from tickerbook.financials.rules.sweeps import LOAD_LIMITS
from tickerbook.prices.jobs.charts import load_named_charts
from tickerbook.rates.jobs.fetch import fetch_dataset
from tickerbook.rates.jobs.land import land_dataset
from tickerbook.rates.sources.registry import dataset_named
from tickerbook.sandbox import filings, prices, rates, yahoo
from tickerbook.sandbox.market import DirectoryRow, Market
from tickerbook.settings import load_settings
from tickerbook.universe.changes.job import land_unreported_changes
from tickerbook.universe.options import Options
from tickerbook.universe.reads.history import find_security
from tickerbook.warehouse.connection import connect

DAYS = 14
STEADY = DirectoryRow("STEADY", "Steadfast Inc. - Common Stock", cik=4242)
DIRECTORY, SEC = "nasdaq_directory", "sec_tickers"
LISTS = {
    "fmp_symbol_changes": "symbol_changes",
    "fmp_delisted": "delistings",
    "fmp_dow30": "constituents",
    "bitstamp": "crypto_universe",
    "fmp_commodities": "commodity_universe",
}
SOURCES = (DIRECTORY, SEC, *LISTS, "yahoo", "boc", "sec_company_facts", "yahoo_chart")
# A look-up is asked because of a directory, so a warehouse that never had the one would lack the other too.
UNASKED = [
    *("openfigi", "nasdaq_screener", "nasdaq_status", "nasdaq_adds_deletes", "sec_funds", "fmp_screener"),
    *("fmp_profile", "fmp_sec_profile", "fmp_coins", "fmp_sp500", "fmp_nasdaq100"),
]
# These say when and how things were learnt, or what is still to be asked.
HISTORY = {
    "finance.versions",
    "filings.versions",
    "rates.versions",
    "rates.dataset_status",
    "rates.datasets",
    "open issues",
}
EARLIER_READS = (
    "SELECT t, universe.resolve(t, %(day)s, %(at)s) FROM unnest(%(tickers)s::text[]) t",
    "SELECT ticker, security_id, added_on, removed_on FROM universe.members_on('dow30', %(day)s, %(at)s)",
    "SELECT ticker, metric, report_date, value FROM finance.statements_on(%(day)s)",
    "SELECT period_end, value FROM filings.statements_on(%(day)s, %(at)s)",
    "SELECT business_date, value FROM rates.observations_at(%(at)s)",
)


class Story:
    """Days on which every source says something a little different, some of it wrong. None is implausible."""

    def __init__(self, seed, sandbox, monkeypatch):
        self.seed, self.days, self._market, self._setenv = seed, generate(seed, DAYS), Market(), monkeypatch.setenv
        self._market.serve(sandbox)
        self._sandbox, self._vendors = sandbox, serve_vendors(sandbox, self._market)
        self._setenv("FMP_API_KEY", "secret-fmp-key")
        self._setenv("FMP_PLAN", "ultimate")

    def play(self, url, without=frozenset()):
        for day, market in self.days:
            self.turn_to(at(day, 18))
            self._serve(day, market)
            lacking = {source for source, on in without if on == day}
            self._setenv("TICKERBOOK_DISABLED_SOURCES", ",".join([*UNASKED, *lacking - {DIRECTORY, "yahoo"}]))
            with running(url) as run:
                self._evening(run, lacking)

    def turn_to(self, moment):
        self._setenv(clock.SHIFT_SETTING, clock.shift_to(moment))

    def _evening(self, run, lacking):
        options = Options(is_build=True, accept_shrink=True)
        for source, table in {DIRECTORY: "equity_universe", **LISTS}.items():
            if source not in lacking:
                TABLES[table].land(run, TABLES[table].fetch(run, options))
        land_unreported_changes(run)
        if "yahoo" not in lacking:
            run_sweep(run, plan_load(run, LOAD_LIMITS, Scope(), ["7203.T"]))
        if "sec_company_facts" not in lacking:
            build_named(run, ["0000000007"])
        if "yahoo_chart" not in lacking:
            load_named_charts(run, [find_security(run.conn, STEADY.ticker)])
        if "boc" not in lacking:
            land_dataset(
                run, dataset_named("boc"), fetch_dataset(run, dataset_named("boc"), Window(date(2021, 12, 31)))
            )

    def _serve(self, day, market):
        chance, lists = random.Random(f"{self.seed} {day}"), self._vendors.fmp.lists
        self._market.rows, self._market.filed = dict(market.rows), dict(market.filed)
        if chance.random() < 0.3:
            self._market.remove(chance.choice(sorted(market.rows)))
        self._market.add(STEADY)
        days = [on for on, _ in self.days if on <= day]
        closes = {on: 50 + on.day / 10 + chance.choice([0] * 9 + [1]) for on in days[chance.randrange(len(days)) :]}
        traded = prices.Traded(closes, dividends={on: chance.choice([1, 2]) for on in closes if on.day % 7 == 0})
        prices.serve_prices(self._sandbox, lambda _: traded)
        one, other, third = chance.sample(TICKERS, 3)
        lists["symbol-change"] = [fmp.rename(str(day), one, other)]
        lists["delisted-companies"] = [fmp.delisting(str(day - timedelta(chance.randrange(3))), third, "Gone Inc.")]
        lists["dowjones-constituent"] = [{"symbol": ticker} for ticker in chance.sample(sorted(market.rows), 6)]
        lists["historical-dowjones-constituent"] = [
            fmp.index_change("2021-06-01", lists["dowjones-constituent"][0]["symbol"])
        ]
        lists["commodities-list"] = [{"symbol": f"{code}USD", "name": code} for code in chance.sample(TICKERS[:6], 5)]
        self._vendors.bitstamp.coins = {code: f"Coin {code}" for code in chance.sample(TICKERS[:6], 5)}
        series = {
            f"annual{item}": [yahoo.point(f"{year}-03-31", 100 + chance.choice([0, 0, 0, 1, 2])) for year in years]
            for item in HEADLINES
            for years in [chance.sample(range(2017, 2022), 4)]
        }
        yahoo.serve_series(self._sandbox, lambda _: series)
        reports = [
            filings.SampleReport(
                7, "10-K", date(year + 1, 2, 1), {(f"{year}-01-01", f"{year}-12-31"): {"Revenues": revenue}}
            )
            for year in (2010, *chance.sample(range(2011, 2021), 3))
            for revenue in [chance.choice([100, 100, 100 + day.day])]
        ]
        self._sandbox.serve(filings.FACTS, filings.company_facts(7, reports))
        fixings = {on: Decimal(chance.choice(["0.25", "0.25", "0.27"])) for on, _ in self.days if on < day}
        fixings[self.days[0][0] - timedelta(days=3)] = Decimal("0.25")
        if len(fixings) > 3 and chance.random() < 0.3:
            del fixings[chance.choice(sorted(fixings)[-3:])]
        rates.serve_values(
            self._sandbox, lambda *asked: {on: fixings[on] for on in sorted(fixings) if asked[3] <= on <= asked[4]}
        )


def running(url):
    return start_run("test", load_settings(), url)


def present(url):
    return {
        table: Counter(" ".join(f"{name}={cell}" for name, cell in row.items() if name != "version") for row in rows)
        for table, rows in snapshot(url).items()
        if table not in HISTORY
    }


def as_known_then(url, days):
    with connect(url) as conn:
        moments = [{"day": day, "at": at(day, 23), "tickers": TICKERS} for day, _ in days]
        return [Counter(conn.execute(query, moment)) for moment in moments for query in EARLIER_READS]


def assert_same(expected, found):
    differences = [
        f"{table} {verb} {row}"
        for table in expected
        for verb, rows in (("lacks", expected[table] - found[table]), ("has", found[table] - expected[table]))
        for row in rows
    ]
    if differences:
        pytest.fail("\n".join(differences[:30]))


def set_retracted(url, answer, note):
    """The SEC's file is asked for with a directory, so it goes and comes back with it."""
    source, day = answer
    replays = {name: replay for area in AREAS for name, replay in area.hooks().replays().items()}
    with running(url) as run:
        for name in [source, *[SEC] * (source == DIRECTORY)]:
            if pull_ids := [each.pull_id for each in find_answers(run.conn, source=name, day=day)]:
                retract(run, replays[name], pull_ids, note)


@pytest.mark.parametrize("seed", [1, 2, *(pytest.param(seed, marks=pytest.mark.on_demand) for seed in range(3, 21))])
def test_retracting_and_restoring_at_random(seed, new_database, sandbox, monkeypatch):
    story, chance, had, never_had = (
        Story(seed, sandbox, monkeypatch),
        random.Random(seed),
        new_database(),
        new_database(),
    )
    story.play(had)
    whole, known_then = present(had), as_known_then(had, story.days)
    # The first day's stay, since the lists wait for a catalog. The last day's matter most to the present.
    days = [day for day, _ in story.days[1:]]
    answers = {
        (source, day) for source in SOURCES for day in (*chance.sample(days, 3), *days[-chance.randrange(1, 3) :])
    }
    answers = sorted(answers - {(SEC, day) for source, day in answers if source == DIRECTORY})
    chance.shuffle(answers)
    restored = chance.sample(answers, len(answers) // 3)
    story.turn_to(at(days[-1] + timedelta(days=1), 12))
    for answer in answers:
        set_retracted(had, answer, "at random")
    for answer in restored:
        set_retracted(had, answer, None)
    after = present(had)
    assert after != whole
    assert as_known_then(had, story.days) == known_then

    for answer in (retracted := [answer for answer in answers if answer not in restored]):
        set_retracted(had, answer, None)
    assert_same(whole, present(had))

    story.play(never_had, without=set(retracted))
    story.turn_to(at(days[-1] + timedelta(days=1), 12))
    assert_same(present(never_had), after)
