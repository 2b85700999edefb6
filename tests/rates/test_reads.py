import json
import uuid
from decimal import Decimal

import pandas as pd
import psycopg
import pytest

import tickerbook
from tickerbook.errors import TickerbookError
from tickerbook.rates.jobs.plan import plan
from tickerbook.rates.reads.exports import export_of
from tickerbook.rates.sources import fred, nyfed, treasury
from tickerbook.rates.tables.datasets import configure

WANTS = "SELECT subject, dataset, first_day::text, last_day::text, state FROM rates.wants ORDER BY want_id"


@pytest.fixture
def book(url, publishers, travel, update):
    """The sample from the end of May, recorded on the morning of its revisions and again in July."""
    for moment in ("2022-06-09 09:30", "2022-07-06 19:00"):
        travel(moment)
        for key in ("nyfed", "ust_par", "fred"):
            update(key, "2022-05-25")
    with tickerbook.connect(url) as opened:
        yield opened


def test_a_series_as_recorded_and_as_published(book):
    def sofr(day, **cut):
        return [str(value) for value in book.series("sofr", day, day, **cut)["value"]]

    assert sofr("2022-06-08") == ["0.79"]
    assert sofr("2022-06-08", as_of="2022-07-01") == sofr("2022-06-08", published_as_of="2022-06-09T10:00") == ["0.82"]
    assert sofr("2022-06-08", published_as_of="2022-06-09T07:59") == []
    assert sofr("2022-06-08", all_versions=True) == ["0.82", "0.79"]
    # A backfill answers for what was published, though it was not yet recorded.
    assert sofr("2022-06-21", published_as_of="2022-06-22T08:00") == sofr("2022-06-21") != []
    assert sofr("2022-06-21", as_of="2022-06-30") == []


def test_a_curve_on_a_holiday_is_the_last_published_and_says_so(book, rows):
    curve = book.curve("UST_PAR", "2022-07-04")
    assert set(curve["business_date"]) == {pd.Timestamp("2022-07-01")}
    assert " ".join(curve["tenor"]) == "1M 2M 3M 6M 1Y 2Y 3Y 5Y 7Y 10Y 20Y 30Y"
    assert curve.attrs["notes"] == [
        "2022-07-04 is not a business day: this is the last curve published, of 2022-07-01."
    ]
    assert rows("SELECT DISTINCT note IS NULL FROM rates.curve('UST_PAR', '2022-07-04')") == [(False,)]
    assert rows("SELECT DISTINCT note IS NULL FROM rates.curve('UST_PAR', '2022-07-05')") == [(True,)]
    assert set(book.curve()["business_date"]) == {pd.Timestamp("2022-07-06")}
    assert set(book.curve(day="2022-07-05", published_as_of="2022-07-05T12:00")["business_date"]) == {
        pd.Timestamp("2022-07-01")
    }
    assert book.curve(day="2022-09-01").empty  # Not an old curve in its place.
    assert rows(WANTS) == []


def test_source_priority_and_licences(book, conn, rows):
    def ten_year(**choice):
        return book.series("UST_PAR", "2022-06-01", "2022-06-01", tenor="10 Yr", **choice)

    def exported():
        return {row[0] for row in conn.execute(export_of(conn, "rates.observations").query)}

    assert list(ten_year()["dataset"]) == ["ust_par"]
    assert list(ten_year(side_by_side=True)["dataset"]) == ["ust_par", "fred"]
    assert list(ten_year(dataset="fred")["dataset"]) == ["fred"]
    assert rows("SELECT DISTINCT dataset FROM rates.preferred WHERE subject = 'UST_PAR'") == [("ust_par",)]
    configure(conn, fred.DECLARATION, "internal", priority=1)
    assert list(ten_year()["dataset"]) == ["fred"]
    assert (exported(), export_of(conn, "rates.versions").withheld) == ({"nyfed", "ust_par"}, ["fred"])

    configure(conn, fred.DECLARATION, priority=20)
    configure(conn, treasury.PAR.declaration, "off")
    assert ten_year().attrs["notes"] == ["1 of the values come from fred, not ust_par: its licence is set to off."]
    assert rows("SELECT FROM rates.versions WHERE dataset = 'ust_par'") == []
    assert (exported(), export_of(conn, "rates.versions").sources) == ({"nyfed"}, [nyfed.ATTRIBUTION])
    with pytest.raises(TickerbookError, match="set to off"):
        ten_year(dataset="ust_par")
    with pytest.raises(TickerbookError, match="not exported"):
        export_of(conn, "rates.points")


