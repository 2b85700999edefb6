"""Eras from the fails-to-deliver files, before a first directory of Monday 2022-06-06. The CUSIPs are made up."""

import lzma
import random
from datetime import date, timedelta

import pytest

import tickerbook
from tickerbook.core.health import table_health
from tickerbook.errors import TickerbookError, UnreadError
from tickerbook.sandbox.history import FAILS_FOLDER, FAILS_PAGE, TradedCusip, serve_fails
from tickerbook.sandbox.market import DirectoryRow
from tickerbook.sandbox.server import Reply
from tickerbook.sandbox.submissions import SUBMISSIONS, serve_filer
from tickerbook.universe.fails import files, finra
from tickerbook.universe.identity.spelling import from_directory
from tickerbook.universe.issuers.sectors import sector_of
from tickerbook.universe.issuers.submissions import read_answer
from tickerbook.universe.reads.search import search

FIRST, MARCH, LAST = date(2022, 1, 3), date(2022, 3, 15), date(2022, 5, 31)
APPLE = TradedCusip("SAMP01100", "AAPL", "APPLE INC", FIRST, LAST)
EVE = MARCH - timedelta(days=1)


@pytest.fixture
def load(built, sandbox, history):
    def tell(*traded, with_finra=True, last=LAST):
        serve_fails(sandbox, [APPLE, *traded], FIRST, last, with_finra=with_finra)
        history("issuers", "cusips", since=FIRST)

    return tell


@pytest.fixture
def lives(rows):
    """The eras of a ticker's holder on a day."""
    query = """SELECT concat_ws(' ', ticker, to_char(valid_from, 'MM-DD'), to_char(valid_to, 'MM-DD'))
               FROM universe.eras WHERE security_id = universe.resolve(%s, %s) ORDER BY valid_from"""
    return lambda ticker, day="2022-02-01": [era for (era,) in rows(query, ticker, day)]


def test_a_span_extends_the_era_that_it_runs_into_and_keeps_its_id(built, load, lives, rows, reasons):
    ids = rows("SELECT ticker, security_id FROM universe.eras ORDER BY 1")
    load(
        TradedCusip("SAMP02100", "BRK/B", "BERKSHIRE HATHAWAY INC CL B", FIRST, LAST),
        TradedCusip("SAMP03200", "ABRpD", "ARBOR RLTY TR", FIRST, LAST),
    )
    assert rows("SELECT ticker, security_id FROM universe.eras ORDER BY 1") == ids
    assert lives("AAPL") + lives("BRK.B") + lives("ABR$D") == ["AAPL 01-03", "BRK.B 01-03", "ABR$D 01-03"]
    assert rows("SELECT date_basis, cusip FROM universe.eras WHERE ticker = 'AAPL'") == [("sighted", "SAMP01100")]
    assert reasons("2022-02-01", "TWTR", "NEVER") == ["not observed"] * 2
    assert reasons("2021-12-01", "AAPL") == ["before coverage"]
    assert rows("SELECT FROM ops.issues WHERE severity = 'info'") == []


def test_a_rename_is_linked_by_the_filers_former_name_and_never_by_price(load, sandbox, lives, rows):
    serve_filer(sandbox, 1326801, "Meta Platforms, Inc.", "7370", {"Thefacebook Holdings Inc": MARCH})
    load(
        TradedCusip("SAMP04100", "TFB", "THEFACEBOOK HLDGS INC CL A", FIRST, EVE),
        TradedCusip("SAMP05100", "FB", "META PLATFORMS INC CL A", MARCH, LAST),
        TradedCusip("SAMP06100", "BIRD", "ODEO CORP", FIRST, EVE),
        TradedCusip("SAMP07100", "TWTR", "TWITTER INC COM", MARCH, LAST),
    )
    assert lives("TFB") == ["TFB 01-03 03-15", "FB 03-15"]
    assert (lives("BIRD"), lives("TWTR", LAST)) == (["BIRD 01-03 03-15"], ["TWTR 03-15"])
    assert rows("SELECT event_date, old_ticker, date_basis FROM universe.symbol_changes") == [(MARCH, "TFB", "sighted")]
    assert rows("SELECT ticker FROM universe.delistings") == [("BIRD",)]


