"""Versions, publication times and gaps, as polls of the sandbox bring them."""

from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import pytest

from tickerbook.cli.doctor.sources import all_probes
from tickerbook.core.receipts import RowCounts
from tickerbook.errors import SourceError, UnreadError
from tickerbook.rates.jobs.land import land_dataset
from tickerbook.rates.jobs.verify import verify
from tickerbook.rates.sources import nyfed
from tickerbook.rates.sources.registry import BUILT_IN
from tickerbook.rates.spec import RATES
from tickerbook.sandbox.server import Reply
from tickerbook.warehouse import pulls

NYFED, TREASURY, ECB = "markets.newyorkfed.org", "home.treasury.gov", "data-api.ecb.europa.eu"
VERSIONS = """SELECT version, value, to_char(published_at AT TIME ZONE 'America/New_York', 'MM-DD HH24:MI'),
                     published_basis
              FROM rates.versions WHERE subject = %s AND business_date = %s ORDER BY version"""


@pytest.fixture
def versions(rows):
    return lambda subject, day: rows(VERSIONS, subject, day)


def sofr(*fixings):
    entries = ", ".join(f'{{"effectiveDate": "{day}", "type": "SOFR", "percentRate": {rate}}}' for day, rate in fixings)
    return f'{{"refRates": [{entries}]}}'


def test_polls_before_and_after_the_revision_record_both_figures(publishers, travel, update, versions, conn):
    for moment in ("2022-06-08 15:00", "2022-06-09 08:10", "2022-06-09 14:40"):
        travel(moment)
        counts = update("nyfed", "2022-05-25")
    assert counts.changed == 5  # SOFR, its index and its three averages.
    assert versions("SOFR", "2022-06-08") == [
        (1, Decimal("0.82"), "06-09 08:10", "first_seen"),
        (2, Decimal("0.79"), "06-09 14:40", "first_seen"),
    ]
    assert versions("SOFR", "2022-05-27")[0][2:] == ("05-31 08:00", "scheduled")  # After Memorial Day.
    assert not any(check.mismatches for check in verify(conn))


def test_a_figure_that_the_publisher_marks_revised_is_not_dated_to_the_morning(publishers, travel, update, versions):
    travel("2022-07-01 12:00")
    update("nyfed", "2022-06-08", "2022-06-08")
    assert versions("SOFR", "2022-06-08")[0][2:] == ("06-09 14:30", "scheduled")


def test_a_late_value_is_dated_when_it_was_first_seen(sandbox, travel, update, versions):
    for moment, days in [("2022-03-03 09:00", ["2022-03-01"]), ("2022-03-04 09:00", ["2022-03-01", "2022-03-02"])]:
        travel(moment)
        sandbox.serve(NYFED, sofr(*((day, "0.05") for day in days)))
        update("nyfed", "2022-03-01")
    assert versions("SOFR", "2022-03-02")[0][2:] == ("03-04 09:00", "first_seen")


def test_last_modified_dates_only_the_values_due_on_its_day(sandbox, travel, update, versions):
    travel("2022-03-03 12:00")
    body = "KEY,TIME_PERIOD,OBS_VALUE\n" + "".join(f"EST.B.EU000A2X2A25.WT,2022-03-0{day},-0.57\n" for day in (1, 2))
    sandbox.serve(ECB, Reply(body, headers={"Last-Modified": "Thu, 03 Mar 2022 07:05:00 GMT"}))
    update("ecb_estr", "2022-03-01")
    assert versions("ESTR", "2022-03-02")[0][2:] == ("03-03 02:05", "stated")
    assert versions("ESTR", "2022-03-01")[0][2:] == ("03-02 02:00", "scheduled")


def test_only_a_changed_value_adds_a_version(sandbox, travel, update):
    travel("2022-03-03 09:00")
    counts = []
    for rate in ("4.2", "4.20", "4.21", "4.2"):
        sandbox.serve(NYFED, sofr(("2022-03-01", rate)))
        counts.append(update("nyfed", "2022-03-01"))
    assert counts == [RowCounts(added=1), RowCounts(), RowCounts(changed=1), RowCounts(changed=1)]