def test_an_export_chooses_by_priority_among_the_open_datasets(book, conn, rows):
    def exported():
        return {row[:-1] for row in conn.execute(export_of(conn, "rates.preferred").query)}

    assert exported() == set(rows("SELECT * FROM rates.preferred"))
    configure(conn, treasury.PAR.declaration, "internal")
    assert exported() == set(rows("SELECT * FROM rates.observations WHERE dataset IN ('fred', 'nyfed')"))


def test_a_read_files_a_want_that_the_next_run_answers_or_declines(book, run, update, rows):
    for _ in range(2):
        assert "want 1" in book.series("SOFR", "2022-03-01", "2022-03-04").attrs["notes"][0]
    book.series("SOFR", "2019-03-01", "2019-03-01")  # The sample has nothing so old.
    book.curve("UST_PAR", "1950-03-01")
    assert "nyfed" in plan(run)
    update("nyfed")
    assert rows(WANTS) == [
        ("SOFR", "nyfed", "2022-03-01", "2022-03-04", "answered"),
        ("SOFR", "nyfed", "2019-03-01", "2019-03-01", "declined"),
        ("UST_PAR", "ust_par", "1950-03-01", "1950-03-01", "declined"),
    ]
    assert rows("SELECT count(*) FROM rates.versions WHERE want_id = 1") == [(4,)]
    assert book.series("SOFR", "2022-03-01", "2022-03-04").attrs["notes"] == []
    assert "Declined: New York Fed has no SOFR" in book.series("SOFR", "2019-03-01", "2019-03-01").attrs["notes"][0]
    assert "Declined: ust_par has only 1990-01-02 to" in book.curve("UST_PAR", "1950-03-01").attrs["notes"][0]
    assert len(rows(WANTS)) == 3


def test_a_missing_tenor_or_kind_files_its_own_want(book, conn, update, rows):
    def notes(subject, **only):
        return book.series(subject, "2022-06-01", "2022-06-02", **only).attrs["notes"]

    update("ust_bills", "2022-05-25")
    conn.execute(
        """DELETE FROM rates.points p USING rates.series_keys k
           WHERE k.series_id = p.series_id AND (tenor = '10Y' OR kind = 'discount') AND business_date = '2022-06-02'"""
    )
    assert notes("UST_PAR", tenor="5Y") == notes("UST_BILLS", kind="coupon_equivalent") == []
    assert notes("UST_PAR", tenor="10 Yr")[0].startswith("No UST_PAR 10Y is stored for 2022-06-02.")
    assert "want 2" in book.curve("UST_BILLS", "2022-06-02", kind="discount").attrs["notes"][-1]
    assert notes("UST_PAR", tenor="12M")[0] == (
        "UST_PAR has no tenor 12M. Its stored tenors: 1M, 2M, 3M, 6M, 1Y, 2Y, 3Y, 5Y, 7Y, 10Y, 20Y, 30Y."
    )
    assert notes("UST_PAR", kind="zero") == [
        "UST_PAR has no kind zero. Its stored kinds: par_yield.",
        "No dataset carries UST_PAR zero.",
    ]
    with pytest.warns(UserWarning, match="UST_PAR has no tenor 12M"):
        assert book.sql("SELECT * FROM rates.series('UST_PAR', tenor => '12M')").empty
    with pytest.raises(psycopg.Error, match=r"no tenor '10 years'\. The nearest is 10Y"):
        conn.execute("SELECT * FROM rates.series('UST_PAR', tenor => '10 years')")
    update("ust_par")
    assert rows("SELECT kind, tenor, state, reason FROM rates.wants ORDER BY want_id") == [
        (None, "10Y", "answered", None),
        ("discount", None, "open", None),
        (None, "12M", "declined", "US Treasury has no UST_PAR 12M for these days"),
    ]
    assert rows("SELECT tenor FROM rates.versions WHERE want_id IS NOT NULL") == [("10Y",)]


