import json
import re
from datetime import date

import pytest

from tickerbook.financials.sources.timeseries import CODES
from tickerbook.sandbox.yahoo import TIMESERIES, point

FREQUENCIES = {"12M": "annual", "3M": "quarterly", "TTM": "trailing"}


def recorded_values(entries):
    items = {code: item for item, code in CODES.items()}
    for entry in entries:
        name = entry["meta"]["type"][0]
        for stated in filter(None, entry.get(name, [])):
            code = re.fullmatch(r"(EQ\w{3})_(\w+)", name)
            metric = FREQUENCIES[code[2]] + items.get(code[1], code[1]) if code else name
            raw = (stated.get("reportedValue") or stated["restatedValue"])["raw"]
            yield metric, date.fromisoformat(stated["asOfDate"]), raw, stated["currencyCode"]


def test_every_value_of_every_recording_is_stored_exactly(shared, recorded, yahoo, sandbox, load, conn, rows):
    yahoo.add("MSFT")
    total = 0
    for path in sorted((shared / "recorded/yahoo").glob("ts_*")):
        body = recorded(f"yahoo/{path.name}")
        entries = json.loads(body)["timeseries"]["result"]
        ticker = entries[0]["meta"]["symbol"][0]
        sandbox.serve(TIMESERIES + ticker, body)
        conn.execute("DELETE FROM finance.figures; DELETE FROM finance.fetches")
        expected = sorted(recorded_values(entries))
        tally = load(ticker)
        query = "SELECT metric, report_date, value, currency FROM finance.{} WHERE ticker = %s"
        assert sorted(rows(query.format("versions"), ticker)) == expected, path.name
        proved = [(*figure, "CNY" if ticker == "BABA" else label) for *figure, label in expected]
        assert sorted(rows(query.format("statements"), ticker)) == proved, path.name
        assert (tally.with_data, tally.empty) == ((1, 0) if expected else (0, 1)), path.name
        unasked = rows("SELECT metric FROM finance.statements WHERE statement IS NULL")
        assert "v2codes" in path.name or not unasked
        total += len(expected)
    assert total > 5000


def test_recordings_of_one_company_over_the_years_show_no_split(shared, recorded, sandbox, load, rows):
    paths = [path for path in (shared / "recorded/yahoo").glob("ts_*_20*") if "empty" not in path.name]
    for path in sorted(paths, key=lambda path: re.search(r"_(20[\d-]+)", path.name)[1]):
        body = recorded(f"yahoo/{path.name}")
        ticker = json.loads(body)["timeseries"]["result"][0]["meta"]["symbol"][0]
        sandbox.serve(TIMESERIES + ticker, body)
        load(ticker)
    assert rows("SELECT DISTINCT split_factor, currency IS NULL FROM finance.statements") == [(1, False)]
    assert rows("SELECT FROM finance.versions WHERE version > 1")


@pytest.mark.parametrize("ratio", [4, 1 / 20])
def test_a_split_of_each_recorded_company_reaches_its_oldest_period(ratio, shared, recorded, yahoo, load, conn, rows):
    """Yahoo's next answer is made from the recording: without its oldest periods, restated, and rounded again."""
    tried = 0
    for path in sorted((shared / "recorded/yahoo").glob("ts_*")):
        figures = list(recorded_values(json.loads(recorded(f"yahoo/{path.name}"))["timeseries"]["result"]))
        periods = sorted({day for metric, day, *_ in figures if metric.endswith("DilutedEPS")})
        if len(periods) < 3:
            continue
        tried += 1
        conn.execute("DELETE FROM finance.figures; DELETE FROM finance.fetches")
        before, after, expected = {}, {}, {}
        for metric, day, value, currency in figures:
            is_count = re.search("AverageShares|ShareIssued|(Ordinary|Treasury)SharesNumber", metric)
            expected[metric, day] = value * (ratio if is_count else 1 / ratio if "EPS" in metric else 1)
            before.setdefault(metric, []).append(point(day, value, currency))
            if day > periods[0]:
                after.setdefault(metric, []).append(point(day, round(expected[metric, day], 2), currency))
        for yahoo["X"] in (before, after):
            load("X")
        served = {
            (metric, day): value
            for metric, day, value in rows("SELECT metric, report_date, value FROM finance.statements")
        }
        assert served == pytest.approx(expected, abs=0.0051), path.name
    assert tried >= 10
