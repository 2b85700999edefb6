"""Who has filed, and asking until their facts show it."""

from datetime import date

import pytest

from tests.filings.reports import CIK, REVENUE, report, to_date, yearly
from tickerbook.core.retraction import find_answers, retract
from tickerbook.errors import UnreadError
from tickerbook.filings.jobs.build import build_all
from tickerbook.filings.jobs.replay import REPLAYS
from tickerbook.filings.jobs.update import fetch_update, land_update
from tickerbook.filings.sources.company_facts import SOURCE
from tickerbook.sandbox.filings import FACTS, INDEX, company_facts
from tickerbook.sandbox.server import Reply

HEADER = "CIK|Company Name|Form Type|Date Filed|Filename\n----------\n"


@pytest.fixture
def asked(filed, sandbox, new_run):
    """After a build: the CIKs that have been asked for since the last call."""
    filed += [yearly(2020, cik=cik) for cik in (CIK, 8)]
    build_all(new_run())

    def since():
        ciks = [int(call.path[-15:-5]) for call in sandbox.calls_to(FACTS)]
        sandbox.calls.clear()
        return ciks

    return since


def test_only_who_has_filed_is_asked_and_stays_due_until_the_facts_show_it(filed, asked, update, revenues, health):
    filed += [yearly(2021, shows_on=date(2022, 3, 20)), yearly(2021, cik=9)]
    update("2022-02-16")
    assert (asked(), len(revenues())) == ([CIK, 9], 3)
    assert (health()["statements"].state, health()["statements"].note) == (
        "fresh",
        "1 filings are not yet in the SEC's facts",
    )
    for day in ("2022-02-17", "2022-03-19", "2022-07-01"):
        update(day)
        assert asked() == [CIK]
    update("2022-07-02")
    assert (asked(), len(revenues()), health()["statements"].note) == ([], 4, "")


def test_a_year_of_missed_days_catches_up(filed, asked, update, revenues, health, travel, conn):
    filed += [yearly(2021), yearly(2022, cik=8)]
    travel("2023-04-20")
    assert health()["statements"].state == "stale"
    update("2023-04-20")
    assert (asked(), len(revenues()), health()["statements"].state) == ([CIK, 8], 4, "fresh")


def test_an_8_k_is_asked_about_once_and_one_before_the_build_never(filed, asked, update):
    filed += [
        report("2022-01-25", {}, "8-K"),
        report("2022-01-05", {}, "8-K", cik=8),
        report("2022-01-25", {}, "S-1", cik=8),
    ]
    update("2022-01-26")
    update("2022-01-27")
    assert asked() == [CIK]


def test_a_report_of_two_companies_is_settled_by_either(filed, asked, sandbox, update):
    filed.append(joint := yearly(2021))
    rows = "".join(f"{cik}|A|B Corp|10-K|2022-02-15|edgar/data/{cik}/{joint.accession}.txt\n" for cik in (CIK, 55))
    sandbox.serve(INDEX, HEADER + rows)
    update("2022-02-16")
    update("2022-02-17")
    assert asked() == [CIK, 55]


@pytest.mark.parametrize(
    "fault", ["500", "html", "empty", "cut", Reply("Not Found", 404), Reply(HEADER + "7|A|10-K|2022-0")]
)
def test_an_index_that_is_not_whole_is_unread(asked, sandbox, update, health, fault):
    sandbox.fail(INDEX, fault)
    with pytest.raises(UnreadError):
        update("2022-02-16")
    assert health()["statements"].state == "unread"
    sandbox.heal()
    update("2022-02-17")
    assert health()["statements"].state == "fresh"


def test_a_new_quarter_has_no_index_at_first(filed, asked, sandbox, update, health):
    filed.append(report("2022-03-31", {to_date(2021): {REVENUE: 5}}, "10-K"))
    sandbox.fail(f"{INDEX}2022/QTR2", Reply("Forbidden", 403))
    update("2022-04-01")
    assert (asked(), health()["statements"].state) == ([CIK], "fresh")


@pytest.mark.parametrize(
    "fault",
    [
        "500",
        "html",
        "empty",
        Reply(company_facts(8, [yearly(2021, cik=8)])),
        Reply(company_facts(CIK, [yearly(2021, cik=8)])),
    ],
)
def test_a_wrong_answer_degrades_deletes_nothing_and_is_asked_again(
    filed, asked, sandbox, update, revenues, health, fault
):
    filed.append(yearly(2021))
    update("2022-02-15")
    sandbox.fail(FACTS, fault)
    update("2022-02-16")
    assert (len(revenues()), health()["statements"].state) == (2, "degraded")
    sandbox.heal()
    update("2022-02-17")
    assert (len(revenues()), health()["statements"].state) == (3, "fresh")


def test_a_filing_that_only_a_retracted_answer_had_is_asked_for_again(filed, asked, update, run, revenues):
    filed.append(yearly(2021, 666))
    update("2022-02-16")
    retract(run, REPLAYS[SOURCE], [find_answers(run.conn, source=SOURCE)[-1].pull_id], "wrong")
    filed[-1] = yearly(2021, 110)
    update("2022-02-17")
    assert (CIK, 2021, 110) in revenues()


def test_facts_that_are_down_for_days_make_the_table_stale(filed, asked, sandbox, update, health):
    filed.append(yearly(2021))
    update("2022-02-15")
    sandbox.fail(FACTS)
    update("2022-02-16")
    update("2022-02-17")
    assert health()["statements"].state == "stale"


def test_a_fetch_that_never_landed_lands_with_the_next_and_clearing_it_changes_nothing(
    filed, asked, run, travel, update, rows
):
    filed += [yearly(2021), report("2022-02-16", {to_date(2021): {REVENUE: 90}}, "10-K/A")]
    travel("2022-02-16 05:00")
    old = fetch_update(run, {})
    update("2022-02-17")
    assert not land_update(run, old)
    assert rows("SELECT value FROM filings.versions WHERE period_end = '2021-12-31' ORDER BY filed_on") == [
        (100,),
        (90,),
    ]