def test_asking_for_the_newest_value_files_a_standing_want(book, travel, rows):
    travel("2022-07-07 08:30")
    book.series("SOFR", "2022-07-01")
    assert rows(WANTS) == [("SOFR", "nyfed", "2022-07-06", None, "open")]


def test_a_role_that_may_only_select_reads_and_files_nothing(book, conn, rows):
    role = f"analyst_{uuid.uuid4().hex}"
    conn.execute(f"CREATE ROLE {role} IN ROLE pg_read_all_data")
    book.conn.execute(f"SET ROLE {role}")
    found = book.series("SOFR", "2022-05-24", "2022-05-25")
    assert (len(found), found.attrs["notes"]) == (1, ["No SOFR is stored for 2022-05-24."])
    assert (len(book.curve()), len(book.datasets()), rows(WANTS)) == (12, 9, [])


def test_a_compounded_accrual_agrees_with_the_index_and_a_missing_fixing_is_refused(book, conn, rows):
    levels = book.series("SOFR_INDEX").set_index("business_date")["value"]
    growth = levels[pd.Timestamp("2022-07-01")] / levels[pd.Timestamp("2022-06-01")]
    schedule = book.accrue("SOFR", "2022-06-01", "2022-07-01")
    assert abs(schedule.attrs["interest"] - 1_000_000 * (growth - 1)) <= Decimal("0.02")
    assert book.accrue("SOFR", "2022-06-01", "2022-06-09", as_of="2022-06-10").iloc[-1]["fixing"] == Decimal("0.82")

    conn.execute("DELETE FROM rates.points WHERE business_date = '2022-06-15'")
    with pytest.raises(TickerbookError, match="without the fixing for 2022-06-15"):
        book.accrue("SOFR", "2022-06-01", "2022-07-01")
    assert rows(WANTS) == [("SOFR", "nyfed", "2022-06-15", "2022-06-15", "open")]
    assert list(book.accrue("SOFR", "2022-06-14", "2022-06-16", closed_days=["2022-06-15"])["days"]) == [2]


def test_a_wrong_request_names_its_cause(book):
    for read, cause in [
        (lambda: book.series("LIBOR"), "no subject 'LIBOR'"),
        (lambda: book.series("SOFR", tenor="1M"), "not a curve"),
        (lambda: book.series("UST_PAR", tenor="1.5M"), "fraction"),
        (lambda: book.series("SOFR", "2022-06-02", "2022-06-01"), "before the start"),
        (lambda: book.series("SOFR", dataset="fred"), "does not carry SOFR"),
        (lambda: book.series("SOFR", kind="spot"), "no kind"),
        (lambda: book.curve("SOFR"), "not a curve"),
        (lambda: book.accrue("SOFR_30D", "2022-06-01", "2022-07-01"), "not an overnight rate"),
        (lambda: book.accrue("SOFR", "2022-06-01", "2022-07-01", notional="1,5"), "plain number"),
        (lambda: book.accrue("SOFR", "2022-06-01", "2022-08-01"), "without the fixing for 2022-07-06"),
    ]:
        with pytest.raises(TickerbookError, match=cause):
            read()


@pytest.mark.parametrize(
    ("subject", "only", "nearest"),
    [
        ("SOFT", {}, "SOFR"),
        ("sofr_indx", {}, "SOFR_INDEX"),
        ("UST-PAR", {}, "UST_PAR"),
        ("UST_PAR", {"kind": "par"}, "par_yield"),
        ("UST_PAR", {"dataset": "frd"}, "fred"),
    ],
)
def test_a_mistyped_name_is_an_error_that_names_the_nearest(subject, only, nearest, book, conn, rows):
    arguments = "".join(f", {name} => '{value}'" for name, value in only.items())
    for read in ("series", "curve"):
        with pytest.raises(TickerbookError, match=rf"The nearest is {nearest}\."):
            getattr(book, read)(subject, **only)
        with pytest.raises(psycopg.Error, match=rf"The nearest is {nearest}\."):
            conn.execute(f"SELECT * FROM rates.{read}('{subject}', '1950-01-03'{arguments})")
    assert rows(WANTS) == []


def test_before_any_load_only_a_mistyped_name_is_an_error(url, conn, rows):
    for read in (
        "rates.series('SOFT')",
        "rates.curve('UST')",
        "rates.preferred WHERE subject = rates.subject_named('X')",
    ):
        with pytest.raises(psycopg.Error, match="There is no subject"):
            conn.execute(f"SELECT * FROM {read}")
    assert rows("SELECT FROM rates.series('ust_par', tenor => '10Y')") == []


