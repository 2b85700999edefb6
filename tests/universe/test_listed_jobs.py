"""Nights of the listed and changes jobs, against PostgreSQL and the sandbox."""

from datetime import date, datetime

import psycopg
import pytest

from tests.universe.pipelines import TABLES
from tickerbook import clock
from tickerbook.errors import UnreadError
from tickerbook.sandbox.market import ADDS_DELETES, DIRECTORY, SEC_TICKERS, STATUS_PAGE, DirectoryRow
from tickerbook.sandbox.server import Reply
from tickerbook.universe.changes import job as changes
from tickerbook.universe.history import rulings
from tickerbook.universe.history.importing import import_history
from tickerbook.universe.listed.capture import capture_directory
from tickerbook.universe.options import Options

EVENTS = "SELECT kind, event_date::text, ticker, sources FROM universe.event_rows ORDER BY 1, 2, 3"
OPEN = "SELECT kind, key FROM ops.issues WHERE closed_at IS NULL AND key NOT LIKE '%:openfigi%' ORDER BY 1, 2"


@pytest.fixture(autouse=True)
def keyless_lookups_off(monkeypatch):
    monkeypatch.setenv("TICKERBOOK_DISABLED_SOURCES", "openfigi,nasdaq_screener")


def test_a_late_rename_retires_the_younger_id_and_its_false_events(built, evening, rows, resolve):
    older = resolve("FB", "2022-06-06")
    built.rename("FB", "META", name="Metaverse Corp - Class A Common Stock", is_filed=False)
    evening("2022-06-07")
    younger, that_night = resolve("META", "2022-06-07"), clock.now()
    assert rows(OPEN) == [("delisting", "FB:2022-06-07"), ("new_listing", "META:2022-06-07")]

    built.sec_catches_up()
    evening("2022-06-08")
    assert resolve("META", "2022-06-07") == older != younger
    assert resolve("META", "2022-06-07", that_night) == younger
    assert rows("SELECT universe.current_id(%s)", younger) == [(older,)]
    assert rows("SELECT change, old_id, new_id FROM universe.id_changes") == [("merged", younger, older)]
    assert rows(EVENTS) == [("symbol_change", "2022-06-07", "FB", ["in_universe"])]
    assert rows(OPEN) == [("rename", "META:2022-06-07")]


def test_a_late_handover_splits_the_era(built, evening, rows, resolve):
    twitter = resolve("TWTR", "2022-06-06")
    built.rename("TWTR", "X", name="X Corp", is_filed=False)
    built.add(DirectoryRow("TWTR", "Twitter Spinco Common Stock", "N", cik=9), is_filed=False)
    evening("2022-06-07")
    assert resolve("TWTR", "2022-06-07") == twitter
    built.sec_catches_up()
    evening("2022-06-08")
    spinco = resolve("TWTR", "2022-06-07")
    assert resolve("X", "2022-06-07") == resolve("TWTR", "2022-06-06") == twitter != spinco
    assert rows("SELECT old_id, new_id, ticker, valid_from FROM universe.id_changes WHERE change = 'split'") == [
        (twitter, spinco, "TWTR", date(2022, 6, 7))
    ]


def test_a_ruling_survives_a_rebuild_and_can_be_undone(built, evening, land, run, cli, resolve):
    built.remove("TWTR")
    built.add(DirectoryRow("X", "X Corp", cik=9))
    evening("2022-06-07")
    twitter, x = resolve("TWTR", "2022-06-06"), resolve("X", "2022-06-07")
    assert "Ruling 1: from 2022-06-07" in cli("link", "twtr", "x").stderr
    land("equity_universe", is_build=True)
    assert resolve("X", "2022-06-07") == twitter
    assert "Ruling 1 already settles" in cli("split", "X", code=1).stderr
    rulings.undo(run, 1)
    assert resolve("X", "2022-06-07") == x
    rulings.rule(run, "AAPL", date(2022, 6, 7))
    assert resolve("AAPL", "2022-06-06") != resolve("AAPL", "2022-06-07") is not None


