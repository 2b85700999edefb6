"""What is missing sets the work and the health: each hole heals, and `status` tells of it meanwhile."""

import json
from dataclasses import replace

import pytest

import tickerbook
from tests.keyed.eodhd import EODHD
from tests.prices.traded import closes_of, days, many, on, stock, traded
from tickerbook import clock, disk
from tickerbook.errors import UnreadError
from tickerbook.prices.tables import due
from tickerbook.sandbox.prices import CHART, NOT_FOUND, QUOTE, chart
from tickerbook.sandbox.server import Reply, json_reply
from tickerbook.vendors import yahoo as yahoo_vendor

TICKERS = many(30)


@pytest.fixture
def market(list_on, yahoo, evening):
    """Thirty stocks that are backfilled until Friday 2024-03-01, and pay a dividend on the Monday."""
    yahoo.update({ticker: traded(dividends={"2024-03-04": 1}) for ticker in TICKERS})
    list_on("2024-03-01", *TICKERS)
    evening("2024-03-01")


@pytest.fixture
def closes_on(rows):
    return lambda day: rows("SELECT count(*) FROM prices.daily WHERE day = %s", day)[0][0]


def test_a_first_chart_without_its_dividends_is_asked_for_again_and_only_news_is_stored(
    list_on, yahoo, evening, night, rows, sandbox
):
    yahoo["AA"] = traded(first="2020-01-02")
    list_on("2024-03-01", "AA")
    evening("2024-03-01")
    yahoo["AA"] = traded(first="2020-01-02", dividends={"2021-03-01": 1})
    for day in ("2024-03-15", "2024-04-05", "2024-04-25"):
        evening(day)
    assert rows("SELECT count(*) FROM prices.actions") == [(0,)]
    night("2024-04-29")
    assert rows("SELECT ex_date::text FROM prices.actions") == [("2021-03-01",)]
    for day in ("2024-05-20", "2024-06-10", "2024-07-01"):
        evening(day)
    wholes = [call for call in sandbox.calls_to(CHART) if float(call.query["period1"]) < 0]
    assert len(wholes) == 3
    assert rows("SELECT count(*) FROM ops.bodies WHERE length(gzipped) > 10000") == [(2,)]


def test_a_dividend_that_an_earlier_chart_overlooked_brings_the_whole_history_at_once(list_on, yahoo, evening, rows):
    yahoo["AA"] = traded(first="2020-01-02")
    list_on("2024-03-01", "AA")
    evening("2024-03-01")
    yahoo["AA"] = traded(first="2020-01-02", dividends={"2021-03-01": 1, "2024-02-20": 1})
    evening("2024-03-04")
    assert rows("SELECT count(*) FROM prices.actions") == [(2,)]


def test_a_first_chart_that_was_cut_short_is_asked_for_again_at_once(list_on, yahoo, evening, series):
    yahoo["AA"] = traded(first="2024-02-28")
    list_on("2024-03-01", "AA")
    evening("2024-03-01")
    whole = traded(first="2020-01-02")
    yahoo["AA"] = replace(whole, closes=dict.fromkeys(whole.closes, 100.0) | yahoo["AA"].closes)
    evening("2024-03-04")
    assert min(series("AA")) == "2020-01-02"


def test_charts_that_lose_their_events_open_one_issue_and_are_not_stored_each_night(
    list_on, yahoo, evening, night, rows, doubts, series
):
    paying = traded(first="2020-01-02", dividends={"2021-03-01": 1, "2024-02-20": 1})
    yahoo.update(dict.fromkeys(TICKERS[:8], paying))
    list_on("2024-03-01", *TICKERS[:8])
    evening("2024-03-01")
    yahoo.update(dict.fromkeys(TICKERS[:8], replace(paying, dividends={})))
    night("2024-03-04")
    large = rows(query := "SELECT count(*) FROM ops.bodies WHERE length(gzipped) > 10000")
    for day in days("2024-03-05", "2024-03-15"):
        evening(day)
    assert rows(query) == large and rows("SELECT count(*) FROM prices.doubts") == [(8,)]
    assert rows("SELECT count(*) FROM ops.issues WHERE kind = 'doubtful_prices'") == [(1,)]
    assert "8 securities" in doubts()[0]
    yahoo.update(dict.fromkeys(TICKERS[:8], paying))
    for day in days("2024-03-18", "2024-03-20"):
        evening(day)
    assert doubts() == [] and set(series("AAX", "reason", "returns").values()) == {"first bar", None}