def test_a_price_links_under_one_symbol_unless_there_are_two_filers(built, load, sandbox, lives, travel):
    built.add(DirectoryRow("ODEO", "Odeo Corp", cik=5))
    old, new = (
        TradedCusip("SAMP06100", "TWTR", "ODEO CORP", FIRST, EVE),
        TradedCusip("SAMP07100", "TWTR", "TWITTER INC", MARCH, LAST),
    )
    load(old, new)
    assert lives("TWTR") == ["TWTR 01-03"]
    serve_filer(sandbox, 5, "Odeo Corp"), serve_filer(sandbox, 1418091, "Twitter, Inc.")
    travel("2022-08-01")  # By when the SEC is asked about them again.
    load(old, new)
    assert (lives("TWTR"), lives("TWTR", LAST)) == (["TWTR 01-03 03-14"], ["TWTR 03-15"])


def test_a_buyer_that_takes_a_ticker_and_its_name_stays_apart_from_the_seller(load, lives):
    load(
        TradedCusip("SAMP06100", "TWTR", "TWITTER PLC", FIRST, EVE),
        TradedCusip("SAMP06100", "NEST", "NEST PLC", MARCH, LAST),
        TradedCusip("SAMP07100", "ODEO", "ODEO CORP", FIRST, EVE),
        TradedCusip("SAMP07100", "TWTR", "TWITTER INC", MARCH, LAST, price=99),
    )
    assert lives("TWTR") == ["TWTR 01-03 03-15", "NEST 03-15 06-01"]
    assert lives("ODEO") == ["ODEO 01-03 03-15", "TWTR 03-15"]


def test_a_stay_over_the_counter_is_not_bridged_by_the_name(load, lives):
    load(
        TradedCusip("SAMP06100", "TWTR", "TWITTER INC", FIRST, EVE),
        TradedCusip("SAMP06100", "TWTRQ", "TWITTER INC", MARCH, LAST, is_listed=False),
    )
    assert (lives("TWTR"), lives("TWTR", "2022-06-06")) == (["TWTR 01-03 03-15"], ["TWTR 06-06"])


def test_finra_fills_the_first_days_on_which_nothing_failed(built, sandbox, history, lives):
    serve_fails(sandbox, [APPLE, TradedCusip("SAMP07100", "TWTR", "TWITTER INC;COM", FIRST, LAST)], FIRST, LAST)
    serve_fails(
        sandbox,
        [APPLE, TradedCusip("SAMP07100", "TWTR", "TWITTER INC;COM", MARCH, LAST)],
        FIRST,
        LAST,
        with_finra=False,
    )
    history("cusips", since=FIRST)
    assert lives("TWTR") == ["TWTR 01-03"]


def test_sighted_days_have_no_exchange_and_no_fund_among_their_stocks(load, reasons):
    load(TradedCusip("SAMP08100", "JKD", "ISHARES TR", FIRST, EVE), last=date(2022, 4, 29))
    with tickerbook.connect() as book, pytest.warns(UserWarning, match="from sightings"):
        stocks = book.listed("2022-02-01", operating=True)
        assert list(stocks["ticker"]) == ["AAPL"] and stocks["exchange"].isna().all()
        with pytest.raises(TickerbookError, match="name no exchange"):
            book.listed("2022-02-01", exchange="NASDAQ")
        with pytest.raises(TickerbookError, match="gap in coverage"):
            book.listed("2022-05-16")
    assert reasons("2022-05-16", "NEVER") == ["not observed"]


def test_a_member_is_its_tickers_holder_of_the_day(load, cli, rows, tmp_path):
    load(
        TradedCusip("SAMP06100", "TWTR", "ODEO CORP", FIRST, EVE),
        TradedCusip("SAMP07100", "TWTR", "TWITTER INC", MARCH, LAST, price=99),
    )
    (tmp_path / "mine.csv").write_text("ticker,start_date,end_date\nTWTR,2022-01-03,\n")
    cli("members", "mine", "--import", "mine.csv", "--through", "2022-06-06")
    query = """SELECT security_id, security_id = universe.resolve(ticker, day)
               FROM unnest('{2022-02-01,2022-05-02}'::date[]) day, universe.members_on('mine', day)"""
    (old, is_old_right), (new, is_new_right) = rows(query)
    assert old != new and is_old_right and is_new_right
    assert rows("SELECT FROM universe.constituents WHERE event_date > %s", FIRST) == []


def test_only_what_is_shown_as_listed_becomes_an_era(load, lives, rows):
    load(
        TradedCusip("SAMP08100", "PINK", "NEVER LISTED INC", FIRST, LAST, is_listed=False),
        TradedCusip("SAMP09100", "BUST", "BUST CORP", FIRST, EVE),
        TradedCusip(
            "SAMP09100", "BSTX", "BUST CORP", MARCH, LAST, is_listed=False
        ),  # Over the counter, with its CUSIP.
        TradedCusip("SAMP10100", "TWTR", "TWITTER INC", FIRST, EVE, is_listed=False),
        TradedCusip("SAMP10100", "TWTR", "TWITTER INC", MARCH, LAST),
    )
    assert (lives("PINK"), lives("BUST"), lives("TWTR"), lives("TWTR", LAST)) == (
        [],
        ["BUST 01-03 03-15"],
        [],
        ["TWTR 03-15"],
    )
    with tickerbook.connect() as book, pytest.warns(UserWarning, match="from sightings"):
        assert list(book.listed("2022-02-01")["ticker"]) == ["AAPL", "BUST"]


