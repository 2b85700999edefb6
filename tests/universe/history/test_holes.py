"""What a build was asked for and did not get is filled by the nights, and `status` counts it meanwhile."""

from datetime import date
from itertools import pairwise

import pytest

from tests.universe.history.served import DATAMULE, DIRECTORIES, MAPPER, RAW, directory, filers_file
from tickerbook.errors import SourceError, UnreadError
from tickerbook.local.first_start import HISTORY_STEPS
from tickerbook.sandbox.history import FAILS_FOLDER, FINRA_FOLDER, TradedCusip, serve_fails
from tickerbook.sandbox.server import Reply
from tickerbook.sandbox.submissions import serve_filer
from tickerbook.universe.listed import copies
from tickerbook.universe.members.public_files import SPELLS, YEARLY
from tickerbook.vendors import sec

FIRST, LAST = date(2021, 12, 1), date(2022, 5, 31)
THROTTLE = Reply("<html><title>SEC.gov | Request Rate Threshold Exceeded</title></html>", 403)
DENIED = Reply("<Error><Code>AccessDenied</Code></Error>", 403)
FILES = "SELECT count(DISTINCT request) FROM ops.pulls WHERE source = %s AND request NOT LIKE '%%(unreadable)'"
DAYS = "SELECT day::text FROM universe.observed_days WHERE source = 'nasdaq_directory' ORDER BY 1"
TRADING_DAYS = 125  # From FIRST to LAST.
pytestmark = pytest.mark.filterwarnings("ignore:The directory of .* is partial")


@pytest.fixture
def fails(built, sandbox):
    """Twelve files."""
    serve_fails(sandbox, [TradedCusip("SAMP01100", "AAPL", "APPLE INC", FIRST, LAST)], FIRST, LAST)


@pytest.mark.parametrize("refusal", [THROTTLE, Reply("", 429)], ids=["403", "429"])
def test_the_sec_throttles_a_build_after_four_files(
    refusal, fails, sandbox, run_dag, land, rows, status, outages, travel
):
    for month in ("2021", "202201", "202202", "202203"):
        sandbox.fail(f"{FAILS_FOLDER}cnsfails{month}", refusal)
    run_dag("universe_history_build", sources=["fails"], since=str(FIRST))
    assert rows(FILES, "sec_fails") == [(4,)]
    travel("2022-06-07T22:30")
    land("cusips")
    line = status("cusips")
    assert line.state == "stale" and "8 of 12 fails files are missing" in line.note
    assert line.note.endswith("universe_history_update tries next, at 2022-06-08 22:30 EDT")
    assert outages() == [("universe.cusips:sec_fails", True)]
    sandbox.heal()
    travel("2022-06-08T22:00")
    assert not run_dag("universe_history_update").failed
    assert (rows(FILES, "sec_fails"), rows(FILES, "finra")) == ([(12,)], [(TRADING_DAYS,)])
    assert (status("cusips").state, outages()) == ("fresh", [("universe.cusips:sec_fails", False)])
    assert rows("SELECT valid_from FROM universe.eras WHERE ticker = 'AAPL'") == [(FIRST,)]


@pytest.mark.parametrize("refusal", [THROTTLE, Reply("", 429)], ids=["403", "429"])
def test_a_throttle_is_waited_out_with_no_request_meanwhile(refusal, fails, sandbox, run_dag, rows, monkeypatch):
    monkeypatch.setenv("TICKERBOOK_PACING", "on")
    monkeypatch.setenv("TICKERBOOK_DISABLED_SOURCES", "finra,sec_submissions")
    monkeypatch.setattr(sec, "HOLDS", (1.5, 1.5))
    sandbox.fail(f"{FAILS_FOLDER}cnsfails202205a", refusal, times=1)
    run_dag("universe_history_build", sources=["fails"], since="2022-04-15")
    calls = sandbox.calls_to("www.sec.gov")
    refused, following = next(pair for pair in pairwise(calls) if "202205a" in pair[0].path)
    assert following.path == refused.path and following.at - refused.at >= 1.5
    assert rows(FILES, "sec_fails") == [(3,)]


