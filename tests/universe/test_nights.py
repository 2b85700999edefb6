"""A night decides only what its news can reach, and must store just what a whole decision would."""

import random
from datetime import date, timedelta
from functools import partial

import pytest

from tests.universe.generated import TICKERS, generate
from tests.universe.nights import decided_rows
from tickerbook.core.source import ALL_DAYS
from tickerbook.universe.identity.delisted import DelistedListing
from tickerbook.universe.identity.evidence import (
    DIRECTORY,
    SEC_FUNDS,
    SEC_TICKERS,
    CusipSpan,
    Days,
    EventLine,
    FinraFiles,
    Listing,
)
from tickerbook.universe.listed import tables
from tickerbook.universe.listed.sec import read_filers
from tickerbook.universe.members.rules import MemberSpell
from tickerbook.universe.members.tables import PUBLIC, IndexHistory, replace_history
from tickerbook.universe.store import last_decision
from tickerbook.universe.store.delisted import store_delisted
from tickerbook.universe.store.event_lines import replace_lines
from tickerbook.universe.store.events import write_due_events
from tickerbook.universe.store.evidence import forget, load_evidence, load_observed, observe
from tickerbook.universe.store.notices import raise_due_notices
from tickerbook.universe.store.rulings import add_ruling
from tickerbook.universe.store.sighted import replace_chains, replace_finra
from tickerbook.warehouse.connection import connect

MONDAY, TUESDAY, WEDNESDAY, THURSDAY = (date(2022, 6, day) for day in range(6, 10))


class Twins:
    """Two warehouses that get the same evidence. One decides its news, and the other everything."""

    def __init__(self, by_news, whole):
        self.by_news, self.whole = by_news, whole
        self.partial_decisions = 0

    def get(self, *writes):
        for conn in (self.by_news, self.whole):
            for write in writes:
                write(conn)

    def decide(self):
        tables.reconcile_news(self.by_news, load_observed(self.by_news))
        tables.reconcile(self.whole, load_evidence(self.whole))
        ((is_partial,),) = self.by_news.execute("SELECT events_due IS NOT NULL FROM universe.last_decision")
        self.partial_decisions += is_partial

    def night(self, *writes):
        self.get(*writes)
        self.decide()
        self.get(write_due_events, raise_due_notices)
        assert decided_rows(self.by_news) == decided_rows(self.whole)


@pytest.fixture
def twins(conn, new_database, travel):
    travel(f"{THURSDAY}T18:00")
    with connect(new_database()) as whole:
        yield Twins(conn, whole)


def file_of(source, day, snapshot, is_partial=False):
    return lambda conn: observe(conn, load_observed(conn), source, day, snapshot, "live", is_partial=is_partial)


def directory(day, **names):
    return file_of(DIRECTORY, day, {ticker: Listing(name, "NASDAQ", False) for ticker, name in names.items()})


def reported(line, within=None):
    return lambda conn: replace_lines(conn, line.kind, "fmp", [line], within)


def span(symbol, cusip, start, end, name="SOMETHING INC"):
    return CusipSpan(cusip, symbol, name, "common", start, end, ticker=symbol, days=(Days(start, end),))


def fails(chains, finra=None):
    def write(conn):
        replace_chains(conn, chains)
        replace_finra(conn, finra or FinraFiles())
        conn.execute("DELETE FROM universe.cusip_span_inputs")
        conn.execute("INSERT INTO universe.cusip_span_inputs VALUES (md5(%s), now())", [repr((chains, finra))])

    return write


def statement(query, *params):
    return lambda conn: conn.execute(query, params)


def news_of_a_ticker(rng, day, listings):
    """What can come on any night: a vendor's line or answer, or the SEC's word on a fund, dated around that day."""
    ticker, other = rng.sample(sorted(listings), 2)
    near = day + timedelta(rng.randint(-4, 4))
    kind = rng.choice(["listing", "delisting"])
    profile = (
        "INSERT INTO universe.profiles (source, ticker, day, figi, isin, listed_on) VALUES (%s, %s, %s, %s, %s, %s)"
    )
    profile += " ON CONFLICT DO NOTHING"
    number = rng.randrange(30)
    return rng.choice(
        [
            [reported(EventLine("symbol_change", near, ticker, rng.choice(TICKERS)))],
            [reported(EventLine("symbol_change", near, *pair)) for pair in ((ticker, other), (other, ticker))],
            [reported(EventLine(kind, near, rng.choice(TICKERS)), rng.choice([None, ALL_DAYS]))],
            [statement(profile, "openfigi", ticker, near, f"BBG{number}", None, None)],
            [statement(profile, "fmp_profile", ticker, day, None, f"US{number}", date(2015, 1, 1 + number))],
            [statement(profile, "nasdaq_screener", ticker, day, None, None, None)],
            [statement("DELETE FROM universe.profiles WHERE ticker = %s", ticker)],
            [file_of(SEC_FUNDS, day, {ticker: ((f"C{number}", f"S{number}", "0000000001"),)})],
        ]
    )


def history_until(rng, day):
    """Chains that end under any ticker, some after a rename, and FINRA's files, which have most of their symbols."""
    chains, runs = [], {}
    for number, ticker in enumerate(rng.sample(TICKERS, 8)):
        start, seam, end = date(2021, 1, 4), date(2021, 6, 1), rng.choice([date(2021, 12, 30), day + timedelta(3)])
        earlier = rng.choice([f"OLD{ticker}", f"OLD{ticker}", rng.choice(TICKERS)])
        chains.append([span(earlier, f"{number:09}", start, seam), span(ticker, f"{number:09}", seam, end)])
        runs[ticker] = [Days(rng.choice([seam, date(2021, 10, 1)]), end)]
    return fails(chains, FinraFiles([date(2021, 1, 4) + timedelta(days) for days in range(0, 360, 2)], runs))


