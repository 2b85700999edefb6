"""The zip: its download, its members, and what a second load does."""

import sys
import zipfile
from dataclasses import replace

import pytest

from tests.filings.reports import CIK, CONTRACTS, PADDED, REVENUE, quarter, report, to_date, yearly
from tickerbook.core.retraction import find_answers, retract
from tickerbook.errors import LeftOutError, ParamError, UnreadError
from tickerbook.filings.jobs import zip_loading
from tickerbook.filings.jobs.build import apply_new_rules, build_all, build_monthly, build_named, catch_up
from tickerbook.filings.jobs.replay import REPLAYS
from tickerbook.filings.sources.company_facts import SOURCE
from tickerbook.filings.sources.facts_zip import zip_download
from tickerbook.sandbox.filings import FACTS, ZIP, company_facts, ranged, zipped
from tickerbook.sandbox.server import Reply
from tickerbook.warehouse import pulls
from tickerbook.warehouse.connection import connect, execute_noted, held_lock

MANY = {cik: company_facts(cik, [yearly(2020, cik, cik)]) for cik in range(1, 121)}


def serve_zip(sandbox, body):
    sandbox.serve(ZIP, lambda call: ranged(call, body))


@pytest.fixture
def load(filed, sandbox, new_run):
    def of(*reports):
        serve_zip(sandbox, zipped({CIK: company_facts(CIK, reports)}))
        build_all(new_run())

    return of


def test_all_cores_land_every_filer_and_a_second_load_reads_none(filed, sandbox, new_run, revenues, rows, monkeypatch):
    monkeypatch.setattr(zip_loading, "BYTES_FOR_A_PROCESS", 1)
    monkeypatch.setattr(zip_loading, "_cores", lambda: 3)
    landed_here, land_filer = [], zip_loading.land_filer
    monkeypatch.setattr(zip_loading, "land_filer", lambda *given: landed_here.append(given[2]) or land_filer(*given))
    serve_zip(sandbox, zipped(MANY | {500: b"{}", 501: b'{"facts": {}}'}))
    build_all(run := new_run())
    assert revenues() == [(cik, 2020, cik) for cik in MANY]
    assert len(landed_here) == len(MANY) // 3
    assert (
        pulls.load(run.conn, rows("SELECT pull_id FROM filings.filer_rows WHERE cik = %s", PADDED)[0][0]).body
        == MANY[CIK]
    )
    assert not zip_download(run.settings).path.exists()
    build_all(new_run())
    assert rows("SELECT (SELECT count(*) FROM filings.versions), count(*) FROM ops.pulls") == [(len(MANY), len(MANY))]


def test_a_download_goes_on_where_it_was_cut_and_has_a_limit_of_its_own(filed, sandbox, new_run, revenues, monkeypatch):
    monkeypatch.setenv("TICKERBOOK_MAX_BODY_MB", "1")
    body = b"\0" * (3 << 20) + zipped(MANY)
    sandbox.serve(ZIP, lambda call: replace(ranged(call, body), delivery="cut" if len(sandbox.calls) < 3 else "whole"))
    build_all(new_run())
    assert [call.headers.get("range") for call in sandbox.calls][:2] == [None, f"bytes={len(body) // 2}-"]
    assert len(revenues()) == len(MANY)
    monkeypatch.setenv("TICKERBOOK_MAX_FILINGS_ZIP_MB", "2")
    with pytest.raises(UnreadError, match=r"larger than 2 MB \(TICKERBOOK_MAX_FILINGS_ZIP_MB"):
        build_all(new_run())


@pytest.mark.parametrize("heeds_the_edition", [True, False])
def test_part_of_yesterdays_zip_is_not_joined_to_todays(filed, sandbox, new_run, revenues, heeds_the_edition):
    def answer(call):
        if len(sandbox.calls) == 1:
            return replace(ranged(call, zipped({CIK: MANY[CIK]})), delivery="cut")
        tag = ranged(replace(call, headers={}), zipped(MANY)).headers["ETag"]
        return ranged(
            call if heeds_the_edition else replace(call, headers={**call.headers, "if-range": tag}), zipped(MANY)
        )

    sandbox.serve(ZIP, answer)
    build_all(new_run())
    assert len(revenues()) == len(MANY)


