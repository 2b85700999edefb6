"""As of a day, trailing, by security, and the ways in."""

from datetime import date

import pandas as pd
import pytest

import tickerbook
from tests.filings.reports import CIK, COVER, INCOME, PADDED, REVENUE, per_share, quarter, report, to_date, yearly
from tests.universe.pipelines import TABLES
from tickerbook.filings.jobs.build import build_all
from tickerbook.filings.reads.histories import DAYS_OF_GRACE
from tickerbook.sandbox.market import DirectoryRow, Market
from tickerbook.universe.options import Options


@pytest.fixture
def load(filed, new_run):
    def of(*reports):
        filed.extend(reports)
        build_all(new_run())

    return of


@pytest.fixture
def list_on(sandbox, travel, new_run, monkeypatch):
    monkeypatch.setenv("TICKERBOOK_DISABLED_SOURCES", "openfigi,nasdaq_screener")
    (market := Market()).serve(sandbox)

    def land(day, *rows):
        travel(f"{day} 18:00")
        market.rows = market.filed = {
            row.ticker: row for row in (DirectoryRow("KEEP", "Keeper Inc. - Common Stock", cik=99), *rows)
        }
        table, run = TABLES["equity_universe"], new_run()
        table.land(run, table.fetch(run, Options(is_build=True, accept_shrink=True)))

    return land


def quarters(year, *incomes, cik=CIK, shares=10):
    for number, income in enumerate(incomes, 1):
        columns = {
            quarter(year, number): per_share(income, shares),
            to_date(year, number): per_share(sum(incomes[:number]), shares),
        }
        if number < 4:
            yield report(f"{year}-{3 * number + 1:02}-25", columns, cik=cik)
        else:
            yield report(f"{year + 1}-02-15", {to_date(year): columns[to_date(year)]}, cik=cik)


def test_a_day_sees_what_was_filed_by_its_end(load, rows):
    load(yearly(2020), report("2021-06-01", {to_date(2020): {REVENUE: 90}}, "10-K/A"))
    days = ("2021-02-14", "2021-02-15", "2021-05-31", "2021-06-01")
    assert [rows("SELECT value FROM filings.statements_on(%s)", day) for day in days] == [
        [],
        [(100,)],
        [(100,)],
        [(90,)],
    ]
    assert rows("SELECT f.value, s.value, s.version FROM filings.first_reported f, filings.statements s") == [
        (100, 90, 2)
    ]
    assert rows("SELECT form FROM filings.statements JOIN filings.reports USING (cik, accession)") == [("10-K/A",)]


def test_a_day_after_the_last_read_warns(load):
    with tickerbook.connect() as book:
        with pytest.warns(UserWarning, match="No filings are loaded"):
            book.filings_on("2021-06-01", by="cik")
        load(yearly(2020))
        with pytest.warns(UserWarning, match="last read on 2022-01-19"):
            assert len(book.filings_on("2022-06-01", "Revenue", "annual", by="cik")) == 1
        with pytest.warns(UserWarning, match="only by CIK"):
            assert book.filings_on("2021-06-01").empty
        for day in ("", pd.NaT):
            with pytest.raises(tickerbook.TickerbookError, match="not a day"):
                book.filings(PADDED, on=day)
        with pytest.raises(tickerbook.TickerbookError, match="nearest is revenue"):
            book.filings_on("2021-06-01", "revenues")


def test_trailing_figures_need_four_adjoining_quarters_or_a_year(load, rows):
    first, _, third = quarters(2021, 50, 60, 70)
    load(*quarters(2020, 10, 20, 30, 40), first, third._replace(values={quarter(2021, 3): {INCOME: 70}}))
    query = "SELECT item, period_end::text, value, is_derived, is_latest FROM filings.trailing_on(%s) ORDER BY 1, 2"
    assert rows(query, "2021-02-14") == []
    assert rows(query, "2021-12-31") == [
        ("eps_diluted", "2020-12-31", 10, True, False),
        ("eps_diluted", "2021-03-31", 14, True, True),
        ("net_income", "2020-12-31", 100, False, False),
        ("net_income", "2021-03-31", 140, True, True),
    ]


