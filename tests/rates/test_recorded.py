"""The publishers' real histories. Exports from their web pages are served again in the layout of their APIs."""

import csv
import io
from collections import defaultdict
from datetime import date, datetime
from decimal import Decimal

import pytest

from tickerbook.core.receipts import RowCounts
from tickerbook.rates.jobs.fetch import read_unstored
from tickerbook.rates.jobs.verify import verify
from tickerbook.rates.rules.calendars import Calendar
from tickerbook.rates.rules.compounding import ESTR, SOFR, SONIA
from tickerbook.rates.rules.day_ranges import DayRange
from tickerbook.rates.rules.oracle import check_family
from tickerbook.rates.sources.registry import dataset_named
from tickerbook.sandbox.rates import serve_values
from tickerbook.sandbox.server import Reply
from tickerbook.transport.messages import Answer

EVER = DayRange(date(1990, 1, 1), date(2026, 12, 1))
EXPORTS = [
    ("nyfed/sofr_2018-04-02_2026-04-09.csv", "%m/%d/%Y", {"SOFR": 2}),
    (
        "nyfed/sofrai_2020-03-02_2026-04-10.csv",
        "%m/%d/%Y",
        dict(zip([*SOFR.averages, SOFR.index], range(13, 17), strict=True)),
    ),
    ("ecb/portal_estr_2019-10-01_2026-04-23.csv", "%Y-%m-%d", {"ESTR": 2}),
    (
        "ecb/portal_estr_index_averages_2019-10-01_2026-04-24.csv",
        "%Y-%m-%d",
        dict(zip([ESTR.index, *ESTR.averages], range(2, 8), strict=True)),
    ),
    ("boe/web_sonia_1997-01-02_2025-05-12.csv", "%d %b %y", {"SONIA": 1}),
    ("boe/web_sonia_index_2018-04-23_2025-05-13.csv", "%d %b %y", {"SONIA_INDEX": 1}),
    ("boc/corra_group_1997-08-12_2025-05-30.csv.gz", "%Y-%m-%d", {"CORRA": 1}),
]
TREASURY_FILES = {
    "daily_treasury_yield_curve": {
        **{str(year): f"reshaped_par_{year}.csv" for year in range(2022, 2026)},
        "2026": "reshaped_par_2026_to_08-21.csv",
    },
    "daily_treasury_bill_rates": {"2024": "bills_year_2024_to_11-05.csv"},
    "daily_treasury_real_yield_curve": {"2026": "real_year_2026_first_37_rows.csv"},
}


@pytest.fixture(scope="module")
def histories(recorded):
    found = defaultdict(dict)
    for name, spelling, columns in EXPORTS:
        for line in csv.reader(io.StringIO(recorded(name).decode("utf-8-sig"))):
            if line and line[0][:1].isdigit():
                day = datetime.strptime(f"{line[0]} Z", f"{spelling} %z").date()
                for subject, column in columns.items():
                    if line[column:] and line[column]:
                        found[subject][day] = Decimal(line[column])
    return {subject: dict(sorted(values.items())) for subject, values in found.items()}


@pytest.fixture
def real_publishers(sandbox, recorded, histories, travel):
    def values(dataset, subject, tenor, first, last):
        return {day: value for day, value in histories.get(subject, {}).items() if first <= day <= last}

    header, *par_lines = recorded("treasury/par_all_1990-01-02_2022-03-11.csv.gz").decode().splitlines()

    def treasury(call):
        table, year = call.query["type"], call.query["field_tdr_date_value"]
        if name := TREASURY_FILES[table].get(year):
            return Reply(recorded(f"treasury/{name}"))
        lines = [line for line in par_lines if line[6:10] == year and table == "daily_treasury_yield_curve"]
        return Reply("\n".join([header, *lines]) if lines else "")

    def fred(call):
        code = call.query["id"]
        return Reply(recorded(f"fred/{code}_2005-01-03_2026-02-20.csv") if code in ("DGS10", "DGS1MO") else "")

    travel("2026-11-02 12:00")
    serve_values(sandbox, values)
    sandbox.serve("home.treasury.gov/", treasury)
    sandbox.serve("fred.stlouisfed.org/graph/fredgraph.csv", fred)
    curve = recorded("ecb/api_yc_aaa_par_dataonly_2026-10-15_2026-10-20.csv")
    sandbox.serve("data-api.ecb.europa.eu/service/data/YC", curve)