def test_a_revision_of_an_old_day_is_seen_after_ninety_days(publishers, travel, update, versions, conn):
    travel("2022-03-03 12:00")
    update("boc")
    ((_, published, *_),) = versions("CORRA", "2022-01-04")
    # As if the publisher had first given another value.
    conn.execute("UPDATE rates.points SET value = value + 0.01 WHERE business_date = '2022-01-04'")
    for day, count in (("2022-05-02", 1), ("2022-06-06", 2)):
        travel(f"{day} 12:00")
        update("boc")
        assert len(versions("CORRA", "2022-01-04")) == count
    assert versions("CORRA", "2022-01-04")[-1][1] == published


def test_an_older_pull_undoes_nothing_and_still_lands_its_other_days(sandbox, travel, fetch, land, update, versions):
    travel("2022-03-03 09:00")
    sandbox.serve(NYFED, sofr(("2022-02-01", "0.04"), ("2022-03-01", "0.05")))
    older = fetch("nyfed", "2022-02-01")
    sandbox.serve(NYFED, sofr(("2022-03-01", "0.07")))
    update("nyfed", "2022-03-01")
    assert [land("nyfed", older), land("nyfed", older)] == [RowCounts(added=1), RowCounts()]
    assert [row[:2] for row in versions("SOFR", "2022-03-01")] == [(1, Decimal("0.07"))]


def test_two_landings_at_once_write_each_row_once(publishers, travel, fetch, new_run, rows):
    travel("2022-02-01 12:00")
    steps = [(new_run(), fetch("nyfed", "2022-01-03")) for _ in range(2)]
    with ThreadPoolExecutor(2) as pool:
        counts = list(pool.map(lambda job: land_dataset(job[0], nyfed.DATASET, job[1]), steps))
    [(count,)] = rows("SELECT count(*) FROM rates.versions")
    assert {each.added for each in counts} == {count, 0}


def test_a_landing_is_all_or_nothing(publishers, travel, fetch, land, conn, rows):
    travel("2022-02-01 12:00")
    step = fetch("boc", "2022-01-03")
    publishers.calls.clear()
    conn.execute("ALTER TABLE rates.points ADD CONSTRAINT fault CHECK (business_date < '2022-01-28')")
    with pytest.raises(Exception, match="fault"):
        land("boc", step)
    assert rows("SELECT (SELECT count(*) FROM rates.points), (SELECT count(*) FROM rates.readings)") == [(0, 0)]
    conn.execute("ALTER TABLE rates.points DROP CONSTRAINT fault")
    assert (land("boc", step), publishers.calls) == (RowCounts(added=20), [])


def test_history_is_loaded_once_and_an_outage_leaves_no_gap(publishers, travel, update, rows):
    def poll(moment):
        travel(moment)
        publishers.calls.clear()
        update("boc")
        return [(call.query["start_date"], call.query["end_date"]) for call in publishers.calls]

    assert poll("2022-02-01 12:00")[-1][0] == "1997-08-12"
    assert poll("2022-02-02 12:00") == [("2022-01-21", "2022-02-02")]
    assert poll("2022-04-01 12:00")[0] == ("2022-01-22", "2022-04-01")
    assert rows("SELECT count(*) FROM rates.versions") == [(62,)]


def test_a_year_that_came_back_empty_is_asked_for_again(publishers, travel, update, rows):
    travel("2024-01-20 12:00")
    publishers.fail(
        f"{TREASURY}/resource-center/data-chart-center/interest-rates/daily-treasury-rates.csv/2023", Reply()
    )
    update("ust_real")
    publishers.heal()
    assert update("ust_real").added == 5 * 250