def test_captures_land_in_order_and_the_later_footer_wins(built, run, land, travel, rows, resolve):
    def capture(moment):
        travel(moment)
        capture_directory(run, Options())

    built.add(DirectoryRow("BRIEF", "Brief Inc."))
    capture("2022-06-07T18:00")
    built.remove("BRIEF")
    capture("2022-06-08T21:00")
    built.add(DirectoryRow("EARLY", "Early Inc."))
    built.created_at = datetime(2022, 6, 8, 8, tzinfo=clock.NEW_YORK)
    capture("2022-06-08T22:00")
    land("equity_universe")
    assert rows("SELECT ticker, valid_from, valid_to FROM universe.eras WHERE ticker IN ('BRIEF', 'EARLY')") == [
        ("BRIEF", date(2022, 6, 7), date(2022, 6, 8))
    ]
    capture("2022-06-08T23:00")
    land("equity_universe")
    assert resolve("EARLY", "2022-06-08") is None


def test_an_arrival_withdrawn_the_same_day_keeps_its_id_but_holds_no_day(built, land, travel, rows, resolve):
    apple = resolve("AAPL", "2022-06-06")
    built.remove("AAPL")
    travel("2022-06-06T20:00")
    land("equity_universe", is_build=True)
    assert resolve("AAPL", "2022-06-06") is None
    assert rows("SELECT security_id, is_active FROM universe.eras WHERE ticker = 'AAPL'") == [(apple, False)]
    built.add(built.filed["AAPL"])
    travel("2022-06-07T08:30")
    land("equity_universe", is_build=True)
    assert resolve("AAPL", "2022-06-07") == apple


def test_changes_on_the_day_of_the_first_build_count(built, evening, run, rows, resolve, tmp_path):
    meta, coverage = resolve("FB", "2022-06-06"), rows("TABLE universe.coverage")
    built.archive(tmp_path, date(2022, 6, 5))
    built.rename("FB", "META", name="Metaverse Corp")
    built.remove("TWTR")
    built.add(DirectoryRow("NEWC", "Newco Inc.", cik=77))
    built.created_at = datetime(2022, 6, 6, 21, tzinfo=clock.NEW_YORK)
    evening("2022-06-06")
    assert [resolve(ticker, "2022-06-06") for ticker in ("META", "FB", "TWTR")] == [meta, None, None]
    assert (resolve("AAPL", "2022-06-05"), rows("TABLE universe.coverage")) == (None, coverage)
    assert rows(OPEN) == [
        ("delisting", "TWTR:2022-06-06"),
        ("new_listing", "NEWC:2022-06-06"),
        ("rename", "META:2022-06-06"),
    ]
    assert [event[2] for event in rows(EVENTS)] == ["TWTR", "NEWC", "FB"]

    ids = rows("SELECT security_id, merged_into FROM universe.securities ORDER BY 1")
    assert import_history(run, tmp_path).files["joined on"] == 3
    assert resolve("FB", "2022-06-05") == meta
    assert rows("SELECT security_id, merged_into FROM universe.securities ORDER BY 1") == ids


def test_earlier_captures_land_beside_an_unread_one_and_close_nothing(built, sandbox, run, land, travel, rows, resolve):
    built.add(DirectoryRow("NEWC", "Newco Inc."))
    travel("2022-06-07T18:00")
    capture_directory(run, Options())
    sandbox.fail(DIRECTORY, "html")
    travel("2022-06-08T18:00")
    with pytest.raises(UnreadError, match="an HTML page"):
        capture_directory(run, Options())
    land("equity_universe")
    assert resolve("NEWC", "2022-06-07")
    assert rows(OPEN) == [("unread", "universe.equity_universe"), ("unread", "universe.etf_universe")]


def test_a_shrunken_directory_needs_an_operator(built, evening, rows):
    built.add(*(DirectoryRow(f"T{number}", f"Issuer {number}") for number in range(51)))
    for day in ("2022-06-07", "2022-06-08", "2022-06-09"):
        evening(day)
    built.remove(*(f"T{number}" for number in range(51)))
    with pytest.raises(UnreadError, match="accept_shrink"):
        evening("2022-06-10")
    evening("2022-06-13", accept_shrink=True)
    assert rows("SELECT count(*) FROM universe.delistings") == [(51,)]


