"""The backfill, the evening's closes, and whose bars they are."""

import pytest

import tickerbook
from tests.prices.traded import closes_of, on, stock, traded
from tickerbook.prices.jobs.charts import load_due_charts
from tickerbook.prices.jobs.closes import fetch_closes, land_closes
from tickerbook.prices.tables import due
from tickerbook.sandbox.market import DirectoryRow
from tickerbook.sandbox.prices import CHART, QUOTE
from tickerbook.sandbox.server import Reply


def test_bars_are_stored_as_traded_and_adjusted_on_reading(list_on, yahoo, evening, series, rows):
    yahoo["AA"] = history = traded(splits={"2024-02-05": 4}, dividends={"2024-01-10": 2, "2024-02-20": 0.5})
    list_on("2024-03-01", "AA")
    evening("2024-03-01")
    assert series("AA") == closes_of(history, "2024-03-01")
    assert set(series("AA", "volume, source, is_provisional").values()) == {(10**6, "yahoo", False)}
    assert rows("SELECT ex_date::text, kind, value FROM prices.actions ORDER BY 1") == [
        ("2024-01-10", "dividend", 2),
        ("2024-02-05", "split", 4),
        ("2024-02-20", "dividend", 0.5),
    ]
    returns = series("AA", "price_return, total_return, reason", "returns")
    assert returns["2024-01-02"] == (None, None, "first bar")
    assert returns["2024-01-10"][:2] == pytest.approx((0.01 / 100.05, 2.01 / 100.05))
    assert abs(returns["2024-02-05"][0]) < 0.001
    first, last = (
        series("AA", "close, volume, total_return_close", "adjusted")[day] for day in ("2024-01-02", "2024-03-01")
    )
    assert (first[:2], last[0]) == ((25, 4 * 10**6), last[2])
    growth = rows("SELECT exp(sum(ln(1 + total_return))) FROM prices.returns")[0][0]
    assert last[2] / first[2] == pytest.approx(growth)
    assert rows("SELECT close FROM prices.adjusted_between('2024-01-02', '2024-02-02') WHERE day = '2024-01-02'") == [
        (100,)
    ]


def test_the_backfill_takes_new_and_large_ones_first_and_resumes(
    list_on, yahoo, new_run, asked, health, monkeypatch, sandbox, rows
):
    monkeypatch.setattr("tickerbook.prices.jobs.charts.YAHOO_THREADS", 1)
    others = [
        DirectoryRow("BRK.B", "Berkshire Class B Common Stock", "N", cik=5),
        DirectoryRow("SPY", "SPDR ETF", "P", is_etf=True),
    ]
    listed = ["ZZ", "AA", *others, DirectoryRow("AAW", "Aaward Inc. - Warrant", cik=370)]
    yahoo.update({symbol: traded() for symbol in ("ZZ", "AA", "BRK-B", "SPY", "NEW")})
    list_on("2024-02-29", *listed)
    list_on("2024-03-01", *listed, "NEW")
    notices = rows("SELECT count(*) FROM ops.issues WHERE closed_at IS NULL")
    land_closes(run := new_run(), fetch_closes(run))
    assert (health().state, load_due_charts(run, 0).landed) == ("stale", set())
    sandbox.fail(f"{CHART}BRK-B", "429")
    load_due_charts(run, 600)
    assert list(dict.fromkeys(asked())) == ["NEW", "ZZ", "AA", "BRK-B", "SPY"] and health().state == "stale"
    sandbox.heal()
    load_due_charts(run, 600)
    assert (asked(), health().state) == (["BRK-B"], "fresh")
    load_due_charts(run, 600)
    assert asked() == []
    assert rows("SELECT count(DISTINCT security_id) FROM prices.daily WHERE NOT is_provisional") == [(5,)]
    assert rows("SELECT count(*) FROM ops.issues WHERE closed_at IS NULL") == notices


