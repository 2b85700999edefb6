"""Holding a run at an exact place, so that what is done to it there depends on no timing."""

import threading
import time
from contextlib import closing, contextmanager

from psycopg import sql

from tickerbook.local.postgres_programs import run_in_cluster
from tickerbook.sandbox.server import FAULTS, Sandbox
from tickerbook.warehouse.connection import connect, scalar

# A receipt is filed after its table's rows are written, and before they are committed.
PAUSE_AT_RECEIPTS = """
CREATE FUNCTION public.pause() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN PERFORM pg_advisory_xact_lock_shared(0, hashtext(NEW.table_name)); RETURN NEW; END $$;
CREATE TRIGGER pause BEFORE INSERT ON ops.receipts FOR EACH ROW EXECUTE FUNCTION public.pause()"""


class Vendors(Sandbox):
    """A sandbox with outages and wrong answers by the clock, which can hold a request."""

    def __init__(self):
        super().__init__()
        self.outages, self.wrong, self.served = [], {}, set()
        self._held = None

    def answer(self, call):
        if held := self._held:
            prefix, reached, released = held
            if call.path.startswith(prefix):
                reached.set()
                released.wait()
        for outage in self.outages:
            if call.path.startswith(outage.vendor) and outage.is_on():
                self.served.add((outage.vendor, outage.fault))
                return FAULTS[outage.fault]
        reply = super().answer(call)
        for name, wrong in self.wrong.items():
            if call.path.startswith(wrong.prefix) and wrong.is_on():
                right, reply = reply, wrong.applied_to(call, reply)
                self.served |= {name} if reply != right else set()
        return reply

    @contextmanager
    def holding(self, prefix):
        reached, released = threading.Event(), threading.Event()
        self._held = prefix, reached, released
        try:
            yield reached.is_set
        finally:
            self._held = None
            released.set()


@contextmanager
def holding_landings(url, table):
    """Yields a function that counts the sessions which wait: at the table's receipt, or behind one that does."""
    with closing(connect(url)) as conn:
        conn.execute(sql.SQL("SELECT pg_advisory_lock(0, hashtext({}))").format(table))
        query = """SELECT count(*) FROM pg_stat_activity a WHERE pg_backend_pid() = ANY(pg_blocking_pids(a.pid))
                   OR EXISTS (SELECT FROM unnest(pg_blocking_pids(a.pid)) p
                              WHERE pg_backend_pid() = ANY(pg_blocking_pids(p)))"""
        yield lambda: scalar(conn, query)


def comes_true(condition, *, unless):
    """Wait for one or the other."""
    while not condition():
        if unless():
            return False
        time.sleep(0.02)
    return True


def crash(server):
    """End PostgreSQL without a checkpoint, so that its next start must recover."""
    assert run_in_cluster(server.data, "pg_ctl", "stop", "--mode=immediate").returncode == 0