def test_a_dataset_that_is_not_loaded_yet_is_no_typo(url, publishers, travel, update):
    travel("2022-06-09 09:30")
    update("ust_par", "2022-06-01")
    with tickerbook.connect(url) as book:
        for found in (book.series("UST_PAR", "2022-06-01", dataset="fred"), book.curve(dataset="fred")):
            assert found.empty and "will ask for it" in found.attrs["notes"][-1]


def test_several_subjects_as_floats(book):
    days = ("2022-06-06", "2022-06-07")
    found = book.series(["sofr", "UST_PAR", "EFFR", "SOFR"], *days, tenor="10Y", floats=True)
    assert list(found.subject) == ["SOFR", "UST_PAR", "EFFR"] * 2
    assert set(found[["value", "volume", "percentile_5"]].dtypes.astype(str)) == {"float64"}
    assert list(found[found.subject == "SOFR"].value) == list(map(float, book.series("SOFR", *days).value))
    assert len(found[found.business_date == "2022-06-06"]) == 3 and len(found.attrs["sources"]) == 2
    assert book.curve(floats=True).value.dtype == "float64"


def test_a_curves_history_has_its_tenors_across_in_order(book, update, cli):
    history = book.curve_history("UST_PAR", "2022-06-01", "2022-06-30")
    assert " ".join(history.columns) == "1M 2M 3M 6M 1Y 2Y 3Y 5Y 7Y 10Y 20Y 30Y"
    assert (len(history), history.index.dtype, set(history.dtypes.astype(str))) == (21, "datetime64[us]", {"float64"})
    assert list(history.loc["2022-06-06"]) == list(book.curve("UST_PAR", "2022-06-06", floats=True).value)
    assert book.curve_history(floats=False).loc["2022-06-06", "10Y"] == book.curve(day="2022-06-06").value[9]
    assert book.curve_history("UST_REAL").index.dtype == "datetime64[us]"
    update("ust_bills", "2022-05-25")
    with pytest.raises(TickerbookError, match="kinds coupon_equivalent and discount"):
        book.curve_history("UST_BILLS")
    printed = cli("rates", "curve-history", "UST_BILLS", "--kind", "discount", "--format", "csv").stdout
    assert printed.startswith("business_date,4W,8W,13W,26W,52W\n2022-05-25,")


def test_the_command_line(book, cli):
    curve = cli("rates", "curve", "--on", "2022-07-04", "--format", "json")
    assert {point["business_date"] for point in json.loads(curve.stdout)} == {"2022-07-01"}
    assert "not a business day" in curve.stderr and "Department of the Treasury" in curve.stderr
    series = cli("rates", "series", "SOFR", "--start", "2022-06-08", "--end", "2022-06-08", "--all-versions")
    assert [line.split()[2] for line in series.stdout.splitlines()] == ["value", "0.82", "0.79"]
    accrual = cli("rates", "accrue", "SOFR", "--start", "2022-06-08", "--end", "2022-06-09", "--spread", "2.81")
    assert accrual.stdout.split()[-2:] == ["100.00", "100.00"]
    one_day = ("rates", "accrue", "SOFR", "--start", "2022-06-08", "--end", "2022-06-09")
    assert cli(*one_day, "--spread", "281bp", "--notional", "25,000,000").stdout.split()[-1] == "2500.00"
    assert "25bp or 25%" in cli(*one_day, "--spread", "25", code=1).stderr
    both = cli("rates", "series", "SOFR", "EFFR", "--start", "2022-06-08", "--end", "2022-06-08").stdout
    assert [line.split()[0] for line in both.splitlines()] == ["subject", "SOFR", "EFFR"]
    assert "will ask for it" in cli("rates", "series", "CORRA", code=1).stderr
    assert "SOFR_INDEX,nyfed,27,27," in cli("rates", "verify", "--check", "--format", "csv").stdout
    cli("rates", "configure", "ecb", "--licence", "off")
    listing = cli("rates", "datasets").stdout
    assert listing.count(" off ") == 2 and "DTCC Solutions LLC" in listing