def test_a_sum_across_a_recast_is_marked(load, rows):
    (recast,) = quarters(2021, 5)
    recast.values[quarter(2020, 1)] = {INCOME: 5}
    load(*quarters(2019, 10, 10, 10, 10), *quarters(2020, 10, 10, 10, 10), recast)
    query = "SELECT period_end::text FROM filings.trailing_on(%s) WHERE is_mixed AND item = 'net_income' ORDER BY 1"
    assert rows(query, "2021-04-01") == []
    assert rows(query, "2021-05-01")[-1] == ("2021-03-31",)
    with tickerbook.connect() as book:
        table = book.filings(PADDED, frequency="trailing")
    assert table.loc["net_income", "2020-12-31"] == 40 and pd.isna(table.loc["net_income", "2021-03-31"])
    assert "the table leaves them out" in table.attrs["notes"][0]


def test_the_newest_views_are_on_one_share_basis_and_a_day_is_as_filed(load, rows):
    before = [report(f"{year + 1}-02-15", {to_date(year): per_share(800, 100)}) for year in (2018, 2019)]
    load(*before, report("2021-02-15", {to_date(year): per_share(800, 400) for year in (2019, 2020)}))
    newest = "SELECT array_agg(value ORDER BY period_end) FROM filings.statements WHERE item = %s"
    assert (rows(newest, "eps_diluted"), rows(newest, "shares_diluted")) == ([([2, 2, 2],)], [([400] * 3,)])
    first = "SELECT value, split_factor FROM filings.statements_on(%s) WHERE item = 'eps_diluted' ORDER BY period_end"
    assert (rows(first, "2021-02-14")[0], rows(first, "2021-02-15")[0]) == ((8, 1), (8, 4))
    assert rows("SELECT DISTINCT value FROM filings.trailing_on('2021-02-15') WHERE item = 'eps_diluted'") == [(2,)]


def test_a_securitys_history_goes_on_through_a_new_cik(load, list_on, rows, cli):
    for day, cik in (("2021-05-03", CIK), ("2021-05-04", CIK), ("2021-05-05", 8), ("2022-01-20", 8)):
        list_on(day, DirectoryRow("HOLD", "Holdco Inc. - Common Stock", cik=cik))
    _, second, _ = quarters(2021, 50, 60, 70, cik=8)
    load(
        *quarters(2020, 10, 20, 30, 40),
        *quarters(2021, 50, 999),  # The old filer goes on as a subsidiary.
        report(
            "2020-10-25", {quarter(2020, 3): {INCOME: -1}, quarter(2019, 3): {INCOME: -1}}, cik=8
        ),  # The empty shell.
        second,
    )
    query = """SELECT array_agg(value ORDER BY period_end) FROM filings.security_statements_on(%s)
               WHERE item = 'net_income' AND frequency = 'quarterly'"""
    assert rows(query, "2021-12-31") == [([10, 20, 30, 40, 50, 60],)]
    assert rows(query, "2020-12-31") == [([10, 20, 30],)]
    latest = "SELECT value FROM filings.security_trailing_on('2021-12-31') WHERE item = 'net_income' AND is_latest"
    assert rows(latest) == [(180,)]
    shown = cli("filings", "hold", "--frequency", "quarterly", "--format", "csv")
    assert "net_income,USD,60,50,40,30,20,10" in shown.stdout and "CIK 0000000008" in shown.stderr


