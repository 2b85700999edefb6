"""Nasdaq's screener: its archive, the day that each commit holds, and the live one."""

from dataclasses import replace
from datetime import timedelta

import pytest

from tests.prices.traded import closes_of, days, evenings, many, on, stock, traded
from tickerbook import disk
from tickerbook.core.health import area_health
from tickerbook.errors import ParamError, UnreadError
from tickerbook.prices.spec import PRICES
from tickerbook.sandbox.market import DirectoryRow
from tickerbook.sandbox.prices import CHART, QUOTE
from tickerbook.sandbox.screener import ARCHIVE, SampleCommit, Stock, evening_commit, files_of, serve_live
from tickerbook.sandbox.vendors import WEB_SCREENER

FIRST, LAST = "2024-01-02", "2024-02-09"
# Six on each exchange, so that a file can be judged by its rows.
MARKET = {
    ticker: Stock(traded(20 + number), ("nasdaq", "nyse", "amex")[number % 3]) for number, ticker in enumerate(many(18))
}
CLOSES = closes_of(MARKET["AAX"].traded, LAST)


@pytest.fixture
def listed(list_on):
    def both_ends(*others):
        for day in (FIRST, LAST):
            list_on(day, *MARKET, *others)

    return both_ends


@pytest.fixture
def screener_health(conn):
    return lambda: area_health(conn, PRICES)[1]


def from_mid_day(commit):
    """Other prices, with the same bases, on a fifth of the volume."""
    return SampleCommit(
        commit.committed_at,
        {
            exchange: [
                row
                | {"lastsale": f"${float(row['lastsale'][1:]) + 0.3:.2f}", "volume": "200000"}
                | {"netchange": f"{float(row['netchange']) + 0.3:.2f}"}
                for row in rows
            ]
            for exchange, rows in commit.files.items()
        },
    )


def a_day_late(commits, first, last):
    """From the commit after `first` to that of `last`, each holds the day before."""
    start, end = (days(FIRST, LAST).index(on(day)) for day in (first, last))
    late = [SampleCommit(commits[place].committed_at, commits[place - 1].files) for place in range(start + 1, end + 1)]
    return [*commits[:start], from_mid_day(commits[start]), *late, *commits[end + 1 :]]


def test_the_dag_loads_each_row_under_that_days_holder_the_dead_included(
    list_on, archive, run_dag, travel, series, rows, screener_health
):
    old, new, dead = traded(50, last="2024-01-19"), traded(7, first="2024-01-29"), traded(9, last="2024-01-17")
    renamed, before = traded(30), {"RE": Stock(old), "DEAD": Stock(dead), "BRK/B ": Stock(traded(400), "nyse")}
    archive(evenings(FIRST, "2024-01-26", MARKET | before | {"FB": Stock(renamed)}))
    archive(evenings("2024-01-29", LAST, MARKET | before | {"META": Stock(renamed), "RE": Stock(new)}))
    steady = [*MARKET, DirectoryRow("BRK.B", "Berkshire Class B Common Stock", "N", cik=5)]
    for day in (FIRST, "2024-01-19"):
        list_on(day, *steady, "RE", "DEAD", "FB")
    for day in ("2024-01-22", "2024-01-26"):
        list_on(day, *steady, "FB")
    for day in ("2024-01-29", LAST):
        list_on(
            day, *steady, replace(stock("FB"), ticker="META"), DirectoryRow("RE", "Zenith Mining - Common Stock", cik=7)
        )
    travel("2024-02-10 08:00")
    assert run_dag("prices_build").states == {"build_from_screener": "success"}
    assert series("DEAD") == closes_of(dead, LAST) and series("RE") == closes_of(new, LAST)
    assert series("META") == closes_of(renamed, LAST) and len(series("BRK.B")) == len(CLOSES)
    assert set(series("META", "reason", "returns").values()) == {"first bar", None}
    assert rows("SELECT max(day) FROM prices.daily WHERE close BETWEEN 50 AND 51") == [(on("2024-01-19"),)]
    assert rows("SELECT DISTINCT source, is_provisional, open, volume FROM prices.daily") == [
        ("nasdaq", False, None, 10**6)
    ]
    assert screener_health().state == "fresh"
    receipts = rows(query := "SELECT sum(rows_added + rows_changed + rows_ended) FROM ops.receipts")
    assert not run_dag("prices_build").failed and rows(query) == receipts
    assert "is after the end" in run_dag("prices_build", since=LAST, until=FIRST).errors[0]


