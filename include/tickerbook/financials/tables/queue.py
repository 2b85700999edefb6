"""The tickers that sweeps have yet to ask about, and the workers' claims on them."""

import secrets
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from tickerbook import clock
from tickerbook.financials.rules.sweeps import Sweep, SweepTally
from tickerbook.financials.rules.tickers import Candidate
from tickerbook.warehouse.connection import Connection, lock, scalar

LOCK = "finance.queue"
ABANDONED_AFTER = timedelta(days=7)


def new_sweep_id(conn: Connection) -> int:
    """Open an empty sweep, and clear away those that killed runs left."""
    for (abandoned,) in conn.execute(
        "SELECT sweep_id FROM finance.sweeps WHERE worked_at < %s", [clock.now() - ABANDONED_AFTER]
    ).fetchall():
        drop(conn, abandoned)
    sweep_id: int = scalar(conn, "INSERT INTO finance.sweeps (worked_at) VALUES (%s) RETURNING sweep_id", [clock.now()])
    return sweep_id


def fill(conn: Connection, sweep: Sweep, due: str, params: Mapping[str, Any]) -> None:
    """Queue the rows of the query `due`: a candidate's columns, then `asked_at` and `line` to order them by.

    Tickers that were never asked come first. Those that Yahoo keeps failing on come last, so they hold up nothing.
    """
    with conn.transaction():
        lock(conn, LOCK)
        total = conn.execute(
            f"""INSERT INTO finance.queue (sweep_id, question, place, ticker, name, exchange, category_name, country)
                SELECT %(sweep_id)s, hashtext(%(question)s),
                       row_number() OVER (ORDER BY u.failed_at NULLS FIRST, d.asked_at NULLS FIRST, d.line, d.ticker),
                       d.ticker, d.name, d.exchange, d.category_name, d.country
                FROM ({due}) d LEFT JOIN finance.undecided u ON u.job = %(job)s AND u.ticker = d.ticker
                ORDER BY 3 LIMIT %(most)s""",
            {**params, **vars(sweep), "question": sweep.question, "most": sweep.limits.most_tickers},
        ).rowcount
        conn.execute("UPDATE finance.sweeps SET total = %s WHERE sweep_id = %s", [total, sweep.sweep_id])
    conn.execute("ANALYZE finance.queue")


def tally(conn: Connection, sweep: Sweep) -> SweepTally:
    query = "SELECT total, with_data, empty, undecided FROM finance.sweeps WHERE sweep_id = %s"
    return SweepTally(*conn.execute(query, [sweep.sweep_id]).fetchone() or ())


def is_finished(conn: Connection, sweep: Sweep) -> bool:
    return scalar(conn, "SELECT min(place) FROM finance.queue WHERE sweep_id = %s", [sweep.sweep_id]) is None


def drop(conn: Connection, sweep_id: int) -> bool:
    """Say whether the sweep was still there."""
    with conn.transaction():
        lock(conn, LOCK)
        conn.execute("DELETE FROM finance.queue WHERE sweep_id = %s", [sweep_id])
        return bool(conn.execute("DELETE FROM finance.sweeps WHERE sweep_id = %s", [sweep_id]).rowcount)


@dataclass(frozen=True)
class QueueClaims:
    """One worker's hold on the queue. It lasts as long as the worker's session, which has an advisory lock on it."""

    conn: Connection
    sweep: Sweep
    worker: int

    def next_batch(self) -> list[Candidate]:
        params = {"worker": self.worker, "sweep_id": self.sweep.sweep_id, "size": self.sweep.limits.batch_size}
        with self.conn.transaction():
            lock(self.conn, LOCK)
            self.conn.execute(
                """UPDATE finance.queue SET worker = NULL WHERE worker = ANY(ARRAY(
                       SELECT worker FROM finance.queue WHERE worker IS NOT NULL AND worker <> %(worker)s
                       GROUP BY worker HAVING pg_try_advisory_xact_lock(worker)))""",
                params,
            )
            claimed = self.conn.execute(
                """UPDATE finance.queue SET worker = %(worker)s WHERE sweep_id = %(sweep_id)s AND place = ANY(ARRAY(
                       SELECT place FROM finance.queue q WHERE sweep_id = %(sweep_id)s AND (question, ticker) NOT IN (
                           SELECT question, ticker FROM finance.queue WHERE worker IS NOT NULL)
                       ORDER BY place LIMIT %(size)s))
                   RETURNING place, ticker, name, exchange, category_name, country""",
                params,
            ).fetchall()
        return [Candidate(*row[1:]) for row in sorted(claimed)]

    def settle(self, with_data: Collection[str], empty: Collection[str], undecided: Collection[str]) -> None:
        """Take the tickers off every sweep that asks the same question. Call it last in the batch's landing."""
        params = {"with_data": list(with_data), "empty": list(empty), "undecided": list(undecided)}
        shared = {"job": self.sweep.job, "question": self.sweep.question, "now": clock.now()}
        lock(self.conn, LOCK)
        self.conn.execute(
            """WITH settled AS (
                   DELETE FROM finance.queue WHERE question = hashtext(%(question)s)
                       AND ticker = ANY(%(with_data)s::text[] || %(empty)s::text[] || %(undecided)s::text[])
                   RETURNING sweep_id, ticker)
               UPDATE finance.sweeps s SET worked_at = %(now)s, (with_data, empty, undecided) = (
                   SELECT s.with_data + count(*) FILTER (WHERE ticker = ANY(%(with_data)s)),
                          s.empty + count(*) FILTER (WHERE ticker = ANY(%(empty)s)),
                          s.undecided + count(*) FILTER (WHERE ticker = ANY(%(undecided)s))
                   FROM settled WHERE sweep_id = s.sweep_id)
               WHERE sweep_id IN (SELECT sweep_id FROM settled)""",
            params | shared,
        )


@contextmanager
def claims(conn: Connection, sweep: Sweep) -> Iterator[QueueClaims]:
    worker = secrets.randbits(63)
    # A machine that vanishes closes no socket. These let the server notice in two minutes, not two hours.
    conn.execute("SET tcp_keepalives_idle = 60; SET tcp_keepalives_interval = 10; SET tcp_keepalives_count = 6")
    conn.execute("SELECT pg_advisory_lock(%s::bigint)", [worker])
    try:
        yield QueueClaims(conn, sweep, worker)
    finally:
        if not conn.closed:
            conn.execute("SELECT pg_advisory_unlock(%s::bigint)", [worker])
