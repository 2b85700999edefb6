"""A second source fills the days that the publisher has not been read for, and no point that it left blank."""

from datetime import date
from decimal import Decimal

import pytest

import tickerbook
from tickerbook.rates.reads.exports import export_of
from tickerbook.rates.sources import fred, treasury
from tickerbook.rates.tables.datasets import configure
from tickerbook.sandbox.server import Reply

JUNE_2005 = {"DGS20": {"2005-06-01": "4.31"}, "DGS30": {"2005-06-01": "4.27"}}


@pytest.fixture
def load(sandbox, update, travel):
    """Lands FRED's values by series and day, and then any lines of Treasury's file, for one year."""

    def call(year, of_fred, *of_treasury):
        def answer(call):
            lines = [f"{day},{value}" for day, value in of_fred.get(call.query["id"], {}).items()]
            return Reply("\n".join([f"observation_date,{call.query['id']}", *lines]))

        sandbox.serve("fred.stlouisfed.org/", answer)
        sandbox.serve("home.treasury.gov/", "\n".join(of_treasury))
        for key, moment in (("fred", "2022-01-03"), ("ust_par", "2022-01-05"))[: 1 + bool(of_treasury)]:
            travel(moment)
            update(key, f"{year}-01-01", f"{year}-12-31")

    return call


@pytest.fixture
def book(url):
    with tickerbook.connect(url) as opened:
        yield opened


@pytest.fixture
def served(rows):
    """The points that the source priority gives, which every such read must agree on."""

    def read():
        query = "SELECT business_date::text, tenor, dataset FROM {} ORDER BY business_date, tenor_days"
        points = rows(query.format("rates.preferred"))
        assert rows(query.format("rates.series('UST_PAR')")) == points
        return points

    return read


@pytest.mark.parametrize(
    "of_treasury", [('Date,"20 Yr","30 Yr"', "06/01/2005,4.31,"), ('Date,"20 Yr"', "06/01/2005,4.31"), ()]
)
def test_there_was_no_30_year_par_yield_in_2005(of_treasury, load, served, book, rows):
    load(2005, JUNE_2005, *of_treasury)
    assert served() == [("2005-06-01", "20Y", "ust_par" if of_treasury else "fred")]
    for choice in ({}, {"dataset": "fred"}, {"side_by_side": True}):
        curve = book.curve("UST_PAR", "2005-06-01", **choice)
        assert set(curve.tenor) == {"20Y"}
        assert "Treasury published no 30-year par yield" in curve.attrs["notes"][-1]
    assert rows("SELECT FROM rates.observations WHERE tenor = '30Y'") == []
    assert rows("SELECT value FROM rates.versions WHERE tenor = '30Y'") == [(Decimal("4.27"),)]


def test_the_days_on_either_side_of_the_gap_keep_their_yield(load, served):
    load(2002, {"DGS30": {"2002-02-15": "5.37", "2002-02-19": "5.54"}})
    load(2006, {"DGS30": {"2006-02-08": "4.55", "2006-02-09": "4.51"}})
    assert [day for day, *_ in served()] == ["2002-02-15", "2006-02-09"]


def test_a_blank_is_not_filled_and_an_unread_day_is(load, served, book, conn):
    days = dict.fromkeys(["2008-12-09", "2008-12-10", "2008-12-11", "2008-12-12"], "0.02")
    lines = ['Date,"1 Mo","3 Mo"', "12/11/2008,,", "12/10/2008,0.05,", "12/09/2008,0.05,0.02"]
    load(2008, {"DGS3MO": days}, *lines)
    expected = [("2008-12-09", "1M"), ("2008-12-09", "3M"), ("2008-12-10", "1M"), ("2008-12-12", "3M")]
    assert [point[:2] for point in served()] == expected
    three_months = book.series("UST_PAR", "2008-12-09", "2008-12-12", tenor="3M")
    assert list(three_months.dataset) == ["ust_par", "fred"]
    assert "2 business days of 2008-12-10 to 2008-12-11. Its publisher left it blank" in three_months.attrs["notes"][1]
    assert "left it blank" in book.curve("UST_PAR", "2008-12-11").attrs["notes"][0]
    # Before Treasury was read FRED's values were the answer, and they can still be asked for by name.
    assert len(book.series("UST_PAR", as_of="2022-01-04")) == len(book.series("UST_PAR", dataset="fred")) == 4

    configure(conn, fred.DECLARATION, priority=1)  # Treasury still fills the tenors that FRED does not carry.
    assert [point[:2] for point in served()] == expected
    configure(conn, treasury.PAR.declaration, "internal")
    exported = conn.execute(f"SELECT business_date FROM ({export_of(conn, 'rates.preferred').query.as_string()}) e")
    assert exported.fetchall() == [(date(2008, 12, 9),), (date(2008, 12, 12),)]
    configure(conn, treasury.PAR.declaration, "off")
    assert served() == [("2008-12-09", "3M", "fred"), ("2008-12-12", "3M", "fred")]
