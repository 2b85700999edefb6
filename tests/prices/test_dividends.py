"""Answers whose dividends are off by a split's ratio."""

import pytest

from tests.prices.test_checks import added, answer, nulls
from tests.prices.traded import on, traded
from tickerbook.prices.rules.bars import as_date
from tickerbook.sandbox.prices import CHART, stamp
from tickerbook.sandbox.server import json_reply

PAID, SPLIT = "2024-02-14", "2024-06-10"
QUARTERS = {PAID: 1.5, "2024-05-14": 1.5, "2024-08-14": 0.31, "2024-11-14": 0.31}


@pytest.fixture(autouse=True)
def _next_year(travel):
    travel("2025-01-02 18:00")


def chart(dividends, *, ratio=5, factor=1, last="2024-12-31"):
    """Its dividends before the split are `factor` times what they should be."""
    body = answer(traded(last=last, splits={SPLIT: ratio}, dividends=dividends))
    for each in body["chart"]["result"][0]["events"]["dividends"].values():
        each["amount"] *= factor if each["date"] < stamp(on(SPLIT)) else 1
    return body


def dividends_of(history):
    return {str(as_date(day)): each.value for (day, kind), each in history.actions.items() if kind == "dividend"}


@pytest.mark.parametrize("first_ends", ["2024-05-31", "2024-12-31"])
@pytest.mark.parametrize(("ratio", "factor"), [(5, 5), (5, 0.2), (5, 100), (1.5, 1.5), (0.1, 0.1)])
def test_a_stored_dividend_stays_until_a_sound_answer_ends_the_doubt(ratio, factor, first_ends):
    paid = {PAID: 1.5, "2024-08-14": round(1.5 / ratio, 2)}
    answers = [chart(paid, ratio=ratio, last=first_ends), chart(paid, ratio=ratio, factor=factor)]
    history = added(*answers)
    assert (dividends_of(history), nulls(history)) == (paid, {})
    assert history.doubt.what.endswith(f"{factor:.3g} times the stored 1.5")
    assert added(*answers, chart(paid, ratio=ratio)).doubt is None


@pytest.mark.parametrize("paid", [{PAID: 1.5}, QUARTERS])
def test_a_sound_answer_mends_a_wrong_first_one(paid):
    history = added(chart(paid, factor=5), chart(paid))
    assert (dividends_of(history), nulls(history), history.doubt) == (paid, {}, None)


def test_a_first_answer_whose_dividends_fall_by_the_splits_ratio_gives_no_total_return_for_them():
    history = added(chart(QUARTERS, factor=5))
    assert dividends_of(history) == {"2024-08-14": 0.31, "2024-11-14": 0.31}
    assert nulls(history) == {PAID: "DIVIDEND_IN_DOUBT", "2024-05-14": "DIVIDEND_IN_DOUBT"}
    assert "were not adjusted for the split of 2024-06-10" in history.doubt.what


def test_another_change_is_a_correction():
    history = added(chart({PAID: 1.5}), chart({PAID: 4.5}))
    assert (dividends_of(history), history.doubt) == ({PAID: 4.5}, None)


def test_the_command_keeps_the_dividend_and_opens_an_issue(list_on, sandbox, cli, rows, doubts):
    list_on("2025-01-02", "AA")
    for body in (chart({PAID: 1.5}, last="2024-05-31"), chart({PAID: 1.5}, factor=5)):
        sandbox.serve(f"{CHART}AA", json_reply(body))
        cli("load-prices", "--tickers", "AA")
    paid = "SELECT value FROM prices.actions WHERE kind = 'dividend'"
    assert rows(paid) == [(1.5,)] and "comes to 7.5" in doubts()[0]
    cli("load-prices", "--tickers", "AA", "--accept-implausible")
    assert (rows(paid), doubts()) == ([(7.5,)], [])