def test_an_evening_is_quoted_in_batches_and_the_rotation_settles_it(
    list_on, yahoo, evening, series, sandbox, asked, monkeypatch
):
    monkeypatch.setattr(due, "FEWEST_IN_A_NIGHT", 1)
    tickers = [f"{chr(65 + n // 26)}{chr(65 + n % 26)}X" for n in range(60)]
    yahoo.update({ticker: traded(dividends={"2024-03-04": 1}) for ticker in tickers})
    list_on("2024-03-01", *tickers)
    evening("2024-03-01")
    asked()
    evening("2024-03-04")
    batches, first = sandbox.calls_to(QUOTE), asked()
    assert (len(batches), len(first)) == (2, 6)
    waiting = next(ticker for ticker in reversed(tickers) if ticker not in first)
    assert series(waiting, "close, is_provisional")["2024-03-04"] == (100.42, True)
    for day in (5, 6, 7, 8, 11, 12, 13, 14, 15):
        evening(f"2024-03-{day:02}")
    assert sorted(first + asked()) == tickers
    assert series(waiting, "total_return, is_provisional", "returns")["2024-03-04"] == (
        pytest.approx(1.01 / 100.41),
        False,
    )


def test_a_split_in_the_quotes_has_no_return_until_its_chart_which_is_asked_at_once(
    list_on, yahoo, evening, series, asked, monkeypatch, new_run
):
    yahoo.update(AA=traded(), BB=traded(splits={"2024-03-04": 0.1}))
    list_on("2024-03-01", "AA", "BB")
    evening("2024-03-01")
    monkeypatch.setattr(due, "FEWEST_IN_A_NIGHT", 0)
    evening("2024-03-04", charts=False)
    assert series("BB", "total_return, reason", "returns")["2024-03-04"] == (None, "unconfirmed jump")
    assert list(series("BB", table="adjusted").items())[-1] == ("2024-03-01", 100.41)
    asked()
    load_due_charts(new_run(), 600)
    assert asked() == ["BB"] and abs(series("BB", "total_return", "returns")["2024-03-04"]) < 0.001


def test_a_missed_evening_is_filled_at_once(list_on, yahoo, evening, series, sandbox, monkeypatch, health):
    yahoo["AA"] = traded()
    list_on("2024-03-01", "AA")
    evening("2024-03-01")
    monkeypatch.setattr(due, "FEWEST_IN_A_NIGHT", 0)
    evening("2024-03-05")
    assert (series("AA"), health().state) == (closes_of(yahoo["AA"], "2024-03-05"), "fresh")


def test_no_quote_is_asked_for_while_the_market_is_open(list_on, yahoo, travel, run, sandbox, series):
    yahoo["AA"] = traded()
    list_on("2024-03-01", "AA")
    travel("2024-03-04 12:00")
    land_closes(run, fetch_closes(run))
    load_due_charts(run, 600)
    assert (sandbox.calls_to(QUOTE), max(series("AA"))) == ([], "2024-03-01")


def test_a_departure_is_asked_about_at_once_and_its_last_bar_stands_beside_its_end(
    list_on, yahoo, evening, series, rows, asked
):
    yahoo.update(AA=traded(), BB=traded(last="2024-03-04"))
    list_on("2024-03-01", "AA", "BB")
    evening("2024-03-01")
    list_on("2024-03-04", "AA", "BB")
    evening("2024-03-04", charts=False)
    list_on("2024-03-05", "AA")
    evening("2024-03-05")
    del yahoo["BB"]
    asked()
    evening("2024-03-06")
    assert asked() == ["AA"]
    query = "SELECT day, close, is_provisional, valid_to, ended_by FROM prices.last_bars WHERE ticker = 'BB'"
    assert rows(query) == [(on("2024-03-04"), 100.42, False, on("2024-03-05"), "delisting")]


def test_a_late_merge_gives_one_series_at_once_and_is_joined_by_the_next_run(list_on, yahoo, evening, series, rows):
    yahoo.update(KEEP=traded(5), OLD=(history := traded(dividends={"2024-01-10": 1})))
    old, new = stock("OLD"), DirectoryRow("NEW", "Quite Another Corp. - Common Stock", cik=stock("OLD").cik)
    list_on("2024-03-01", "KEEP", old)
    evening("2024-03-01")
    yahoo["NEW"] = yahoo.pop("OLD")
    list_on("2024-03-04", "KEEP", new, filed=[stock("KEEP"), old])
    evening("2024-03-04")
    assert series("OLD") != series("NEW") and series("NEW", "reason", "returns")["2024-03-04"] == "listing"
    list_on("2024-03-05", "KEEP", new)
    for last in ("2024-03-04", "2024-03-05"):
        assert series("OLD") == series("NEW") == closes_of(history, last)
        assert set(series("NEW", "reason, is_before_listing", "returns").values()) == {
            ("first bar", False),
            (None, False),
        }
        assert rows("SELECT count(*) FROM prices.actions") == [(1,)]
        evening("2024-03-05")
    assert rows("SELECT count(*) FROM prices.series") == [(2,)]


