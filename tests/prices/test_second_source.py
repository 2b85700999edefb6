"""The screener checks Yahoo's charts, whichever is loaded first."""

from dataclasses import replace

import pytest

from tests.prices.test_checks import added, answer, nulls, split_on
from tests.prices.traded import closes_of, evenings, many, on, traded
from tickerbook.prices.jobs.charts import load_named_charts
from tickerbook.prices.jobs.importing import PriceImportOptions, import_prices
from tickerbook.sandbox.prices import CHART
from tickerbook.sandbox.screener import Stock
from tickerbook.sandbox.server import json_reply

FIRST, DAY, LAST = "2024-01-02", "2024-02-05", "2024-02-29"
OTHERS = {ticker: Stock(traded(20), ("nasdaq", "nyse")[number % 2]) for number, ticker in enumerate(many(12))}


@pytest.fixture(params=["the screener first", "the chart first"])
def load(request, list_on, archive, build, sandbox, new_run, rows, travel):
    """Loads AA as it traded from the screener, which starts in January, and from a chart."""

    def both(history, chart=answer, exchange="nyse"):
        archive(evenings(FIRST, LAST, OTHERS | {"AA": Stock(history, exchange)}))
        for day in (FIRST, LAST):
            list_on(day, "AA")
        sandbox.serve(CHART, json_reply(chart(history)))
        steps = [lambda: build(LAST), ask]
        for step in steps if request.param == "the screener first" else reversed(steps):
            step()

    def ask():
        load_named_charts(new_run(), [rows("SELECT universe.resolve('AA', %s)", LAST)[0][0]])

    both.ask = ask
    return both


@pytest.fixture
def null_days(series):
    return lambda: {
        day: why for day, why in series("AA", "reason", "returns").items() if why not in (None, "first bar")
    }


def test_the_charts_bars_and_actions_count_and_a_series_crosses_to_them(load, series, rows, null_days, doubts):
    history = traded(splits={"2024-01-10": 2, "2024-02-20": 3}, dividends={"2024-01-17": 1, "2024-02-13": 0.5})
    later = replace(history, closes={day: close for day, close in history.closes.items() if day >= on(DAY)})
    load(history, lambda _: answer(later), "nasdaq")
    assert series("AA") == closes_of(history, LAST) and (null_days(), doubts()) == ({}, [])
    assert {(day >= DAY, source) for day, source in series("AA", "source").items()} == {
        (False, "nasdaq"),
        (True, "yahoo"),
    }
    assert rows("SELECT value, source, is_inferred FROM prices.actions ORDER BY ex_date") == [
        (2, "nasdaq", True),
        (1, "nasdaq", True),
        (0.5, "yahoo", False),
        (3, "yahoo", False),
    ]
    assert max(abs(each or 0) for each in series("AA", "price_return", "returns").values()) < 0.001
    assert rows("SELECT count(*) FROM prices.versions WHERE replaced_at IS NOT NULL") == [(0,)]


@pytest.mark.parametrize("move", [0.66, 0.5, 0.1, 2.04])
def test_a_move_that_both_have_stands(move, load, series, null_days, doubts):
    load(traded(moves={DAY: move}))
    assert (null_days(), doubts()) == ({}, [])
    assert series("AA", "total_return", "returns")[DAY] == pytest.approx(move - 1, abs=0.001)


@pytest.mark.parametrize("ratio", [10, 0.05, 1.25])
def test_a_chart_that_is_adjusted_for_a_split_that_it_does_not_list_is_undone(ratio, load, series, null_days, doubts):
    history = traded(first="2023-12-01", splits={DAY: ratio})
    load(history, lambda history: answer(history, events={}))
    for _ in range(2):
        assert series("AA") == pytest.approx(closes_of(history, LAST)) and null_days() == {}
        assert abs(series("AA", "total_return", "returns")[DAY]) < 0.002
        assert len(doubts()) == 1 and "which its history does not list" in doubts()[0]
        load.ask()


def test_a_missing_five_for_four_is_no_loss(load, series, doubts):
    load(traded(splits={DAY: 1.25}), lambda history: answer(history, factor=1.25, before=DAY, events={}))
    assert abs(series("AA", "total_return", "returns")[DAY]) < 0.001 and "1.25 for 1" in doubts()[0]


def test_a_split_with_the_wrong_ratio_is_no_gain(load, null_days, doubts):
    history = traded(splits={DAY: 1 / 20})
    load(history, lambda _: answer(replace(history, splits={on(DAY): 1 / 12}), events=split_on(DAY, ratio=1 / 12)))
    assert null_days() == {DAY: "sources disagree"}
    assert len(doubts()) == 1 and "1 for 20 on 2024-02-05, where its history has 1 for 12" in doubts()[0]


def test_closes_that_differ_are_marked_and_said_and_their_step_is_no_return(load, series, null_days, doubts):
    load(traded(first="2023-12-01"), lambda history: answer(history, factor=1 / 1.046, before=DAY))
    assert {day < DAY for day, is_disputed in series("AA", "is_disputed").items() if is_disputed} == {True}
    assert series("AA", "is_disputed")["2023-12-01"] and null_days() == {DAY: "sources disagree"}
    assert len(doubts()) == 1 and "0.956 times those of Nasdaq's screener" in doubts()[0]


def test_a_hole_in_the_chart_is_filled_and_its_dividends_stay_known(load, series, null_days):
    history = traded(dividends={DAY: 1})
    holed = replace(history, closes={day: close for day, close in history.closes.items() if day != on("2024-01-17")})
    load(history, lambda _: answer(holed))
    assert series("AA") == closes_of(history, LAST) and null_days() == {}


