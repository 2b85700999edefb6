import gzip
import os
import subprocess
import sys
from datetime import date
from pathlib import Path

import pytest

import tickerbook
from tests.universe.generated import generate, write_archive
from tickerbook import clock
from tickerbook.sandbox.market import DirectoryRow, Market
from tickerbook.universe.history.importing import import_history

ERAS = "SELECT * FROM universe.eras ORDER BY 1, valid_from"


@pytest.mark.long
def test_a_real_year_passes_every_probe(shared, url, cli, tmp_path, monkeypatch, rows):
    subprocess.run([sys.executable, shared / "tools/replay_archive.py", tmp_path / "archive"], check=True)
    cli("import-history", tmp_path / "archive")
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    command = [sys.executable, shared / "tools/score_identity.py", shared / "cases/probes-2022.csv", "--misses"]
    score = subprocess.run(command, capture_output=True, text=True)
    assert score.stdout == "case 47/47, rename 202/202, unrelated 1912/1912, steady 1000/1000, vacant 1228/1228\n"
    assert score.returncode == 0

    # The year is too dear to import twice, so real holdings files and the real S&P 500 are checked here.
    command[1:3] = [shared / "tools/score_holdings.py", shared / "recorded/holdings", shared / "cases/holdings.csv"]
    lines = subprocess.run(command, capture_output=True, text=True).stdout.splitlines()
    assert lines[-1] == "total of 13 files: refused 0, ids 2788/2788, wrong 0"
    # These two names are also on rows of 2023-01-03, which the last directory still answers for.
    with tickerbook.connect() as book:
        trades = book.resolve_file(shared / "recorded/holdings/schwab.csv").query("Symbol in ('TCPC', 'NMFC')")
        assert trades["security_id"].equals(book.resolve(trades["Symbol"], trades["resolved_on"])["security_id"])
        assert set(trades.dropna(subset="security_id")["Date"]) == {"01/03/2023"}

    cli("members", "--import", shared / "recorded/replay/sp500/membership.csv")
    days = ("01-07", "01-14", "06-08", "06-09", "10-27", "10-31", "12-30")
    on = {
        day: dict(rows("SELECT ticker, security_id FROM universe.members_on('sp500', %s)", f"2022-{day}"))
        for day in days
    }
    assert all(503 <= len(set(ids.values()) - {None}) == len(ids) <= 505 for ids in on.values())
    assert set(on["06-08"].values()) == set(on["06-09"].values())
    assert (on["06-08"]["FB"], on["01-07"]["WLTW"]) == (on["06-09"]["META"], on["01-14"]["WTW"])
    assert on["10-31"]["TWTR"] == on["10-27"]["TWTR"]
    assert rows("SELECT ticker FROM universe.constituents WHERE event_date = '2022-06-09'") == []


def test_a_dry_run_reports_what_a_real_one_does(url, cli, rows, tmp_path):
    archive = write_archive(tmp_path / "archive", generate(1, 15))
    dry = cli("import-history", archive, "--dry-run")
    assert rows("SELECT (SELECT count(*) FROM universe.securities), (SELECT count(*) FROM ops.pulls)") == [(0, 0)]
    assert cli("import-history", archive).stdout == dry.stdout
    assert rows("SELECT count(*) FROM ops.issues WHERE kind = 'new_listing'") == [(0,)]
    assert rows("SELECT count(*) > 0 FROM universe.listings") == [(True,)]


def test_bad_days_are_reported_and_skipped(run, rows, tmp_path):
    market = Market()
    market.add(*(DirectoryRow(f"T{number}", f"Issuer {number}", cik=number + 10) for number in range(200)))
    for number in range(3, 8):
        market.archive(tmp_path, date(2022, 1, number))
    Market(dict(list(market.rows.items())[:20])).archive(tmp_path, date(2022, 1, 10))
    (tmp_path / "2022-01-04/nasdaqtraded.txt").write_text(market.directory_file()[:900])
    (tmp_path / "2022-01-05/company_tickers_mf.json").write_text('{"fields": ["cik"], "data": [[1]]}')
    (tmp_path / "2022-01-06/nasdaqtraded.txt.gz").write_bytes(gzip.compress(b"Symbol|" * 99)[:-9])
    (tmp_path / "2022-01-07/nasdaqtraded.txt").rename(tmp_path / "2022-01-07/nasdaqlisted.txt")
    (tmp_path / "notes").mkdir()
    skipped = import_history(run, tmp_path).skipped
    causes = [
        "not a day",
        "no footer",
        "not as the SEC publishes",
        "cannot be read",
        "needed together",
        "lost 180 of 200",
    ]
    assert [cause in line for cause, line in zip(causes, skipped, strict=True)] == [True] * 6
    assert rows("SELECT first_day::text, days FROM universe.coverage") == [("2022-01-03", 1), ("2022-01-05", 1)]
    assert rows("SELECT count(*) FROM universe.eras WHERE is_active") == [(200,)]


def test_an_interrupted_import_resumes(run, rows, tmp_path):
    def interrupt(done, _):
        if done == 9:
            raise KeyboardInterrupt

    days = generate(3)
    with pytest.raises(KeyboardInterrupt):
        import_history(run, write_archive(tmp_path, days), on_progress=interrupt)
    assert import_history(run, tmp_path).files == {"already held": 27, "imported": 3 * len(days) - 27}
    assert rows("SELECT max(known_from) <= %s FROM universe.beliefs", clock.end_of(days[-1][0])) == [(True,)]


def test_history_joins_on_to_a_live_warehouse(built, run, rows, resolve, tmp_path):
    apple = resolve("AAPL", "2022-06-06")
    old = Market()
    old.add(DirectoryRow("APPL", "Apple Computer - Common Stock", cik=320193), DirectoryRow("GONE", "Gone Inc.", cik=5))
    old.archive(tmp_path, date(2022, 6, 3))
    assert import_history(run, tmp_path).files["joined on"] == 3
    assert resolve("APPL", "2022-06-03") == resolve("AAPL", "2022-06-06") == apple
    assert rows("SELECT event_date, old_ticker FROM universe.symbol_changes") == [(date(2022, 6, 6), "APPL")]
    assert rows("SELECT * FROM ops.issues WHERE severity = 'info'") == []


def test_overlapping_archives_are_judged_per_source(run, resolve, tmp_path):
    market = Market()
    market.add(DirectoryRow("OLD", "Old Inc.", cik=5))
    for number in (3, 7):
        market.archive(tmp_path / "first", date(2022, 1, number))
    (tmp_path / "first/2022-01-07/nasdaqtraded.txt").unlink()
    import_history(run, tmp_path / "first")
    market.add(DirectoryRow("NEW", "New Inc.", cik=6))
    market.archive(tmp_path / "second", date(2022, 1, 4))
    assert import_history(run, tmp_path / "second").files == {"already held": 0, "imported": 1, "joined on": 2}
    assert resolve("NEW", "2022-01-04", "2022-01-08T00:00Z") is not None
