"""The listed and changes DAGs, through `dag.test()`."""

from datetime import date

import pytest

from tickerbook.sandbox.market import ADDS_DELETES, DIRECTORY, SEC_FUNDS, SEC_TICKERS, DirectoryRow

OPEN_UNREAD = "SELECT table_name FROM ops.issues WHERE kind = 'unread' AND closed_at IS NULL ORDER BY 1"
ALL_ERAS = "SELECT * FROM universe.eras WHERE catalog IN ('equity', 'etf') ORDER BY security_id, valid_from"


def test_nothing_lands_before_a_build(market, run_dag, rows):
    assert run_dag("universe_changes_build").failed == ["read_catalogs"]
    update = run_dag("listed_universe_update")
    assert update.states["land_equity_universe"] == "skipped"
    assert not update.failed
    assert rows(ALL_ERAS) == []


def test_a_night_from_build_to_issues(market, run_dag, travel, rows, resolve):
    assert not run_dag("universe_build").failed
    assert not run_dag("universe_changes_build").failed
    travel("2022-06-07T18:00")
    market.rename("FB", "META")
    market.remove("TWTR")
    market.add(DirectoryRow("NEWC", "Newco Inc. - Common Stock", cik=77))
    market.adds_deletes.append((date(2022, 6, 7), "NEWC", "Add"))
    assert not run_dag("universe_changes_update").failed
    assert set(run_dag("listed_universe_update").states.values()) == {"success"}

    assert resolve("META", "2022-06-07") == resolve("FB", "2022-06-06") is not None
    assert rows("SELECT old_ticker, new_ticker, sources FROM universe.symbol_changes") == [
        ("FB", "META", ["in_universe"])
    ]
    assert rows("SELECT ticker, security_id, sources FROM universe.listings") == [
        ("NEWC", resolve("NEWC", "2022-06-07"), ["nasdaq_adds_deletes"])
    ]
    assert rows("SELECT ticker, security_id FROM universe.delistings") == [("TWTR", resolve("TWTR", "2022-06-06"))]
    assert rows("SELECT kind, key, action FROM ops.issues ORDER BY 1") == [
        ("delisting", "TWTR:2022-06-07", None),
        ("new_listing", "NEWC:2022-06-07", "build_history"),
        ("rename", "META:2022-06-07", None),
    ]


def test_a_changes_repair_runs_only_for_an_outage_and_fails_while_it_lasts(built, sandbox, run_dag, rows):
    assert run_dag("universe_changes_repair").states["update_listings"] == "skipped"
    sandbox.fail(ADDS_DELETES)
    update = run_dag("universe_changes_update")
    assert (update.states["update_listings"], update.states["land_listings"], update.failed) == (
        "skipped",
        "skipped",
        [],
    )
    assert rows(OPEN_UNREAD) == [("universe.delistings",), ("universe.listings",)]
    assert run_dag("universe_changes_repair").failed == ["fail_if_still_unread"]
    sandbox.heal()
    assert not run_dag("universe_changes_repair").failed
    assert rows(OPEN_UNREAD) == []


def test_a_repair_makes_good_an_evening_that_left_no_issue(built, evening, run_dag, travel, resolve):
    evening("2022-06-10")
    travel("2022-06-13T02:00")  # No evening is due at a weekend.
    assert run_dag("listed_universe_repair").states["capture_directory"] == "skipped"
    built.rename("FB", "META")
    travel("2022-06-14T02:00")
    assert run_dag("universe_changes_repair").states["land_listings"] == "success"
    assert run_dag("listed_universe_repair").states["land_equity_universe"] == "success"
    assert resolve("META", "2022-06-14") == resolve("FB", "2022-06-10")


def test_the_listed_repair_captures_but_lands_only_after_the_changes(
    built, sandbox, run_dag, land, travel, rows, resolve
):
    travel("2022-06-07T18:00")
    built.rename("FB", "META")
    sandbox.fail(DIRECTORY, "cut")
    update = run_dag("listed_universe_update")
    assert (update.states["capture_directory"], update.states["land_equity_universe"]) == ("skipped", "skipped")
    assert rows(OPEN_UNREAD) == [("universe.equity_universe",), ("universe.etf_universe",)]
    assert run_dag("listed_universe_repair").failed == ["fail_if_still_unread"]

    sandbox.heal()
    repair = run_dag("listed_universe_repair")
    assert (repair.states["capture_directory"], repair.states["land_equity_universe"]) == ("success", "skipped")
    land("symbol_changes", "listings", "delistings")
    assert set(run_dag("listed_universe_repair").states.values()) == {"success"}
    assert resolve("META", "2022-06-07") == resolve("FB", "2022-06-06")
    assert rows(OPEN_UNREAD) == []