def test_splits_and_nasdaqs_dividends_are_inferred_and_other_dividends_are_unknown(
    listed, archive, build, series, rows
):
    paying = traded(splits={"2024-01-10": 3, "2024-01-24": 0.04}, dividends={"2024-01-17": 0.22})
    archive(evenings(FIRST, LAST, MARKET | {"QQ": Stock(paying), "NY": Stock(paying, "nyse")}))
    listed("QQ", "NY")
    build(LAST)
    query = "SELECT ex_date::text, kind, value, count(*), bool_and(is_inferred) FROM prices.actions GROUP BY 1, 2, 3"
    assert sorted(rows(query)) == [
        ("2024-01-10", "split", 3, 2, True),
        ("2024-01-17", "dividend", 0.22, 1, True),
        ("2024-01-24", "split", 0.04, 2, True),
    ]
    on_nasdaq, on_nyse = (series(each, "price_return, total_return, reason", "returns") for each in ("QQ", "NY"))
    assert on_nasdaq["2024-01-17"][1] == pytest.approx(0.23 / paying.closes[on("2024-01-16")])
    assert {each[1:] for day, each in on_nyse.items() if day > FIRST} == {(None, "dividends unknown")}
    assert max(abs(each[0] or 0) for each in on_nyse.values()) < 0.001


@pytest.mark.parametrize("step", [100, 1])
def test_late_and_mid_day_commits_are_dated_by_their_contents(step, listed, archive, build, night, series, monkeypatch):
    """Read all at once, and night by night."""
    monkeypatch.setattr("tickerbook.prices.jobs.screener.is_live_needed", lambda _: False)
    archive(a_day_late(evenings(FIRST, LAST, MARKET), "2024-01-24", "2024-02-02"))
    listed()
    for day in days("2024-01-22", LAST)[::-step][::-1]:
        build(str(day))
        assert series("AAX").items() <= CLOSES.items()
    assert series("AAX") == CLOSES and series("ABX") == closes_of(MARKET["ABX"].traded, LAST)
    assert {
        day: volume for day, (is_inferred, volume) in series("AAX", "is_inferred, volume").items() if is_inferred
    } == {"2024-02-02": None}
    assert series("AAX", "price_return > 0", "returns") == dict.fromkeys(CLOSES, True) | {FIRST: None}


def test_a_build_that_starts_or_ends_within_a_late_run_dates_it_too(listed, archive, build, series):
    archive(a_day_late(evenings(FIRST, LAST, MARKET), "2024-01-10", "2024-02-02"))
    listed()
    build(LAST, since=on("2024-01-22"), until=on("2024-01-26"))
    assert series("AAX") == {day: close for day, close in CLOSES.items() if "2024-01-22" <= day <= "2024-01-26"}
    build(LAST)
    assert series("AAX") == CLOSES


def test_a_lone_mid_day_file_a_holidays_repeat_and_a_broken_file_give_no_wrong_close(
    listed, archive, build, series, rows
):
    commits = {str(each.committed_at.date()): each for each in evenings(FIRST, LAST, MARKET)}
    commits["2024-01-15"] = SampleCommit(
        commits["2024-01-12"].committed_at + timedelta(days=3), commits["2024-01-12"].files
    )
    commits["2024-01-18"] = from_mid_day(commits["2024-01-18"])
    commits["2024-01-25"] = commits["2024-01-25"]._replace(files={"nasdaq": {"error": "no rows"}})
    at_noon = from_mid_day(commits["2024-02-01"])
    commits["2024-02-01 noon"] = at_noon._replace(committed_at=at_noon.committed_at.replace(hour=12))
    archive(sorted(commits.values(), key=lambda each: each.committed_at))
    listed()
    build(LAST)
    assert series("AAX") == CLOSES and rows("SELECT count(*) FROM prices.actions") == [(0,)]
    assert rows("SELECT DISTINCT day::text FROM prices.daily WHERE is_inferred ORDER BY 1") == [
        ("2024-01-18",),
        ("2024-01-25",),
    ]


