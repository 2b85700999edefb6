"""The public copies of the directory and the SEC's files, from small repositories."""

import lzma
import shutil
from datetime import date
from itertools import product

import pytest

import tickerbook
from tests.universe.history.served import DATAMULE, DIRECTORIES, MAPPER, SPY, directory, filers_file
from tests.universe.pipelines import TABLES
from tickerbook.core.health import table_health
from tickerbook.core.run import start_run
from tickerbook.errors import LeftOutError, SourceError, UnreadError
from tickerbook.sandbox.history import TradedCusip, serve_fails
from tickerbook.sandbox.market import DirectoryRow
from tickerbook.settings import load_settings
from tickerbook.universe.history.probes import probes
from tickerbook.universe.history.upgrading import rederive
from tickerbook.universe.listed import copies, sec
from tickerbook.universe.listed.tables import decide_again
from tickerbook.universe.options import Options

ERAS = "SELECT ticker, valid_from, valid_to, catalog, began_by, ended_by FROM universe.eras ORDER BY 1, 2"
MAY = date(2022, 5, 2), date(2022, 5, 13)
pytestmark = pytest.mark.filterwarnings("ignore:The directory of .* is partial")


def build(land):
    land("etf_universe", "equity_universe", is_build=True)


def test_each_day_lands_once_and_is_known_from_that_day(archives, history, rows, resolve):
    history("coverage")
    assert rows("TABLE universe.coverage") == [(date(2022, 5, 31), date(2022, 6, 3), 4, "partial")]
    assert resolve("OLDFB", "2022-06-01", "2022-06-01 23:59:59-04") == resolve("FB", "2022-06-03") is not None
    assert rows("SELECT ticker, catalog FROM universe.eras WHERE is_active ORDER BY 1") == [
        ("AAPL", "equity"),
        ("FB", "equity"),
        ("GIGE", "etf"),
    ]
    before = rows("TABLE universe.beliefs"), rows("SELECT count(*) FROM ops.pulls")
    history("coverage")
    assert (rows("TABLE universe.beliefs"), rows("SELECT count(*) FROM ops.pulls")) == before


def test_what_a_partial_directory_cannot_see_is_neither_vacant_nor_new(archives, history, land, evening, rows, reasons):
    history("coverage")
    build(land)
    evening("2022-06-07")
    assert reasons("2022-06-02", "SPY", "NEVER", "OLDFB", "AAPL") == ["not observed", "not observed", "vacant", "found"]
    assert ("SPY",) not in rows("SELECT ticker FROM universe.listings")
    with tickerbook.connect() as book:
        assert "lacks the ETFs that are listed off Nasdaq" in book.listed("2022-06-02").attrs["notes"][0]
        assert (
            book.listed("2022-06-02", operating=True).attrs["notes"] == book.listed("2022-06-06").attrs["notes"] == []
        )


def test_loading_later_gives_the_same_eras_and_keeps_every_id(archives, history, land, rows, new_database, sandbox):
    build(land)
    ids = rows("SELECT ticker, security_id FROM universe.eras ORDER BY 1")
    history("coverage")
    assert rows("SELECT ticker, security_id FROM universe.eras WHERE is_active ORDER BY 1") == ids
    with start_run("test", load_settings(), new_database()) as first:
        for name in ("coverage", "etf_universe", "equity_universe"):
            TABLES[name].land(first, TABLES[name].fetch(first, Options(is_build=True)))
        assert first.conn.execute(ERAS).fetchall() == rows(ERAS)


def test_running_it_again_fills_missed_days_and_our_own_outrank_theirs(
    archives, github, history, land, evening, rows, resolve
):
    build(land)
    evening("2022-06-09")
    ours = [
        ("TWTR", "Twitter, Inc. Common Stock", "NYSE"),
        ("BRK.B", "Berkshire Hathaway Inc. New Common Stock", "NYSE"),
    ]
    for day in ("2022-06-06", "2022-06-07", "2022-06-08"):
        github(DIRECTORIES).commit(
            f"{day}T11:00Z", {f"data/{day}.csv": directory("FB", *ours, ("ODD", "Odd Inc.", "NYSE"))}
        )
    history("coverage")
    assert rows("SELECT days, kind FROM universe.coverage ORDER BY first_day") == [
        (4, "partial"),
        (1, "whole"),
        (2, "partial"),
        (1, "whole"),
    ]
    assert resolve("ODD", "2022-06-07") and not resolve("ODD", "2022-06-06")
    assert rows("SELECT valid_from::text, valid_to FROM universe.eras WHERE ticker = 'SPY'") == [("2022-06-06", None)]


def test_an_etf_that_moves_off_nasdaq_has_not_left(archives, github, market, history, land, travel, rows):
    github(DIRECTORIES).commit("2022-06-06T11:00Z", {"data/2022-06-06.csv": directory().replace(b"GIGE", b"")})
    market.add(DirectoryRow("GIGE", "SoFi Gig Economy ETF", "P", fund=65096))
    travel("2022-06-07T18:00")
    history("coverage")
    build(land)
    assert rows("SELECT valid_from::text, valid_to, exchange FROM universe.eras WHERE ticker = 'GIGE'") == [
        ("2022-05-31", None, "NYSE Arca")
    ]


