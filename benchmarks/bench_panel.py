"""A panel beside reading the same tables into pandas and joining them with `merge_asof`."""

import io
import multiprocessing
import random
import time
import warnings
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from datetime import date, timedelta
from unittest import mock

import numpy as np
import pandas as pd
import psycopg

import tickerbook
from benchmarks.bench_prices import listing, tickers
from benchmarks.harness import Result, peak_mb, seconds
from benchmarks.recorded_market import recorded_2022
from tests.filings.reports import CASH_FLOW, COVER, INCOME, REVENUE, quarter, report, to_date
from tickerbook.core.run import Run, start_run
from tickerbook.filings.jobs.build import build_all
from tickerbook.panel.calendar import period_ends
from tickerbook.prices.jobs.charts import load_due_charts
from tickerbook.sandbox.filings import ZIP, SampleReport, company_facts, zipped
from tickerbook.sandbox.server import Sandbox
from tickerbook.settings import Settings
from tickerbook.universe.members.history import MembershipFiles
from tickerbook.universe.members.importing import MemberImportOptions, import_members
from tickerbook.universe.members.rules import MemberSpell

SECURITIES, MONTHS = 3_000, 120
THIRTY = [
    "AAPL",
    "AMGN",
    "AXP",
    "BA",
    "CAT",
    "CRM",
    "CSCO",
    "CVX",
    "DIS",
    "DOW",
    "GS",
    "HD",
    "HON",
    "IBM",
    "INTC",
    "JNJ",
    "JPM",
    "KO",
    "MCD",
    "MMM",
    "MRK",
    "MSFT",
    "NKE",
    "PG",
    "TRV",
    "UNH",
    "V",
    "VZ",
    "WBA",
    "WMT",
]  # The Dow's members of 2022.
# Field, item and frequency.
FILED = [
    ("revenue_quarterly", "revenue", "quarterly"),
    ("operating_cash_flow_annual", "operating_cash_flow", "annual"),
    ("total_assets", "total_assets", "quarterly"),
    ("equity", "equity", "quarterly"),
]
FIELDS = ["close", "market_value", "return_12m", "forward_return_1m", "net_income_ttm", "revenue_ttm"]
FIELDS += [field for field, _, _ in FILED]


def measure() -> Iterator[Result]:
    warnings.simplefilter("ignore", UserWarning)
    with (
        listing(SECURITIES, "generated") as run,
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as apart,
    ):
        apart.submit(int).result()  # It starts now, since a child's peak memory counts what its parent held.
        fill(run)
        with tickerbook.connect() as book:
            yield compare(book)
        yield apart.submit(memory).result()
    yield from on_the_recorded_market()


def compare(book) -> Result:
    months, answers = pd.DatetimeIndex(period_ends(date(2014, 12, 1), None, "month")).as_unit("us"), {}
    days = months[12:-1]
    assert len(days) == MONTHS
    ours = min(seconds(lambda: answers.update(ours=book.panel(days, "generated", FIELDS))) for _ in range(2))
    theirs = min(seconds(lambda: answers.update(theirs=by_hand(book, months))) for _ in range(2))
    found, expected = (answers[side].sort_values(["day", "security_id"])[FIELDS].to_numpy() for side in answers)
    assert found.shape == (MONTHS * SECURITIES, 10) and not np.isnan(found).any()
    np.testing.assert_allclose(found, expected, rtol=1e-9, atol=1e-9)
    method = f"{ours:.1f} s against {theirs:.1f} s, with equal answers in {len(found):,} rows; best of two"
    return Result("A panel's speed, over COPY and merge_asof", theirs / ours, at_least=3, method=method)


def memory() -> Result:
    """In a process of its own, whose peak is this panel's."""
    warnings.simplefilter("ignore", UserWarning)
    with tickerbook.connect() as book:
        frame = book.panel(period_ends(date(2021, 2, 1), None, "day")[:1200], "generated", FIELDS)
    peak, size = peak_mb(), frame.memory_usage(deep=True).sum() / 2**20
    method = f"{peak:,.0f} MB for the whole process, and {size:,.0f} MB for {len(frame):,} rows"
    return Result("Peak memory, over the frame", peak / size, at_most=2, method=method)


def on_the_recorded_market() -> Iterator[Result]:
    with recorded_2022() as run, tickerbook.connect() as book:
        spells = [MemberSpell(ticker, "", date(2022, 1, 3)) for ticker in THIRTY]
        import_members(
            run, "thirty", MembershipFiles(spells), MemberImportOptions(through=date(2022, 12, 30), force=True)
        )
        run.conn.execute("VACUUM ANALYZE")
        for field in ("close", "forward_return_1m"):
            few, whole = (server_seconds(book, "2022-06-30", universe, field) for universe in ("thirty", "listed"))
            method = f"{few * 1000:.0f} ms against {whole * 1000:.0f} ms; best of five"
            yield Result(
                f"The server's time for 30 stocks' {field}, over all's", few / whole, at_most=0.1, method=method
            )
        days, fields = period_ends(date(2022, 1, 1), date(2022, 12, 31), "day"), "close market_value forward_return_1d"
        took = seconds(lambda: book.panel(days, "listed", fields))
        yield Result("Seconds for each day of 2022 and all stocks", took, method=f"The fields are {fields}")


