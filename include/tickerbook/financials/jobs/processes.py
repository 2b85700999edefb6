"""Running a whole sweep on this machine, in one process or in several."""

import multiprocessing
import os
import signal
from contextlib import ExitStack, suppress

import psycopg

from tickerbook.core.run import Run, start_run
from tickerbook.errors import TickerbookError
from tickerbook.financials.jobs.worker import OnProgress, finish, work
from tickerbook.financials.rules.sweeps import Mode, Sweep, Tally
from tickerbook.financials.tables import queue
from tickerbook.settings import Settings

MOST_PROCESSES = 4


def run_sweep(run: Run, sweep: Sweep, mode: Mode = "single", on_progress: OnProgress = lambda *_: None) -> Tally:
    """This process works too, so it takes over from any helper that dies, and meets any refusal itself."""
    batches = -(-queue.tally(run.conn, sweep).total // sweep.limits.batch_size)
    processes = min(MOST_PROCESSES, max(2, os.cpu_count() or 2), batches) if mode == "distributed" else 1
    with ExitStack() as stack:
        stack.callback(_abandon, run, sweep)
        for _ in range(processes - 1):
            helper = multiprocessing.get_context("spawn").Process(
                target=_help, args=(run.job, run.settings, run.url, run.run_id, sweep)
            )
            helper.start()
            stack.callback(helper.join)
            stack.callback(helper.kill)
        work(run, sweep, on_progress)
        return finish(run, sweep)


def _abandon(run: Run, sweep: Sweep) -> None:
    with suppress(psycopg.Error):
        queue.drop(run.conn, sweep.sweep_id)


def _help(job: str, settings: Settings, url: str, run_id: str, sweep: Sweep) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole group, and the parent ends its helpers.
    with suppress(TickerbookError, psycopg.OperationalError), start_run(job, settings, url, run_id) as run:
        work(run, sweep, _stop_if_orphaned)


def _stop_if_orphaned(*_: int) -> None:
    if (parent := multiprocessing.parent_process()) and not parent.is_alive():
        raise TickerbookError("The command that started this process has ended.")
