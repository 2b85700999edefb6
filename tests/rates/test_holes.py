"""Days that one series lacks while its siblings go on."""

from datetime import date, timedelta
from decimal import Decimal

import pytest

from tickerbook.core.health import area_health
from tickerbook.rates.rules.calendars import Calendar
from tickerbook.rates.rules.compounding import SOFR, Growth
from tickerbook.rates.rules.day_ranges import DayRange, bridged
from tickerbook.rates.rules.oracle import check_family
from tickerbook.rates.spec import RATES
from tickerbook.sandbox.rates import serve_values
from tickerbook.sandbox.rates_sample import sample


def span(first, last):
    return DayRange(date.fromisoformat(first), date.fromisoformat(last))


@pytest.fixture
def omitted(sandbox):
    """The days that the publishers leave out, by subject or tenor."""
    days = {}

    def values(dataset, subject, tenor, first, last):
        gone = days.get(tenor or subject)
        found = sample(dataset, subject, tenor, first, last)
        return {day: value for day, value in found.items() if not (gone and gone.holds(day))}

    serve_values(sandbox, values)
    return days


@pytest.fixture
def poll(sandbox, travel, update):
    """Polls at a moment, and returns the requests' queries."""

    def call(key, moment):
        travel(moment)
        sandbox.calls.clear()
        update(key)
        return [request.query for request in sandbox.calls]

    return call


@pytest.fixture
def days_of(rows):
    query = "SELECT business_date FROM rates.observations WHERE %s IN (subject, series) ORDER BY 1"
    return lambda name: [day for (day,) in rows(query, name)]


@pytest.fixture
def status(conn):
    return lambda key: next(line for line in area_health(conn, RATES) if line.name == f"rates.{key}")


def test_an_empty_answer_is_asked_again_though_its_sibling_was_whole(omitted, poll, days_of, status):
    compounded = ("ESTR_INDEX", "ESTR_1W", "ESTR_1M", "ESTR_3M", "ESTR_6M", "ESTR_12M")
    omitted.update(dict.fromkeys(compounded, DayRange(date.min, date.max)))
    poll("ecb_estr", "2022-02-17 12:00")
    assert "to ask again: ESTR_INDEX and 5 more for 2022-01-03 to 2022-02-16" in status("ecb_estr").note
    omitted.clear()
    poll("ecb_estr", "2022-02-18 12:00")
    assert [days_of(name)[:-1] for name in compounded] == [days_of("ESTR")] * 6
    assert (status("ecb_estr").state, "ask again" in status("ecb_estr").note) == ("fresh", False)


@pytest.mark.parametrize(
    ("first", "last", "state"),
    [
        ("2022-01-01", "2022-12-31", "stale"),
        ("2022-01-01", "2022-01-31", "fresh"),
        ("2022-01-12", "2022-01-12", "fresh"),
        ("2022-01-12", "2022-12-31", "stale"),
    ],
)
def test_a_tenor_that_came_back_short_is_filled_by_the_next_poll(omitted, poll, days_of, status, first, last, state):
    omitted["30Y"] = span(first, last)
    poll("fred", "2022-02-17 12:00")
    assert status("fred").state == state
    omitted.clear()
    poll("fred", "2022-02-17 13:00")
    assert days_of("DGS30") == days_of("DGS10")


def test_what_a_publisher_never_had_is_asked_for_less_and_less(omitted, poll, days_of):
    omitted["CORRA"] = span("2022-01-10", "2022-01-21")
    poll("boc", "2022-03-01 12:00")
    moments = ["03-01 13:00", "03-01 14:00", "03-02 14:00", "03-03 14:00", "03-07 14:00"]
    assert [len(poll("boc", f"2022-{moment}")) for moment in moments] == [2, 1, 2, 1, 1]


def test_scattered_holes_share_a_request():
    holes = [span(day, day) for day in ("1970-02-12", "1971-11-02", "1975-02-12")]
    assert bridged(holes, span("1970-01-01", "2022-01-01"), 2) == [span("1970-02-12", "1971-11-02"), holes[2]]


def test_a_subject_that_fell_behind_is_whole_as_soon_as_it_is_back(omitted, poll, days_of):
    omitted["SOFR"] = span("2022-01-12", "2022-12-31")
    for hour in (12, 13, 14):
        poll("nyfed", f"2022-02-17 {hour}:00")
    omitted.clear()
    poll("nyfed", "2022-02-17 15:00")
    assert days_of("SOFR") == days_of("TGCR")


def test_a_series_that_has_ended_is_left_alone_until_it_resumes(omitted, poll, days_of):
    omitted["SONIA"] = span("2022-01-12", "2022-12-31")
    firsts = [poll("boe", f"2022-04-01 {hour}:00")[0]["Datefrom"] for hour in (12, 13, 14)]
    assert firsts == ["02/Jan/1997", "05/Jan/2022", "21/Mar/2022"]
    omitted.clear()
    for hour in (15, 16):
        poll("boe", f"2022-04-01 {hour}:00")
    assert days_of("SONIA") == days_of("BANK_RATE")[:-1]


@pytest.mark.parametrize("read_from", [SOFR.base_day, date(2018, 4, 9)])
@pytest.mark.parametrize("fault", ["missing", "wrong"])
def test_consecutive_bad_fixings_are_one_mismatch_for_each_series(fault, read_from):
    calendar = Calendar("us_repo")
    *days, until = calendar.open_days(SOFR.base_day, date(2018, 9, 28))
    fixings = {day: Decimal("1.80") + Decimal(day.day % 3 - 1) / 100 for day in days}
    growth = Growth(fixings, until, 360)
    stored = {name: {} for name in SOFR.averages} | {
        "SOFR_INDEX": {day: round(growth.level(SOFR.base_day, 1, day), 8) for day in (*days, until)},
        "SOFR_30D": {day: growth.average(day - timedelta(days=30), day) for day in days[30:]},
    }
    bad = span("2018-06-04", "2018-06-29")
    stored["SOFR"] = {day: rate for day, rate in fixings.items() if not bad.holds(day)}
    if fault == "wrong":
        stored["SOFR"] |= {day: rate + 1 for day, rate in fixings.items() if bad.holds(day)}
    checks = check_family(SOFR, stored, calendar, [DayRange(read_from, until)])
    spoiled = ["SOFR"] * (fault == "missing") + ["SOFR_INDEX", "SOFR_30D"]
    assert [check.name for check in checks for _ in check.mismatches] == spoiled