def test_a_reused_ticker_has_two_series_and_bars_before_a_listing_are_marked(list_on, yahoo, evening, series, rows):
    yahoo.update(KEEP=traded(5), AA=traded(10))
    list_on("2024-03-01", "KEEP", "AA")
    evening("2024-03-01")
    list_on("2024-03-04", "KEEP")
    yahoo["AA"] = traded(50)
    list_on("2024-03-05", "KEEP", DirectoryRow("AA", "Zenith Mining Corp. - Common Stock", cik=77))
    evening("2024-03-05")
    assert rows("SELECT min(close), max(day) FROM prices.daily WHERE close >= 10 GROUP BY security_id ORDER BY 1") == [
        (10, on("2024-03-01")),
        (50, on("2024-03-05")),
    ]
    returns = series("AA", "price_return IS NULL, reason, is_before_listing", "returns")
    assert (returns["2024-03-04"], returns["2024-03-05"]) == ((False, None, True), (True, "listing", False))
    assert {day for day, close in series("AA", table="adjusted").items() if close} == {"2024-03-05"}


def test_a_first_sighting_after_a_gap_is_no_listing(list_on, yahoo, evening, series):
    yahoo.update(KEEP=traded(), AA=traded())
    list_on("2024-02-01", "KEEP")
    list_on("2024-03-01", "KEEP", "AA")
    evening("2024-03-01")
    assert set(series("AA", "reason, is_before_listing", "returns").values()) == {("first bar", False), (None, False)}


@pytest.mark.parametrize(
    "fault", ["500", "empty", Reply("Not Found", 404), Reply('{"chart": {"result": [{"timestamp": [1]}]}}')]
)
def test_a_chart_that_fails_degrades_and_deletes_nothing(list_on, yahoo, evening, series, sandbox, health, fault):
    yahoo.update(AA=traded(), BB=traded())
    list_on("2024-03-01", "AA", "BB")
    evening("2024-03-01")
    sandbox.fail(f"{CHART}AA", fault)
    evening("2024-03-04")
    assert (series("AA"), health().state) == (closes_of(yahoo["AA"], "2024-03-04"), "degraded")
    sandbox.heal()
    evening("2024-03-05")
    assert (health().state, any(series("AA", "is_provisional").values())) == ("fresh", False)


def test_the_dag_the_commands_and_python(list_on, yahoo, run_dag, cli, travel, new_run):
    from tickerbook.prices.jobs.probes import probes

    yahoo.update(AAPL=traded(splits={"2024-02-05": 2}), BB=traded(7))
    assert "success" not in {state for task, state in run_dag("prices_update").states.items() if "wait" not in task}
    list_on("2024-03-01", "AAPL", "BB", "CC")
    assert "load-prices" in cli("prices", "AAPL", code=1).stderr
    assert "Loaded 1 securities' charts" in cli("load-prices", "--tickers", "aapl").stderr
    assert "We know no security 7203.T" in cli("load-prices", "--tickers", "7203.T", code=1).stderr
    travel("2024-03-04 18:30")
    states = run_dag("prices_update").states
    assert (states["land_daily"], states["load_charts"], states["load_dead"]) == ("success", "success", "skipped")
    assert (
        "2024-01-02,49.75,50.5,49.5,50.0,2000000,"
        in cli("prices", "AAPL", "--adjust", "splits", "--format", "csv").stdout
    )
    assert "split" in cli("prices", "AAPL", "--actions").stdout
    with tickerbook.connect() as book:
        assert book.prices("AAPL", end="2024-01-02").loc["2024-01-02", "close"] == 100
        assert book.actions("AAPL")["value"].tolist() == [2]
        with pytest.warns(UserWarning, match="no prices: 1"):
            wide = book.wide_prices(["CC", "AAPL", "BB"], "adjusted_close", "2024-01-02")
        assert wide.loc["2024-01-02"].fillna(0).to_dict() == {"CC": 0, "AAPL": 50, "BB": 7}
    assert [probe.ask(new_run()) for probe in probes() if probe.vendor == "yahoo"] == [
        "AAPL closed at 50.31 on 2024-03-04",
        "it quotes AAPL",
    ]