def rare_news(rng, day, market, earlier_days):
    """What can bear on any ticker."""
    row, earlier = rng.choice(sorted(market.rows.values(), key=lambda row: row.ticker)), rng.choice(earlier_days)
    near, other = day + timedelta(rng.randint(-4, 4)), rng.choice(TICKERS)
    gone = DelistedListing("eodhd", other, other, row.name, "NYSE", False, f"US{rng.randrange(30)}", date(2010, 1, 4))
    spells = [MemberSpell(ticker, "", date(2021, 3, 1)) for ticker in rng.sample(TICKERS, 9)]
    filing = "INSERT INTO universe.issuer_filing_rows VALUES (%s, %s, %s, %s, %s, 'N-54A', '')"
    two_rows = {ticker: Listing("Stranger Inc.", "NASDAQ", False) for ticker in rng.sample(TICKERS, 2)}
    return rng.choice(
        [
            lambda conn: add_ruling(conn, near, row.ticker, other, "", "test"),
            lambda conn: add_ruling(conn, near, row.ticker, None, "", "test"),
            statement("UPDATE universe.rulings SET undone_at = now()"),
            lambda conn: store_delisted(conn, "eodhd", [gone._replace(delisted_on=near)], is_etf=False),
            partial(replace_history, history=IndexHistory("sp500", PUBLIC, day, spells=spells)),
            statement(filing, earlier, earlier, earlier, f"{row.cik:010}", str(day)),
            history_until(rng, day),
            lambda conn: forget(conn, load_observed(conn), DIRECTORY, earlier),
            file_of(DIRECTORY, earlier, two_rows),
            file_of(DIRECTORY, day, listings_of(market), is_partial=True),
        ]
    )


def listings_of(market):
    return {row.ticker: Listing(row.name, row.exchange, False) for row in market.rows.values()}


@pytest.mark.parametrize("seed", range(3))
def test_any_nights_store_what_whole_decisions_do(seed, twins, travel):
    rng, days = random.Random(seed), generate(seed, 40)
    spells = [MemberSpell(ticker, "", date(2021, 3, 1)) for ticker in TICKERS[::2]]
    twins.get(history_until(rng, days[0][0]))
    twins.get(partial(replace_history, history=IndexHistory("dow30", PUBLIC, days[-1][0], spells=spells)))
    for index, (day, market) in enumerate(days):
        travel(f"{day}T18:00")
        listings = listings_of(market)
        twins.get(*news_of_a_ticker(rng, day, listings))
        if rng.random() < 0.3:
            twins.decide()  # As a landing of vendors' events does, before the directory's.
        news = [file_of(DIRECTORY, day, listings)]
        if rng.random() < 0.8:
            news.append(file_of(SEC_TICKERS, day, read_filers(market.sec_tickers_file().encode())))
        if index > 1 and rng.random() < 0.25:
            news.append(rare_news(rng, day, market, [earlier for earlier, _ in days[:index]]))
        twins.night(*news)
    assert twins.partial_decisions >= len(days) / 3


def holders(conn):
    return conn.execute("SELECT ticker, security_id FROM universe.eras WHERE is_active ORDER BY 1").fetchall()


def test_a_swap_that_was_announced_happens_when_its_day_is_observed(twins):
    names = {"AA": "Alpha Inc.", "BB": "Beta Inc."}
    swap = [reported(EventLine("symbol_change", WEDNESDAY, *pair)) for pair in (("AA", "BB"), ("BB", "AA"))]
    twins.night(*(directory(day, **names) for day in (date(2022, 5, 27), date(2022, 6, 1), TUESDAY)), *swap)
    assert holders(twins.by_news) == [("AA", 1), ("BB", 2)]
    twins.night(directory(WEDNESDAY, **names))
    assert (holders(twins.by_news), twins.partial_decisions) == ([("AA", 2), ("BB", 1)], 1)


def test_a_second_class_is_told_by_a_ticker_that_is_no_neighbour(twins):
    old = {"AA": "Alpha Inc. - Class B Common Stock", "OLD": "Zed Inc.", "CC": "Gamma Inc."}
    twins.night(directory(MONDAY, **old))
    twins.night(directory(TUESDAY, AA=old["AA"], NEW="Zed Inc.", CC="Gamma Inc."))
    twins.night(directory(WEDNESDAY, NEWB="Alpha Inc.", XY="Alpha Inc.", NEW="Zed Inc.", CC="Gamma Inc."))
    assert dict(holders(twins.by_news))["NEWB"] == 1


def test_new_rules_and_a_new_week_each_bring_a_whole_decision(twins, monkeypatch, travel):
    twins.night(directory(MONDAY, AA="Alpha Inc."))
    twins.night(directory(TUESDAY, AA="Alpha Inc."))
    assert twins.partial_decisions == 1
    monkeypatch.setattr(last_decision, "_source_of_the_rules", lambda: "another release")
    monkeypatch.setattr(tables, "with_funds", lambda securities, filings: [])
    twins.night(directory(WEDNESDAY, AA="Alpha Inc."))
    assert holders(twins.by_news) == []
    travel("2022-06-13T18:00")
    twins.night(directory(THURSDAY, AA="Alpha Inc."))
    assert twins.partial_decisions == 1