def server_seconds(book, *asked) -> float:
    """What a panel waits for its queries. A panel of one day has one piece, so no two waits overlap."""
    waits, execute = [], psycopg.Cursor.execute

    def timed(*args, **options):
        started = time.perf_counter()
        cursor = execute(*args, **options)
        waits[-1] += time.perf_counter() - started
        return cursor

    with mock.patch.object(psycopg.Cursor, "execute", timed):
        for _ in range(5):
            waits.append(0)
            book.panel(*asked)
    return min(waits)


def fill(run: Run) -> None:
    load_due_charts(run, 3600)
    spells = [MemberSpell(ticker, "", date(2015, 1, 2)) for ticker in tickers(SECURITIES)]
    import_members(
        run, "generated", MembershipFiles(spells), MemberImportOptions(through=date(2025, 12, 31), force=True)
    )
    with Sandbox() as sec, mock.patch.dict("os.environ", TICKERBOOK_SOURCES_URL=sec.url):
        sec.serve(ZIP, zipped({cik: company_facts(cik, reports_of(cik)) for cik in range(1, SECURITIES + 1)}))
        with start_run("benchmark", Settings(), run.url) as loading:
            build_all(loading)
    run.conn.execute("VACUUM ANALYZE")


def reports_of(cik: int) -> Iterator[SampleReport]:
    """None restates another, since `merge_asof` alone would then take an old period for the latest."""
    chance = random.Random(cik)
    for year in range(2013, 2026):
        for number in range(1, 5):
            period, size = quarter(year, number), chance.randint(100, 999) * 1e6
            filed_on = date.fromisoformat(period[1]) + timedelta(days=chance.randint(25, 44))
            values = {
                period: {REVENUE: size, INCOME: size / 8},
                period[1]: {
                    "Assets": 5 * size,
                    "LiabilitiesAndStockholdersEquity": 5 * size,
                    "StockholdersEquity": size,
                },
                str(filed_on - timedelta(days=4)): {COVER: size / 10},
            }
            if number == 4:
                values[to_date(year)] = {CASH_FLOW: size}
            yield report(str(filed_on), values, "10-K" if number == 4 else "10-Q", cik)


def table(book, query: str, *days: str) -> pd.DataFrame:
    """The quickest usual way into pandas."""
    text = io.BytesIO()
    with book.conn.cursor().copy(f"COPY ({query}) TO STDOUT (FORMAT csv, HEADER)") as copy:
        text.writelines(copy)
    text.seek(0)
    return pd.read_csv(text, engine="pyarrow", dtype=dict.fromkeys(days, "datetime64[us]"))


def by_hand(book, months: pd.DatetimeIndex) -> pd.DataFrame:
    span = f"BETWEEN '{months[0]}' AND '{months[-1]}'"
    bars = table(book, f"SELECT security_id, day, close FROM prices.daily WHERE day {span}", "day")
    actions = table(
        book, f"SELECT security_id, ex_date AS day, kind, value FROM prices.actions WHERE ex_date {span}", "day"
    )
    actions = actions.merge(bars).sort_values("day")
    actions["split"] = actions["value"].where(actions["kind"] == "split", 1)
    actions["growth"] = (1 + actions["value"] / actions["close"]).where(actions["kind"] == "dividend", actions["split"])
    factors = actions[["security_id", "day"]].join(actions.groupby("security_id")[["split", "growth"]].cumprod())

    rows = bars[bars["day"].isin(months)].sort_values("day")
    rows = pd.merge_asof(rows, factors, on="day", by="security_id").fillna(1)
    worth = (rows["close"] * rows["growth"]).groupby(rows["security_id"])
    rows["return_12m"], rows["forward_return_1m"] = worth.pct_change(12), worth.shift(-1) / worth.obj - 1
    members = table(book, "SELECT security_id FROM universe.memberships WHERE index_code = 'generated'")
    rows = rows[rows["day"].isin(months[12:-1])].merge(members).sort_values("day")

    filed = table(
        book,
        """SELECT security_id, item, frequency, period_end, filed_on, value
           FROM filings.versions JOIN filings.security_ciks USING (cik) WHERE item IN
           ('revenue', 'net_income', 'operating_cash_flow', 'total_assets', 'equity', 'shares_outstanding')""",
        "period_end",
        "filed_on",
    ).sort_values(["period_end", "filed_on"])
    of = dict(iter(filed.groupby(["item", "frequency"])))

    def join(figures: pd.DataFrame, field: str) -> pd.DataFrame:
        known = figures[["security_id", "filed_on", "value"]].rename(columns={"filed_on": "day", "value": field})
        return pd.merge_asof(rows, known.sort_values("day"), on="day", by="security_id", allow_exact_matches=False)

    for field, item, frequency in FILED:
        rows = join(of[item, frequency], field)
    for item in ("net_income", "revenue"):
        quarters = of[item, "quarterly"]
        sums = quarters.groupby("security_id")["value"].rolling(4).sum().droplevel(0)
        rows = join(quarters.assign(value=sums), f"{item}_ttm")
    counts = pd.merge_asof(
        of["shares_outstanding", "quarterly"], factors, left_on="period_end", right_on="day", by="security_id"
    )
    rows = join(counts.assign(value=counts["value"] / counts["split"].fillna(1)), "shares")
    return rows.assign(market_value=rows["shares"] * rows["split"] * rows["close"])
