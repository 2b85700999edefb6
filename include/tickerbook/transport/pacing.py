"""One pace per vendor, across all processes and workers, kept in PostgreSQL."""

import threading
from collections.abc import Callable
from time import sleep
from typing import Any

import psycopg

MAX_SLOWDOWN = 16
RECOVERY_PER_REQUEST = 0.98


class Pacer:
    """Hands out evenly spaced turns. The database's clock decides, so workers' clocks need not agree."""

    def __init__(self, connect: Callable[[], psycopg.Connection[Any]]) -> None:
        self._connect = connect
        self._conn: psycopg.Connection[Any] | None = None
        self._lock = threading.Lock()

    def wait_turn(self, vendor: str, interval: float) -> None:
        wait = self._ask(
            """INSERT INTO ops.paces AS p (vendor, next_at)
               VALUES (%(vendor)s, clock_timestamp() + make_interval(secs => %(interval)s))
               ON CONFLICT (vendor) DO UPDATE SET
                   slowdown = greatest(1, p.slowdown * %(recovery)s),
                   next_at = greatest(p.next_at, clock_timestamp())
                       + make_interval(secs => %(interval)s * greatest(1, p.slowdown * %(recovery)s))
               RETURNING extract(epoch FROM next_at - clock_timestamp())::float8 - %(interval)s * slowdown""",
            {"vendor": vendor, "interval": interval, "recovery": RECOVERY_PER_REQUEST},
        )
        sleep(max(0.0, wait))

    def push_back(self, vendor: str, pause: float) -> None:
        """Hold every process for `pause` seconds, and halve the pace. It recovers a little with each request."""
        self._ask(
            """UPDATE ops.paces SET slowdown = least(%s, slowdown * 2),
                   next_at = greatest(next_at, clock_timestamp() + make_interval(secs => %s))
               WHERE vendor = %s RETURNING slowdown""",
            [MAX_SLOWDOWN, pause, vendor],
        )

    def held_for(self, vendor: str) -> float:
        """The seconds until the next turn."""
        query = "SELECT extract(epoch FROM next_at - clock_timestamp())::float8 FROM ops.paces WHERE vendor = %s"
        return self._ask(query, [vendor])

    def close(self) -> None:
        if self._conn:
            self._conn.close()

    def _ask(self, query: str, params: Any) -> float:
        with self._lock:
            if self._conn is None or self._conn.closed:
                self._conn = self._connect()
            row = self._conn.execute(query, params).fetchone()
        return float(row[0]) if row else 0.0