@pytest.mark.parametrize(
    "wrong", [zipped(MANY)[:9000], b"<html>Maintenance</html>", zipped({}), zipped({CIK: b"{}"})], ids=len
)
def test_a_cut_zip_lands_nothing_and_the_next_night_finishes_the_build(
    filed, sandbox, new_run, revenues, health, wrong
):
    serve_zip(sandbox, wrong)
    with pytest.raises(UnreadError):
        build_all(new_run())
    assert (revenues(), health()["filers"].state) == ([], "unread")
    serve_zip(sandbox, zipped(MANY))
    catch_up(new_run())
    assert (len(revenues()), {line.state for line in health().values()}) == (len(MANY), {"fresh"})
    with pytest.raises(LeftOutError):
        catch_up(new_run())


def test_a_load_that_was_stopped_says_so_and_goes_on(
    filed, sandbox, new_run, conn, revenues, health, rows, monkeypatch
):
    serve_zip(sandbox, zipped(MANY))
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        land_filer = zip_loading.land_filer
        patch.setattr(
            zip_loading, "land_filer", lambda *given: land_filer(*given) if int(given[2]) != 70 else sys.exit()
        )
        build_all(new_run())
    assert 0 < len(revenues()) < len(MANY)
    assert health()["filers"].state == "stale"
    assert "not finished" in execute_noted(conn, "TABLE filings.statements").notes[0]
    build_all(new_run())
    assert "range" in sandbox.calls[-1].headers
    assert rows("SELECT (SELECT count(*) FROM filings.versions), count(*) FROM ops.pulls") == [(len(MANY), len(MANY))]


def test_a_damaged_member_is_asked_for_alone(filed, sandbox, new_run, revenues, health, update, monkeypatch):
    monkeypatch.setenv("TICKERBOOK_MAX_BODY_MB", "1")
    filed += [yearly(2020, cik, cik) for cik in (1, 2, 3, 4)]
    body = bytearray(zipped({1: MANY[1], 2: MANY[2][:-20], 3: b" " * (2 << 20), 4: MANY[4]}))
    body[80] ^= 0xFF
    serve_zip(sandbox, bytes(body))
    build_all(new_run())
    assert revenues() == [(4, 2020, 4)]
    assert health()["statements"].state == "degraded" and "and 2 more" in health()["statements"].note
    update("2022-01-21")
    assert (len(revenues()), health()["statements"].state) == (4, "fresh")


def test_members_that_are_stored_without_compression_land_too(filed, sandbox, new_run, revenues, tmp_path):
    with zipfile.ZipFile(tmp_path / "plain.zip", "w") as archive:
        archive.writestr(f"companyfacts/CIK{PADDED}.json", MANY[CIK])
        archive.writestr("README.txt", "")
    sandbox.serve(ZIP, (tmp_path / "plain.zip").read_bytes())
    build_all(new_run())
    assert revenues() == [(CIK, 2020, CIK)]


def test_a_shorter_or_empty_answer_deletes_nothing_even_once_the_archive_is_pruned(load, revenues, travel, conn, rows):
    load(yearly(2017), yearly(2018))
    for later in ([], [yearly(2018)], [yearly(2018), yearly(2019)], [yearly(2018), yearly(2019), yearly(2020)]):
        load(*later)
    travel("2022-03-20")
    pulls.prune(conn)
    assert rows("SELECT count(*) FROM ops.bodies") == [(3,)]  # The last two, and the only one with 2017.
    load(yearly(2020), yearly(2021))
    assert [year for _, year, _ in revenues()] == [2017, 2018, 2019, 2020, 2021]


def test_an_old_fact_that_the_sec_alters_is_withdrawn_and_earlier_reads_stay(load, revenues, travel, rows):
    load(yearly(2019), yearly(2020))
    travel("2022-02-20")
    load(yearly(2019, 101), yearly(2020))
    assert revenues() == [(CIK, 2019, 101), (CIK, 2020, 100)]
    assert rows("SELECT value FROM filings.versions WHERE withdrawn_at IS NOT NULL") == [(100,)]
    known = "SELECT value FROM filings.statements_on('2020-06-01', %s)"
    assert [rows(known, moment) for moment in ("2022-01-01", "2022-02-01", "2022-03-01")] == [[], [(100,)], [(101,)]]


def test_a_zip_that_is_older_than_the_last_answer_undoes_nothing(load, revenues):
    load(yearly(2019, 101), yearly(2020))
    load(yearly(2019))
    assert revenues() == [(CIK, 2019, 101), (CIK, 2020, 100)]