@pytest.mark.parametrize("dataset", BUILT_IN, ids=lambda dataset: dataset.key)
def test_a_bad_answer_is_unread_until_a_good_one_lands(publishers, travel, update, rows, dataset):
    travel("2022-01-20 12:00")
    update(dataset.key, "2022-01-03")
    for fault in ("html", "empty", "cut", "500", Reply(), Reply('{"refRates": [], "observations": []}')):
        publishers.fail("", fault)
        with pytest.raises(UnreadError):
            update(dataset.key, "2022-01-03")
    assert rows("SELECT kind, table_name FROM ops.issues") == [("unread", f"rates.{dataset.key}")]
    publishers.heal()
    counts = update(dataset.key, "2022-01-03")
    assert (counts.added, counts.changed, rows("SELECT FROM ops.issues WHERE closed_at IS NULL")) == (0, 0, [])


def test_a_damaged_csv_is_unread_and_says_why(sandbox, travel, update):
    travel("2022-03-03 09:00")
    for lines, cause in [
        ("03/01/2022,1.5", "has 2 cells"),
        ("03/01/2022,1.5,abc", "'abc' is not a number"),
        ("03/01/2022,1.5,NaN", "not a number"),
        ("13/01/2022,1.5,1.6", "month must be"),
        ("03/01/2022,1.5,1.6\n03/01/2022,1.5,1.7", "two different values"),
    ]:
        sandbox.serve(TREASURY, f"Date,1 Mo,2 Mo\n{lines}")
        with pytest.raises(UnreadError, match=cause):
            update("ust_par", "2022-03-01")


def test_a_first_load_without_any_value_is_unread(sandbox, update):
    sandbox.serve("www.bankofcanada.ca", '{"observations": []}')
    with pytest.raises(UnreadError, match="no values at all"):
        update("boc")


def test_an_unknown_column_opens_one_issue_and_stops_nothing(sandbox, travel, update, rows):
    travel("2022-03-03 09:00")
    sandbox.serve(TREASURY, 'Date,"1 Mo","2.5 Month","30 Yr"\n03/01/2022,0.11,0.2,2.11')
    assert [update("ust_par", "2022-03-01") for _ in range(2)] == [RowCounts(added=2), RowCounts()]
    assert rows("SELECT kind, key FROM ops.issues") == [("unknown_column", "ust_par:2.5 Month")]


def test_pruning_spares_the_pulls_that_versions_point_to(publishers, travel, update, conn, rows):
    for moment in ("2022-01-20 12:00", "2022-01-20 13:00"):
        travel(moment)
        update("boc", "2022-01-03")
    travel("2022-06-01 12:00")
    pulls.prune(conn)
    kept = rows("SELECT pull_id FROM ops.pulls WHERE sha256 IS NOT NULL")
    assert kept == rows("SELECT DISTINCT pull_id FROM rates.versions")
    assert b"AVG.INTWO" in pulls.load(conn, kept[0][0]).body


def test_verify_reports_a_wrong_fixing_once_and_closes_it_when_mended(publishers, travel, update, conn, rows):
    travel("2022-03-01 19:00")
    for key in ("nyfed", "ust_par", "fred"):
        update(key, "2022-01-03")
    conn.execute(
        """UPDATE rates.points p SET value = value + 0.01 FROM rates.series_keys k
           WHERE k.series_id = p.series_id AND series IN ('SOFR', 'DGS10') AND business_date = '2022-02-10'"""
    )
    verify(conn)
    verify(conn)
    opened = "SELECT split_part(key, ':', 1), evidence ->> 'day' FROM ops.issues WHERE closed_at IS NULL ORDER BY 1"
    assert rows(opened) == [("DGS10", "2022-02-10"), ("SOFR_30D", "2022-02-11"), ("SOFR_INDEX", "2022-02-11")]
    for key in ("nyfed", "fred"):
        update(key, "2022-02-10", "2022-02-10")
    verify(conn)
    assert rows(opened) == []


def test_probes_ask_each_publisher_once_and_store_nothing(publishers, travel, run, rows):
    travel("2023-01-02 12:00")
    lines = {probe.source: probe.ask(run) for probe in RATES.hooks().probes()}
    assert len(lines) == len(publishers.calls) == len(BUILT_IN)
    assert lines["ust_real"] == "65 values, up to 2022-12-30"
    assert rows("SELECT FROM ops.pulls") == []
    publishers.fail("", "html")
    with pytest.raises(SourceError, match="HTML"):
        all_probes()["boe"].ask(run)
