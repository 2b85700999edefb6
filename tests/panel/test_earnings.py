"""Earnings announcements, and the panel's fields of the last one."""

import gzip
import lzma
from datetime import time

import pandas as pd
import pytest

from tests.prices.traded import days, on, stock, traded
from tickerbook.sandbox.market import DirectoryRow
from tickerbook.sandbox.submissions import SUBMISSIONS, Filer, Sent, serve_filers

FIELDS = ["last_earnings", "days_since_earnings", "earnings_return"]
FIRST, LAST = "2024-01-02", "2024-03-28"


def results(day, at):
    return Sent("8-K", on(day), "2.02,9.01", time.fromisoformat(at))


def cells(frame, ticker):
    own = frame[frame["ticker"] == ticker]
    own = own.assign(last_earnings=own["last_earnings"].astype(str), earnings_return=own["earnings_return"].round(2))
    return [
        tuple(row[field] if pd.isna(row[f"{field}_reason"]) else row[f"{field}_reason"] for field in FIELDS)
        for _, row in own.iterrows()
    ]


@pytest.fixture
def reporting(load, yahoo, sandbox, read_sec):
    filings = {
        "AM": [results("2024-02-16", "07:00")],
        "PM": [results("2024-02-16", "16:05"), Sent("8-K/A", on("2024-02-21"), "2.02")],
        "OLD": [results("2022-02-16", "07:00")],
        "FRGN": [Sent("6-K", on("2023-05-01")), Sent("6-K", on("2024-02-16"))],
    }
    for ticker in (*filings, "NONE"):
        yahoo[ticker] = traded(moves={"2024-02-16": 1.1, "2024-02-20": 0.95}, splits={"2024-02-20": 2})
    load([FIRST, LAST], *filings, "NONE")
    serve_filers(sandbox, [Filer(stock(ticker).cik, ticker, filings=own) for ticker, own in filings.items()])
    return read_sec


def test_an_announcement_counts_from_its_first_close(reporting, book):
    assert "No filer's submissions have been read" in book.panel(LAST, "listed", FIELDS).attrs["notes"][0]
    reporting("issuers", day="2024-03-29")
    frame = book.panel(days("2024-02-15", "2024-02-21"), "listed", FIELDS)
    none = ("no recent announcement",) * 3
    assert cells(frame, "AM") == [none, *(("2024-02-16", count, 0.1) for count in range(3))]
    assert cells(frame, "PM") == [none, none, *(("2024-02-16", count, -0.05) for count in range(2))]
    others = {ticker: set(cells(frame, ticker)) for ticker in ("OLD", "FRGN", "NONE")}
    assert others == {"OLD": {none}, "FRGN": {("foreign filer",) * 3}, "NONE": {("filings not read",) * 3}}


def test_days_after_the_last_reading_are_noted_and_then_null(reporting, book, travel):
    reporting("issuers", day="2024-03-06")
    travel(f"{LAST} 18:00")
    frame = book.panel(["2024-03-05", "2024-03-08", LAST], "listed", FIELDS)
    assert cells(frame, "AM") == [("2024-02-16", 11, 0.1), ("2024-02-16", 14, 0.1), ("filings not read",) * 3]
    assert "8 rows, the first of 2024-03-08, are later than their filer's filings" in frame.attrs["notes"][0]


def test_the_reads_in_python_and_as_a_command(reporting, book, cli):
    reporting("issuers", day="2024-03-29")
    (row,) = book.earnings("PM").to_dict("records")
    assert (row["announced_at"], str(row["first_close"].date())) == (pd.Timestamp("2024-02-16 21:05Z"), "2024-02-20")
    assert (len(book.earnings()), len(book.earnings(start="2024-02-17")), len(book.earnings(str(stock("PM").cik)))) == (
        3,
        1,
        1,
    )
    assert row["accession"] in cli("earnings", "pm", "--format", "csv").stdout
    assert "a foreign filer" in cli("earnings", "FRGN").stderr
    shown = cli("panel", "listed", "--on", "2024-02-21", "--fields", ",".join(FIELDS)).stdout
    assert ["AM", "2024-02-16", "2", "+10.01%"] in [line.split()[2:] for line in shown.splitlines()]


def test_the_recorded_announcements_match_the_vendors_and_none_is_early(shared, list_on, sandbox, read_sec, book, conn):
    for path in sorted((shared / "recorded").glob("*/**/CIK*.json.*z")):
        if "submissions" in path.parent.name:
            unpack = lzma.decompress if path.suffix == ".xz" else gzip.decompress
            sandbox.serve(SUBMISSIONS + path.stem, unpack(path.read_bytes()))
    key = pd.read_csv(shared / "cases/earnings-dates.csv", parse_dates=["day"]).query("doubt != 'day'")
    filers = key.drop_duplicates("ticker").itertuples()
    listed = [
        DirectoryRow(each.ticker, f"{each.ticker.title()}ward Inc. - Common Stock", cik=each.cik) for each in filers
    ]
    for day in ("2005-01-03", "2026-09-30"):
        list_on(day, *listed)
    conn.execute("DELETE FROM universe.coverage; INSERT INTO universe.coverage VALUES ('2005-01-03', '2026-09-30', 2)")
    read_sec("issuers", day="2026-09-30")
    found = book.sql("SELECT cik::int, announced_at, filed_on FROM filings.earnings")
    found["accepted_on"] = found["announced_at"].dt.tz_convert("America/New_York").dt.tz_localize(None).dt.normalize()
    matched = pd.concat(key.merge(found.assign(day=found[day])) for day in ("filed_on", "accepted_on"))
    matched = matched.drop_duplicates(["ticker", "day"])
    print(len(matched), len(key))
    assert len(matched) >= 0.97 * len(key)
    eves = matched.assign(day=matched["day"] - pd.Timedelta(days=1))
    panel = book.panel(sorted({*eves["day"], *(matched["day"] + pd.Timedelta(days=5))}), "listed", "last_earnings")
    before = eves.merge(panel, on=["ticker", "day"])
    assert len(before) == len(matched) and not (before["last_earnings"] >= before["filed_on"]).any()
    after = matched.assign(day=matched["day"] + pd.Timedelta(days=5)).merge(panel, on=["ticker", "day"])
    assert (after["last_earnings"] >= after["filed_on"]).mean() > 0.99 and "PEP" in set(after["ticker"])