def test_a_halted_stocks_repeated_row_is_no_bar_and_no_return_joins_old_and_new_stock(
    listed, archive, build, series, rows
):
    def halted(**given):
        whole = traded(**given)
        return replace(
            whole, closes={d: close for d, close in whole.closes.items() if not 10 < d.day < 29 or d.month > 1}
        )

    reborn = halted(price=0.25, moves={"2024-01-29": 80}, volumes={"2024-01-29": 10**8})
    archive(evenings(FIRST, LAST, MARKET | {"HALT": Stock(halted()), "DBD": Stock(reborn)}))
    listed("HALT", "DBD")
    build(LAST)
    assert series("HALT") == closes_of(halted(), LAST) and rows("SELECT count(*) FROM prices.actions") == [(0,)]
    assert series("HALT", "reason", "returns")["2024-01-29"] is None
    assert series("DBD", "price_return", "returns")["2024-01-29"] is None


def test_a_split_in_a_hole_gives_no_false_return(listed, archive, build, series):
    splitting = {"BIG": Stock(traded(splits={"2024-01-17": 2})), "SMALL": Stock(traded(splits={"2024-01-17": 1.25}))}
    archive(evenings(FIRST, "2024-01-16", MARKET | splitting) + evenings("2024-01-17", "2024-01-18", MARKET))
    archive(evenings("2024-01-19", LAST, MARKET | splitting))
    listed(*splitting)
    build(LAST)
    assert {series(each, "price_return", "returns")["2024-01-19"] for each in splitting} == {None}


def test_the_share_count_is_steady_around_a_split(listed, archive, build, series):
    def given(day):
        wrong = {"2024-01-22": 10, "2024-01-23": 10, "2024-01-24": 100, "2024-01-25": 1, "2024-01-26": 1}
        return 1e8 * wrong.get(str(day), 1 if day < on("2024-01-24") else 10 if day < on("2024-02-05") else 10.2)

    archive(evenings(FIRST, LAST, MARKET | {"AA": Stock(traded(splits={"2024-01-24": 10}), shares=given)}))
    listed("AA")
    for day in ("2024-01-23", "2024-01-25", LAST):
        build(day)
    assert series("AA", "shares", "share_counts") == pytest.approx(
        {FIRST: 1e8, "2024-01-24": 1e9, "2024-02-01": 1e9, "2024-02-05": 1.02e9}, rel=1e-6
    )


@pytest.mark.parametrize("builds", [["2024-08-30"], ["2024-02-09", "2024-03-01", "2024-05-01", "2024-08-30"]])
def test_a_count_that_stays_wrong_is_not_believed_and_a_real_leap_is(builds, list_on, archive, build, series):
    def leaping(before, after, until="2024-12-31"):
        return lambda day: after if on("2024-02-01") <= day <= on(until) else before

    busier = dict.fromkeys(map(str, days("2024-02-01", "2024-08-30")), 4 * 10**6)
    stocks = {
        "SLIP": Stock(traded(), shares=leaping(1.4e8, 4.5e9, until="2024-05-15")),
        "STALE": Stock(traded(2, splits={"2024-02-01": 1 / 50}), shares=lambda _: 1e8),
        "MERGED": Stock(traded(volumes=busier), shares=leaping(1.4e8, 5.6e8)),
        "PAID": Stock(traded(19, splits={"2024-02-01": 3.8}), shares=lambda _: 1e7),
    }
    archive(evenings(FIRST, "2024-08-30", stocks))
    for day in (FIRST, "2024-08-30"):
        list_on(day, *stocks)
    for day in builds:
        build(day)
    counts = {ticker: series(ticker, "round(shares / 1e6)", "share_counts") for ticker in stocks}
    assert [set(counts[ticker].values()) for ticker in stocks] == [{140}, {100, 2}, {140, 560}, {10}]
    assert (counts["STALE"]["2024-08-01"], counts["MERGED"]["2024-02-15"]) == (2, 560)


