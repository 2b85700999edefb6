import re
import subprocess
import sys
from datetime import date
from decimal import Decimal
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from tickerbook.errors import TickerbookError
from tickerbook.rates.jobs.plan import plan
from tickerbook.rates.kit import MONEY_MARKET, Convention, DatasetDeclaration, Feed, index_level, tenor
from tickerbook.rates.rules.day_ranges import DayRange, gaps
from tickerbook.rates.sources import nyfed
from tickerbook.rates.sources.registry import registry
from tickerbook.rates.tables.subjects import add_subject, find_subject

DAY = date(2022, 3, 1)
GUIDE = Path(__file__).resolve().parents[2] / "docs/reference/adding-a-publisher.md"


@pytest.fixture
def feed(conn):
    return Feed(nyfed.DECLARATION, DayRange(DAY, DAY), lambda identifier: find_subject(conn, identifier))


def test_tenor_labels():
    labels = {"6 Mo": "6M", "26 WEEKS": "26W", "ON": "ON", "o/n": "ON", "Overnight": "ON", "T/N": "TN", "10-yr": "10Y"}
    labels |= {"12 months": "12M", " 7d ": "7D"}
    assert {label: tenor(label) for label in labels} == labels


@pytest.mark.parametrize("label", ["1.5 Month", "1/2 Y", "0M", "1Y6M", "", "M", "-1M", "3 moons"])
def test_what_is_no_whole_tenor_is_refused(label):
    with pytest.raises(TickerbookError, match="fraction" if label[1:2] in (".", "/") else "not a tenor"):
        tenor(label)


def test_rows_that_the_feed_refuses(feed):
    for build, cause in [
        (lambda: feed.rate("SOFR", DAY, "1"), "has no convention"),
        (lambda: feed.curve("UST_PAR", DAY, {"1M": "1"}), "has no convention"),
        (lambda: feed.rate("SOFR", DAY, 1.1, convention=MONEY_MARKET), "is a float"),
        (lambda: feed.rate("SOFR", DAY, "1", convention=MONEY_MARKET, tenor="1M"), "has neither"),
        (lambda: feed.rate("UST_PAR", DAY, "1", convention=MONEY_MARKET), "a tenor or a maturity"),
        (lambda: feed.rate("SOFR", DAY, "1", convention=MONEY_MARKET, kind="zero"), "does not declare zero"),
        (lambda: feed.rate("SOFR_INDEX", DAY, "1", kind="index_level"), "Wrap"),
        (lambda: Convention("act_360", "compounded"), "periods a year"),
        (lambda: Convention("actual", "simple"), "not one of"),
    ]:
        with pytest.raises(TickerbookError, match=cause):
            build()


def test_rows_that_the_feed_builds(feed):
    level = feed.rate("SONIA_INDEX", DAY, index_level("101.10", "2018-04-23=100"))
    assert (str(level.value), level.unit, level.series.convention) == ("101.10", "index", "act_365_fixed/simple")
    points = feed.curve("UST_BILLS", DAY, {date(2022, 9, 1): "0.6", "1M": ""}, convention=MONEY_MARKET, kind="fixing")
    assert [(point.series.maturity_date, point.value) for point in points] == [(date(2022, 9, 1), Decimal("0.6"))]


def test_a_subject_is_found_by_symbol_figi_or_isin_and_cached(feed, conn):
    add_subject(conn, "tona", "interest_rate", "Tokyo overnight rate", "jpy", figi="BBG000000001")
    assert [feed.subject(name).symbol for name in ("sofr", "BBG000000001", "EU000A2X2A25")] == ["SOFR", "TONA", "ESTR"]
    conn.execute("DELETE FROM rates.subjects WHERE subject = 'TONA'")
    assert (feed.subject("BBG000000001").symbol, feed.subject("TONA"), feed.held_subjects) == ("TONA", None, ["TONA"])
    with pytest.raises(TickerbookError, match="already names the subject ESTR"):
        add_subject(conn, "EURO", "interest_rate", "Euro", "EUR", isin="EU000A2X2A25")


@pytest.mark.parametrize(
    "change", [{"terms": "x" * 2001}, {"key": "No Key"}, {"modes": ["push"]}, {"history_start": None}]
)
def test_a_wrong_declaration_is_refused(change):
    with pytest.raises(ValidationError):
        DatasetDeclaration(**dict(nyfed.DECLARATION) | change)


SPANS = st.builds(DayRange, *[st.dates(date(2022, 1, 1), date(2022, 2, 1))] * 2)


@given(SPANS, st.lists(SPANS, max_size=4))
def test_gaps_are_exactly_the_days_not_covered(whole, covered):
    def days(*spans):
        return [day for span in spans for day in range(span.first.toordinal(), span.last.toordinal() + 1)]

    assert days(*gaps(whole, covered)) == [day for day in days(whole) if day not in days(*covered)]


@pytest.fixture
def example_package(tmp_path, monkeypatch):
    """The guide's files, laid out as an installed package beside one whose entry point is broken."""
    for name, code in re.findall(r"```py\n# (\S+)\n(.*?)```", GUIDE.read_text(), re.DOTALL):
        (tmp_path / name).write_text(code)
    group, name, target = re.search(r'entry-points\."(.+)"\]\n(\w+) = "(.+)"', GUIDE.read_text()).groups()
    (info := tmp_path / "example-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: example\nVersion: 1\n")
    (info / "entry_points.txt").write_text(f"[{group}]\n{name} = {target}\nlost = no_such_module:DATASET\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    registry.cache_clear()
    yield tmp_path
    registry.cache_clear()


def test_the_guides_publisher_passes_its_own_tests(example_package):
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "--allow-hosts=127.0.0.1"]
    result = subprocess.run(command, cwd=example_package, capture_output=True, text=True, timeout=300)
    assert "8 passed" in result.stdout, result.stdout


def test_the_guides_publisher_runs_through_its_entry_point(example_package, run, sandbox, travel, update, cli, rows):
    travel("2024-01-10 12:00")
    sandbox.serve("rates.example.org", "date,rate\n2024-01-04,1.25\n2024-01-05,1.26\n")
    assert "example_bank" in plan(run)
    assert update("example_bank").added == 0
    assert rows("SELECT kind, key FROM ops.issues ORDER BY 1") == [
        ("broken_publisher", "lost"),
        ("unknown_subject", "example_bank:EXON"),
    ]
    cli("rates", "add-subject", "EXON", "--name", "Example overnight rate", "--currency", "CHF")
    assert update("example_bank").added == 2