def test_tickers_that_always_fail_hold_up_no_other_and_are_asked_for_ever_more_seldom(
    list_on, yahoo, evening, night, sandbox, rows, asked, health, outages
):
    tickers = many(200)
    yahoo.update({ticker: traded(first="2024-02-26", dividends={"2024-03-04": 1}) for ticker in tickers})
    for ticker in tickers[:18]:
        sandbox.fail(CHART + ticker, Reply('{"chart": {"error": {"code": "Unprocessable Entity"}}}', 422))
    list_on("2024-03-01", *tickers)
    assert night("2024-03-01")["load_charts"] == night("2024-03-04")["load_charts"] == "success"
    assert rows("SELECT count(*) FROM prices.actions") == [(182,)]
    assert health().state == "degraded" and "18 of 200 securities are still to be backfilled" in health().note
    evening("2024-04-01")
    asked()
    evening("2024-04-02")
    assert not set(asked()) & set(tickers[:18])
    sandbox.heal()
    evening("2024-04-09")
    assert rows("SELECT count(*) FROM prices.actions") == [(200,)]
    assert health().state == "fresh" and [each[1:] for each in outages()] == [("degraded", False)]


def test_all_history_is_asked_for_as_under_a_hundred_years(market, sandbox):
    spans = [float(call.query["period2"]) - float(call.query["period1"]) for call in sandbox.calls_to(CHART)]
    assert all(65 < span / (365.25 * 86_400) < 100 for span in spans) and spans


def test_a_vendor_whose_newest_bar_stays_old_makes_the_table_stale(market, yahoo, night, evening, health, run_dag):
    sound = dict(yahoo)
    yahoo.update(dict.fromkeys(TICKERS, traded(last="2024-03-01")))
    night("2024-03-04")
    assert health().state == "stale" and "30 of 30 securities lack the close of 2024-03-04" in health().note
    assert health().note.endswith("prices_update tries next, at 2024-03-05 18:00 EST")
    assert "prices.daily" in run_dag("health_check").errors[0]
    evening("2024-04-01")
    yahoo.update(sound)
    evening("2024-04-02")
    assert health().state == "fresh"


def test_the_advised_command_asks_at_once_for_what_a_stale_vendor_lacked(market, yahoo, evening, cli, closes_on):
    sound = dict(yahoo)
    yahoo.update(dict.fromkeys(TICKERS, traded(last="2024-03-01")))
    evening("2024-03-04")
    yahoo.update(sound)
    cli("load-prices")
    assert closes_on("2024-03-04") == 30


def test_charts_that_are_frozen_beside_sound_quotes_make_the_table_stale(market, sandbox, evening, health):
    sandbox.serve(CHART, lambda call: json_reply(chart(call.path.removeprefix(CHART), traded(last="2024-03-01"))))
    for day in days("2024-03-04", "2024-03-08"):
        evening(day)
    assert health().state == "stale" and "30 of 30 securities' charts are overdue" in health().note


def test_a_rename_hides_no_earlier_hole(list_on, yahoo, evening, health):
    closes = {day: close for day, close in traded().closes.items() if day != on("2024-03-05")}
    yahoo["OLD"] = yahoo["NEW"] = replace(traded(), closes=closes)
    for day in days("2024-03-01", "2024-03-08"):
        list_on(day, stock("OLD") if day < on("2024-03-07") else replace(stock("OLD"), ticker="NEW"))
        evening(day)
    assert "1 of 1 securities lack the close of 2024-03-05" in health().note


