"""Real years, through the DAG."""

import os
import shutil
import subprocess
import sys
from operator import itemgetter
from pathlib import Path

import pytest

import tickerbook
from tests.universe.history.served import expand_recordings, serve_folder, serve_recorded_fails, serve_recorded_members
from tickerbook.sandbox.market import DIRECTORY, SEC_FUNDS, SEC_TICKERS
from tickerbook.sandbox.submissions import SUBMISSIONS
from tickerbook.universe.identity.names import read_listing
from tickerbook.universe.listed.nasdaq_directory import read_directory

pytestmark = pytest.mark.long

ALL_OF_2022 = "case 47/47, rename 202/202, unrelated 1912/1912, steady 1000/1000, vacant 1228/1228\n"

# A side's CIK is that of the filer whom its own name fits, or else the one that the SEC's ticker file gave its era.
LINKS = """
    WITH sides AS (
        SELECT DISTINCT ON (d.security_id, d.ticker, d.cusip) d.security_id, d.valid_from, d.ticker, s.name,
               coalesce(s.cik, CASE WHEN e.first_seen IS NOT NULL THEN d.cik END) AS cik
        FROM universe.era_details d
        JOIN universe.era_rows e ON (e.security_id, e.ticker) = (d.security_id, d.ticker)
        LEFT JOIN universe.cusip_spans s ON (s.cusip, s.symbol) = (d.cusip, translate(d.ticker, '.$', ''))
        WHERE d.cusip IS NOT NULL ORDER BY d.security_id, d.ticker, d.cusip, d.valid_from),
    linked AS (
        SELECT *, lag(ticker) OVER own AS old_ticker, lag(name) OVER own AS old_name, lag(cik) OVER own AS old_cik
        FROM sides WINDOW own AS (PARTITION BY security_id ORDER BY valid_from))
    SELECT count(*), count(cik || old_cik),
           array_agg(concat_ws(' ', old_ticker, old_name, 'to', ticker, name)) FILTER (WHERE cik <> old_cik)
    FROM linked WHERE old_ticker IS NOT NULL"""


@pytest.fixture(scope="module")
def expanded(shared, tmp_path_factory):
    return expand_recordings(shared, tmp_path_factory.mktemp("history"))


