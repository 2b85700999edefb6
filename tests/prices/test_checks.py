"""Answers that are wrong in the ways that Yahoo's are."""

import json
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.prices.traded import closes_of, on, traded
from tickerbook.core.retraction import find_answers, retract
from tickerbook.errors import SourceError
from tickerbook.prices.jobs.charts import load_named_charts
from tickerbook.prices.jobs.replay import replays
from tickerbook.prices.rules.bars import History, Mark, as_date
from tickerbook.prices.rules.history import add_answer
from tickerbook.prices.rules.returns import payouts
from tickerbook.prices.sources.yahoo_chart import read_chart
from tickerbook.sandbox.prices import CHART, chart, stamp
from tickerbook.sandbox.server import json_reply
from tickerbook.warehouse.pulls import Pull

EX_DAY = "2024-02-05"


def answer(history, *, factor=1, before=None, only=None, events=None):
    """Yahoo's chart, with the prices of some days multiplied, or other events."""
    body = chart("AA", history)
    (result,) = body["chart"]["result"]
    for place, moment in enumerate(result["timestamp"]):
        if moment < stamp(on(before)) if before else only is None or moment == stamp(on(only)):
            for name in ("open", "high", "low", "close"):
                result["indicators"]["quote"][0][name][place] *= factor
    result["events"] = result["events"] if events is None else events
    return body


def split_on(*days, ratio=4):
    return {"splits": {day: {"date": stamp(on(day)), "numerator": ratio, "denominator": 1} for day in days}}


def added(*bodies):
    history = History()
    for pull_id, body in enumerate(bodies, 1):
        pull = Pull(
            pull_id, "yahoo_chart", "AA", on("2025-01-02"), datetime(2025, 1, 2, tzinfo=UTC), json.dumps(body).encode()
        )
        history = add_answer(history, read_chart(pull))
    return history


def nulls(history):
    return {str(as_date(bar["day"])): Mark(bar["marks"] & 126).name for bar in history.bars if bar["marks"] & 126}


SPLITTER = traded(splits={EX_DAY: 4})
WRONG = {
    "not applied": lambda: answer(SPLITTER, factor=4, before=EX_DAY),
    "applied twice": lambda: answer(SPLITTER, factor=0.25, before=EX_DAY),
    "missing": lambda: answer(SPLITTER, events={}),
    "listed twice": lambda: answer(SPLITTER, events=split_on(EX_DAY, "2024-02-06")),
    "late": lambda: answer(SPLITTER, events=split_on("2024-02-06")),
    "early": lambda: answer(SPLITTER, events=split_on("2024-02-02")),
    "a hidden spin-off": lambda: answer(SPLITTER, factor=1 / 1.046),
    "in cents": lambda: answer(SPLITTER, factor=100),
    "another company": lambda: answer(traded(31)),
}


@pytest.mark.parametrize("name", WRONG)
def test_a_wrong_answer_overwrites_nothing_and_the_next_sound_one_closes_its_issue(
    name, list_on, yahoo, evening, series, sandbox, doubts, rows
):
    yahoo["AA"] = SPLITTER
    list_on("2024-02-06", "AA")
    evening("2024-02-06")
    sandbox.fail(CHART, json_reply(WRONG[name]()))
    evening("2024-02-07")
    assert len(doubts()) == 1 and series("AA") == closes_of(SPLITTER, "2024-02-07")
    assert all(abs(each or 0) < 0.01 for each in series("AA", "total_return", "returns").values())
    sandbox.heal()
    evening("2024-02-08")
    assert doubts() == [] and set(series("AA", "reason", "returns").values()) == {"first bar", None}
    assert rows("SELECT count(*) FROM prices.versions WHERE replaced_at IS NOT NULL") == [(0,)]
    assert rows("SELECT ex_date::text, value FROM prices.action_versions") == [(EX_DAY, 4)]


@pytest.mark.parametrize("name", ["not applied", "applied twice", "listed twice"])
def test_a_first_answer_with_a_doubtful_split_gives_only_the_days_after_it(name):
    history = added(WRONG[name]())
    assert history.doubt and str(as_date(history.bars["day"][0])) >= EX_DAY and not history.actions
    healed = added(WRONG[name](), answer(SPLITTER))
    assert (healed.doubt, nulls(healed), healed.bars["close"].tolist()) == (None, {}, list(SPLITTER.closes.values()))