@pytest.mark.parametrize("quotes", ["one in ten", "none"])
def test_closes_that_the_quotes_lack_come_from_the_charts(
    quotes, market, sandbox, night, closes_on, health, monkeypatch
):
    monkeypatch.setattr(due, "FEWEST_IN_A_NIGHT", 0)
    serve = sandbox._routes[QUOTE]
    few = lambda call: serve(replace(call, query={"symbols": ",".join(TICKERS[:3])}))  # noqa: E731
    sandbox.serve(QUOTE, few if quotes == "one in ten" else Reply("Internal Server Error", 500))
    night("2024-03-04")
    assert (closes_on("2024-03-04"), health().state) == (30, "degraded") and "yahoo_quotes" in health().note


def test_a_machine_that_is_off_each_evening_gets_the_close_in_the_morning(
    market, night, travel, closes_on, health, monkeypatch
):
    monkeypatch.setattr(due, "FEWEST_IN_A_NIGHT", 0)
    travel("2024-03-05 05:00")
    assert health().state == "fresh"
    night("2024-03-05 09:45", hours=0)
    assert health().state == "stale" and "30 of 30 securities lack the close of 2024-03-04" in health().note
    night("2024-03-05 10:00")
    assert (closes_on("2024-03-04"), closes_on("2024-03-05"), health().state) == (30, 0, "fresh")


def test_a_panel_warns_of_a_day_that_many_lack(market, cli, travel):
    travel("2024-03-05 10:00")
    cli("load-prices", "--tickers", ",".join(TICKERS[:3]))
    with tickerbook.connect() as book, pytest.warns(UserWarning, match="27 of 30 .* lack the close of 2024-03-04"):
        book.panel(["2024-03-01", "2024-03-04"], "listed", "close")


def test_an_old_hole_is_counted_and_filled(market, yahoo, evening, health, closes_on):
    sound = dict(yahoo)
    closes = {day: close for day, close in traded().closes.items() if day != on("2024-03-05")}
    yahoo.update({ticker: replace(each, closes=closes) for ticker, each in sound.items()})
    for day in ("2024-03-06", "2024-04-01", "2024-05-01"):
        evening(day)
    assert health().state == "stale" and "30 of 30 securities lack the close of 2024-03-05" in health().note
    yahoo.update(sound)
    evening("2024-05-02")
    assert (closes_on("2024-03-05"), health().state) == (30, "fresh")


def test_charts_that_are_all_not_found_are_one_outage_that_alerts(market, sandbox, night, evening, health, outages):
    sandbox.fail(CHART, json_reply(NOT_FOUND, 404))
    assert night("2024-03-04")["load_charts"] == "skipped"
    for day in days("2024-03-05", "2024-03-20"):
        with pytest.raises(UnreadError, match="empty, even for what it must have"):
            evening(day)
    assert health().state == "unread" and [each[1:] for each in outages()] == [("unread", True)]
    sandbox.heal()
    evening("2024-03-21")
    assert health().state == "fresh"


def test_charts_that_are_all_not_found_from_the_first_night_are_an_outage_too(list_on, yahoo, sandbox, night, health):
    yahoo.update(dict.fromkeys(TICKERS, traded()))
    list_on("2024-03-01", *TICKERS)
    sandbox.fail(CHART, json_reply(NOT_FOUND, 404))
    assert (night("2024-03-01")["load_charts"], health().state) == ("skipped", "unread")


def test_the_one_chart_of_a_small_warehouse_that_stays_not_found_turns_it_stale(
    list_on, yahoo, evening, sandbox, health
):
    yahoo["AA"] = traded()
    list_on("2024-03-01", "AA")
    evening("2024-03-01")
    sandbox.fail(CHART, json_reply(NOT_FOUND, 404))
    for day in days("2024-03-04", "2024-03-11"):
        evening(day)
    assert health().state == "stale" and "1 of 1 securities' charts are overdue" in health().note