def test_an_evenings_quote_that_the_screener_bears_out_keeps_its_total_return(
    list_on, yahoo, archive, build, evening, series
):
    yahoo["AA"] = history = traded(moves={"2024-02-27": 0.7})
    archive(evenings(FIRST, LAST, OTHERS | {"AA": Stock(history, "nyse")}))
    list_on("2024-02-26", "AA")
    evening("2024-02-26")
    evening("2024-02-27", charts=False)
    assert series("AA", "reason", "returns")["2024-02-27"] == "unconfirmed jump"
    yahoo["AA"] = traded(77)
    evening("2024-02-28", charts=False)
    build("2024-02-28")
    assert series("AA") == closes_of(history, "2024-02-28")
    assert series("AA", "total_return", "returns")["2024-02-27"] == pytest.approx(-0.3, abs=0.001)


def test_another_companys_quotes_never_outrank_the_chart(list_on, yahoo, evening, series, doubts):
    yahoo["AA"] = history = traded()
    list_on("2024-02-20", "AA")
    evening("2024-02-20")
    yahoo["AA"] = traded(7)
    for day in ("2024-02-21", "2024-02-22", "2024-02-23"):
        evening(day, charts=False)
    yahoo["AA"] = history
    evening("2024-02-26")
    assert (series("AA"), doubts()) == (closes_of(history, "2024-02-26"), [])
    assert set(series("AA", "reason", "returns").values()) == {"first bar", None}


@pytest.mark.parametrize("is_the_same_company", [True, False])
def test_a_dead_stocks_symbol_over_the_counter_is_its_own_only_if_it_agrees(
    is_the_same_company, list_on, yahoo, archive, build, cli, travel, series
):
    history = traded(first="2023-12-01")
    archive(evenings(FIRST, "2024-01-19", OTHERS | {"AA": Stock(history)}))
    for day, tickers in ((FIRST, ["AA"]), ("2024-01-19", ["AA"]), ("2024-01-22", [])):
        list_on(day, "KEEP", *tickers)
    yahoo["AA"] = history if is_the_same_company else traded(3, first="2023-12-01")
    travel("2024-06-03 18:30")
    assert "nothing that we hold shows" in cli("load-prices", "--tickers", "AA", code=1).stderr
    build("2024-06-03")
    cli("load-prices", "--tickers", "AA", code=0 if is_the_same_company else 1)
    assert series("AA").items() <= closes_of(history, LAST).items()
    assert min(series("AA")) == ("2023-12-01" if is_the_same_company else FIRST)


@pytest.mark.parametrize(("move", "volume"), [(4.5, 11), (2.04, 2.1), (0.66, 3), (0.5, 3.5)])
def test_with_one_source_a_surge_of_trading_bears_a_move_out(move, volume):
    history = added(answer(traded(moves={DAY: move}, volumes={DAY: int(volume * 10**6)})))
    assert (nulls(history), history.doubt) == ({}, None)


def test_with_one_source_a_move_that_came_during_the_day_is_no_split():
    body = answer(history := traded(moves={DAY: 2.04}))
    columns, place = body["chart"]["result"][0]["indicators"]["quote"][0], list(history.closes).index(on(DAY))
    columns["open"][place] = columns["low"][place] = columns["close"][place - 1]
    assert nulls(added(body)) == {}


@pytest.mark.parametrize("market_move", [0.88, 1])
def test_with_one_source_a_fall_in_a_crash_of_the_market_is_no_split(
    market_move, list_on, yahoo, evening, series, doubts, rows
):
    yahoo.update(dict.fromkeys(OTHERS, traded(moves={DAY: market_move})), AA=traded(moves={DAY: 0.664}))
    list_on("2024-02-09", *yahoo)
    evening("2024-02-09")
    evening("2024-02-12")
    if market_move < 1:
        assert (series("AA", "reason", "returns")[DAY], doubts()) == (None, [])
    else:
        assert series("AA", "reason", "returns")[DAY] == "unexplained jump" and "sound answer" not in doubts()[0]


def test_a_chart_that_lists_no_dividend_at_all_does_not_erase_the_screeners(load, rows, sandbox, doubts):
    history = traded(dividends={"2024-01-17": 1, "2024-02-13": 0.5})
    load(history, lambda _: answer(replace(history, dividends={})), "nasdaq")
    query = "SELECT value, is_inferred FROM prices.actions ORDER BY ex_date"
    assert rows(query) == [(1, True), (0.5, True)] and "its history lists none" in doubts()[0]
    sandbox.serve(CHART, json_reply(answer(history)))
    load.ask()
    assert (rows(query), doubts()) == ([(1, False), (0.5, False)], [])


@pytest.mark.parametrize("first", ["the screener", "the file"])
def test_a_file_without_dividends_keeps_the_screeners_and_claims_to_know_none(
    first, list_on, archive, build, new_run, series, rows, tmp_path
):
    history = traded(dividends={DAY: 10}, moves={DAY: 0.9})
    archive(evenings(FIRST, LAST, OTHERS | {"AA": Stock(history)}))
    for day in (FIRST, LAST):
        list_on(day, "AA")
    lines = [f"{day},{close}" for day, close in closes_of(history, "2024-02-28").items()]
    (path := tmp_path / "own.csv").write_text("\n".join(["Date,Close", *lines]))
    steps = [lambda: build(LAST), lambda: import_prices(new_run(), path, PriceImportOptions("no", "AA"))]
    for step in steps if first == "the screener" else reversed(steps):
        step()
    assert rows("SELECT value, is_inferred FROM prices.actions") == [(10, True)]
    assert series("AA", "total_return, reason", "returns")[DAY] == (None, "dividends unknown")
