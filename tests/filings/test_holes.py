"""What the filings lack sets the work and the health: days of EDGAR's index, and the reports that it names."""

import lzma
from datetime import date, timedelta

import pytest

from tests.filings.reports import CIK, INCOME, PADDED, REVENUE, report, to_date, yearly
from tickerbook import clock, disk
from tickerbook.edgar_days import business_days
from tickerbook.errors import UnreadError
from tickerbook.filings.jobs import filer
from tickerbook.filings.jobs.build import apply_new_rules, build_all, build_monthly, build_named, catch_up
from tickerbook.filings.rules.index_days import missing_days
from tickerbook.filings.sources.facts_zip import zip_download
from tickerbook.filings.sources.xbrl_index import read_index
from tickerbook.sandbox.filings import FACTS, INDEX, INDEX_HEADER, company_facts, quarter_index, serve_filings
from tickerbook.sandbox.server import Reply

DAY = timedelta(days=1)
THROTTLE = Reply("<h1>Request Rate Threshold Exceeded</h1>", 403)
OTHERS = (6, 8)


def filed_on(day, cik, **rest):
    return report(str(day), {to_date(2021): {REVENUE: cik}}, "10-K", cik, **rest)


def absurd(year, cik=CIK, income=1e308):
    return report(f"{year + 1}-02-15", {to_date(year): {REVENUE: 5, INCOME: income}}, cik=cik)


@pytest.fixture
def built(filed, new_run):
    filed += [yearly(2020, cik=cik) for cik in (CIK, *OTHERS)]
    build_all(new_run())


@pytest.fixture
def outages(rows):
    return lambda: rows("SELECT kind, key, ended_at IS NULL FROM ops.issues ORDER BY issue_id")


@pytest.fixture
def loaded(rows):
    return lambda year=2021: [
        cik
        for (cik,) in rows(
            "SELECT DISTINCT cik::int FROM filings.statements WHERE period_end = %s ORDER BY 1", date(year, 12, 31)
        )
    ]


@pytest.mark.parametrize("days", [20, 100])
@pytest.mark.parametrize("fault", ["empty", "stale", "cut"])
def test_a_wrong_index_is_stale_under_one_issue_and_is_caught_up(
    built, filed, sandbox, update, health, loaded, outages, fault, days
):
    began = date(2022, 3, 21)
    ciks = range(700, 720)
    filed += [
        filed_on(day, cik) for day, cik in zip(business_days(began, began + 30 * DAY)[:10] * 2, ciks, strict=True)
    ]
    update(began)

    def wrong(call):
        whole = quarter_index(call, filed, clock.today())
        cut = INDEX_HEADER if "QTR2" in call.path or "QTR3" in call.path else whole[: whole.find("\n7") + 1 or None]
        return Reply({"empty": INDEX_HEADER, "stale": quarter_index(call, filed, began), "cut": cut}[fault])

    sandbox.serve(INDEX, wrong)
    for day in (began + number * DAY for number in (1, 5, 10, 19, days)):
        update(day)
    lacking = len(business_days(began, day - 2 * DAY))
    assert (loaded(), health()["statements"].state) == ([], "stale")
    assert health()["statements"].note.startswith(f"{lacking} of ")
    assert "filings_update tries next" in health()["statements"].note
    assert outages() == [("degraded", "filings.statements:sec_xbrl_index", True)]
    serve_filings(sandbox, lambda: filed)
    update(day + DAY)
    assert (loaded(), health()["statements"].state, health()["statements"].note) == (list(ciks), "fresh", "")
    assert outages() == [("degraded", "filings.statements:sec_xbrl_index", False)]


def test_an_empty_index_through_the_dag_and_status(built, filed, sandbox, travel, run_dag, cli, loaded, rows):
    filed += [filed_on("2022-01-25", cik) for cik in range(700, 720)]
    sandbox.serve(INDEX, INDEX_HEADER)
    travel("2022-02-09 18:00")
    assert not run_dag("filings_update").failed
    assert "filings.statements" in cli("status", "--check", code=1).stderr
    assert rows("SELECT read_on FROM filings.progress") == [(date(2022, 1, 20),)]  # So that reads warn.
    serve_filings(sandbox, lambda: filed)
    assert not run_dag("filings_update").failed
    cli("status", "--check")
    assert len(loaded()) == 20


