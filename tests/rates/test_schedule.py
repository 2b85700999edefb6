"""What is due, and what `status` says."""

from datetime import datetime, timedelta

import pytest

from tickerbook import clock
from tickerbook.core.health import area_health
from tickerbook.errors import UnreadError
from tickerbook.rates.jobs.plan import plan
from tickerbook.rates.sources import nyfed
from tickerbook.rates.spec import RATES
from tickerbook.rates.tables import subjects
from tickerbook.rates.tables.datasets import configure


@pytest.fixture
def status(conn):
    return lambda key: next(line for line in area_health(conn, RATES) if line.name == f"rates.{key}")


@pytest.fixture
def ticks(run, travel, update):
    """Plays the DAG's ticks for the New York Fed, and returns the times at which it was polled."""

    def play(start, end, minutes=15):
        moment, polled = datetime.fromisoformat(start), []
        while moment <= datetime.fromisoformat(end):
            travel(moment)
            if "nyfed" in plan(run):
                update("nyfed")
                polled.append(f"{moment:%a %H:%M}")
            moment += timedelta(minutes=minutes)
        return polled

    return play


@pytest.fixture
def loaded(publishers, travel, update):
    travel("2022-04-13 20:00")
    update("nyfed")


def test_the_new_york_fed_is_polled_after_each_release_and_the_revision(loaded, ticks, status):
    assert ticks("2022-04-14 07:40", "2022-04-14 15:40") == ["Thu 08:10", "Thu 09:10", "Thu 14:40"]
    assert status("nyfed").note == "answered 2022-04-14 14:40 EDT; feed delay 10 min"


def test_good_friday_brings_effr_and_no_alarm_for_sofr(loaded, ticks, status, rows):
    assert ticks("2022-04-14 15:10", "2022-04-17 15:10", minutes=180) == ["Thu 15:10", "Fri 09:10", "Fri 15:10"]
    newest = "SELECT max(business_date)::text FROM rates.versions WHERE subject = %s"
    assert (rows(newest, "SOFR"), rows(newest, "EFFR")) == ([("2022-04-13",)], [("2022-04-14",)])
    assert status("nyfed").state == "fresh"


def test_status_tells_a_quiet_feed_from_a_dead_one(loaded, publishers, ticks, travel, status, run, update):
    yesterdays = next(nyfed.DATASET.ask(run, ("2022-03-01", "2022-04-13"))).body
    travel("2022-04-14 10:00")
    assert status("nyfed").state == "fresh"  # Within its grace.
    travel("2022-04-14 12:10")
    assert (status("nyfed").state, status("nyfed").note[:4]) == ("stale", "dead")

    publishers.serve("markets.newyorkfed.org/api/rates/all/search.json", yesterdays)
    assert ticks("2022-04-14 12:10", "2022-04-14 14:10") == ["Thu 12:10", "Thu 13:10", "Thu 14:10"]
    assert status("nyfed").state == "stale"
    assert status("nyfed").note.startswith("quiet: the publisher answers, but without SOFR for 2022-04-13")

    publishers.fail("", "500")
    with pytest.raises(UnreadError):
        update("nyfed")
    assert (status("nyfed").state, status("nyfed").note[:4]) == ("unread", "dead")
    assert "nyfed" in plan(run)


def test_a_dataset_that_is_off_is_not_fetched_until_it_is_on_again(loaded, publishers, ticks, status, conn, update):
    configure(conn, nyfed.DECLARATION, "off")
    publishers.calls.clear()
    assert len(ticks("2022-04-14 08:10", "2022-04-14 10:10", minutes=60)) == 1  # For the receipt.
    update("nyfed", "2022-04-01")
    assert (publishers.calls, status("nyfed").state) == ([], "no source")
    configure(conn, nyfed.DECLARATION, "open")
    ticks("2022-04-14 10:25", "2022-04-14 10:25")
    assert status("nyfed").state == "fresh"


def test_a_disabled_source_is_left_out(monkeypatch, request, publishers, status):
    monkeypatch.setenv("TICKERBOOK_DISABLED_SOURCES", "ecb")
    request.getfixturevalue("update")("ecb_curves")
    assert (publishers.calls, status("ecb_curves").note) == ([], "ecb_curves left out (switched off)")


def test_a_prefix_names_a_publishers_datasets(run):
    assert plan(run, ["ECB", "ecb_estr", "boe"]) == ["ecb_estr", "ecb_curves", "boe"]


def test_an_unknown_subject_backs_off_and_its_rows_land_once_it_is_added(publishers, ticks, conn, rows):
    def wait_after(moment):
        assert ticks(moment, moment)
        [(next_try_at,)] = rows("SELECT next_try_at FROM rates.subject_misses")
        return round((next_try_at - clock.now()) / timedelta(minutes=1))

    conn.execute("DELETE FROM rates.subjects WHERE subject = 'TGCR'")
    assert wait_after("2022-02-01 16:00") == 5
    assert not ticks("2022-02-01 16:04", "2022-02-01 16:04")
    assert [wait_after(f"2022-02-01 {time}") for time in ("16:06", "16:22", "17:23")] == [15, 60, 60]
    assert rows("SELECT count(*) FROM ops.issues") == [(1,)]
    wait_after("2022-02-02 09:10")
    assert rows("SELECT key FROM ops.issues WHERE closed_at IS NULL") == [("nyfed:TGCR",)]

    subjects.add_subject(conn, "TGCR", "interest_rate", "Tri-party rate", "USD", calendar="us_repo")
    assert ticks("2022-02-02 09:25", "2022-02-02 09:25")
    days = "SELECT business_date FROM rates.versions WHERE subject = %s ORDER BY 1"
    assert rows(days, "TGCR") == rows(days, "SOFR")
    assert rows("SELECT FROM ops.issues WHERE closed_at IS NULL") == []
