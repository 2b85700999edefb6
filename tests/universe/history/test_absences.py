"""Stocks that were over the counter for a while, before a directory of Monday 2022-06-06. The CUSIPs are made up."""

from datetime import date

import pytest

from tickerbook.sandbox.history import FINRA_FOLDER, TradedCusip, serve_fails
from tickerbook.sandbox.market import DirectoryRow
from tickerbook.sandbox.server import Reply
from tickerbook.trading_days import DAY
from tickerbook.universe.history.importing import import_history

FIRST, LAST = date(2021, 9, 1), date(2022, 5, 31)
WINTER = date(2022, 1, 3), date(2022, 2, 28)
APPLE = TradedCusip("SAMP01100", "AAPL", "APPLE INC", FIRST, LAST)


def twitter(first, last, symbol="TWTR", cusip="SAMP02100", *, is_listed=True):
    return TradedCusip(cusip, symbol, "TWITTER INC", first, last, is_listed)


@pytest.fixture
def load(built, sandbox, history):
    """FINRA has files only for the days in `finra`."""

    def tell(*traded, finra=WINTER):
        sandbox.serve(FINRA_FOLDER, Reply("Not Found", 404))
        serve_fails(sandbox, [APPLE, *traded], *finra)
        serve_fails(sandbox, [APPLE, *traded], FIRST, LAST, with_finra=False)
        history("cusips", since=FIRST)

    return tell


@pytest.fixture
def eras(rows):
    query = (
        """SELECT concat_ws(' to ', valid_from, valid_to) FROM universe.eras WHERE ticker = %s ORDER BY valid_from"""
    )
    return lambda ticker="TWTR": [era for (era,) in rows(query, ticker)]


@pytest.fixture
def autumn(built, run, tmp_path):
    """Imports a directory of 2021-10-01, in which the given rows differ from June's."""

    def add(*changed):
        rows, filed = dict(built.rows), dict(built.filed)
        built.add(*changed)
        built.archive(tmp_path / "archive", date(2021, 10, 1))
        built.rows, built.filed = rows, filed
        import_history(run, tmp_path / "archive")

    return add


def test_a_later_listing_says_nothing_of_the_days_on_which_finra_lacks_it(load, eras, resolve):
    before = resolve("TWTR", "2022-06-06")
    load(twitter(FIRST, LAST, is_listed=False))
    assert (eras(), eras("AAPL"), resolve("TWTR", "2022-06-06")) == (["2022-06-06"], ["2021-09-01"], before)


@pytest.mark.parametrize("last_fail", [date(2021, 12, 15), date(2022, 2, 23)])
def test_nor_of_the_cusip_before_the_reverse_split_that_got_it_listed(last_fail, load, eras):
    load(twitter(FIRST, last_fail, is_listed=False), twitter(date(2022, 2, 24), LAST, cusip="SAMP02200"))
    assert eras() == ["2022-02-24"]


def test_a_few_files_before_a_daily_run_date_a_listing(load, eras):
    load(twitter(FIRST, date(2022, 1, 7), is_listed=False), twitter(date(2022, 1, 10), LAST))
    assert eras() == ["2022-01-10"]


def test_a_thin_preferred_is_not_denied_by_a_few_weeks(load, eras):
    thin = TradedCusip("SAMP03200", "ABRpD", "ARBOR RLTY TR PFD", FIRST, LAST, is_listed=False)
    load(thin, finra=(date(2022, 1, 3), date(2022, 1, 31)))
    assert eras("ABR$D") == ["2021-09-01"]


def test_a_bankruptcy_between_two_directories_is_two_eras_of_one_id(autumn, load, eras, resolve, rows):
    autumn()
    before = resolve("TWTR", "2022-06-06")
    load(twitter(FIRST, date(2021, 11, 30)), twitter(date(2021, 12, 1), date(2022, 4, 1), "TWTRQ", is_listed=False))
    assert eras() == ["2021-09-01 to 2021-11-30", "2022-06-06"]  # A fail's price is the close of the day before.
    assert resolve("TWTR", "2021-10-01") == resolve("TWTR", "2022-06-06") == before
    assert rows("SELECT ticker FROM universe.listed_on('2022-02-01') WHERE ticker LIKE 'TWTR%%'") == []


def test_a_stock_that_is_halted_between_two_directories_stays_listed(autumn, load, eras):
    autumn()
    load(twitter(FIRST, date(2021, 11, 30)))
    assert eras() == ["2021-09-01"]


def test_another_name_after_an_unseen_absence_is_another_security(autumn, load, resolve, rows):
    autumn(DirectoryRow("TWTR", "Odeo Corp. Common Stock", "N"))
    joined = resolve("TWTR", "2021-10-01")
    assert joined == resolve("TWTR", "2022-06-06")
    load()
    assert resolve("TWTR", "2022-06-06") == joined  # The id was minted for June's holder.
    assert resolve("TWTR", "2021-10-01") not in (None, joined)
    assert rows("SELECT change, old_id FROM universe.id_changes") == [("split", joined)]


def test_an_id_survives_when_finra_denies_the_day_that_it_was_minted_for(load, eras, resolve):
    listed_on = date(2022, 3, 1)
    gone = TradedCusip("SAMP04100", "GONE", "GONE CORP", FIRST, date(2022, 4, 29))
    lives = gone._replace(last_day=listed_on - DAY, is_listed=False), gone._replace(first_day=listed_on)
    load(*lives, finra=(listed_on, LAST))
    before = resolve("GONE", "2022-04-01")
    assert eras("GONE") == ["2021-09-01 to 2022-05-02"]
    load(*lives)
    assert (eras("GONE"), resolve("GONE", "2022-04-01")) == (["2022-03-01 to 2022-05-02"], before)


def test_the_days_until_it_first_fails_over_the_counter_are_no_second_listing(built, run, tmp_path, load, eras):
    rows, filed = dict(built.rows), dict(built.filed)
    built.add(DirectoryRow("BBBY", "Bed Bath & Beyond Inc. - Common Stock", cik=886158))
    built.archive(tmp_path / "archive", date(2021, 10, 14))
    built.rows, built.filed = rows, filed
    built.archive(tmp_path / "archive", date(2021, 10, 15))
    import_history(run, tmp_path / "archive")
    listed = TradedCusip("SAMP04100", "BBBY", "BED BATH & BEYOND INC", FIRST, date(2021, 10, 14))
    bankrupt = TradedCusip("SAMP04100", "BBBYQ", "BED BATH & BEYOND INC", date(2021, 10, 21), date(2021, 11, 30), False)
    load(listed, bankrupt)
    assert eras("BBBY") == ["2021-09-01 to 2021-10-15"]