def test_edgars_calendar_is_that_of_a_real_quarter(shared):
    body = lzma.decompress((shared / "recorded/sec-filings/index/xbrl.2023-QTR1.idx.xz").read_bytes())
    assert sorted({each.filed_on for each in read_index(body)}) == business_days(date(2023, 1, 1), date(2023, 3, 31))


def test_holidays_and_short_closures_are_no_holes():
    good_friday, columbus_day = date(2022, 4, 15), date(2022, 10, 10)
    days = business_days(first := date(2022, 1, 1), last := date(2022, 12, 31))
    assert good_friday in days and columbus_day not in days
    assert missing_days(first, last, {*days} - {*days[20:22]}) == []
    assert missing_days(first, last, {*days} - {*days[20:23]}) == days[20:23]
    assert missing_days(first, last, {*days} - {date(2022, 3, 31)}) == [date(2022, 3, 31)]


def test_an_old_quarter_that_fails_stops_no_other(built, filed, sandbox, update, loaded, health):
    filed += [filed_on("2022-03-01", 700), filed_on("2022-05-02", 701)]
    sandbox.fail(f"{INDEX}2022/QTR1")
    update("2022-05-20")
    assert (loaded(), health()["statements"].state) == ([701], "stale")


def test_a_throttle_is_not_a_new_quarters_missing_index(built, sandbox, update):
    sandbox.fail(f"{INDEX}2022/QTR2", THROTTLE)
    with pytest.raises(UnreadError, match="Request Rate Threshold"):
        update("2022-04-02")


@pytest.mark.parametrize(("never_show", "state"), [(2, "fresh"), (3, "stale")])
def test_a_few_reports_may_never_show_in_the_facts(built, filed, update, health, never_show, state):
    filed += [filed_on("2022-02-01", cik, shows_on=date.max) for cik in range(700, 700 + never_show)]
    filed += [filed_on("2022-02-01", cik) for cik in range(700 + never_show, 720)]
    filed.append(report("2022-02-01", {}, "10-K/A", shows_on=date.max))
    update("2022-02-02")
    assert health()["statements"].state == "fresh"
    update("2022-02-10")
    assert health()["statements"].state == state
    assert health()["statements"].note.startswith(f"{never_show} of 20 reports of the last 90 days are missing")


def test_a_filer_rests_while_its_filing_never_shows_until_it_files_again(built, filed, sandbox, update, loaded, rows):
    filed += [report("2022-01-21", {}, "6-K", shows_on=date.max), filed_on("2022-05-02", CIK)]
    for day in ("01-22", "01-23", "04-30", "05-01", "05-02"):
        update(f"2022-{day}")
    assert len(sandbox.calls_to(FACTS)) == 3
    assert rows("SELECT outcome FROM ops.asks") == [("empty",)]
    update("2022-05-03")
    assert loaded() == [CIK]


def test_a_throttle_of_the_facts_is_one_issue_until_the_reports_are_there(
    built, filed, sandbox, update, outages, loaded
):
    filed += [filed_on("2022-02-01", cik) for cik in range(700, 730)]
    sandbox.fail(FACTS, THROTTLE)
    for day in ("02", "03", "20"):
        update(f"2022-02-{day}")
    assert outages() == [("degraded", "filings.statements:sec_company_facts", True)]
    sandbox.heal()
    update("2022-02-21")
    assert (len(loaded()), outages()) == (30, [("degraded", "filings.statements:sec_company_facts", False)])


@pytest.mark.parametrize("build", [build_all, lambda run: build_named(run, [PADDED])], ids=["zip", "named"])
def test_filers_are_stale_when_the_build_has_not_run_for_months(filed, new_run, update, health, build):
    filed.append(yearly(2020))
    build(new_run())
    update("2022-02-20")
    assert health()["filers"].state == "fresh"
    update("2022-04-20")
    assert (health()["filers"].state, health()["statements"].state) == ("stale", "fresh")
    assert "filings_build tries next, at 2022-05-03 07:00" in health()["filers"].note
    build_monthly(new_run())
    assert health()["filers"].state == "fresh"


