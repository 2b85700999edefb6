"""French's files as a source, the scores against them, and the console's page."""

import json
from datetime import date

import pytest

from tests.console.reading import rows_of, text_of
from tests.console.test_pages import read  # noqa: F401
from tickerbook.errors import SourceError
from tickerbook.factors.french import FILES, read_file
from tickerbook.sandbox.french import FRENCH, SampleReturns, serve_french, zipped

SPAN = ("--start", "2024-07-01")


@pytest.fixture
def french(book, sandbox):
    """His market is ours less five points a year, his HML is ours upside down, and his files end a day sooner."""
    ours = book.factors("2024-07-01")[:-1]
    days = {
        row.day.date(): SampleReturns(row.market - 0.0002, row.smb, -row.hml, row.momentum) for row in ours.itertuples()
    }
    serve_french(sandbox, days, {date(2024, 7, 31): SampleReturns(0, 0, 0, 0)})


def test_the_scores_say_what_is_as_expected_and_the_console_draws_them(french, cli, book, sandbox, read):  # noqa: F811
    assert "Nothing has been compared yet" in text_of(read("factors"), "main")
    compared = cli("factors", *SPAN, "--compare", "--format", "json")
    market, smb, hml, momentum = json.loads(compared.stdout)
    assert market["yearly_gap"] == pytest.approx(0.05, abs=0.003) and "gap is wider" in market["verdict"]
    assert smb["verdict"] == momentum["verdict"] == "as expected: 0.96 or more" and smb["tracking_error"] < 0.001
    assert hml["correlation"] < -0.999 and hml["verdict"].startswith("lower than expected")
    assert (hml["periods"], hml["priced_share"], hml["book_share"]) == (43, 1, 1)
    assert "French's files end on 2024-08-29" in compared.stderr
    sandbox.calls.clear()
    page = read("factors")
    assert [row[-1] for row in rows_of(page, "#scores")] == [each["verdict"] for each in (market, smb, hml, momentum)]
    assert len(page.select("svg.chart .line1 path")) == len(page.select("svg.chart .line2 path")) == 4
    assert not sandbox.calls
    assert set(book.compare_factors("2024-07-01", every="month")["periods"]) == {1}
    assert "Compared by month" in text_of(read("factors"), "main") and read("factors?every=day").select("svg.chart")
    assert set(book.compare_factors("2024-08-15")["verdict"]) == {"too short to judge: that takes 40 days"}


def test_the_last_good_copy_stands_in(french, cli, sandbox, monkeypatch):
    sandbox.fail(FRENCH, "500")
    assert "we have no earlier copy" in cli("factors", *SPAN, "--compare", code=1).stderr
    sandbox.heal()
    good = cli("factors", *SPAN, "--compare").stdout
    sandbox.fail(FRENCH, "html")
    stale = cli("factors", *SPAN, "--compare")
    assert stale.stdout == good and "got an HTML page), so this is our copy of 2024-08-31" in stale.stderr
    sandbox.calls.clear()
    monkeypatch.setenv("TICKERBOOK_DISABLED_SOURCES", "french")
    assert cli("factors", *SPAN, "--compare").stdout == good and not sandbox.calls


def test_his_recorded_files_are_read(recorded):
    daily, daily_momentum, monthly, monthly_momentum = (
        read_file(recorded(f"factors/{file.name}_CSV.zip"), file) for file in FILES
    )
    assert daily["market"][date(2026, 4, 30)] == pytest.approx(0.0114)
    assert daily_momentum["momentum"][date(2026, 5, 29)] == pytest.approx(-0.0168)
    assert monthly["hml"][date(1926, 7, 30)] == pytest.approx(-0.0239)
    assert max(monthly["smb"]) == max(monthly_momentum["momentum"]) == date(2025, 10, 31)


def test_a_missing_return_is_left_out_and_another_table_is_refused():
    momentum = FILES[1]
    read = read_file(zipped("x", [",Mom   ,", "20240102,-99.99,", "20240103, 1.50,", ",,"]), momentum)  # noqa: F811
    assert read == {"momentum": {date(2024, 1, 3): 0.015}}
    for lines in ([",ST_Rev", "20240103,1"], [",Mom", "20241303,1"], [",Mom", "202401,1"], [",Mom", "20240103"]):
        with pytest.raises(SourceError):
            read_file(zipped("x", lines), momentum)
