"""Running a whole sweep on this machine, in one process or in several."""

import os
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial

import psycopg

from tickerbook.core.helper_processes import helper_process
from tickerbook.core.run import Run
from tickerbook.financials.jobs.worker import finish, work
from tickerbook.financials.rules.sweeps import Mode, Sweep, SweepTally
from tickerbook.financials.tables import queue
from tickerbook.progress import OnProgress

MOST_PROCESSES = 4


def run_sweep(run: Run, sweep: Sweep, mode: Mode = "single", on_progress: OnProgress = lambda *_: None) -> SweepTally:
    """This process works too, so it takes over from any helper that dies, and meets any refusal itself."""
    batches = -(-queue.tally(run.conn, sweep).total // sweep.limits.batch_size)
    processes = min(MOST_PROCESSES, max(2, os.cpu_count() or 2), batches) if mode == "distributed" else 1
    with ExitStack() as stack:
        stack.callback(_abandon, run, sweep)
        for _ in range(processes - 1):
            stack.enter_context(helper_process(run, partial(_work_as_helper, sweep)))
        work(run, sweep, on_progress)
        return finish(run, sweep)


def _abandon(run: Run, sweep: Sweep) -> None:
    with suppress(psycopg.Error):
        queue.drop(run.conn, sweep.sweep_id)


def _work_as_helper(sweep: Sweep, run: Run, require_parent: Callable[[], None]) -> None:
    work(run, sweep, lambda *_: require_parent())
