"""Yahoo's real answers through `load-prices`, with the screener's before or after them."""

import csv
import json
import lzma
from collections import Counter
from dataclasses import replace

import pytest

from tests.prices.traded import on, stock
from tickerbook import clock
from tickerbook.errors import SourceError
from tickerbook.prices.sources.eodhd_history import read_history
from tickerbook.prices.sources.quotes import read_bulk, read_quotes
from tickerbook.prices.sources.yahoo_chart import read_chart
from tickerbook.sandbox.prices import CHART, stamp
from tickerbook.sandbox.screener import serve_archive
from tickerbook.sandbox.server import Reply
from tickerbook.sandbox.story import trading_days
from tickerbook.warehouse.pulls import Pull

CHARTS = {
    **{
        "AAPL": "AAPL_1980_2023-09",
        "MSFT": "MSFT_1986_2025-03",
        "O": "O_1994_2025-03",
        "SPY": "SPY_5y_2026-03_open_market",
    },
    **{"GOOGL": "GOOGL_2019_2023_asked_2024-04", "TSLA": "TSLA_2010_2021-06", "NVDA": "NVDA_2019_2023_asked_2024-05"},
    **{ticker: f"{ticker}_5y_2024-07" for ticker in ("ABEO", "ACP", "ACIC", "ACHR", "AA")},
    **{"CRVO": "CRVO_2019_2023_asked_2024-04", "LENZ": "LENZ_2021_2023_asked_2024-04"},
}
LATER = {"TSLA": "TSLA_2019_2023_asked_2024-05", "NVDA": "NVDA_1y_2024-08"}
RENAMES = [
    ("2021-09-17", "ACIC", "ACHR"),
    ("2023-08-15", "UIHC", "ACIC"),
    ("2023-08-17", "DFFN", "CRVO"),
    ("2024-03-22", "GRPH", "LENZ"),
]
HIDE_A_LATER_SPLIT = ("IBM", "MRK")
EXPLAINED = {
    ("CRVO", "2023-08-17", "close"),
    ("O", "2011-12-29", "dividend"),
    ("O", "2017-10-31", "total"),
    ("AAPL", "2017-10-31", "total"),
}


@pytest.fixture
def body(shared):
    def read(name):
        (path,) = (shared / "recorded/prices").glob(f"{name}.json*")
        return lzma.decompress(path.read_bytes()) if path.suffix == ".xz" else path.read_bytes()

    return read


@pytest.fixture
def load(sandbox, body, cli):
    def of(code=0, **names):
        for ticker, name in names.items():
            sandbox.serve(CHART + ticker, body(f"chart_{name}") if isinstance(name, str) else name)
        return cli("load-prices", "--tickers", ",".join(names), code=code)

    return of


def list_the_renames(list_on):
    held = {ticker: stock(ticker) for ticker in (*CHARTS.keys() - {"ACHR", "CRVO", "LENZ"}, "UIHC", "DFFN", "GRPH")}
    list_on("2021-01-29", *held.values())
    for day, old, new in RENAMES:
        list_on(trading_days(on("2021-01-29"), on(day))[-2], *held.values())
        held[new] = replace(held.pop(old), ticker=new)
        list_on(day, *held.values())
    list_on("2026-03-25", *held.values())


def stored_value(rows, ticker, day, field):
    # The key goes back before the first directory, when each ticker had the holder that it has in that one.
    ((holder,),) = rows("SELECT universe.resolve(%s, greatest(%s::date, '2021-01-29'))", ticker, day)
    if field == "close":
        found = rows("SELECT close FROM prices.daily WHERE (security_id, day) = (%s, %s)", holder, day)
    elif field.startswith("total"):
        query = """SELECT exp(sum(ln(1 + coalesce(total_return, 'NaN')))) FROM prices.returns WHERE security_id = %s
                   AND day > %s AND day <= %s"""
        found = rows(query, holder, field[-10:], day)
    else:
        found = rows(
            "SELECT value FROM prices.actions WHERE (security_id, ex_date, kind) = (%s, %s, %s)", holder, day, field
        )
    return found[0][0] if found else None


@pytest.fixture
def load_screener(screener, sandbox, run_dag):
    serve_archive(sandbox, screener)
    return lambda: run_dag("prices_build").failed