def test_without_finra_a_linked_span_counts_and_listed_refuses(load, lives):
    load(
        TradedCusip("SAMP05100", "TFB", "META PLATFORMS INC", FIRST, EVE),
        TradedCusip("SAMP05100", "FB", "META PLATFORMS INC", MARCH, LAST),
        TradedCusip("SAMP09100", "BUST", "BUST CORP", FIRST, EVE),
        with_finra=False,
    )
    assert (lives("TFB"), lives("BUST")) == (["TFB 01-03 03-15", "FB 03-15"], [])
    with tickerbook.connect() as book, pytest.raises(TickerbookError, match="without FINRA's"):
        book.listed("2022-02-01")


def test_a_directory_always_wins(market, land, sandbox, history, evening, rows, travel):
    """Whatever is sighted, each observed day keeps exactly its own tickers."""
    chance, tickers = random.Random(7), [a + b for a in "KLMN" for b in "PQRS"]
    days = [date(2022, 6, 6), date(2022, 7, 5), date(2022, 7, 6), date(2022, 11, 1)]
    for day in days:
        market.rows = {
            t: DirectoryRow(t, f"{t}{chance.choice('ab')}xyz Inc. - Common Stock") for t in chance.sample(tickers, 9)
        }
        evening(day) if day > days[0] else land("etf_universe", "equity_universe", is_build=True)
    held = "SELECT d, ticker FROM unnest(%s::date[]) d, universe.listed_on(d) ORDER BY 1, 2"
    before, traded = rows(held, days), []
    for number in range(60):
        first, ticker = FIRST + timedelta(chance.randrange(300)), chance.choice(tickers)
        name, last = f"{ticker}{chance.choice('ABC')}XYZ INC", first + timedelta(chance.randrange(5, 120))
        traded.append(TradedCusip(f"SAMP{number % 40:02}100", ticker, name, first, last, chance.random() < 0.8))
    serve_fails(sandbox, [APPLE._replace(last_day=date(2022, 11, 30)), *traded], FIRST, date(2022, 11, 30))
    travel("2022-12-20")
    history("cusips")
    assert rows(held, days) == before
    assert rows("SELECT count(*) FROM universe.eras WHERE date_basis = 'sighted'")[0][0] > 10
    twice = """SELECT FROM universe.eras a JOIN universe.eras b USING (security_id)
               WHERE a.valid_from < b.valid_from AND b.valid_from < coalesce(a.valid_to, 'infinity')"""
    assert rows(twice) == []


def test_cusips_are_dated_and_exported_only_when_asked(load, cli, tmp_path):
    load(
        TradedCusip("SAMP11100", "TWTR", "TWITTER INC", FIRST, EVE),
        TradedCusip("SAMP11200", "TWTR", "TWITTER INC", MARCH, LAST),
    )
    cli("export", "universe.cusips", "plain.csv"), cli("export", "cusips", "asked.csv", "--with-cusips")
    assert "SAMP" not in (tmp_path / "plain.csv").read_text()
    assert "TWTR,SAMP11100,2022-01-03,2022-03-15" in (tmp_path / "asked.csv").read_text()


def test_the_night_keeps_the_files_coming_and_asks_for_none_twice(load, sandbox, land, travel, rows, conn, cli):
    load(last=date(2022, 4, 29))
    serve_fails(
        sandbox,
        [APPLE._replace(last_day=date(2022, 4, 29)), APPLE._replace(cusip="SAMP01200", first_day=date(2022, 5, 2))],
        FIRST,
        LAST,
    )
    sandbox.fail(f"{FAILS_FOLDER}cnsfails202205b", Reply(b"PK cut"), times=1)
    sandbox.calls.clear()
    land("cusips")
    assert table_health(conn, "universe.cusips").state == "degraded"
    land("cusips")
    assert [call.path[-11:-4] for call in sandbox.calls_to(FAILS_FOLDER)] == ["202205b", "202205a", "202205b"]
    cusip = "SELECT cusip FROM universe.eras WHERE ticker = 'AAPL'"
    assert (rows(cusip), table_health(conn, "universe.cusips").state) == ([("SAMP01200",)], "fresh")
    may = rows("SELECT pull_id FROM ops.pulls WHERE request LIKE '%cnsfails202205_.zip'")
    cli("retract", *(pull_id for (pull_id,) in may), "--note", "wrong", "--yes")
    assert rows(cusip) == [("SAMP01100",)]