def test_a_base_that_the_close_does_not_bear_out_and_a_token_volume_give_no_false_return(
    listed, archive, build, series, rows
):
    others = {
        "ADR": Stock(traded(1, splits={"2024-01-24": 1 / 50}, moves={"2024-01-24": 0.25})),
        "HALT": Stock(traded(last="2024-01-23", volumes={"2024-01-23": 30_000})),
    }
    commits = evenings(FIRST, LAST, MARKET | others)
    for commit in commits[days(FIRST, LAST).index(on("2024-01-24")) :]:
        commit.files["nasdaq"][-1] |= {"netchange": "0.00", "volume": "1"}
    archive(commits)
    listed(*others)
    build(LAST)
    assert series("ADR", "reason", "returns")["2024-01-24"] == "split in doubt"
    assert max(series("HALT")) == "2024-01-23"


@pytest.mark.parametrize("window", [{"since": on("2031-01-01")}, {"until": on("2012-01-01")}])
def test_days_that_the_archive_cannot_have_are_refused(window, listed, build):
    with pytest.raises(ParamError, match="no such days"):
        build(LAST, **window)


def test_rows_wait_for_their_holder_and_follow_a_correction_of_the_catalog(
    list_on, archive, build, night, series, cli, tmp_path
):
    from tickerbook.sandbox.market import Market

    archive(evenings(FIRST, LAST, MARKET | {"DEAD": Stock(dead := traded(9, last="2024-01-17"))}))
    list_on(LAST, *MARKET)
    build(LAST)
    assert list(series("AAX")) == [LAST]
    (market := Market()).add(*map(stock, [*MARKET, "DEAD"]))
    for day in (FIRST, "2024-01-17"):
        market.archive(tmp_path / "directories", on(day))
    cli("import-history", tmp_path / "directories")
    night("2024-02-10 09:00")
    assert (series("AAX"), series("DEAD")) == (CLOSES, closes_of(dead, LAST))


def test_a_build_that_is_stopped_says_so_and_the_next_night_finishes_it(
    listed, archive, build, night, series, rows, monkeypatch, screener_health, sandbox, run_dag
):
    archive(evenings(FIRST, LAST, MARKET))
    listed()
    sandbox.fail(ARCHIVE, "500")
    assert run_dag("prices_build").failed and screener_health().state == "unread"
    sandbox.heal()
    with monkeypatch.context() as full, pytest.raises(UnreadError, match="MB free"):
        full.setattr(disk, "free_mb", lambda _: 0 if rows("TABLE prices.screener_days") else 10**6)
        build(LAST)
    assert "6 of 27 commits of the archive are not read" in screener_health().note
    night("2024-02-12")
    assert series("AAX") == CLOSES and screener_health().state != "unread"
    assert rows("SELECT count(*) FROM ops.pulls WHERE source = 'archive_screener'") == [(3 * len(CLOSES),)]


def test_the_night_fills_missed_evenings_and_the_last_days_of_a_company_that_yahoo_has_erased(
    list_on, yahoo, archive, build, night, series
):
    dead = traded(9, last="2024-02-07", moves={"2024-02-06": 0.09})
    archive(evenings(FIRST, LAST, MARKET | {"DEAD": Stock(dead)}))
    yahoo.update({ticker: each.traded for ticker, each in MARKET.items()}, DEAD=dead)
    list_on("2024-02-01", *MARKET, "DEAD")
    build("2024-02-01")
    night("2024-02-02")
    del yahoo["DEAD"]
    list_on("2024-02-07", *MARKET, "DEAD")
    list_on("2024-02-08", *MARKET)
    assert night(LAST)["load_screener"] == "success"
    assert series("DEAD") == closes_of(dead, LAST) and series("DEAD", "source")["2024-02-07"] == "nasdaq"
    assert series("DEAD", "total_return", "returns")["2024-02-06"] == pytest.approx(-0.91, abs=0.002)
    assert set(series("ABX", "reason", "returns").values()) == {"first bar", None}