@pytest.mark.parametrize("first", ["screener", "charts"])
@pytest.mark.long
def test_the_recordings_agree_with_the_key(first, shared, list_on, load, load_screener, rows, doubts):
    """The charts' own bars count, so the screener changes no answer, whichever comes first."""
    list_the_renames(list_on)
    if first == "screener":
        assert not load_screener()
    load(**CHARTS)
    assert not load_screener()
    closes = set(rows("SELECT security_id, day, close FROM prices.daily WHERE source = 'yahoo'"))
    load(**LATER)
    # Two splits later, none has changed.
    assert closes < set(rows("SELECT security_id, day, close FROM prices.daily WHERE source = 'yahoo'"))
    misses, tally = set(), Counter()
    with (shared / "cases/prices.csv").open() as file:
        for row in (row for row in csv.DictReader(file) if row["ticker"] not in HIDE_A_LATER_SPLIT):
            wanted, found = float(row["value"]), stored_value(rows, row["ticker"], row["day"], row["field"])
            slack = {"close": max(0.01, wanted / 1000), "dividend": 0.001}.get(row["field"], wanted / 1000)
            tally[agrees := found is not None and abs(found - wanted) <= slack + 1e-9] += 1
            misses |= set() if agrees else {(row["ticker"], row["day"], row["field"].partition("_")[0])}
    print(tally, rows("SELECT reason, count(*) FROM prices.returns GROUP BY 1"), doubts())
    assert misses == EXPLAINED and doubts() == []
    held_then = "SELECT close FROM prices.daily WHERE day = '2021-02-17' AND security_id = universe.resolve(%s, %s)"
    assert rows(held_then, "ACIC", "2021-02-17") == rows(held_then, "ACHR", "2026-03-25") == [(16.10,)]
    assert rows("SELECT ticker, day::text FROM prices.last_bars WHERE ticker IN ('NVDA', 'SPY') ORDER BY 1") == [
        ("NVDA", "2024-08-09"),  # Each answer came while the market was open on the day after.
        ("SPY", "2026-03-23"),
    ]


@pytest.mark.parametrize("is_listed", [True, False])
@pytest.mark.parametrize("is_first", [True, False])
def test_lenz_with_its_older_bars_unadjusted_gives_no_false_return(
    list_on, load, body, rows, doubts, is_listed, is_first
):
    list_on("2024-04-29", "LENZ")
    if not is_first:
        load(LENZ=CHARTS["LENZ"])
    answer = json.loads(body(f"chart_{CHARTS['LENZ']}"))
    (result,), days = answer["chart"]["result"], trading_days(on("2024-01-02"), on("2024-04-26"))
    result["timestamp"] += map(stamp, days)
    for name, column in result["indicators"]["quote"][0].items():
        column += [column[-1] * (7 if day >= on("2024-03-22") and name != "volume" else 1) for day in days]
    result["events"] = (
        {"splits": {"1": {"date": stamp(on("2024-03-22")), "numerator": 1, "denominator": 7}}} if is_listed else {}
    )
    load(LENZ=Reply(json.dumps(answer)))
    assert rows("SELECT max(abs(total_return)) < 0.6 FROM prices.returns") == [(True,)]
    assert rows("SELECT total_return, reason IS NULL FROM prices.returns WHERE day = '2024-03-22'") == [(None, False)]
    assert rows("SELECT close FROM prices.daily WHERE day = '2021-07-12'") in (
        [(25.75,)],
        [] if is_first and is_listed else None,
    )
    assert len(doubts()) == 1


def test_six_keeps_its_bar_after_the_404_and_stubs_are_empty(list_on, load, body, series):
    list_on("2021-11-19", "SIX", "BEKE", "TSL")
    load(SIX="SIX_alive")
    said = load(
        code=1, SIX=Reply(body("error_404_SIX"), 404), BEKE=Reply(body("error_400_BEKE"), 400), TSL="stub_TSL_2021-05"
    ).stderr
    assert list(series("SIX")) == ["2020-01-02"] and "3 empty" in said


def test_quotes_and_eodhds_answers(body):
    def pull(body):
        return Pull(1, "", "VFINX", clock.today(), clock.now(), body)

    quote = read_quotes(pull(body("quote_AAPL-MSFT_2026-05")))["AAPL"]
    assert (quote.bar["close"][0], quote.bar["volume"][0], quote.previous_close) == (312.06, 56454230, 312.51)
    assert read_bulk(pull(body("eodhd_bulk_AAPL")))["AAPL"].bar["close"][0] == 141.86
    served = read_history(
        pull(b"[%b, %b, %b]" % tuple(map(body, ("eodhd_eod_MCD", "eodhd_splits_AAPL", "eodhd_div_MCD"))))
    )
    assert served.bars["close"][0] == 264.33 and {1.38, 4} <= {action.value for action in served.actions.values()}
    with pytest.raises(SourceError, match="dataGranularity is 3mo"):
        read_chart(pull(body("chart_VFINX_max_2025-10")))