def test_an_outage_of_the_charts_keeps_its_issue_until_they_have_landed(market, sandbox, night, health, outages):
    sandbox.fail(CHART, "500")
    night("2024-03-04")
    night("2024-03-05")
    ((issue_id, *_),) = outages()
    assert night("2024-03-05 19:00", tickers="AAX")["load_charts"] == "failed"
    sandbox.heal()
    assert night("2024-03-05 19:30", tickers="AAX")["load_charts"] == "success"
    night("2024-03-05 20:00", hours=0)
    assert (outages(), health().state) == ([(issue_id, "unread", True)], "unread")
    night("2024-03-05 21:00")
    assert (outages(), health().state) == ([(issue_id, "unread", False)], "fresh")


def test_the_charts_alone_end_their_outage_as_when_their_task_is_cleared(market, sandbox, night, run, health):
    from tickerbook.prices.jobs.charts import load_due_charts

    sandbox.fail(CHART, "500")
    assert night("2024-03-04")["load_charts"] == "skipped"
    sandbox.heal()
    load_due_charts(run, 600)
    assert health().state == "fresh"


def test_a_run_for_named_tickers_says_what_came_of_each(market, yahoo, sandbox, cli):
    del yahoo["ABX"]
    sandbox.fail(f"{CHART}ACX", "500")
    said = cli("load-prices", "--tickers", "AAX,ABX,ACX,APPLL", code=1).stderr
    assert "APPLL: failed: " in said
    assert "AAX: landed." in said and "ABX: Yahoo has no bars" in said and "ACX: failed: " in said
    assert "No chart landed" in cli("load-prices", "--tickers", "ABX", code=1).stderr


def test_a_block_is_waited_out_and_the_backfill_goes_on(list_on, yahoo, sandbox, night, monkeypatch, health):
    yahoo.update(dict.fromkeys(TICKERS, traded()))
    list_on("2024-03-01", *TICKERS)
    monkeypatch.setenv("TICKERBOOK_PACING", "on")
    monkeypatch.setenv("TICKERBOOK_YAHOO_REQUESTS_PER_SECOND", "1000")
    monkeypatch.setattr(yahoo_vendor, "HOLDS", (0.05, 0.5, 1, 1, 1))
    serve, began = sandbox._routes[CHART], []

    def blocked_for_a_second(call):
        if len(sandbox.calls_to(CHART)) > 10:
            began.append(call.at)
        return Reply("Too Many Requests", 429) if began and call.at < began[0] + 1 else serve(call)

    sandbox.serve(CHART, blocked_for_a_second)
    assert (night("2024-03-01")["load_charts"], health().state) == ("success", "fresh")
    assert 30 < len(sandbox.calls_to(CHART)) < 30 + 4 * 8


def test_a_blocked_cookie_host_is_named_and_the_closes_come_from_the_charts(
    market, sandbox, night, health, closes_on, monkeypatch
):
    monkeypatch.setattr(due, "FEWEST_IN_A_NIGHT", 0)
    sandbox.fail("fc.yahoo.com", "cut")
    for address in (QUOTE, "query1.finance.yahoo.com/v1/test/getcrumb"):
        sandbox.fail(address, Reply('{"finance": {"error": {"description": "Invalid Cookie"}}}', 401))
    night("2024-03-04")
    assert closes_on("2024-03-04") == 30 and "fc.yahoo.com" in health().note


def test_a_dividend_in_another_currency_is_not_taken_for_dollars(list_on, yahoo, sandbox, night, series, rows):
    yahoo["AA"] = history = traded(dividends={"2024-01-10": 3, "2024-02-20": 1})
    list_on("2024-03-01", "AA")
    night("2024-03-01")
    body = chart("AA", history)
    body["chart"]["result"][0]["events"]["dividends"]["2024-01-10"]["currency"] = "ZAR"
    sandbox.fail(CHART, Reply(json.dumps(body)))
    night("2024-03-01 19:00", tickers="AA")
    assert rows("SELECT ex_date::text FROM prices.actions") == [("2024-02-20",)]
    assert series("AA", "price_return > 0, total_return, reason", "returns")["2024-01-10"] == (
        True,
        None,
        "dividend in doubt",
    )


