"""The filings that we use: from the zip, one by one, and then as EDGAR's index names their filers."""

import json
from datetime import date, datetime, time

import pytest

from tickerbook.sandbox.filings import INDEX, INDEX_HEADER
from tickerbook.sandbox.server import Reply
from tickerbook.sandbox.submissions import (
    DAILY_INDEX,
    SUBMISSIONS,
    SUBMISSIONS_ZIP,
    Filer,
    Sent,
    files_of,
    serve_filers,
    zip_of,
)
from tickerbook.universe.issuers.filing_rows import first_close
from tickerbook.warehouse import pulls

on = date.fromisoformat
META, APPLE = 1326801, 320193
OLD = [Sent("8-K", date(year, 4, 28), "2.02,9.01") for year in range(2015, 2023)]
NOISE = [Sent("4", on("2022-05-02")), Sent("8-K", on("2022-05-03"), "5.07"), Sent("8-K/A", on("2022-05-04"), "2.02")]
JUNE = Sent("8-K", on("2022-06-08"), "2.02")
ALL = [str(each.filed_on) for each in OLD]


@pytest.fixture
def filers(built, sandbox, rows):
    """Every filer that the market has. Meta's filings fill four pages."""
    held = {int(cik) for (cik,) in rows("SELECT value -> 0 ->> 0 FROM universe.sightings WHERE source = 'sec_tickers'")}
    held |= {int(cik) for (cik,) in rows("SELECT cik FROM universe.eras WHERE cik IS NOT NULL")}
    served = [Filer(cik, f"Filer {cik}") for cik in held - {META}]
    served.append(Filer(META, "Meta", filings=[*OLD, *NOISE, JUNE], page_size=3))
    serve_filers(sandbox, served)
    return served


@pytest.fixture
def stored(rows):
    return lambda: [day for (day,) in rows("SELECT filed_on::text FROM universe.issuer_filings ORDER BY 1")]


@pytest.fixture
def night(land, travel, sandbox):
    """Returns the names of the filers' files that were asked for."""

    def play(day):
        travel(f"{day}T22:30")
        sandbox.calls.clear()
        land("issuers")
        return sorted(call.path.rpartition("/")[2] for call in sandbox.calls if "submissions" in call.path)

    return play


def coverage(rows):
    return rows("SELECT first_day::text, last_day::text FROM universe.filing_coverage WHERE cik::int = %s", META)[0]


def test_the_first_load_is_the_zip_alone_and_keeps_only_what_we_use(
    filers, run_dag, sandbox, stored, rows, run, status
):
    assert not run_dag("universe_history_update").failed
    assert (len(sandbox.calls_to(SUBMISSIONS_ZIP)), sandbox.calls_to(SUBMISSIONS)) == (1, [])
    assert (stored(), coverage(rows), status("issuers").state) == (ALL, (None, "2022-06-05"), "fresh")
    ((pull_id, first_filed_on),) = rows("SELECT pull_id, first_filed_on FROM universe.issuers WHERE name = 'Meta'")
    assert (b"2022-05-03" in pulls.load(run.conn, pull_id).body, first_filed_on) == (False, OLD[0].filed_on)
    assert not list(run.settings.home.glob("downloads/submissions*"))


@pytest.mark.parametrize("fault", ["500", "cut", "html", "empty", Reply("Not Found", 404)])
def test_without_the_zip_each_filer_is_asked_for_with_its_pages(fault, filers, sandbox, night, stored, status):
    sandbox.fail(SUBMISSIONS_ZIP, fault)
    assert f"CIK{META:010d}-submissions-003.json" in night("2022-06-06")
    assert (stored(), status("issuers").state) == (ALL, "fresh")


def test_what_the_zip_lacks_or_has_damaged_is_asked_for(filers, sandbox, night, stored, rows):
    files = {name: body for each in filers for name, body in files_of(each, on("2022-06-05")).items()}
    page, damaged = f"CIK{META:010d}-submissions-002.json", f"CIK{APPLE:010d}.json"
    del files[page]
    sandbox.serve(SUBMISSIONS_ZIP, zip_of(files | {damaged: b"{", "placeholder.txt": b""}))
    assert night("2022-06-06") == [damaged, page, "submissions.zip"]
    assert (stored(), rows("SELECT count(*) FROM universe.issuers")) == (ALL, [(len(filers),)])


