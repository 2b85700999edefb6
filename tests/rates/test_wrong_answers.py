"""Values that are held, withdrawn or refused, and publishers that fail on the first day."""

import json
import re
import shlex
from datetime import date, datetime, timedelta
from decimal import Decimal
from functools import partial

import pytest

import tickerbook
from tests.keyed.fred import FRED_API, serve_fred_api
from tests.rates.test_updates import NYFED, TREASURY, sofr
from tickerbook.core.health import table_health
from tickerbook.errors import TickerbookError, UnreadError
from tickerbook.rates.jobs.fetch import fetch_dataset
from tickerbook.rates.jobs.land import land_dataset
from tickerbook.rates.jobs.plan import plan
from tickerbook.rates.jobs.verify import verify
from tickerbook.rates.sources import fred
from tickerbook.sandbox import rates
from tickerbook.sandbox.rates_sample import sample
from tickerbook.sandbox.server import Reply

FRED = "fred.stlouisfed.org"
SEPTEMBER = {
    "2019-09-12": "2.20",
    "2019-09-13": "2.20",
    "2019-09-16": "2.43",
    "2019-09-17": "5.25",
    "2019-09-18": "2.55",
}


@pytest.fixture
def tell(sandbox, travel, update, rows):
    """Lands an answer of the New York Fed, and returns the fixings that are then served."""
    moments = (datetime.fromisoformat("2019-09-19 09:00") + timedelta(hours=hours) for hours in range(99))

    def land(fixings):
        travel(next(moments))
        sandbox.serve(NYFED, sofr(*fixings.items()))
        update("nyfed", "2019-09-12")
        return dict(rows("SELECT business_date::text, value::text FROM rates.observations WHERE subject = 'SOFR'"))

    return land


@pytest.fixture
def held(rows):
    return lambda: rows("SELECT detail, action FROM ops.issues WHERE kind = 'held_answer' AND closed_at IS NULL")


def test_a_real_jump_lands(tell, held):
    tell(dict(list(SEPTEMBER.items())[:3]))
    assert (tell(SEPTEMBER), held()) == (SEPTEMBER, [])


@pytest.mark.parametrize(("day", "value"), [("2019-09-18", "255"), ("2019-09-18", "0.0255"), ("2019-09-14", "0")])
def test_an_implausible_value_is_held_until_a_right_answer(day, value, tell, held):
    assert tell(SEPTEMBER | {day: value}) == {each: rate for each, rate in SEPTEMBER.items() if each != day}
    assert f"SOFR fixing on {day}" in held()[0][0]
    assert (tell(SEPTEMBER), held()) == (SEPTEMBER, [])


def test_the_issues_own_command_accepts_a_held_value(tell, held, run_dag):
    leap = SEPTEMBER | {"2019-09-18": "12.00"}
    tell(leap)
    assert not run_dag("rates_update", **json.loads(shlex.split(held()[0][1])[-1])).failed
    assert (tell(leap), held()) == (leap, [])


def test_a_value_that_is_withdrawn_is_no_longer_served(tell, rows):
    tell(SEPTEMBER)
    rest = {day: value for day, value in SEPTEMBER.items() if day != "2019-09-13"}
    assert tell(rest) == rest
    then = "SELECT value FROM rates.observations_at('2019-09-19 09:30-04') WHERE business_date = '2019-09-13'"
    assert rows(then) == [(Decimal("2.20"),)]
    assert tell(SEPTEMBER) == SEPTEMBER


def test_accrue_refuses_a_fixing_that_the_index_contradicts(sandbox, travel, update, conn):
    def one_wrong(dataset, subject, *asked):
        values = dict(sample(dataset, subject, *asked))
        if subject == "SOFR" and date(2022, 5, 10) in values:
            values[date(2022, 5, 10)] += Decimal("0.40")
        return values

    travel("2022-06-01 12:00")
    rates.serve_values(sandbox, one_wrong)
    update("nyfed", "2022-01-01")
    verify(conn)
    with tickerbook.connect() as book:
        with pytest.raises(TickerbookError, match="fixing for 2022-05-10 does not add up"):
            book.accrue("SOFR", "2022-05-02", "2022-05-20")
        assert book.accrue("SOFR", "2022-05-11", "2022-05-20").attrs["interest"] > 0
        rates.serve_sample(sandbox)
        travel("2022-06-02 12:00")
        update("nyfed")  # The day is older than those that every poll reads again.
        verify(conn)
        assert book.accrue("SOFR", "2022-05-02", "2022-05-20").attrs["interest"] > 0