def test_the_morning_saves_the_adds_and_deletes_that_the_evening_cannot_read(built, run_dag, land, travel, rows):
    travel("2022-06-07T08:30")
    built.add(DirectoryRow("NEWC", "Newco Inc. - Common Stock", cik=77))
    built.adds_deletes.append((date(2022, 6, 7), "NEWC", "Add"))
    assert not run_dag("listed_universe_update").failed
    travel("2022-06-08T02:00")  # The file is the next day's by now.
    land("listings")
    assert rows("SELECT ticker, sources FROM universe.listings") == [("NEWC", ["in_universe", "nasdaq_adds_deletes"])]


def test_a_task_that_fails_for_good_opens_unread(built, run_dag, conn, rows):
    conn.execute("ALTER TABLE universe.event_rows ADD CHECK (false) NOT VALID")
    built.adds_deletes.append((date(2022, 6, 6), "NEWC", "Add"))
    assert "land_listings" in run_dag("universe_changes_update").failed
    assert ("universe.listings",) in rows(OPEN_UNREAD)
    assert rows("SELECT * FROM universe.event_lines") == []


@pytest.mark.long
def test_the_real_directories(market, sandbox, recorded, cli, run_dag, travel, rows):
    travel("2026-05-12T18:00")
    may = recorded("nasdaq/nasdaqtraded.2026-05-12.txt.gz")
    sandbox.serve(DIRECTORY, may)
    sandbox.serve(SEC_TICKERS, recorded("sec/company_tickers_exchange.json.gz"))
    sandbox.serve(SEC_FUNDS, recorded("sec/company_tickers_mf.json.gz"))
    assert not run_dag("universe_build").failed
    eras = rows(ALL_ERAS)
    assert len(eras) == len({era[0] for era in eras}) == 12_596
    assert rows(
        "SELECT ticker, catalog, kind, cik, class_id FROM universe.eras WHERE ticker = ANY(%s) ORDER BY 1",
        ["ABR$D", "BRK.A", "NA", "VOO"],
    ) == [
        ("ABR$D", "equity", "preferred", "0001253986", None),
        ("BRK.A", "equity", "common", "0001067983", None),
        ("NA", "equity", "common", "0001872302", None),
        ("VOO", "etf", "fund", "0000036405", "C000092055"),
    ]
    assert not run_dag("universe_build").failed
    assert rows(ALL_ERAS) == eras

    sandbox.serve(DIRECTORY, may[: len(may) // 2])
    assert "no footer" in cli("run", "universe_build", code=1).stderr
    assert rows(ALL_ERAS) == eras
    assert rows(OPEN_UNREAD) == [("universe.equity_universe",), ("universe.etf_universe",)]


def test_the_update_explains_ten_weeks_of_real_changes(market, sandbox, recorded, cli, run_dag, travel, rows, tmp_path):
    march = tmp_path / "archive" / "2026-03-03"
    march.mkdir(parents=True)
    for name in ("nasdaqlisted", "otherlisted"):
        (march / f"{name}.txt").write_bytes(recorded(f"nasdaq/{name}.2026-03-03.txt.gz"))
    travel("2026-03-03T23:00")
    cli("import-history", march.parent)
    travel("2026-05-12T18:00")
    sandbox.serve(DIRECTORY, recorded("nasdaq/nasdaqtraded.2026-05-12.txt.gz"))
    sandbox.serve(SEC_TICKERS, recorded("sec/company_tickers_exchange.json.gz"))
    sandbox.serve(SEC_FUNDS, recorded("sec/company_tickers_mf.json.gz"))
    assert not run_dag("listed_universe_update").failed

    before, after = ({*rows("SELECT ticker FROM universe.listed_on(%s)", day)} for day in ("2026-03-03", "2026-05-12"))
    came = rows("SELECT ticker FROM universe.listings UNION ALL SELECT new_ticker FROM universe.symbol_changes")
    went = rows("SELECT ticker FROM universe.delistings UNION ALL SELECT old_ticker FROM universe.symbol_changes")
    assert len(after - before) > 400
    assert sorted(came) == sorted(after - before)
    assert sorted(went) == sorted(before - after)
    assert rows("SELECT DISTINCT date_basis, security_id IS NULL FROM universe.event_rows") == [
        ("seen_after_gap", False)
    ]


def test_a_ticker_that_passed_to_a_stranger_while_the_machine_was_off(market, land, run_dag, travel, rows, resolve):
    market.add(DirectoryRow("OLDB", "Old Biotech Inc. - Common Stock", cik=11))
    land("etf_universe", "equity_universe", is_build=True)
    old = resolve("OLDB", "2022-06-06")
    travel("2022-07-18T18:00")
    market.add(DirectoryRow("OLDB", "Quite Other Mining Corp. - Common Stock", cik=777))
    assert not run_dag("listed_universe_update").failed
    new = resolve("OLDB", "2022-07-18")
    details = "SELECT security_id, cik::int FROM universe.era_details WHERE ticker = 'OLDB' ORDER BY valid_from"
    assert old != new and rows(details) == [(old, 11), (new, 777)]
    assert rows("SELECT kind FROM ops.issues WHERE key = 'OLDB:2022-07-18' ORDER BY 1") == [
        ("ambiguous_identity",),
        ("delisting",),
        ("new_listing",),
    ]
