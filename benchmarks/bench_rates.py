"""Landing Treasury's whole par history, against the plainest way to put the same file into PostgreSQL."""

import gzip
import io
from collections.abc import Iterator
from datetime import date
from statistics import median

import pandas as pd
from sqlalchemy import create_engine

from benchmarks.harness import SHARED, Result, scratch_run, seconds
from tickerbook import clock
from tickerbook.core.run import Run
from tickerbook.rates.jobs.fetch import RatesFetch, read_unstored
from tickerbook.rates.jobs.land import land_dataset
from tickerbook.rates.rules.day_ranges import DayRange
from tickerbook.rates.sources.treasury import PAR
from tickerbook.rates.tables.readings import Reading
from tickerbook.transport.messages import Answer
from tickerbook.warehouse import pulls
from tickerbook.warehouse.connection import connect, scalar

HISTORY = SHARED / "recorded/treasury/par_all_1990-01-02_2022-03-11.csv.gz"
DAYS = DayRange(date(1990, 1, 2), date(2022, 3, 11))
ROUNDS = 3


def load_with_tickerbook(run: Run, body: bytes) -> None:
    """All that a fetch and a landing do once the answer has come: archive, check, compare and write."""
    began_at = clock.now()
    pull_id = pulls.archive(run.conn, PAR.key, "benchmark", body)
    read_unstored(run, PAR, DAYS, Answer(body))
    land_dataset(run, PAR, RatesFetch(pulls={PAR.key: [pull_id]}, readings=(Reading(pull_id, DAYS, began_at),)))


def load_with_pandas(run: Run, body: bytes) -> None:
    engine = create_engine("postgresql+psycopg://", creator=lambda: connect(run.url))
    with engine.begin() as conn:
        conn.connection.driver_connection.autocommit = False
        wide = pd.read_csv(io.BytesIO(body), parse_dates=["Date"])
        wide.melt("Date", var_name="tenor").dropna().to_sql("bare", conn, index=False)
    engine.dispose()


def measure() -> Iterator[Result]:
    body = gzip.decompress(HISTORY.read_bytes())
    bare, first, again = [], [], []
    with scratch_run() as run:
        for _ in range(ROUNDS):
            run.conn.execute("DROP TABLE IF EXISTS bare; TRUNCATE rates.points, rates.series_keys, rates.readings")
            bare.append(seconds(lambda: load_with_pandas(run, body)))
            first.append(seconds(lambda: load_with_tickerbook(run, body)))
            again.append(seconds(lambda: load_with_tickerbook(run, body)))
        values = scalar(run.conn, "SELECT count(*) FROM bare")
        versions = scalar(run.conn, "SELECT count(*) FROM rates.versions")
        size = scalar(run.conn, "SELECT pg_total_relation_size('rates.points')")
    method = f"{values:,} values in {median(first):.2f} s against {median(bare):.2f} s, medians of {ROUNDS}"
    yield Result("Treasury's par history, time over pandas.to_sql", median(first) / median(bare), 1.5, method=method)
    method = f"The second load took {median(again):.2f} s"
    yield Result("Versions beyond one a value after loading twice", versions - values, 0, 0, method)
    yield Result("Bytes a version, with its index", size / versions, method=f"{size / 1e6:.1f} MB")