def test_a_missing_page_is_asked_for_again_and_the_newer_filings_land(filers, sandbox, night, stored, rows, status):
    sandbox.fail(SUBMISSIONS_ZIP)
    sandbox.fail(f"{SUBMISSIONS}CIK{META:010d}-submissions-002")
    night("2022-06-06")
    assert (stored(), coverage(rows)) == (ALL[-3:], ("2019-05-05", "2022-06-06"))
    assert "filers lack their older filings" in status("issuers").note
    sandbox.heal()
    night("2022-06-07")
    assert (stored(), coverage(rows), status("issuers").note) == (ALL, (None, "2022-06-07"), "")


def test_each_night_asks_only_for_the_filers_that_the_index_names(filers, night, stored, rows):
    night("2022-06-06")
    assert (night("2022-06-07"), coverage(rows)) == ([], (None, "2022-06-07"))
    assert (night("2022-06-08"), stored()[-1]) == ([f"CIK{META:010d}.json"], "2022-06-08")
    assert (night("2022-06-09"), coverage(rows)) == ([], (None, "2022-06-09"))


@pytest.mark.parametrize("filings", [OLD, []], ids=["stale", "empty"])
def test_an_answer_that_lacks_a_named_filing_is_asked_for_until_it_has_it(
    filings, filers, sandbox, night, stored, rows
):
    night("2022-06-06")
    (lagging,) = files_of(Filer(META, "Meta", filings=filings), on("2022-06-06")).values()
    sandbox.fail(f"{SUBMISSIONS}CIK{META:010d}", Reply(lagging))
    for day in ("2022-06-08", "2022-06-09", "2022-06-10"):
        night(day)
    assert (stored(), coverage(rows)) == (ALL, (None, "2022-06-07"))
    sandbox.heal()
    night("2022-06-13")
    assert (stored()[-1], coverage(rows)) == ("2022-06-08", (None, "2022-06-13"))


def test_the_nights_that_the_machine_missed_are_read_from_the_index(filers, night, stored):
    night("2022-06-06")
    assert (night("2022-06-24"), stored()[-1]) == ([f"CIK{META:010d}.json"], "2022-06-08")


def test_a_filer_that_fails_is_not_covered_beyond_its_filing(filers, sandbox, night, stored, rows, status):
    night("2022-06-06")
    sandbox.fail(SUBMISSIONS)
    night("2022-06-09")
    assert (coverage(rows), status("issuers").state) == ((None, "2022-06-07"), "degraded")
    night("2022-06-17")
    assert status("issuers").state == "stale" and "not read within 8 days" in status("issuers").note
    sandbox.heal()
    night("2022-06-20")
    assert (stored()[-1], coverage(rows), status("issuers").state) == ("2022-06-08", (None, "2022-06-20"), "fresh")


@pytest.mark.parametrize("fault", ["500", "html", Reply("Access Denied", 403)])
def test_without_the_index_nobody_counts_as_read_and_all_are_read_again(fault, filers, sandbox, night, stored, rows):
    night("2022-06-06")
    sandbox.fail(DAILY_INDEX, fault)
    assert (night("2022-06-08"), coverage(rows)) == ([], (None, "2022-06-05"))
    night("2022-06-13")
    assert (stored()[-1], coverage(rows)) == ("2022-06-08", (None, "2022-06-13"))


def test_the_index_of_xbrl_filings_stands_in_for_a_missing_day(filers, sandbox, night, stored):
    night("2022-06-06")
    sandbox.fail(DAILY_INDEX)
    sandbox.serve(INDEX, f"{INDEX_HEADER}{META}|Meta|8-K|2022-06-08|edgar/data/{META}/{JUNE.accession}.txt\n")
    assert (night("2022-06-09"), stored()[-1]) == ([f"CIK{META:010d}.json"], "2022-06-08")