def test_a_directory_dated_far_ahead_is_unread(built, evening):
    built.created_at = datetime(2022, 12, 6, 18, tzinfo=clock.NEW_YORK)
    with pytest.raises(UnreadError, match="dated 2022-12-06"):
        evening("2022-06-07")


def test_an_arrival_that_the_evening_withdraws_is_no_event(built, evening, rows):
    built.add(DirectoryRow("BRIEF", "Brief Inc."))
    evening("2022-06-07")
    built.remove("BRIEF")
    evening("2022-06-07")
    assert rows(EVENTS) == rows(OPEN) == []


def test_an_event_ahead_is_announced_until_its_day(built, evening, rows):
    built.status_updates.append((date(2025, 6, 9), "AAPL", "Issue Deletions"))
    evening("2025-06-02")
    assert rows("SELECT is_announced FROM universe.delistings") == [(True,)]
    evening("2025-06-09")
    assert rows("SELECT is_announced FROM universe.delistings") == [(False,)]


def test_a_corrected_etf_flag_is_no_event(built, evening, rows, resolve):
    apple = resolve("AAPL", "2022-06-06")
    built.add(DirectoryRow("AAPL", "Apple Inc. - Common Stock", cik=320193, is_etf=True))
    evening("2022-06-07")
    assert rows("SELECT security_id, catalog FROM universe.eras WHERE ticker = 'AAPL'") == [(apple, "etf")]
    assert rows(EVENTS) == rows(OPEN) == []


def test_after_missed_days_told_events_keep_their_date_and_others_say_so(built, evening, rows):
    built.remove("TWTR", "AAPL")
    built.status_updates.append((date(2022, 6, 8), "AAPL", "Issue Suspensions"))
    built.adds_deletes.append((date(2022, 6, 10), "AAPL", "Delete"))
    evening("2022-06-10")
    assert rows("SELECT ticker, valid_to::text, end_basis FROM universe.eras WHERE NOT is_active ORDER BY 1") == [
        ("AAPL", "2022-06-10", "told"),
        ("TWTR", "2022-06-10", "seen_after_gap"),
    ]
    assert rows("SELECT first_day::text, last_day::text FROM universe.coverage ORDER BY 1") == [
        ("2022-06-06", "2022-06-06"),
        ("2022-06-10", "2022-06-10"),
    ]


def test_a_rename_or_transfer_told_as_a_deletion_and_an_addition_is_neither(built, evening, rows):
    built.rename("FB", "META")
    built.rename("TWTR", "TWTR", exchange="Q")
    told = [("FB", "Delete"), ("META", "Add"), ("TWTR", "Delete"), ("TWTR", "Add")]
    built.adds_deletes += [(date(2022, 6, 7), *line) for line in told]
    evening("2022-06-07")
    assert rows(EVENTS) == [("symbol_change", "2022-06-07", "FB", ["in_universe"])]
    assert rows("SELECT exchange FROM universe.listed_on('2022-06-06') WHERE ticker = 'TWTR'") == [("NYSE",)]


def test_a_source_replaces_only_its_own_lines_in_its_window(built, sandbox, evening, land, travel, rows):
    built.adds_deletes.append((date(2025, 6, 2), "ONE", "Add"))
    built.status_updates = [(date(2025, 6, 2), f"S{number:03}", "Security Additions") for number in range(120)]
    built.status_updates += [
        (date(2025, 6, 3), "ONE", "Security Additions"),
        (date(2025, 1, 2), "OLD", "Security Additions"),
    ]
    built.add(DirectoryRow("FOUND", "Found Inc."))
    travel("2025-06-02T17:00")
    land("listings", is_build=True)
    evening("2025-06-02")
    assert rows("SELECT count(*) FROM universe.listings") == [(123,)]
    assert rows("SELECT sources FROM universe.listings WHERE ticker = 'ONE'") == [
        (["nasdaq_adds_deletes", "nasdaq_status"],)
    ]
    assert sandbox.calls_to(STATUS_PAGE)[-1].query["from"] == "02/22/2025"

    built.status_updates = []
    evening("2025-06-04")
    assert rows("SELECT ticker FROM universe.listings ORDER BY 1") == [("FOUND",), ("OLD",), ("ONE",)]
    assert rows("SELECT count(superseded_at) FROM universe.event_lines") == [(121,)]


