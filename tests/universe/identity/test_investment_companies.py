from dataclasses import replace
from datetime import date

import pytest

from tests.universe.identity.scenes import Scene, day
from tickerbook.universe.identity.evidence import SeenFiling
from tickerbook.universe.identity.investment_companies import fund_days, with_funds


def years_as_a_fund(filings):
    """Each filing is its year, its form and perhaps its file number."""
    days = fund_days([SeenFiling(date(year, 1, 1), *rest) for year, *rest in filings])
    return [tuple(None if edge in (date.min, date.max) else edge.year for edge in each) for each in days]


@pytest.mark.parametrize(
    ("filings", "expected"),
    [
        ([(2020, "N-CSR", "811-00266")], [(None, None)]),
        ([(2020, "10-K", "814-00746")], [(None, None)]),
        ([(2007, "N-2"), (2008, "N-54A"), (2009, "10-K", "001-33723"), (2020, "10-K")], [(None, None)]),
        # A company becomes a BDC and a company again, and keeps its number.
        ([(2010, "10-K"), (2014, "N-54A"), (2023, "N-54C"), (2024, "10-K", "814-01035")], [(2014, 2023)]),
        ([(2018, "N-54C"), (2019, "10-K")], [(None, 2018)]),
        ([(2004, "N-54A"), (2005, "10-K", "814-1"), (2009, "10-K", "000-1")], [(None, 2009)]),
        # A fund becomes a REIT, and a BDC a closed-end fund.
        ([(2015, "N-CSR"), (2022, "N-8F ORDR"), (2023, "10-K")], [(None, 2022)]),
        ([(2015, "N-CSR"), (2023, "10-K", "001-1")], [(None, 2023)]),
        ([(2010, "N-54A"), (2017, "N-8A"), (2018, "N-54C")], [(None, None)]),
        # A bank reports its proxy votes, and a lender drops its plan to become a fund.
        ([(2020, "N-PX"), (2021, "10-K", "001-1"), (2024, "N-PX")], []),
        ([(2019, "10-K", "001-1"), (2020, "N-2")], []),
        ([(2020, "20-F")], []),
    ],
)
def test_a_filer_is_a_fund_for_as_long_as_its_filings_say(filings, expected):
    assert years_as_a_fund(filings) == expected


def kinds(scene, *filings):
    securities = with_funds(scene.decided().securities, {"0000000001": filings})
    return {
        era.ticker: [*((until, was.kind) for until, was in era.earlier), era.details.kind]
        for security in securities
        for era in security.eras
    }


def test_only_the_common_stock_changes_its_kind_and_only_on_those_days():
    listings = {"T": "Acme Capital Corporation Common Stock", "T$A": "Acme Capital Corporation Preferred Stock"}
    scene = Scene(listings, dict.fromkeys(listings, 1)).on(60)
    found = kinds(scene, SeenFiling(day(-9), "10-K"), SeenFiling(day(10), "N-54A"), SeenFiling(day(40), "N-54C"))
    assert found == {"T": [(day(10), "common"), (day(40), "fund"), "common"], "T$A": ["preferred"]}


def test_a_bdc_that_is_taken_over_is_a_fund_to_its_end():
    scene = Scene({"T": "Acme Capital Corporation Common Stock"}, {"T": 1}).on(42, {"T": None})
    assert kinds(scene, SeenFiling(day(-9), "N-54A"), SeenFiling(day(40), "N-54C")) == {"T": ["fund"]}


def test_it_is_so_even_if_its_name_changes_in_its_last_days():
    scene = Scene({"T": "Acme Capital Corporation Common Stock"}, {"T": 1})
    scene.on(40, {"T": "Acme Capital Corp. Common Stock"}).on(42, {"T": None})
    found = kinds(scene, SeenFiling(day(-9), "N-54A"), SeenFiling(day(39), "N-54C"))
    assert found == {"T": [(day(40), "fund"), "fund"]}


def test_a_fund_between_two_other_filers_of_one_era_is_a_fund():
    (security,) = Scene({"T": "Acme Capital Corporation Common Stock"}, {"T": 2}).on(60).decided().securities
    (era,) = security.eras
    era = era._replace(earlier=((day(20), era.details), (day(40), era.details._replace(cik="0000000001"))))
    (found,) = with_funds([replace(security, eras=(era,))], {"0000000001": [SeenFiling(day(-9), "N-CSR")]})
    assert [details.kind for details in found.eras[0].all_details] == ["common", "fund", "common"]