def test_a_first_answer_with_its_columns_slid_is_refused(sandbox, update, rows):
    header = 'Date,"1 Mo","2 Mo","3 Mo","6 Mo","1 Yr","2 Yr","3 Yr","5 Yr","7 Yr","10 Yr","20 Yr","30 Yr"'
    sandbox.serve(TREASURY, f"{header}\n03/01/2005,2.55,2.75,3.00,3.20,3.59,3.76,4.02,4.19,4.38,4.80,,")
    with pytest.raises(UnreadError, match="slid: on 2005-03-01 it has a value for 2M"):
        update("ust_par", "2005-01-01", "2005-12-31")
    assert rows("TABLE rates.versions") == []


def test_one_years_504_leaves_a_gap_that_the_next_run_fills(publishers, travel, update, rows, conn):
    def without_2023(call):
        return Reply("Gateway Timeout", 504) if call.query["field_tdr_date_value"] == "2023" else right(call)

    right = partial(rates._treasury, sample)
    years = "SELECT DISTINCT extract(year FROM business_date)::int FROM rates.observations ORDER BY 1"
    travel("2024-03-01 19:00")
    publishers.serve(f"{TREASURY}/", without_2023)
    update("ust_real")
    asked = [call.query["field_tdr_date_value"] for call in publishers.calls]
    assert asked == sorted(asked, reverse=True)
    assert rows(years) == [(2022,), (2024,)]
    health = table_health(conn, "rates.ust_real")
    assert health.state == "degraded" and "2023-01-01" in health.note
    rates.serve_sample(publishers)
    travel("2024-03-01 20:00")
    update("ust_real")
    assert (rows(years), table_health(conn, "rates.ust_real").state) == ([(2022,), (2023,), (2024,)], "fresh")


def test_an_unread_dataset_backs_off(sandbox, travel, run, update):
    tried = []
    for tick in range(4 * 24):
        travel(datetime.fromisoformat("2022-06-06") + tick * timedelta(minutes=15))
        if "boc" in plan(run):
            tried.append(tick / 4)
            with pytest.raises(UnreadError):
                update("boc")
    assert tried == [0, 0.25, 0.5, 1, 2, 4, 8, 14, 20]


def test_fred_is_left_out_for_a_week_at_a_time_until_it_first_answers(publishers, travel, run, update, conn):
    travel("2022-06-06 19:00")
    publishers.fail(FRED, "500")
    update("fred")
    health = table_health(conn, "rates.fred")
    assert health.state == "no source" and "never answered, and is tried again on 2022-06-13" in health.note
    assert re.fullmatch(r"python-requests/[\d.]+", publishers.calls[0].headers["user-agent"])
    publishers.heal()
    travel("2022-06-12 19:00")
    assert "fred" not in plan(run)
    travel("2022-06-13 19:30")
    assert "fred" in plan(run) and update("fred").added
    publishers.fail(FRED, "500")
    with pytest.raises(UnreadError):
        update("fred")


def test_with_a_key_fred_is_asked_through_its_api(sandbox, travel, new_run, monkeypatch, rows):
    travel("2022-06-06 19:00")
    monkeypatch.setenv("FRED_API_KEY", "secret-fred-key")
    serve_fred_api(sandbox, sample)
    land_dataset(run := new_run(), fred.DATASET, fetch_dataset(run, fred.DATASET))
    assert {call.query["api_key"] for call in sandbox.calls} == {"secret-fred-key"}
    assert rows("SELECT count(DISTINCT tenor) FROM rates.observations") == [(len(fred.TENORS),)]
    assert rows("SELECT FROM ops.pulls WHERE request LIKE '%secret%'") == []
    sandbox.serve(FRED_API, Reply('{"error_message": "The value for variable api_key is not registered."}', 400))
    assert "FRED_API_KEY was refused" in fetch_dataset(run, fred.DATASET).degraded["fred"]