def test_a_day_on_which_edgar_was_closed_is_no_hole(filers, sandbox, night, rows):
    night("2022-06-06")
    sandbox.fail(f"{DAILY_INDEX}022/QTR2/form.20220607", Reply("Access Denied", 403))
    night("2022-06-09")
    assert rows("SELECT DISTINCT last_day::text FROM universe.filing_coverage") == [("2022-06-09",)]


def test_the_filers_of_an_earlier_release_get_their_filings(filers, night, conn, stored):
    night("2022-06-06")
    conn.execute("TRUNCATE universe.issuer_filing_rows; UPDATE universe.issuer_answers SET filings_until = NULL")
    assert (night("2022-06-09"), stored()) == (["submissions.zip"], [*ALL, "2022-06-08"])


def test_a_retracted_answers_filings_go_and_are_asked_for_again(filers, sandbox, night, stored, rows, cli):
    night("2022-06-06")
    night("2022-06-08")
    ((wrong,),) = rows("SELECT pull_id FROM universe.issuers WHERE name = 'Meta'")
    assert "8-K 2.02 of 2022-06-08" in cli("retract", wrong, "--note", "wrong", "--yes").stdout
    assert (stored(), coverage(rows)) == (ALL, (None, "2022-06-07"))
    assert f"CIK{META:010d}.json" in night("2022-06-09") and stored() == ALL
    cli("retract", "--undo", wrong, "--yes")
    assert stored() == [*ALL, "2022-06-08"]


@pytest.mark.parametrize("stamps", [("16:05", "20:05"), ("20:05", "16:05")])
def test_of_a_filings_two_stamps_the_earlier_stands(stamps, built, sandbox, night, rows):
    for day, stamp in zip(("2022-06-06", "2022-06-14"), stamps, strict=True):
        (body,) = files_of(Filer(META, "Meta", filings=OLD[-1:]), on(day)).values()
        sandbox.serve(f"{SUBMISSIONS}CIK{META:010d}.json", body.replace(b"16:30", stamp.encode()))
        night(day)
    assert rows("SELECT accepted_at FROM universe.issuer_filings") == [(datetime.fromisoformat("2022-04-28T20:05Z"),)]


@pytest.mark.parametrize(
    "spoil",
    [
        lambda lists: lists["form"].append("8-K"),
        lambda lists: lists.update(filingDate=["9999-12-31"]),
        lambda lists: lists.update(accessionNumber=["../../etc"]),
        lambda lists: lists.update(acceptanceDateTime=["soon"]),
    ],
)
def test_a_wrong_list_of_filings_fails_its_filer_alone(spoil, filers, sandbox, night, stored, status):
    (body,) = files_of(Filer(APPLE, "Apple", filings=OLD[:1]), on("2022-06-06")).values()
    spoil((answer := json.loads(body))["filings"]["recent"])
    sandbox.fail(SUBMISSIONS_ZIP)
    sandbox.serve(f"{SUBMISSIONS}CIK{APPLE:010d}.json", json.dumps(answer))
    night("2022-06-06")
    assert stored() == ALL and f"CIK{APPLE:010d}" in status("issuers").note


@pytest.mark.parametrize(
    ("filed_on", "accepted_at", "expected"),
    [
        ("2022-06-06", "2022-06-06 07:00", "2022-06-06"),
        ("2022-06-06", "2022-06-06 16:00", "2022-06-07"),
        ("2022-06-06", "2022-06-03 18:00", "2022-06-06"),  # Released when EDGAR opens on Monday.
        ("2022-04-15", "2022-04-15 08:00", "2022-04-18"),  # Good Friday.
        ("2022-11-25", "2022-11-25 13:05", "2022-11-28"),  # The market closed at 13:00.
    ],
)
def test_the_first_close_at_which_a_filing_is_public(filed_on, accepted_at, expected):
    assert first_close(on(filed_on), datetime.fromisoformat(accepted_at)) == on(expected)


def test_an_unknown_time_counts_as_the_days_last(built, sandbox, night, rows):
    serve_filers(sandbox, [Filer(META, "Meta", filings=[Sent("8-K", on("2009-03-02"), "2.02", time(5))])])
    night("2022-06-06")
    assert rows("SELECT first_close FROM universe.issuer_filings") == [(on("2009-03-03"),)]