@pytest.fixture
def score(shared, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")

    def run(probes):
        command = [sys.executable, shared / "tools/score_identity.py", shared / "cases" / probes]
        result = subprocess.run(command, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    return run


def build(run_dag, *sources):
    outcome = run_dag("universe_history_build", sources=list(sources))
    assert not outcome.failed and "success" in outcome.states.values(), outcome


@pytest.mark.filterwarnings("ignore:The directory of .* is partial")
def test_2022_from_the_archives(
    expanded, shared, recorded, sandbox, github, run_dag, score, travel, rows, tmp_path, reasons, cli
):
    travel("2026-05-12 21:30")
    serve_folder(sandbox, "github.com/", expanded / "github.com")
    serve_recorded_members(sandbox, recorded)
    serve_folder(sandbox, SUBMISSIONS, expanded / "submissions")
    build(run_dag, "archives", "members")
    assert score("probes-2022.csv") == ALL_OF_2022
    assert rows(
        "SELECT universe.resolve('FB', '2022-03-01', '2022-03-02') = universe.resolve('META', '2022-07-01')"
    ) == [(True,)]
    assert reasons("2022-07-01", "SPY", "FB") == ["not observed", "vacant"]
    assert reasons("2022-01-14", "META") == ["not observed"]  # It was an ETF's, on NYSE Arca.
    with tickerbook.connect() as book:
        for index, size in (("sp500", 503), ("nasdaq100", 101), ("dow30", 30)):
            for (day,) in rows(
                "SELECT (date '2022-01-01' + n * interval '1 month')::date - 1 FROM generate_series(1, 12) n"
            ):
                members = book.members(index, day)
                assert len(members) >= size and members["security_id"].notna().all(), (index, day)
        stocks = book.listed("2022-06-30", operating=True)
        print(f"Stocks with a CIK: {stocks['cik'].notna().mean():.1%} of {len(stocks):,}")
        assert stocks["cik"].notna().mean() > 0.98

    serve_recorded_fails(sandbox, expanded, "cnsfails202212*")
    build(run_dag, "fails")
    assert score("probes-2022.csv") == ALL_OF_2022
    with tickerbook.connect() as book:
        (tmp_path / "13f.xml").write_bytes(recorded("holdings/13f.xml.gz"))
        filed = book.resolve_file(tmp_path / "13f.xml", on="2021-12-31")
        held = filed["cusip"].isin(book.sql("SELECT cusip FROM universe.cusip_spans")["cusip"])
        missed = book.sql("SELECT symbol, cusip FROM universe.cusip_spans").merge(filed[filed["security_id"].isna()])
        print(f"{filed['security_id'].count()} of {held.sum()} in the files have an id. Not so:", *missed["symbol"])
        assert filed["security_id"].count() > 150
        assert book.resolve(missed["symbol"], "2021-12-31")["security_id"].isna().all()  # No directory has them.

    sandbox.serve(DIRECTORY, recorded("nasdaq/nasdaqtraded.2026-05-12.txt.gz"))
    for address in (SEC_TICKERS, SEC_FUNDS):
        sandbox.serve(address, recorded(f"sec/{address.rpartition('/')[2]}.gz"))
    assert not run_dag("universe_build", lookup_minutes=0).failed
    assert not run_dag("listed_universe_update", lookup_minutes=0).failed
    assert reasons("2022-07-01", "SPY") == ["not observed"]
    assert rows("SELECT FROM universe.listings WHERE ticker = 'SPY'") == []
    assert (
        rows("SELECT count(*) FROM universe.listings WHERE exchange = 'NYSE Arca' AND event_date > '2023-01-01'")[0][0]
        < 50
    )
    assert score("probes-2022.csv") == ALL_OF_2022

    # A whole directory of the 13F's day shows the ETFs off Nasdaq as listed, as FINRA's files do on a real first day.
    shutil.copytree(expanded / "directories/2021-12-31", tmp_path / "whole/2021-12-31")
    cli("import-history", tmp_path / "whole")
    with tickerbook.connect() as book:
        filed = book.resolve_file(tmp_path / "13f.xml", on="2021-12-31")
        missed = book.sql("SELECT symbol, cusip FROM universe.cusip_spans").merge(filed[filed["security_id"].isna()])
        print(f"{filed['security_id'].count()} have an id beside a whole directory. Not so:", *missed["symbol"])
        assert filed["security_id"].count() > 0.9 * held.sum()


def test_2019_and_2020_from_the_fails(expanded, sandbox, run_dag, score, cli, rows, tmp_path):
    shutil.copytree(expanded / "directories", tmp_path / "directories", ignore=shutil.ignore_patterns("2020-06-19"))
    cli("import-history", tmp_path / "directories")
    before = rows("SELECT ticker, valid_from, security_id FROM universe.eras")
    serve_recorded_fails(sandbox, expanded, "cnsfails20[12][90]*")
    build(run_dag, "fails")
    print(score("probes-2019-2020.csv"))
    key = read_directory([(expanded / "directories/2020-06-19/nasdaqtraded.txt").read_bytes()]).listings
    wanted = [t for t, row in key.items() if row.is_etf or read_listing(t, row.name).kind in ("common", "adr")]
    shown = {ticker for ticker, *_ in before} | {
        ticker for (ticker,) in rows("SELECT ticker FROM universe.cusip_spans")
    }
    with tickerbook.connect() as book:
        found = book.resolve([ticker for ticker in wanted if ticker in shown], "2020-06-19")
        print(f"{found['security_id'].count():,} of {len(found):,} resolve. {len(wanted) - len(found)} are left aside")
        assert found["security_id"].notna().mean() >= 0.97
        assert set(found["reason"].dropna()) == {"not observed"}
        for ticker in ("IR", "ARNC", "GSAH.U"):  # Each had two filers.
            assert book.resolve(ticker, ["2019-06-03", "2020-12-01"])["security_id"].nunique() == 2, ticker
    links, with_ciks, of_two = rows(LINKS)[0]
    print(f"{links:,} links, {with_ciks:,} with a CIK on both sides. Of two filers: {of_two}")
    assert len(of_two or ()) < with_ciks / 50
    lost = """SELECT ticker FROM unnest(%s::text[], %s::date[], %s::bigint[]) AS was (ticker, day, id)
              WHERE universe.current_id(id) IS DISTINCT FROM universe.resolve(ticker, day)"""
    firsts = {
        security_id: (ticker, day) for ticker, day, security_id in sorted(before, key=itemgetter(1), reverse=True)
    }
    assert rows(lost, *map(list, zip(*firsts.values(), strict=True)), list(firsts)) == []
    assert rows("SELECT FROM ops.issues WHERE kind = 'new_listing'") == []


def test_no_stock_is_listed_on_a_sighted_day_that_the_days_own_directory_lacks(
    expanded, sandbox, run_dag, cli, rows, tmp_path, monkeypatch
):
    for day in ("2020-02-06", "2021-02-07", "2021-12-31"):
        shutil.copytree(expanded / "directories" / day, tmp_path / "directories" / day)
    cli("import-history", tmp_path / "directories")
    monkeypatch.setenv("TICKERBOOK_DISABLED_SOURCES", "sec_submissions")
    serve_recorded_fails(sandbox, expanded, "cnsfails2020*")
    build(run_dag, "fails")
    key = read_directory([(expanded / "directories/2021-01-22/nasdaqtraded.txt").read_bytes()]).listings
    query = """SELECT ticker FROM universe.era_details
               WHERE kind IN ('common', 'adr') AND daterange(valid_from, valid_to) @> date '2021-01-22'"""
    stocks = {ticker for (ticker,) in rows(query)}
    print(f"{len(stocks):,} stocks. Not in the directory:", *sorted(stocks - key.keys()))
    assert len(stocks) > 5000 and len(stocks - key.keys()) <= 3
    assert stocks.isdisjoint({"GTBP", "GPOR", "VAL"})
    assert rows("SELECT count(*) FROM universe.eras WHERE ticker IN ('GPOR', 'VAL')") == [(4,)]
