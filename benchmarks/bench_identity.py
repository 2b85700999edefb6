"""Importing a year, resolving a million pairs, and how the import scales."""

import csv
import gzip
import io
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd

import tickerbook
from benchmarks.harness import SHARED, Result, scratch_run, seconds
from tickerbook.sandbox.market import DirectoryRow, Market
from tickerbook.sandbox.story import trading_days
from tickerbook.universe.history.importing import import_history
from tickerbook.warehouse.connection import Connection, copy_rows, scalar

PAIRS = 1_000_000


def measure() -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as folder, scratch_run() as run:
        subprocess.run([sys.executable, SHARED / "tools/replay_archive.py", folder], check=True, capture_output=True)
        parsing = seconds(lambda: parse_alone(Path(folder)))
        importing, megabytes = run_import(Path(folder))
        method = f"{importing:.1f} s for the command, {parsing:.1f} s for gzip, csv and json"
        yield Result("Import of 2022 over parsing it", importing / parsing, at_most=10, method=method)
        yield Result("Import of 2022, peak MB", megabytes, at_most=1024)
        yield from resolving(run.url)
    small, large = (import_generated(symbols) for symbols in (10_000, 100_000))
    method = f"20 days: {small:.1f} s at 10,000 symbols, {large:.1f} s at 100,000"
    yield Result("Import of ten times the symbols", large / small, at_most=11, method=method)


def parse_alone(archive: Path) -> None:
    for path in archive.glob("*/*.gz"):
        text = gzip.decompress(path.read_bytes()).decode()
        json.loads(text) if ".json" in path.name else sum(1 for _ in csv.reader(io.StringIO(text), delimiter="|"))


def run_import(archive: Path) -> tuple[float, float]:
    started = time.perf_counter()
    command = subprocess.Popen(
        [sys.executable, "-m", "tickerbook", "import-history", archive], stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(command.pid, 0)
    if status:
        sys.exit("The import failed.")
    return time.perf_counter() - started, usage.ru_maxrss / (1 << (20 if sys.platform == "darwin" else 10))


def resolving(url: str) -> Iterator[Result]:
    with tickerbook.connect(url) as book:
        eras = book.sql("SELECT ticker, security_id, valid_from, valid_to FROM universe.eras")
        eras[["valid_from", "valid_to"]] = eras[["valid_from", "valid_to"]].astype("datetime64[s]")
        random = np.random.default_rng(0)
        days = np.datetime64("2022-01-01", "s") + random.integers(0, 365, PAIRS) * np.timedelta64(1, "D")
        pairs = pd.DataFrame({"ticker": random.choice(eras["ticker"], PAIRS), "day": days})
        answers = {}
        ours = min(seconds(lambda: answers.update(ours=book.resolve(pairs["ticker"], pairs["day"]))) for _ in range(3))
        theirs = min(seconds(lambda: answers.update(theirs=merge_asof(pairs, eras))) for _ in range(3))
        yield from resolving_in_sql(book.conn, pairs)
    if not answers["ours"]["security_id"].equals(answers["theirs"]["security_id"]):
        sys.exit("resolve and merge_asof disagree.")
    method = f"{ours:.2f} s with its queries, {theirs:.2f} s on eras already in memory; best of three"
    yield Result("A million resolves over merge_asof", ours / theirs, at_most=2, method=method)


def resolving_in_sql(conn: Connection, pairs: pd.DataFrame) -> Iterator[Result]:
    conn.execute("CREATE TABLE pairs (ticker text, day date)")
    copy_rows(conn, "pairs", ("ticker", "day"), zip(pairs["ticker"], pairs["day"].dt.date, strict=True))
    conn.execute("VACUUM ANALYZE")
    queries = {
        "join": """security_id) FROM pairs LEFT JOIN universe.eras e
                   ON e.ticker = pairs.ticker AND valid_from <= day AND (day < valid_to OR valid_to IS NULL)""",
        "holder": "security_id) FROM pairs LEFT JOIN universe.holder(ticker, day) ON true",
        "resolve": "universe.resolve(ticker, day)) FROM pairs",
    }
    sums, took = set(), {}
    for name, query in queries.items():
        runs = range(1 if name == "resolve" else 3)
        took[name] = min(seconds(lambda q=query: sums.add(scalar(conn, f"SELECT sum({q}"))) for _ in runs)
    if len(sums) > 1:
        sys.exit("The three ways to resolve in SQL disagree.")
    method = f"{took['holder']:.2f} s against {took['join']:.2f} s; best of three"
    yield Result("A million pairs by universe.holder, over a join", took["holder"] / took["join"], 10, method=method)
    yield Result("The same by universe.resolve, in seconds", took["resolve"], method="It is called for each row")


def merge_asof(pairs: pd.DataFrame, eras: pd.DataFrame) -> pd.DataFrame:
    ordered = pairs.reset_index().sort_values("day")
    merged = pd.merge_asof(ordered, eras.sort_values("valid_from"), left_on="day", right_on="valid_from", by="ticker")
    merged["security_id"] = merged["security_id"].mask(merged["day"] >= merged["valid_to"])
    return merged.set_index("index").sort_index().rename_axis(None)


def import_generated(symbols: int) -> float:
    """Each day one symbol in a thousand is renamed, and the SEC is a day late."""
    market = Market()
    market.add(
        *(
            DirectoryRow(f"T{number}", f"Issuer {number} Inc. - Common Stock", cik=number + 10)
            for number in range(symbols)
        )
    )
    with tempfile.TemporaryDirectory() as folder, scratch_run() as run:
        for day in trading_days(date(2022, 1, 3), date(2022, 1, 31)):
            market.sec_catches_up()
            for row in list(market.rows.values())[: symbols // 1000]:
                market.rows[f"R{row.ticker}"] = replace(
                    market.rows.pop(row.ticker), ticker=f"R{row.ticker}", name=f"Re{row.name}"
                )
            market.archive(Path(folder), day)
        return seconds(lambda: import_history(run, Path(folder)))