@pytest.mark.parametrize("ratio", [1 / 130, 1 / 7, 0.5, 1.5, 2, 10])
def test_a_split_that_is_neither_listed_nor_applied_gives_no_return_until_it_is(ratio):
    history = traded(splits={"2024-12-02": ratio})
    unaware = answer(history, factor=ratio, before="2024-12-02", events={})
    unaware["chart"]["result"][0]["indicators"]["quote"][0]["volume"] = [10**6] * len(history.closes)
    assert nulls(added(unaware)) == {"2024-12-02": "UNEXPLAINED_JUMP"} and added(unaware).doubt
    healed = added(unaware, answer(history))
    assert (nulls(healed), healed.doubt) == ({}, None)


@pytest.mark.parametrize(("move", "volume"), [(0.48, 18), (0.1, 40), (2.5, 10), (5, 200)])
def test_a_real_crash_or_surge_is_believed_by_its_trading(move, volume):
    history = added(answer(traded(moves={EX_DAY: move}, volumes={EX_DAY: volume * 10**6})))
    assert (nulls(history), history.doubt) == ({}, None)


def test_one_day_can_be_corrected_but_not_to_a_spike():
    right, slightly, spike = (answer(traded(), factor=factor, only=EX_DAY) for factor in (1, 1.02, 100))
    assert added(slightly, right).bars["close"].tolist() == added(right).bars["close"].tolist()
    assert (
        added(right, spike).bars["close"].tolist()
        == added(spike, right).bars["close"].tolist()
        == added(right).bars["close"].tolist()
    )
    assert (set(nulls(added(spike))), nulls(added(spike, right))) == ({EX_DAY, "2024-02-06"}, {})


def test_nulls_zeros_junk_and_absurd_fields_are_no_bars_and_holes_heal():
    body = answer(traded(last="2024-01-10"))
    columns = body["chart"]["result"][0]["indicators"]["quote"][0]
    columns["close"][1], columns["close"][2], columns["close"][3], columns["volume"][3], columns["high"][4] = (
        None,
        0,
        40,
        0,
        1.2e35,
    )
    history = added(body)
    assert history.bars["close"].tolist() == [100, 100.04, 100.05, 100.06] and np.isnan(history.bars["high"][1])
    assert added(body, answer(traded(last="2024-01-10"))).bars["base"].tolist()[1:5] == [100, 100.01, 100.02, 100.03]


def paying(*payments, **given):
    events = {"dividends": {}, "capitalGains": {}}
    for name, day, amount in payments:
        events[name][day] = {"date": stamp(on(day)), "amount": amount}
    history = added(answer(traded(**given), events=events))
    return {str(as_date(day)): amount for day, amount in payouts(history.bars, history.actions).amounts.items()}, nulls(
        history
    )


def test_payments_count_once():
    assert paying(("dividends", "2024-01-12", 0.2), ("dividends", "2024-01-16", 0.2), ("dividends", EX_DAY, 0)) == (
        {"2024-01-16": 0.2},
        {},
    )
    assert paying(("dividends", EX_DAY, 0.25), ("capitalGains", EX_DAY, 0.5)) == ({EX_DAY: 0.75}, {})
    assert paying(("dividends", EX_DAY, 0.8), ("capitalGains", EX_DAY, 0.4))[1] == {EX_DAY: "DIVIDEND_IN_DOUBT"}
    assert paying(("dividends", EX_DAY, 24))[1] == {EX_DAY: "DIVIDEND_IN_DOUBT"}  # The price does not drop.
    assert paying(("dividends", EX_DAY, 60), moves={EX_DAY: 0.4}) == ({EX_DAY: 60}, {})


@pytest.mark.parametrize(("name", "value"), [("symbol", "BB"), ("dataGranularity", "3mo"), ("currency", "GBp")])
def test_another_symbol_interval_or_currency_is_refused(name, value):
    body = answer(traded())
    body["chart"]["result"][0]["meta"][name] = value
    with pytest.raises(SourceError, match=name):
        added(body)