def test_a_page_without_links_is_unread(built, sandbox, history):
    sandbox.serve(FAILS_PAGE, '<a href="https://example.com/cnsfails202201a.zip">elsewhere</a>')
    with pytest.raises(UnreadError, match="links to no fails-to-deliver file"):
        history("cusips")


def test_issuers_give_sectors_former_names_and_the_main_class(market, sandbox, land, conn, rows, travel):
    market.add(DirectoryRow("BRK.A", "Berkshire Hathaway Inc. Common Stock", "N", cik=1067983))
    land("etf_universe", "equity_universe", is_build=True)
    serve_filer(sandbox, 1326801, "Meta Platforms, Inc.", "7370", {"Facebook Inc": date(2022, 6, 8)})
    serve_filer(sandbox, 1067983, "BERKSHIRE HATHAWAY INC", "6331")
    land("issuers")
    assert [row[1] for row in search(conn, "facebook")] == ["FB"]
    with tickerbook.connect() as book:
        listed = book.listed("2022-06-06").set_index("ticker")[["issuer", "sector", "yahoo_ticker", "is_main_class"]]
    assert list(listed.loc["FB"]) == ["Facebook Inc", "Information Technology", "FB", True]
    assert list(listed.loc["BRK.B"]) == ["BERKSHIRE HATHAWAY INC", "Financials", "BRK-B", True]
    assert not listed.loc["BRK.A", "is_main_class"]
    sandbox.calls.clear()
    land("issuers")
    assert sandbox.calls_to(f"{SUBMISSIONS}CIK0001326801") == []
    travel("2022-08-01")
    serve_filer(sandbox, 1326801, "Meta Platforms, Inc.", "7310")
    land("issuers")
    assert rows("SELECT sector FROM universe.issuers WHERE cik = '0001326801'") == [("Communication Services",)]


@pytest.mark.parametrize(
    ("ticker", "kind"),
    [
        ("BRK.B", "common"),
        ("ABR$D", "preferred"),
        ("ETI$", "preferred"),
        ("NE.A", "warrant"),
        ("ACHR.W", "warrant"),
        ("GRP.U", "unit"),
        ("CELG.R", "right"),
        ("MKC.V", "common"),
    ],
)
def test_sql_spells_for_yahoo_as_python_does(ticker, kind, rows):
    assert rows("SELECT universe.yahoo_ticker(%s, %s)", ticker, kind) == [(from_directory(ticker, "yahoo", kind),)]


def test_sectors():
    codes = ("2834", "3674", "6798", "1311", "4911", "6770", "", None)
    assert [sector_of(code) for code in codes] == [
        "Health Care",
        "Information Technology",
        "Real Estate",
        "Energy",
        "Utilities",
        None,
        None,
        None,
    ]


def test_a_description_with_the_separator_in_it_keeps_its_row():
    lines = [
        "20210426|000000001|PIPE|100|PIPE GROUP IV | CL A|10.25",
        "20210427|000000001|PIPE|100|PIPE GROUP IV | CL A|10.50",
        "20210427|000000002|CUT|100",
    ]
    collector = files.SightingsCollector()
    collector.add(files.FailsFile(lines, [date(2021, 4, 26), date(2021, 4, 27)]))
    name = "PIPE GROUP IV | CL A"
    assert collector.sightings() == {
        ("000000001", "PIPE"): files.Sightings("20210426", name, name, "20210427", "10.25", "10.50")
    }


def test_the_secs_own_files_are_read(shared, recorded):
    file = files.read_file(recorded("history/fails/cnsfails202009a.zip"), date(2020, 9, 1))
    assert (min(file.days), max(file.days)) == (date(2020, 9, 1), date(2020, 9, 14))
    body = lzma.decompress(recorded("history/sec/submissions.example.json.xz"))
    tesla = read_answer("submissions/CIK0001318605.json", body).issuer
    assert (tesla.sector, tesla.former_names[0]["name"], tesla.first_filed_on.year) == (
        "Consumer Discretionary",
        "TESLA MOTORS INC",
        2005,
    )
    assert "ABRpA" in finra.read_symbols(
        lzma.decompress(recorded("history/finra/CNMSshvol20201201.txt.xz")), date(2020, 12, 1)
    )