def test_classes_share_their_figures_the_dead_stay_and_a_ticker_means_that_days_holder(load, list_on, rows, cli):
    classes = [
        DirectoryRow(f"TWO.{letter}", f"Twofold Inc. Class {letter} Common Stock", "N", cik=CIK) for letter in "AB"
    ]
    for day in ("2021-03-01", "2021-03-02"):
        list_on(day, *classes, DirectoryRow("GONE", "Goner Inc. - Common Stock", cik=8))
    list_on("2021-03-03", *classes)
    for day in ("2021-03-04", "2022-01-20"):
        list_on(day, *classes, DirectoryRow("GONE", "Newcomer Mining Corp. - Common Stock", cik=9))
    load(*(yearly(2020, cik, cik) for cik in (CIK, 8, 9)))
    query = "SELECT ticker, value FROM filings.security_statements JOIN universe.eras USING (security_id) ORDER BY 1, 2"
    assert rows(query) == [("GONE", 8), ("GONE", 9), ("TWO.A", 7), ("TWO.B", 7)]
    with tickerbook.connect() as book:
        assert book.filings("GONE").loc["revenue", "2020-12-31"] == 9
        assert book.filings("GONE", on="2021-03-02").loc["revenue", "2020-12-31"] == 8
        assert (
            book.filings("TWO-B", first_reported=True).attrs["cik"]
            == book.filings("CIK0000000007").attrs["cik"]
            == PADDED
        )
        with pytest.warns(UserWarning, match="nearest known holder"):
            assert book.filings("GONE", on="2021-02-20").loc["revenue", "2020-12-31"] == 8
        assert book.filings("GONE", on="2021-03-02", table="cash_flow").empty
    assert "No security held GONE on 2021-03-03" in cli("filings", "GONE", "--on", "2021-03-03", code=1).stderr
    assert "none under that CIK" in cli("filings", "KEEP", code=1).stderr


def test_the_command_marks_restatements_and_names_sources(load, cli):
    sheet = {"2020-12-31": {"Assets": 5}, "2021-02-01": {COVER: 1234}, to_date(2020): {REVENUE: 1000}}
    load(report("2021-02-15", sheet), report("2021-06-01", {to_date(2020): {REVENUE: 2000.5}}, "10-K/A"))
    assert "2,000r" in cli("filings", CIK).stdout
    assert "1,000" in cli("filings", CIK, "--on", "2021-05-31").stdout
    assert "shares_outstanding,,1234" in cli("filings", CIK, "--table", "balance_sheet", "--format", "csv").stdout
    assert (
        f"revenue,2020-12-31,2000.5,USD,{date(2021, 6, 1)},"
        in cli("filings", CIK, "--sources", "--format", "csv").stdout
    )
    assert "had been filed by 2021-01-01" in cli("filings", CIK, "--on", "2021-01-01", code=1).stderr


def test_the_dags_and_the_doctor(filed, list_on, run_dag, revenues, travel, rows, new_run):
    from tickerbook.filings.jobs.probes import probes

    filed += [yearly(year, cik=cik) for year in (2020, 2021) for cik in (CIK, 320193)]
    assert set(run_dag("filings_update").states.values()) == {"skipped"}
    list_on("2022-01-20", DirectoryRow("ONE", "One Inc. - Common Stock", cik=CIK))
    assert "no stock 'NOPE'" in run_dag("filings_build", filers="ONE, NOPE").errors[0]
    assert not run_dag("filings_build", filers="one").failed
    assert len(revenues()) == 1
    assert not run_dag("filings_build").failed
    travel("2022-02-16 05:00")
    assert run_dag("filings_update").states["land_statements"] == "success"
    assert len(revenues()) == 4
    assert rows("SELECT FROM ops.issues WHERE table_name LIKE 'filings%'") == []
    assert [probe.ask(new_run()) for probe in probes()] == ["2 figures of Apple, filed up to 2022-02-15", "64 rows"]


def test_the_panel_and_the_views_give_a_new_filer_the_same_grace(rows):
    assert rows("SELECT filings.days_of_grace('USD')") == [(DAYS_OF_GRACE,)]
