"""The factors of a made-up market, against sums by hand; and what is refused or null."""

import pytest

from tests.factors.made_up import DAYS, by_hand
from tests.prices.traded import on
from tickerbook.errors import TickerbookError

FACTORS = ["market", "smb", "hml", "momentum"]


def by_day(frame):
    return frame.set_index(frame["day"].astype(str))


def test_each_day_is_as_by_hand_through_a_failure(book, monkeypatch):
    monkeypatch.setattr("tickerbook.factors.method.DAYS_AT_ONCE", 7)
    frame = book.factors("2024-07-01", "2024-07-19")
    assert list(frame.columns[:5]) == ["day", *FACTORS] and len(frame) == 14
    for row in frame.itertuples():
        formed = DAYS.index(row.day.date()) - 1
        expected = by_hand(DAYS[formed], DAYS[formed + 1], DAYS[formed - 250], DAYS[formed - 21])
        assert (row.market, row.smb, row.hml, row.momentum) == pytest.approx(expected, abs=1e-7), row.day


def test_a_month_is_held_from_one_end_to_the_next(book):
    frame = by_day(book.factors("2024-06-01", every="month"))
    assert list(frame.index) == ["2024-06-28", "2024-07-31", "2024-08-30"]
    july = by_hand(on("2024-06-28"), on("2024-07-31"), on("2023-06-30"), on("2024-05-31"))
    august = by_hand(on("2024-07-31"), on("2024-08-30"), on("2023-07-31"), on("2024-06-28"))
    assert frame[FACTORS][1:].to_numpy().ravel().tolist() == pytest.approx([*july, *august], abs=1e-7)
    assert frame["momentum_reason"].iloc[0] == "history too short: it begins on 2024-07-01"


def test_each_factor_begins_when_it_can_and_says_when_that_is(book):
    frame = by_day(book.factors())
    firsts = {"market": "2023-06-02", "smb": "2023-07-03", "hml": "2024-07-01", "momentum": "2024-05-31"}
    for factor, first in firsts.items():
        assert list(frame[factor].dropna().index) == list(frame[first:].index)
        assert set(frame[f"{factor}_reason"].dropna()) <= {f"history too short: it begins on {first}"}
    assert list(frame["smb_basis"].dropna().index) == list(frame["2023-07-03":"2024-06-28"].index)


def test_without_filings_hml_is_null_and_the_others_work(conn, cli):
    conn.execute("TRUNCATE filings.figures")
    shown = cli("factors", "--start", "2024-08-30", "--format", "csv")
    row = dict(zip(*(line.split(",") for line in shown.stdout.splitlines()), strict=True))
    assert (row["hml"], row["hml_reason"], row["smb_basis"]) == ("", "no filings are loaded", "size alone")
    assert row["market"] and row["smb"] and row["momentum"] and "run filings_build" in shown.stderr
    assert cli("factors", "--start", "2024-08-30").stdout.count("%") == 3


def test_days_without_the_prices_of_the_dead_are_refused_or_null(book, conn):
    with pytest.raises(TickerbookError, match="without bias is 2023-06-02"):
        book.factors("2023-01-01")
    dead = "SELECT series_id FROM prices.series_owners WHERE security_id = universe.resolve('DEAD', '2024-01-02')"
    conn.execute(f"DELETE FROM prices.bars WHERE series_id IN ({dead}) AND day < '2023-09-14'")
    with pytest.raises(TickerbookError, match="without bias is 2023-09-15"):
        book.factors("2023-09-14")
    conn.execute(f"DELETE FROM prices.bars WHERE series_id IN ({dead}) AND day BETWEEN '2024-04-01' AND '2024-04-30'")
    reasons = by_day(book.factors("2024-03-28", "2024-04-10"))["market_reason"].dropna()
    assert reasons.index[0] == "2024-04-02" and set(reasons) == {"too few prices in its month"}


def test_a_missed_evening_costs_only_its_own_two_returns(book, conn):
    conn.execute("DELETE FROM prices.bars WHERE day IN ('2024-06-28', '2023-07-20')")
    frame = by_day(book.factors("2024-06-27", "2024-07-31"))
    assert list(frame.index[frame[["market", "smb", "momentum"]].isna().any(axis=1)]) == ["2024-06-28", "2024-07-01"]
    assert frame["hml"]["2024-07-02":].notna().all() and frame["market_reason"]["2024-07-01"] == "too few prices"


@pytest.mark.parametrize(
    ("span", "said"),
    [
        (["--start", "2024-08-02", "--end", "2024-08-01"], "is after the end"),
        (["--start", "2031-01-01"], "loaded only until 2024-08-30"),
        (["--start", "0001-01-01"], "without bias is 2023-06-02"),
        (["--end", "2020-01-01"], "The first day that can is 2023-06-02"),
        (["--start", "2024-08-03", "--end", "2024-08-04"], "No trading day"),
    ],
)
def test_a_span_that_cannot_be_served_is_explained(url, cli, span, said):
    assert said in cli("factors", *span, code=1).stderr


def test_an_empty_warehouse_says_what_to_load(new_database, monkeypatch, cli):
    monkeypatch.setenv("TICKERBOOK_DATABASE_URL", new_database())
    assert "prices_build" in cli("factors", code=1).stderr
