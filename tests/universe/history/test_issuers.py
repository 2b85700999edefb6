"""Each filer's history, and the filers that fail."""

from datetime import date

import pytest

from tickerbook.sandbox.submissions import SUBMISSIONS, serve_filer
from tickerbook.warehouse import pulls

META, APPLE = 1326801, 320193
HISTORY = "SELECT sic, known_from::text, known_to::text FROM universe.issuer_history WHERE cik::int = %s ORDER BY 2"
SIC = "SELECT sic FROM universe.issuers WHERE cik::int = %s"


def test_a_new_code_keeps_the_old_one_and_can_be_retracted(built, sandbox, land, run_dag, travel, rows, conn, cli):
    for day, sic in (("06-06", "7370"), ("08-01", "7370"), ("10-03", "7310")):
        travel(f"2022-{day}T22:00")
        serve_filer(sandbox, META, "Meta Platforms, Inc.", sic)
        run_dag("universe_history_update") if sic == "7310" else land("issuers")
    travel("2023-01-01")
    pulls.prune(conn)
    both = [("7370", "2022-06-06", "2022-10-03"), ("7310", "2022-10-03", None)]
    assert rows(HISTORY, META) == both
    kept = rows("SELECT pull_id, day FROM ops.pulls WHERE source = 'sec_submissions' AND sha256 IS NOT NULL ORDER BY 1")
    assert [day for _, day in kept] == [date(2022, 6, 6), date(2022, 10, 3)]
    cli("retract", kept[1][0], "--note", "wrong", "--yes")
    assert (rows(HISTORY, META), rows(SIC, META)) == ([("7370", "2022-06-06", None)], [("7370",)])
    cli("retract", "--undo", kept[1][0], "--yes")
    assert (rows(HISTORY, META), rows(SIC, META)) == (both, [("7310",)])


def test_a_filer_that_the_sec_lacks_is_asked_for_again_and_archives_nothing(built, sandbox, land, travel, rows):
    serve_filer(sandbox, META, "Meta Platforms, Inc.", "7370")
    land("issuers")
    assert rows("SELECT count(*) FROM ops.pulls WHERE source = 'sec_submissions'") == [(1,)]
    serve_filer(sandbox, APPLE, "Apple Inc.", "3571")
    travel("2022-06-07T22:00")
    land("issuers")
    assert rows(SIC, APPLE) == [("3571",)]


@pytest.mark.parametrize("is_archived", [False, True], ids=["served", "in the archive already"])
def test_one_bad_filer_stops_no_other(is_archived, built, sandbox, land, conn, rows, status, outages):
    path, body = f"submissions/CIK{APPLE:010d}.json", b'{"cik": 320193, "name": "Half a character: \\ud800"}'
    sandbox.serve(f"data.sec.gov/{path}", body)
    if is_archived:
        pulls.archive(conn, "sec_submissions", path, body)
    serve_filer(sandbox, META, "Meta Platforms, Inc.", "7370")
    land("issuers")
    land("issuers")
    assert (rows(SIC, META), rows(SIC, APPLE)) == ([("7370",)], [])
    assert status("issuers").state == "stale" and "1 of 7 filers are missing" in status("issuers").note
    serve_filer(sandbox, APPLE, "Apple Inc.", "3571")
    land("issuers")
    assert (status("issuers").state, outages()) == ("fresh", [("universe.issuers:sec_submissions", False)])


def test_a_build_whose_filers_all_fail_is_stale_and_the_next_night_asks(built, sandbox, history, land, status, rows):
    serve_filer(sandbox, META, "Meta Platforms, Inc.", "7370")
    sandbox.fail(SUBMISSIONS)
    history("issuers", sources=["fails"])
    assert status("issuers").state == "stale" and "7 of 7 filers are missing" in status("issuers").note
    sandbox.heal()
    land("issuers")
    assert (rows(SIC, META), status("issuers").state) == ([("7370",)], "fresh")