@pytest.mark.parametrize("holds", ["2024-02-09", "2024-02-08"])
def test_where_yahoo_gives_no_closes_the_live_screener_serves_the_day(holds, listed, yahoo, night, sandbox, series):
    yahoo.update({ticker: each.traded for ticker, each in MARKET.items()})
    listed()
    serve_live(sandbox, lambda: files_of(on(holds), MARKET))
    assert night("2024-02-08")["load_screener"] == "skipped" and not sandbox.calls_to(WEB_SCREENER)
    for address in (QUOTE, CHART):
        sandbox.fail(address, "500")
    night(LAST)
    assert series("AAX") == closes_of(MARKET["AAX"].traded, holds)
    assert series("AAX", "source")[holds] == ("nasdaq" if holds == LAST else "yahoo")


def test_where_the_archive_stops_the_live_screener_goes_on_and_without_it_the_table_is_stale(
    listed, archive, build, night, sandbox, series, screener_health, rows
):
    archive(evenings(FIRST, "2024-02-01", MARKET))
    listed()
    build("2024-02-01")
    night("2024-02-12")
    assert screener_health().state == "stale" and "of 10 trading days until 2024-02-08" in screener_health().note
    archive([evening_commit(day, MARKET) for day in days("2024-02-02", "2024-02-08")])
    serve_live(sandbox, lambda: files_of(on("2024-02-12"), MARKET))
    night("2024-02-12 19:00")
    assert series("AAX") == closes_of(MARKET["AAX"].traded, "2024-02-12") and screener_health().state == "fresh"
    archive([evening_commit(day, MARKET) for day in days("2024-02-09", "2024-02-12")])
    night("2024-02-13")
    assert not rows("SELECT FROM prices.screener_days WHERE is_live AND day < '2024-02-13'")


def test_a_days_files_can_be_retracted_and_restored(listed, archive, build, series, cli):
    archive(evenings(FIRST, LAST, MARKET))
    listed()
    build(LAST)
    before = series("AAX", "close, volume, is_inferred")
    assert "AAX 2024-01-17 close" in cli("retract", "archive_screener", "--on", "2024-01-17", "--dry-run").stdout
    cli("retract", "archive_screener", "--on", "2024-01-17", "--note", "a trial", "--yes")
    assert "the next day's change: 1, the last on 2024-01-17" in cli("prices", "AAX").stderr
    cli("retract", "archive_screener", "--on", "2024-01-17", "--undo", "--yes")
    cli("retract", "archive_screener", "--on", LAST, "--note", "a trial", "--yes")
    build(LAST)
    assert series("AAX") == closes_of(MARKET["AAX"].traded, "2024-02-08")
    cli("retract", "archive_screener", "--on", LAST, "--undo", "--yes")
    assert series("AAX", "close, volume, is_inferred") == before


def test_the_archives_address_is_a_setting(listed, archive, build, sandbox, monkeypatch):
    listed()
    monkeypatch.setenv("TICKERBOOK_SCREENER_ARCHIVE", "someone/a-fork")
    with pytest.raises(UnreadError, match="someone/a-fork"):
        build(LAST)
    assert sandbox.calls_to("github.com/someone/a-fork")


def test_a_commit_that_cannot_be_read_is_said_and_is_read_again(listed, archive, build, series, monkeypatch, rows):
    archive(evenings(FIRST, LAST, MARKET))
    listed()
    with monkeypatch.context() as older, pytest.raises(UnreadError, match="newest commit cannot be read"):
        older.setattr("tickerbook.prices.sources.screener.HIGHEST_PRICE", 1)
        build(LAST)
    build(LAST)
    assert series("AAX") == CLOSES
