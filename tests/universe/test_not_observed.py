"""Days that no directory speaks for, and reads with no day."""

import json
from datetime import UTC, date, datetime

import pandas as pd
import psycopg
import pytest

import tickerbook
from tickerbook import clock
from tickerbook.days import as_day
from tickerbook.universe.history.importing import import_history

LAST_ANSWERED, FIRST_UNANSWERED = "2022-06-21", "2022-06-22"


@pytest.fixture
def book(built, evening):
    """The last directory is of Tuesday 2022-06-07, the day on which FB became META."""
    built.rename("FB", "META")
    evening("2022-06-07")
    with tickerbook.connect() as book:
        yield book


def test_the_last_directory_answers_for_14_days_and_no_more(book, resolve, rows, cli):
    answers = book.resolve(["AAPL", "AAPL", "FB", "NOPE"], [LAST_ANSWERED, FIRST_UNANSWERED, *["2062-06-08"] * 2])
    assert answers["security_id"][0] == resolve("AAPL", LAST_ANSWERED) == resolve("AAPL", "2022-06-07")
    assert answers["security_id"][1:].isna().all()
    assert list(answers["reason"][1:]) == ["not observed"] * 3
    assert resolve("AAPL", FIRST_UNANSWERED) is None
    assert "TWTR" in set(book.listed(LAST_ANSWERED)["ticker"])
    why = "2022-06-22 is not observed: the last directory is of 2022-06-07"
    with pytest.raises(psycopg.errors.RaiseException, match=why):
        rows("SELECT * FROM universe.listed_on(%s)", FIRST_UNANSWERED)
    for read in (book.listed, lambda on: book.history("AAPL", on)):
        with pytest.raises(tickerbook.TickerbookError, match=why):
            read(FIRST_UNANSWERED)
    assert why in cli("listed", "--on", FIRST_UNANSWERED, code=1).stderr
    assert why in cli("history", "AAPL", "--on", FIRST_UNANSWERED, code=1).stderr
    with pytest.raises(tickerbook.TickerbookError, match="before coverage"):
        book.history("AAPL", "2021-06-01")


def test_a_read_with_no_day_answers_as_last_observed_and_says_when(book, resolve, travel, cli, recwarn):
    travel(f"{LAST_ANSWERED}T12:00")
    assert book.resolve("META")["day"][0] == pd.Timestamp("2022-06-07")
    assert [str(warning.message) for warning in recwarn] == []
    travel("2024-06-28T12:00")
    said = "As last observed, on 2022-06-07"
    with pytest.warns(UserWarning, match=said):
        assert book.resolve("META")["security_id"][0] == resolve("META", "2022-06-07")
    with pytest.warns(UserWarning, match=said):
        assert set(pd.to_datetime(book.listed()["day"])) == {pd.Timestamp("2022-06-07")}
    with pytest.warns(UserWarning, match=said):
        assert list(book.history("META")["ticker"]) == ["FB", "META"]
    shown = cli("listed", "--format", "json")
    assert said in shown.stderr
    assert "TWTR" in {row["ticker"] for row in json.loads(shown.stdout)}
    assert said in cli("history", "META").stderr


def test_a_later_directory_changes_no_answer_of_an_earlier_moment(book, built, resolve, evening, travel):
    def answers(known_at):
        days = ["2022-06-07", LAST_ANSWERED, FIRST_UNANSWERED, "2022-07-01"]
        frame = book.resolve("AAPL", days, known_at=known_at)
        assert [resolve("AAPL", day, known_at) for day in days] == [
            None if pd.isna(i) else i for i in frame.security_id
        ]
        return list(frame["reason"].astype(object).fillna("found"))

    travel("2022-07-05T12:00")
    then, given = clock.now(), answers(None)
    evening("2022-07-05")
    assert answers(then) == given == ["found", "found", "not observed", "not observed"]
    assert answers(None) == answers(clock.now()) == ["found"] * 4
    assert book.resolve("FB", known_at="2022-06-06")["day"][0] == pd.Timestamp("2022-06-06")


def test_an_imported_day_is_observed_from_its_end(market, run, rows, travel, tmp_path):
    travel("2023-01-03T12:00")
    for day in (date(2022, 6, 6), date(2022, 7, 6)):
        market.archive(tmp_path, day)
    import_history(run, tmp_path)
    moments = [clock.end_of(date(2022, 7, day)) for day in (5, 6)]
    assert [rows("SELECT universe.last_observed(%s)::text", at)[0][0] for at in moments] == ["2022-06-06", "2022-07-06"]


@pytest.mark.parametrize(
    "days",
    [
        *(pd.to_datetime(["2022-06-06", "2022-06-07", None]).tz_localize(zone) for zone in ("UTC", "Asia/Tokyo")),
        ["2022-06-06T00:00:00Z", "2022-06-07T00:00:00Z", None],
        ["2022-06-06T00:00:00+00:00", "2022-06-07T00:00:00+01:00", None],
        [date(2022, 6, 6), datetime(2022, 6, 7, tzinfo=UTC), None],
        # Beside another time of day, midnight is a moment too: 20:00 of the day before in New York.
        pd.to_datetime(["2022-06-07 00:00", "2022-06-07 14:30", None], utc=True),
        ["2022-06-07T00:00:00+00:00", "2022-06-07T15:30:00+01:00", None],
    ],
)
def test_timestamps_that_are_all_midnight_are_days(book, resolve, days):
    answers = book.resolve(["FB", "META", "META"], days)
    assert list(answers["security_id"][:2]) == [resolve("FB", "2022-06-06")] * 2
    assert answers["reason"][2] == "no date"


def test_one_midnight_is_a_day_too(book):
    midnight = pd.Timestamp("2022-06-07", tz="UTC")
    assert (as_day(midnight), as_day(midnight + pd.Timedelta(hours=1))) == (date(2022, 6, 7), date(2022, 6, 6))
    assert book.resolve("META", midnight)["reason"].isna().all()
    assert "META" in set(book.listed(midnight)["ticker"])