@pytest.mark.parametrize("income", [1e308, -1e30, 1e-308])
@pytest.mark.parametrize("conf", [None, {}, {"filers": "6,7,8"}], ids=["update", "zip", "named"])
def test_an_absurd_number_is_not_served_stops_nobody_and_is_asked_for_again(
    built, filed, travel, run_dag, update, loaded, rows, health, conf, income
):
    filed += [filed_on("2022-02-15", cik) for cik in OTHERS] + [yearly(2019), absurd(2021, income=income)]
    travel("2022-02-16 05:00")
    outcome = run_dag("filings_update") if conf is None else run_dag("filings_build", **conf)
    assert bool(outcome.failed) == bool(conf)
    assert (loaded(), loaded(2019)) == (list(OTHERS), [CIK])
    update("2022-02-17")
    assert f"gives {INCOME} as {income:g}" in health()["statements"].note
    filed[-1] = absurd(2021, income=3)
    update("2022-02-18")
    assert rows("SELECT value FROM filings.versions WHERE item = 'net_income'") == [(3,)]
    assert (health()["statements"].state, health()["statements"].note) == ("fresh", "")


@pytest.mark.parametrize("path", ["update", "zip", "named", "mapping"])
def test_a_filer_that_breaks_the_rules_stops_nobody(built, filed, new_run, update, travel, monkeypatch, rows, path):
    standardise, run = filer.standardise, new_run()

    def breaking(filings):
        return 10.0**400 if any(each.accession.startswith(PADDED) for each in filings) else standardise(filings)

    def current():
        query = "SELECT cik::int FROM filings.filer_rows WHERE rules_mark <> 'earlier' ORDER BY 1"
        return [cik for (cik,) in rows(query)]

    filed += [filed_on("2022-02-15", cik) for cik in (CIK, *OTHERS)]
    run.conn.execute("UPDATE filings.filer_rows SET rules_mark = 'earlier'")
    travel("2022-02-16")
    with monkeypatch.context() as patch:
        patch.setattr(filer, "standardise", breaking)
        if path == "named":
            with pytest.raises(UnreadError, match=f"2 of 3 filers landed. CIK {PADDED}: its answer cannot be stored"):
                build_named(run, [f"{cik:010}" for cik in (CIK, *OTHERS)])
        elif path == "update":
            update("2022-02-16")
        else:
            {"zip": build_all, "mapping": apply_new_rules}[path](run)
    assert current() == list(OTHERS)
    update("2022-02-17")
    assert current() == [6, 7, 8]


def test_a_named_run_says_what_came_of_each(built, sandbox, run_dag, update, outages):
    sandbox.fail(INDEX)
    with pytest.raises(UnreadError):
        update("2022-01-21")
    sandbox.fail(f"{FACTS}CIK0000000008")
    (error,) = run_dag("filings_build", filers="8, 9").errors
    assert "0 of 2 filers landed. CIK 0000000008: " in error and "HTTP 500" in error
    assert "The SEC has no statements of CIK 0000000009" in error
    sandbox.serve(f"{FACTS}CIK{PADDED}", company_facts(CIK, []))
    assert run_dag("filings_build", filers="7").failed
    assert not run_dag("filings_build", filers="6").failed
    assert outages() == [("unread", "filings.statements", True)]


def test_the_zips_load_stops_before_the_disks_reserve_and_goes_on_later(
    filed, run_dag, new_run, monkeypatch, loaded, outages, health
):
    filed += [yearly(2020, cik=cik) for cik in range(1, 11)]
    with monkeypatch.context() as patch:
        patch.setattr(disk, "free_mb", lambda _: 10_000 if len(loaded(2020)) < 4 else disk.RESERVE_MB - 1)
        assert run_dag("filings_build").failed
        assert (zipped := zip_download(new_run().settings).path).exists()
        assert run_dag("filings_update").states["finish_build"] == "skipped"
    assert (len(loaded(2020)), outages()) == (4, [("unread", "filings.filers", True)])
    assert "must stay free for the database" in health()["filers"].note
    assert not zipped.exists()  # The disk was still full at the next run, so the database gets the zip's room.
    catch_up(new_run())
    assert (len(loaded(2020)), outages()) == (10, [("unread", "filings.filers", False)])