def test_a_backfill_stops_before_it_takes_the_databases_last_room(list_on, yahoo, night, health, rows, monkeypatch):
    yahoo.update(dict.fromkeys(TICKERS, traded()))
    list_on("2024-03-01", *TICKERS)
    backfilled = lambda: rows("SELECT count(*) FROM prices.series WHERE asked_whole_at IS NOT NULL")[0][0]  # noqa: E731
    with monkeypatch.context() as full:
        full.setattr(disk, "free_mb", lambda _: disk.RESERVE_MB + 10 - backfilled())
        night("2024-03-01")
    assert (backfilled(), health().state) == (25, "unread") and "MB free" in health().note
    night("2024-03-04")
    assert (backfilled(), health().state) == (30, "fresh")


@pytest.fixture
def dead(list_on, eodhd):
    list_on("2024-03-01", "KEEP", "AA")
    list_on("2024-03-04", "KEEP")
    eodhd.by_code |= {"AA": traded(last="2024-03-01"), "KEEP": traded()}
    return eodhd.by_code["AA"]


def test_the_dead_are_asked_for_again_after_an_empty_night_and_after_a_retraction(dead, sandbox, night, series, cli):
    sandbox.fail(f"{EODHD}eod/", "empty")
    night("2024-03-04")
    assert series("AA") == {}
    sandbox.heal()
    night("2024-03-05")
    assert series("AA") == closes_of(dead, "2024-03-01")
    cli("retract", "eodhd_history", "--on", clock.today(), "--note", "it is wrong", "--yes")
    dead.closes[on("2024-03-01")] += 0.25
    night("2024-03-06")
    assert series("AA") == closes_of(dead, "2024-03-01")


def test_with_yahoo_switched_off_the_command_loads_the_closes_and_the_dead(dead, cli, series, health, monkeypatch):
    monkeypatch.setenv("TICKERBOOK_DISABLED_SOURCES", "yahoo")
    cli("load-prices")
    assert (series("AA"), list(series("KEEP"))) == (closes_of(dead, "2024-03-01"), ["2024-03-04"])
    assert health().state == "fresh"


@pytest.mark.parametrize(("lacking", "healed_on"), [("dividends", "2024-04-30"), ("last days", "2024-03-06")])
def test_a_dead_companys_history_that_was_not_whole_is_asked_for_again(lacking, healed_on, dead, eodhd, night, rows):
    whole = replace(dead, dividends={on("2024-02-20"): 1})
    cut = replace(whole, closes=traded(last="2024-02-23").closes)
    eodhd.by_code["AA"] = dead if lacking == "dividends" else cut
    night("2024-03-04")
    eodhd.by_code["AA"] = whole
    night(healed_on)
    assert rows("SELECT count(*) FROM prices.actions") == [(1,)]
    assert rows("SELECT day::text FROM prices.last_bars WHERE ticker = 'AA'") == [("2024-03-01",)]


def test_without_charts_a_long_absence_is_counted_and_filled(dead, evening, sandbox, health, series, monkeypatch):
    monkeypatch.setenv("TICKERBOOK_DISABLED_SOURCES", "yahoo")
    sandbox.fail(EODHD, "empty")
    evening("2024-03-04", charts=False)
    evening("2024-03-06", charts=False)
    assert health().state == "stale" and "1 of 1 securities lack the close" in health().note
    sandbox.heal()
    evening("2024-03-07", charts=False)
    evening("2024-07-15", charts=False)
    assert list(series("KEEP")) == list(map(str, days("2024-03-07", "2024-07-15"))) and health().state == "fresh"
    assert set(series("KEEP", "reason", "returns").values()) == {"first bar", None}


def test_a_quote_after_a_long_hole_has_no_return(dead, evening, sandbox, series, monkeypatch):
    monkeypatch.setenv("TICKERBOOK_DISABLED_SOURCES", "yahoo")
    evening("2024-03-04", charts=False)
    serve = sandbox._routes[EODHD]
    sandbox.serve(EODHD, lambda call: serve(call) if call.query.get("date") == "2024-04-15" else json_reply([]))
    evening("2024-04-15", charts=False)
    assert series("KEEP", "reason", "returns") == {"2024-03-04": "first bar", "2024-04-15": "gap"}