@pytest.mark.parametrize(
    ("fault", "is_outage"),
    [(Reply("", 503), True), (Reply("<html>Request blocked</html>", 403), True), (DENIED, False)],
    ids=["503", "403", "AccessDenied"],
)
def test_finra_fails_for_a_month(fault, is_outage, fails, sandbox, history, land, rows, status, outages, travel):
    sandbox.fail(f"{FINRA_FOLDER}CNMSshvol202202", fault)
    history("cusips", since=FIRST)
    travel("2022-06-07T22:00")
    land("cusips")
    assert status("cusips").state == "stale" and f"19 of {TRADING_DAYS} FINRA days" in status("cusips").note
    assert outages() == ([("universe.cusips:finra", True)] if is_outage else [])
    sandbox.heal()
    travel("2022-06-08T22:00")
    land("cusips")
    assert (rows(FILES, "finra"), status("cusips").state) == ([(TRADING_DAYS,)], "fresh")
    assert not any(lasts for _, lasts in outages())


def test_an_absent_day_is_asked_for_ever_more_seldom(fails, sandbox, history, land, travel):
    sandbox.fail(file := f"{FINRA_FOLDER}CNMSshvol20220516", DENIED)
    history("cusips", since=date(2022, 5, 15))
    asked = []
    for day in ("06-07", "08-01", "08-02", "08-20"):
        sandbox.calls.clear()
        travel(f"2022-{day}T22:00")
        land("cusips")
        asked.append(len(sandbox.calls_to(file)))
    assert asked == [1, 1, 0, 1]


def test_a_build_that_dies_in_its_first_task_is_finished_by_the_night(fails, history, land, rows, status, travel):
    with pytest.raises(UnreadError, match="is gone"):
        history("coverage", sources=["archives", "fails"], since=date(2022, 5, 1))
    assert status("cusips").state == "never landed" and status("index_coverage") is None
    travel("2022-07-01T12:00")
    assert status("cusips").state == "stale"
    land("cusips")
    assert rows(FILES, "sec_fails") == [(2,)]


def test_a_user_who_chose_no_history_gets_none_and_no_alert(fails, sandbox, run_dag, status, travel, monkeypatch):
    sandbox.calls.clear()
    monkeypatch.delenv("TICKERBOOK_CONTACT")
    run_dag("universe_history_update")
    assert sandbox.calls == []
    travel("2022-12-01")
    assert status("issuers").state == "no source"
    monkeypatch.setenv("TICKERBOOK_CONTACT", "Test Suite tests@example.com")
    run_dag("universe_history_update")
    assert sandbox.calls and all("submissions" in call.path for call in sandbox.calls)
    assert [status(name) for name in ("coverage", "index_coverage", "cusips")] == [None] * 3


def test_months_without_a_run_are_stale(archives, fails, sandbox, history, status, travel, cli):
    serve_filer(sandbox, 320193, "Apple Inc.", "3571")
    history("coverage", "issuers", "cusips", since=date(2022, 5, 15))
    travel("2022-06-08T12:00")
    assert [status(name).state for name in ("coverage", "issuers", "cusips")] == ["fresh"] * 3
    travel("2022-10-01T12:00")
    failing = cli("status", "--check", code=1).stderr
    for name in ("coverage", "issuers", "cusips"):
        assert f"universe.{name}" in failing and "universe_history_update is overdue" in status(name).note


def test_the_night_fills_the_days_that_the_machine_was_off(
    archives, github, history, land, evening, run_dag, rows, sandbox, status, travel
):
    history("coverage", since=date(2022, 5, 31), sources=["archives"])
    land("etf_universe", "equity_universe", is_build=True)
    evening("2022-06-07")
    sandbox.calls.clear()
    land("coverage")
    assert sandbox.calls == []
    for day in ("08", "09", "10", "11"):
        github(DIRECTORIES).commit(f"2022-06-{day}T11:00Z", {f"data/2022-06-{day}.csv": directory()})
    evening("2022-06-13")
    assert status("coverage").state == "stale" and "2 of 9 trading days lack" in status("coverage").note
    run_dag("universe_history_update")
    assert [day[-2:] for (day,) in rows(DAYS)] == ["31", "01", "02", "03", "06", "07", "08", "09", "10", "13"]
    assert status("coverage").state == "fresh"