def test_the_histories_load_through_the_dag_and_agree_with_their_publishers(
    real_publishers, run_dag, conn, rows, update
):
    assert run_dag("rates_update").failed == []
    stored = dict(rows("SELECT dataset, count(*) FROM rates.versions GROUP BY 1"))
    assert stored == {
        "ust_par": 99_292,
        "ust_real": 37 * 5,
        "ust_bills": 213 * 12,
        "nyfed": 2003 + 4 * 1526,
        "ecb_estr": 1680 + 1681 + 1676 + 1658 + 1617 + 1553 + 1425,
        "ecb_curves": 11 * 4,
        "boe": 7164 + 1782,
        "boc": 6947,
        "fred": 2 * 5287,
    }
    only_issue = "SONIA_INDEX on 2023-02-14: published as 103.25523949, but the stored fixings give 103.25523864."
    assert rows("SELECT detail FROM ops.issues") == [(only_issue,)]

    conn.execute("UPDATE ops.issues SET closed_at = opened_at")
    scores = {check.name: (check.matched, check.checked) for check in verify(conn)}
    whole = {"SOFR": 2003, "ESTR": 1680, "SONIA": 1781, "ESTR_INDEX": 1681, "DGS10": 5287, "DGS1MO": 5287}
    whole |= dict.fromkeys([SOFR.index, *SOFR.averages], 1526)
    whole |= dict(zip(ESTR.averages, (1676, 1658, 1617, 1553, 1425), strict=True))
    assert scores == {name: (count, count) for name, count in whole.items()} | {"SONIA_INDEX": (1781, 1782)}
    assert rows("SELECT count(*) FROM ops.issues") == [(1,)]

    for key in stored:
        assert update(key, start="1962-01-01") == RowCounts()


@pytest.mark.parametrize(
    ("family", "calendar", "day"),
    [
        (SOFR, "us_repo", date(2019, 3, 6)),  # Before the index was published.
        (SOFR, "us_repo", date(2021, 5, 5)),  # 0.01 %, like the days around it: the index alone would not notice.
        (SOFR, "us_repo", date(2024, 11, 29)),
        (ESTR, "target", date(2020, 6, 10)),
        (SONIA, "london", date(2024, 2, 29)),
    ],
)
def test_removing_or_changing_one_fixing_is_caught(histories, family, calendar, day):
    def mismatches(fixings):
        checks = check_family(family, histories | {family.rate: fixings}, Calendar(calendar), [EVER])
        return {check.name: {fault.day for fault in check.mismatches} - {date(2023, 2, 14)} for check in checks}

    fixings = histories[family.rate]
    assert mismatches({other: value for other, value in fixings.items() if other != day})[family.rate] == {day}
    changed = mismatches(fixings | {day: fixings[day] + Decimal("0.01")})
    assert changed[family.index] == {min(later for later in histories[family.index] if later > day)}


@pytest.mark.parametrize("day", [date(2018, 4, 2), date(2026, 4, 9)])
def test_removing_the_first_or_last_fixing_is_caught(histories, day):
    fixings = {other: value for other, value in histories["SOFR"].items() if other != day}
    checks = check_family(SOFR, histories | {"SOFR": fixings}, Calendar("us_repo"), [EVER])
    assert [fault.day for check in checks for fault in check.mismatches] == [day]


@pytest.mark.parametrize(
    ("subject", "calendar"), [("SOFR", "us_repo"), ("ESTR", "target"), ("SONIA", "london"), ("CORRA", "toronto")]
)
def test_the_calendars_give_exactly_the_days_with_a_fixing(histories, subject, calendar):
    days = list(histories[subject])
    assert Calendar(calendar).open_days(days[0], days[-1]) == days


def test_the_bond_calendar_gives_exactly_the_days_with_a_curve(recorded):
    lines = recorded("treasury/par_all_1990-01-02_2022-03-11.csv.gz").decode().splitlines()[1:]
    quoted = [line for line in lines if any(map(str.isdigit, line[10:]))]
    days = sorted(date(int(line[6:10]), int(line[:2]), int(line[3:5])) for line in quoted)
    assert Calendar("us_bond_market").open_days(days[0], days[-1]) == days


def test_the_raw_answers_are_read_whole(run, recorded):
    for key, name, count in [
        ("nyfed", "nyfed/all_2000-07-03_2000-07-07.json", 4 * 2),
        ("nyfed", "nyfed/all_2019-07-15_2019-07-19.json", 5 * 7),
        ("nyfed", "nyfed/sofrai_2026-09-28_2026-10-20.json", 16 * 4),
        ("nyfed", "nyfed/sofr_2026-09-28_2026-10-20.json", 16),
        ("ecb_estr", "ecb/api_estr_full_2026-10-30_2026-11-03.csv", 3),
        ("ecb_estr", "ecb/api_estr_dataonly_2026-09-28_2026-10-20.csv", 17),
        ("boe", "boe/api_sonia_index_2024-10.csv", 23),
        ("ust_par", "treasury/par_month_202310_to_27.csv", 19 * 13),
    ]:
        feed = read_unstored(run, dataset_named(key), EVER, Answer(recorded(name)))
        assert (feed.rows_by_day.total(), feed.unknown_columns, feed.held_subjects) == (count, set(), []), name