@settings(max_examples=40)
@given(
    st.dictionaries(st.sampled_from(["2024-01-16", EX_DAY, "2024-03-11"]), st.sampled_from([0.02, 0.5, 1.032, 1.5, 7])),
    st.lists(st.sampled_from(["2024-01-10", EX_DAY, "2024-02-20", "2024-03-28"]), min_size=1, max_size=4),
)
def test_sound_answers_of_any_days_give_the_prices_as_traded(splits, lasts):
    def until(last):
        return traded(last=last, splits={day: ratio for day, ratio in splits.items() if day <= last})

    history = added(*(answer(until(last)) for last in lasts))
    assert (history.doubt, nulls(history)) == (None, {})
    assert history.bars["close"].tolist() == list(until(max(lasts)).closes.values())


@pytest.fixture
def wrong_then_right(list_on, yahoo, evening, sandbox):
    """AA's first answer lacks its split, and the next evening's is right."""
    yahoo["AA"] = SPLITTER
    list_on("2024-02-06", "AA")
    sandbox.fail(CHART, json_reply(WRONG["missing"]()))
    evening("2024-02-06")
    sandbox.heal()
    evening("2024-02-07")


def test_a_correction_is_a_new_version_and_an_operator_can_vouch_for_an_answer(
    wrong_then_right, rows, doubts, new_run, series
):
    assert "4 times" in doubts()[0] and series("AA")["2024-01-02"] == 25
    load_named_charts(new_run(), [rows("SELECT universe.resolve('AA', '2024-02-07')")[0][0]], is_accepted=True)
    assert (doubts(), series("AA")) == ([], closes_of(SPLITTER, "2024-02-07"))
    assert rows("SELECT close FROM prices.versions WHERE day = '2024-01-02' ORDER BY replaced_at") == [(25,), (100,)]


def test_retracting_a_wrong_first_answer_lets_the_later_ones_land(wrong_then_right, evening, doubts, run, series, cli):
    wrong = find_answers(run.conn, source="yahoo_chart")[0].pull_id
    assert f"\n{wrong} " in cli("retract", "yahoo_chart", "--ticker", "AA").stdout
    assert retract(run, replays()["yahoo_chart"], [wrong], "it lacks the split")
    evening("2024-02-08")
    assert (doubts(), series("AA")) == ([], closes_of(SPLITTER, "2024-02-08"))


def test_a_spike_of_two_days_is_corrected_and_corrects_nothing():
    right = traded(moves={"2024-02-27": 1.02, "2024-02-28": 1.005, "2024-02-29": 0.98})
    spiked = replace(right, closes={**right.closes, on("2024-02-27"): 133.1, on("2024-02-28"): 133.8})
    for order in ((spiked, right), (right, spiked)):
        assert added(*map(answer, order)).bars["close"].tolist() == list(right.closes.values())


def test_a_move_on_which_two_answers_differ_has_no_return():
    right = traded(splits={EX_DAY: 1.2})
    history = added(answer(right, factor=1.2, before=EX_DAY), answer(right))
    assert history.doubt and nulls(history) == {EX_DAY: "SPLIT_IN_DOUBT"}


def test_a_dividend_that_comes_again_a_day_later_counts_once():
    first, both = ({"2024-03-01": 1} | more for more in ({}, {"2024-03-04": 1}))
    history = added(answer(traded(last="2024-03-01", dividends=first)), answer(traded(dividends=both)))
    assert ([str(as_date(day)) for day, _ in history.actions], history.doubt) == (["2024-03-04"], None)


@pytest.mark.parametrize("later", [{}, {"2024-02-27": 1}])
def test_a_dividend_that_is_dropped_is_in_doubt_until_it_is_listed_again(later):
    listed, dropped = answer(traded(dividends={EX_DAY: 1})), answer(traded(dividends=later))
    history = added(listed, dropped)
    assert nulls(history) == {EX_DAY: "DIVIDEND_IN_DOUBT"} and "no longer listed" in history.doubt.what
    assert EX_DAY not in nulls(added(listed, dropped, listed))


def test_a_chart_settles_quotes_that_were_a_little_off(list_on, yahoo, evening, series, doubts):
    yahoo["AA"] = right = traded()
    list_on("2024-03-01", "AA")
    evening("2024-03-01")
    yahoo["AA"] = traded(moves={"2024-03-04": 1.01})
    for day in ("2024-03-04", "2024-03-05", "2024-03-06"):
        evening(day, charts=False)
    yahoo["AA"] = right
    evening("2024-03-07")
    assert (doubts(), series("AA")) == ([], closes_of(right, "2024-03-07"))