def test_one_refusal_of_the_second_archive_holds_the_days_back_for_one_night(
    github, market, sandbox, run_dag, land, rows, status, outages, travel
):
    travel("2025-08-19T18:00")
    github(DIRECTORIES).commit("2025-08-18T11:00Z", {"data/2025-08-18.csv": directory()})
    github(DATAMULE).commit("2025-08-18T12:00Z", filers_file())
    sandbox.fail(f"github.com/{DATAMULE}", Reply("", 403))
    run_dag("universe_history_build", sources=["archives"], since="2025-08-18")
    travel("2025-08-25T22:00")
    land("coverage")
    assert (rows(DAYS), status("coverage").state) == ([], "stale")
    sandbox.heal()
    run_dag("universe_history_update")
    assert (rows(DAYS), status("coverage").state) == ([("2025-08-18",)], "fresh")
    assert outages() == [("universe.coverage:archive_sec_datamule", False)]
    assert sandbox.calls_to(f"github.com/{MAPPER}") == []


def test_a_bad_copy_rests_and_lands_once_it_is_mended(archives, github, history, land, rows, status, outages, travel):
    def asked_on():
        return rows("SELECT (asked_at - interval '5h')::date::text FROM ops.asks WHERE key LIKE '2022-06-01 nasdaq%'")

    github(DIRECTORIES).commit("2022-06-04T11:00Z", {"data/2022-06-01.csv": b"<html>"})
    history("coverage", since=date(2022, 5, 31))
    assert status("coverage").state == "stale" and "1 of 4 trading days lack" in status("coverage").note
    for day in ("2022-08-01", "2022-08-02"):
        travel(f"{day}T12:00")
        land("coverage")
        assert asked_on() == [("2022-08-01",)]
    github(DIRECTORIES).commit("2022-08-03T11:00Z", {"data/2022-06-01.csv": directory("OLDFB")})
    travel("2022-08-20T12:00")
    land("coverage")
    assert ("2022-06-01",) in rows(DAYS) and outages() == [("universe.coverage:archive_directories", False)]


@pytest.mark.parametrize("mark", ["\r", "\n", "\r\n", " \r"])
def test_a_line_break_in_a_quoted_name_drops_no_day(mark, archives, github, history, rows):
    body = directory() + f'ODD,"Odd, ""New""{mark}Inc.",NYSE\nINCH,Five 1/4" Disks,NYSE\n'.encode()
    filers = f'CIK,Ticker,Name,Exchange\n0000000007,ODD,"Odd{mark}Inc",NYSE\n'.encode()
    github(DIRECTORIES).commit("2022-06-04T11:00Z", {"data/2022-06-03.csv": body})
    github(MAPPER).commit("2022-06-03T13:00Z", {"mappings/stocks/mappings.csv": filers})
    history("coverage")
    assert rows("SELECT name, cik FROM universe.eras WHERE ticker IN ('ODD', 'INCH') ORDER BY 1") == [
        ('Five 1/4" Disks', None),
        ('Odd, "New" Inc.', "0000000007"),
    ]


def test_a_first_start_waits_for_an_archive_and_not_for_one_bad_copy(archives, github, history, sandbox, conn):
    github(DIRECTORIES).commit("2022-06-04T11:00Z", {"data/2022-06-01.csv": b"<html>"})
    history("coverage")
    assert HISTORY_STEPS[0].is_done(conn)
    sandbox.fail(f"github.com/{MAPPER}", Reply("", 403))
    history("coverage")
    assert not HISTORY_STEPS[0].is_done(conn)


def test_a_quote_that_never_ends_refuses_the_file():
    with pytest.raises(SourceError, match="never ends"):
        copies.read_directory(directory() + b'ODD,"Odd,NYSE\nX,Y,NYSE\n', FIRST)


def test_one_index_of_three_fails(built, sandbox, run_dag, land, status, outages, rows):
    spells = "ticker,start_date,end_date\nAAPL,2022-01-04,\n"
    sandbox.serve(RAW + SPELLS["sp500"], spells)
    sandbox.serve(RAW + YEARLY.format(2015), "tickers_on_Jan_1: [FB]\n")
    run_dag("universe_history_build", sources=["members"])
    land("index_coverage")
    assert status("index_coverage").state == "stale" and "1 of 3 indices" in status("index_coverage").note
    sandbox.serve(RAW + SPELLS["dow30"], spells)
    sandbox.calls.clear()
    run_dag("universe_history_update")
    assert [call.path for call in sandbox.calls_to(RAW)] == [RAW + SPELLS["dow30"]]
    assert rows("SELECT count(*) FROM universe.index_coverage") == [(3,)]
    assert (status("index_coverage").state, outages()) == ("fresh", [("universe.index_coverage:public_dow30", False)])