def test_the_window_reaches_back_to_the_last_whole_landing(built, sandbox, land, travel, rows):
    def window(day):
        travel(f"{day}T18:00")
        land("listings", lookback_days=2, ahead_days=1)
        return rows("SELECT window_start::text, window_end::text FROM ops.receipts ORDER BY receipt_id DESC")[0]

    assert window("2025-06-02") == ("2025-05-31", "2025-06-03")
    sandbox.fail(STATUS_PAGE, "html")
    assert window("2025-06-10") == ("2025-06-02", "2025-06-11")
    assert rows(OPEN) == [("degraded", "universe.listings:nasdaq_status")]
    sandbox.heal()
    assert window("2025-06-20") == ("2025-06-02", "2025-06-21")
    assert rows(OPEN) == []


def test_untold_changes_close_no_outage(built, sandbox, run, land, rows):
    sandbox.fail(ADDS_DELETES, Reply("Symbol|Company Name\r\nA|B\r\n"))
    with pytest.raises(UnreadError, match="no footer"):
        land("listings")
    changes.land_unreported_changes(run)
    assert rows(OPEN) == [("unread", "universe.listings")]


def test_a_one_day_file_whose_landing_failed_lands_with_the_next(built, run, evening, travel, rows):
    travel("2022-06-07T18:00")
    built.adds_deletes.append((date(2022, 6, 7), "SKYD.W", "Add"))
    TABLES["listings"].fetch(run, Options())
    evening("2022-06-08")
    assert rows(EVENTS) == [("listing", "2022-06-07", "SKYD.W", ["nasdaq_adds_deletes"])]


def test_an_old_step_undoes_nothing(built, run, land, travel, rows):
    travel("2025-06-02T18:00")
    old = TABLES["listings"].fetch(run, Options())
    built.status_updates.append((date(2025, 6, 2), "NEWC", "Security Additions"))
    land("listings")
    TABLES["listings"].land(run, old)
    assert rows("SELECT ticker FROM universe.listings") == [("NEWC",)]


def test_the_sec_failing_degrades_and_its_evidence_stays(built, sandbox, evening, rows):
    sandbox.fail(SEC_TICKERS, Reply("<html>Undeclared Automated Tool</html>", 403))
    evening("2022-06-07")
    assert rows("SELECT cik FROM universe.eras WHERE ticker = 'AAPL'") == [("0000320193",)]
    assert {kind for kind, _ in rows(OPEN)} == {"degraded"}
    assert "tests@example.com" in sandbox.calls_to(SEC_TICKERS)[-1].headers["user-agent"]


def test_the_database_refuses_two_eras_on_one_ticker_and_day(built, conn):
    insert = """INSERT INTO universe.era_rows (security_id, space, ticker, catalog, kind, valid_from, date_basis)
                VALUES (1, %s, 'AAPL', %s, 'fund', '2022-07-01', 'told')"""
    conn.execute(insert, ["crypto", "crypto"])
    with pytest.raises(psycopg.errors.ExclusionViolation):
        conn.execute(insert, ["listed", "etf"])


def test_the_recorded_nasdaq_events(built, sandbox, recorded, land, travel, rows):
    travel("2026-10-13T18:00")
    footer = b"File Creation Time: 1013202608:00||||||\n"
    sandbox.serve(ADDS_DELETES, recorded("nasdaq/TradingSystemAddsDeletes.2026-10-13.txt") + footer)
    for line in recorded("nasdaq/security-status-updates.page1.rows.csv").decode().splitlines()[1:]:
        cells = line.split(",")
        built.status_updates.append((date.fromisoformat(cells[0]), cells[1], cells[-4]))
    land("listings", "delistings")
    listings = dict(rows("SELECT ticker, is_announced FROM universe.listings"))
    assert (listings["SKYD.V"], listings["BBCI"], listings["AFNXU"]) == (False, False, True)
    assert rows("SELECT count(*) FROM universe.delistings WHERE 'nasdaq_adds_deletes' = ANY(sources)") == [(12,)]
    assert rows("SELECT sources FROM universe.delistings WHERE ticker = 'BLFS'") == [(["nasdaq_status"],)]