def test_a_retracted_answer_does_not_come_back_with_the_zip(load, revenues, run, cli):
    load(yearly(2019))
    load(yearly(2019), yearly(2020, 666))
    wrong = find_answers(run.conn, source=SOURCE)[-1].pull_id
    assert str(wrong) in cli("retract", SOURCE, "--ticker", CIK).stdout
    assert [each.change for each in retract(run, REPLAYS[SOURCE], [wrong], "wrong")] == ["goes"]
    load(yearly(2019), yearly(2020, 666))
    assert revenues() == [(CIK, 2019, 100)]


def test_a_new_mapping_reaches_every_filer_from_the_archive_and_keeps_what_was_known(load, run, sandbox, rows, health):
    load(yearly(2020))
    # As an earlier release might have stored it.
    run.conn.execute("UPDATE filings.figures SET value = 99; UPDATE filings.filer_rows SET rules_mark = 'earlier'")
    assert "1 filers wait for this release's mapping" in health()["statements"].note
    sandbox.calls.clear()
    assert (apply_new_rules(run), apply_new_rules(run), sandbox.calls) == (1, 0, [])
    assert rows("SELECT value, withdrawn_at IS NULL FROM filings.versions ORDER BY 1") == [(99, False), (100, True)]


def test_the_next_update_mends_a_landlords_fees_and_a_mixed_quarter(load, run, run_dag, rows):
    amounts = {1: 100, 2: 110, 3: 120}
    load(
        *(
            report(
                f"2020-{3 * n + 1:02}-25", {quarter(2020, n): {REVENUE: amounts[n]}, to_date(2020, n): {REVENUE: total}}
            )
            for n, total in ((1, 100), (2, 210), (3, 330))
        ),
        report("2020-12-10", {quarter(2020, 2): {REVENUE: 70}}, "10-Q/A"),
        yearly(2020, 420),
        report("2020-02-15", {to_date(2019): {"OperatingLeaseLeaseIncome": 1028, CONTRACTS: 9}}),
    )
    # As the release before stored them.
    run.conn.execute("UPDATE filings.figures SET value = 90 WHERE value = 130")
    run.conn.execute("UPDATE filings.figures SET value = 9 WHERE value = 1037")
    run.conn.execute("UPDATE filings.filer_rows SET rules_mark = 'd8d9eb65d214'")
    assert not run_dag("filings_update").failed
    query = "SELECT value FROM filings.{} WHERE extract(month FROM period_end) = 12 AND {} ORDER BY 1"
    assert rows(query.format("statements", "true")) == [(130,), (420,), (1037,)]
    assert rows(query.format("versions", "withdrawn_at IS NOT NULL")) == [(9,), (90,)]


def test_named_filers_are_asked_one_by_one_and_only_they_are_followed(
    filed, sandbox, new_run, revenues, update, health
):
    filed += [yearly(year, cik=cik) for year in (2020, 2021) for cik in (7, 8)]
    with pytest.raises(LeftOutError):
        build_monthly(new_run())
    with pytest.raises(ParamError, match="no statements of CIK 0000000009"):
        build_named(new_run(), [PADDED, "0000000009"])
    update("2022-02-16")
    build_monthly(new_run())
    assert revenues() == [(7, 2020, 100), (7, 2021, 100)]
    assert not sandbox.calls_to(ZIP) and "only the 1 filers" in health()["statements"].note


def test_one_named_filer_makes_no_other_fresh(filed, new_run, health, travel):
    filed += [yearly(2020, cik=cik) for cik in (7, 8)]
    build_all(new_run())
    travel("2022-02-01")
    build_named(new_run(), [PADDED])
    assert health()["statements"].state == "stale"


def test_a_named_filer_that_fails_stays_due(filed, sandbox, new_run, revenues, update):
    filed.append(yearly(2020))
    sandbox.fail(FACTS, Reply("Forbidden", 403))
    with pytest.raises(UnreadError, match="filings_update asks again"):
        build_named(new_run(), [PADDED])
    sandbox.heal()
    update("2022-01-21")
    assert revenues() == [(CIK, 2020, 100)]


def test_two_builds_do_not_share_the_download(filed, run, url):
    with connect(url) as other, held_lock(other, "filings.zip"), pytest.raises(LeftOutError, match="Another run"):
        build_all(run)