def test_an_upgrade_marks_the_partial_directories_that_were_imported(market, cli, conn, rows, reasons, tmp_path):
    market.add(*(DirectoryRow("".join(letters), "Filler Inc.") for letters in product("JKLMNOPQRS", repeat=3)))
    market.rows = {ticker: row for ticker, row in market.rows.items() if not row.is_etf}
    market.archive(tmp_path / "archive", date(2022, 6, 2))
    market.add(SPY)
    market.archive(tmp_path / "archive", date(2022, 6, 3))
    cli("import-history", tmp_path / "archive")
    marked = rows(ERAS), rows("TABLE universe.coverage")
    conn.execute("UPDATE universe.observed_days SET is_partial = false")  # As the migration leaves them.
    with conn.transaction():
        decide_again(conn)
    assert rows("SELECT ticker FROM universe.listings") == [("SPY",)]
    with conn.transaction():
        rederive(conn)
    assert (rows(ERAS), rows("TABLE universe.coverage")) == marked
    assert (rows("TABLE universe.listings"), reasons("2022-06-02", "SPY")) == ([], ["not observed"])


def test_the_doctor_asks_only_the_sources_of_history_that_are_in_use(archives, history, run, tmp_path):
    asked = {probe.source: probe.ask for probe in probes()}
    with pytest.raises(LeftOutError, match="not used yet"):
        asked["archive_directories"](run)
    history("coverage")
    assert asked["archive_directories"](run) == "it answers"
    shutil.rmtree(tmp_path / "github.com" / MAPPER)
    with pytest.raises(SourceError, match="is gone"):
        asked["archive_sec_mapper"](run)


def test_a_strangers_bad_files_are_skipped(archives, github, history, rows, conn, travel, monkeypatch, new_run):
    bad = {
        "data/2022-06-06.csv": directory()[:-9],
        "data/2022-06-07.csv": b"<html>",
        "data/2022-06-08.csv": directory() + b"\n" * (2 << 20),
    }
    github(DIRECTORIES).commit(
        "2022-06-09T11:00Z",
        {**bad, "data/2022-06-09.csv": directory(), "data/notes.csv": b"", "data/2031-01-02.csv": directory()},
    )
    travel("2022-06-10T18:00")
    monkeypatch.setenv("TICKERBOOK_MAX_BODY_MB", "1")
    TABLES["coverage"].land(run := new_run(), TABLES["coverage"].fetch(run, Options(is_build=True)))
    assert rows("SELECT last_day::text FROM universe.coverage ORDER BY 1") == [("2022-06-03",), ("2022-06-09",)]
    assert "ends in the middle of a row" in table_health(conn, "universe.coverage").note


def test_an_archive_that_is_gone_or_has_stopped_says_so(github, market, history, travel, conn, request, rows):
    with pytest.raises(UnreadError, match=f"github.com/{DIRECTORIES} is gone"):
        history("coverage")
    github(DIRECTORIES).commit("2022-05-27T11:00Z", {"data/2022-05-27.csv": directory()})
    with pytest.raises(UnreadError, match="add archive_sec_mapper to TICKERBOOK_DISABLED_SOURCES"):
        history("coverage")
    assert rows("TABLE universe.coverage") == []
    request.getfixturevalue("archives")
    travel("2022-12-01")
    history("coverage")
    health = table_health(conn, "universe.coverage")
    assert health.state == "fresh" and "after 2022-06-03 left out (the archive has stopped)" in health.note


def test_from_2025_the_secs_file_comes_from_another_archive_once_a_week(github, market, history, travel, rows, conn):
    travel("2025-09-01")
    github(DIRECTORIES).commit("2025-08-18T11:00Z", {"data/2025-08-18.csv": directory()})
    history("coverage")
    assert rows("TABLE universe.coverage") == [] and table_health(conn, "universe.coverage").state == "degraded"
    for day in (18, 19, 25):
        github(DATAMULE).commit(f"2025-08-{day}T12:00Z", filers_file(f"Meta {day}"))
    history("coverage")
    assert rows("SELECT day::text FROM universe.observed_days WHERE source = 'sec_tickers' ORDER BY 1") == [
        ("2025-08-18",),
        ("2025-08-25",),
    ]
    assert rows("SELECT cik FROM universe.eras WHERE ticker = 'FB'") == [("0001326801",)]


def test_the_other_sources_go_on_and_the_night_tries_again(github, market, run_dag, rows, request, monkeypatch, conn):
    serve_fails(request.getfixturevalue("sandbox"), [TradedCusip("SAMP01100", "AAPL", "APPLE INC", *MAY)], *MAY)
    outcome = run_dag("universe_history_build", sources=["archives", "fails"], since="2022-05-01")
    assert (outcome.states["build_coverage"], outcome.states["build_index_coverage"]) == ("skipped", "skipped")
    assert rows("SELECT ticker FROM universe.cusips") == [("AAPL",)]
    request.getfixturevalue("archives")
    assert run_dag("universe_history_update").states["land_coverage"] == "success"
    assert table_health(conn, "universe.coverage").state == "fresh"


def test_the_recorded_files_are_read_whole(shared):
    def unpacked(name):
        return lzma.decompress((shared / "recorded/history/archives" / name).read_bytes())

    listings = copies.read_directory(unpacked("directory.2022-06-09.csv.xz"), date(2022, 6, 9)).listings
    assert (
        listings["QQQ"].is_etf and listings["BRK.B"].exchange == "NYSE" and not listings.keys() & {"NA", "CBO", "ZVV"}
    )
    for source, request, name, ticker in (
        ("sec_tickers", "mappings.csv", "sec_stocks.2022-06-16", "BRK.B"),
        ("sec_funds", "mappings.csv", "sec_mutual_funds.2022-06-16", "VOO"),
        ("sec_tickers", "metadata.csv.gz", "listed_filer_metadata.2025-08-16.first-200", "AIR"),
    ):
        assert ticker in sec.read(source, copies.PREFIX + request, unpacked(f"{name}.csv.xz"))
        with pytest.raises(SourceError):
            sec.read(source, copies.PREFIX + request, b"<html>\n<body>")
