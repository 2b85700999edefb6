"""Helper processes, which share a long job with the process that starts them.

A helper may stop at any point. Its parent works too, takes over what the helper left, and so meets any failure itself.
"""

import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

import psycopg

from tickerbook.core.run import Run, start_run
from tickerbook.errors import TickerbookError
from tickerbook.settings import PACKAGE, Settings

# A helper's share of the job. It gets a run of its own, and a check to call between batches, which raises once the
# parent has ended. It reaches the helper by pickle, so it is a module's function or a `partial` of one.
Share = Callable[[Run, Callable[[], None]], object]


class _Orders(NamedTuple):
    share: Share
    job: str
    settings: Settings
    url: str
    run_id: str
    parent_id: int


@contextmanager
def helper_process(run: Run, share: Share) -> Iterator["subprocess.Popen[bytes]"]:
    """Start a helper, and end it when the block is left.

    Airflow's workers are daemons, which `multiprocessing` allows no children, so the helper is a new program. Its
    orders go through standard input, which keeps the URL's password off `ps`.
    """
    paths = os.pathsep.join(filter(None, [str(PACKAGE.parent), os.environ.get("PYTHONPATH")]))
    command = [sys.executable, "-c", f"from {__name__} import follow_orders; follow_orders()"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, env=os.environ | {"PYTHONPATH": paths}) as helper:
        try:
            assert helper.stdin
            with helper.stdin as pipe:
                pickle.dump(_Orders(share, run.job, run.settings, run.url, run.run_id, os.getpid()), pipe)
            yield helper
        finally:
            helper.kill()


def follow_orders() -> None:
    """The helper's own program."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole group, and the parent ends its helpers.
    orders: _Orders = pickle.load(sys.stdin.buffer)

    def require_parent() -> None:
        if os.getppid() != orders.parent_id:
            raise TickerbookError("The process that started this helper has ended.")

    with (
        suppress(TickerbookError, psycopg.OperationalError),
        start_run(orders.job, orders.settings, orders.url, orders.run_id) as run,
    ):
        orders.share(run, require_parent)
