"""The commands that take a directory back: `retract` and `import-history --replace`."""

from datetime import date

import pytest

from tests.keyed.vendors import serve_vendors
from tickerbook.errors import UnreadError
from tickerbook.sandbox.market import DIRECTORY, DirectoryRow

ERAS = "SELECT security_id, ticker, valid_from, valid_to FROM universe.eras ORDER BY 1, 3"
LAST_DIRECTORY = "SELECT max(pull_id) FROM ops.pulls WHERE source = 'nasdaq_directory'"


@pytest.fixture
def wrong_evening(built, evening, rows):
    """The directory of 2022-06-08 lacks Apple. Returns the eras before it."""
    evening("2022-06-07")
    before, apple = rows(ERAS), built.rows.pop("AAPL")
    evening("2022-06-08")
    built.add(apple)
    return before


def test_it_shows_first_then_retracts_and_can_be_undone(wrong_evening, cli, rows, resolve, travel):
    wrong, ((pull_id,),) = rows(ERAS), rows(LAST_DIRECTORY)
    travel("2022-06-08T20:00")
    assert str(pull_id) in cli("retract", "nasdaq_directory").stdout
    assert "--note" in cli("retract", pull_id, code=1).stderr
    asked = cli("retract", pull_id, "--note", "it lacks Apple", code=1, typed="")
    assert "AAPL" in asked.stdout and "--yes" in asked.stderr and rows(ERAS) == wrong

    cli("retract", "nasdaq_directory", "--on", "2022-06-08", "--note", "it lacks Apple", "--yes")
    assert rows(ERAS) == wrong_evening and rows("TABLE universe.delistings") == []
    assert rows("SELECT FROM ops.issues WHERE kind = 'delisting' AND closed_at IS NULL") == []
    assert resolve("AAPL", "2022-06-08") and not resolve("AAPL", "2022-06-08", "2022-06-08 19:00-04")
    assert "already retracted" in cli("retract", pull_id, "--note", "again", "--yes", code=1).stderr
    assert "it lacks Apple" in cli("retract", "--format", "csv").stdout

    cli("retract", "--undo", pull_id, "--yes")
    assert rows(ERAS) == wrong
    assert "not retracted" in cli("retract", "--undo", pull_id, "--yes", code=1).stderr


def test_a_vendor_that_repeats_a_retracted_answer_does_not_undo_that(built, sandbox, evening, cli, rows, travel):
    travel("2022-06-07T17:00")
    built.remove("AAPL")
    sandbox.serve(DIRECTORY, built.directory_file())
    evening("2022-06-07")
    cli("retract", rows(LAST_DIRECTORY)[0][0], "--note", "wrong", "--yes")
    with pytest.raises(UnreadError, match="repeats a retracted answer"):
        evening("2022-06-08")


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        (["999999"], "No answer is stored as pull 999999"),
        (["nasdaq_directori"], "nasdaq_directory"),
        (["nasdaq_directory", "--on", "2020-01-01"], "No such answer"),
        ([], "Name the answers"),
        (["nasdaq_directory"], "Nothing was changed"),
        (["1", "--on", "2020-01-01"], "go with a source"),
    ],
)
def test_bad_input_says_why(typed, message, built, cli):
    assert message in cli("retract", *typed, "--note", "x", "--yes", code=1).stderr


def test_an_archive_replaces_a_day_only_when_told_to(wrong_evening, market, cli, rows, tmp_path):
    market.archive(tmp_path / "archive", date(2022, 6, 8))
    cli("import-history", tmp_path / "archive")
    assert rows(ERAS) != wrong_evening
    ((ours,),) = rows(LAST_DIRECTORY)
    for is_first in (True, False):
        assert (f"pulls {ours}," in cli("import-history", tmp_path / "archive", "--replace").stderr) == is_first
        assert rows(ERAS) == wrong_evening
        assert rows(
            "SELECT count(*) FROM ops.retractions JOIN ops.pulls USING (pull_id) WHERE source = 'nasdaq_directory'"
        ) == [(1,)]
    assert f"tickerbook retract {rows(LAST_DIRECTORY)[0][0]}" in cli("retract", "--undo", ours, "--yes").stderr


def test_a_look_up_can_be_retracted_after_its_body_is_pruned(market, sandbox, land, evening, cli, rows):
    serve_vendors(sandbox, market)
    land("etf_universe", "equity_universe", is_build=True)
    evening("2022-08-01")
    figi = "SELECT figi FROM universe.eras WHERE ticker = 'AAPL'"
    ((pull_id,),), before = (
        rows("SELECT pull_ids[1] FROM universe.profiles WHERE ticker = 'AAPL' AND figi IS NOT NULL"),
        rows(figi),
    )
    assert rows("SELECT sha256 FROM ops.pulls WHERE pull_id = %s", pull_id) == [(None,)]
    cli("retract", pull_id, "--note", "wrong", "--yes")
    assert rows(figi) == [(None,)] != before
    cli("retract", "--undo", pull_id, "--yes")
    assert rows(figi) == before


def test_growth_lands_across_a_gap_or_once_it_has_lasted(market, land, evening, rows):
    def add(first, last):
        tickers = ("".join(chr(65 + number // 26**place % 26) for place in range(3)) for number in range(first, last))
        market.add(*(DirectoryRow(f"Z{ticker}", f"Issuer{ticker.lower()} Inc. - Warrant") for ticker in tickers))

    add(0, 1000)
    land("etf_universe", "equity_universe", is_build=True)
    add(1000, 1200)
    with pytest.raises(UnreadError, match="implausibly long"):
        evening("2022-06-07")
    evening("2022-06-08")
    add(1200, 1400)
    evening("2022-12-30")
    assert rows("SELECT count(*) FROM universe.eras WHERE is_active") == [(len(market.rows),)]
