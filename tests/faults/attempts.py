"""One try of one task: in this process, or in one of its own that can be killed."""

import multiprocessing
import os
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass, replace

from tickerbook.core.run import start_run
from tickerbook.settings import load_settings
from tickerbook.transport.client import Client

TIMEOUT_IN_A_HANG = 0.02


class KilledError(Exception):
    """A task's process ended without a word."""


@dataclass(frozen=True)
class Attempt:
    dag_id: str
    run_id: str
    url: str
    work: Callable
    hanging: tuple[str, ...]  # Vendors.

    def make(self):
        with start_run(self.dag_id, load_settings(), self.url, self.run_id) as run:
            hasty = Client(run.settings.model_copy(update={"http_timeout": TIMEOUT_IN_A_HANG}), pacer=None)
            return self.work(replace(run, http=_TwoTimeouts(run.http, hasty, self.hanging)))


class _TwoTimeouts:
    """Gives up at once on a vendor that hangs, and never on one that a busy machine makes slow."""

    def __init__(self, patient, hasty, hanging):
        self._client_for = lambda url: hasty if url.removeprefix("https://").startswith(hanging) else patient
        self.redact = patient.redact

    def get(self, vendor, url, *args, **kwargs):
        return self._client_for(url).get(vendor, url, *args, **kwargs)

    def post_json(self, vendor, url, *args, **kwargs):
        return self._client_for(url).post_json(vendor, url, *args, **kwargs)


class AttemptApart:
    def __init__(self, attempt):
        processes = multiprocessing.get_context("forkserver")
        processes.set_forkserver_preload(["tests.faults.job_runs"])
        self._ours, self._theirs = processes.Pipe(duplex=False)
        self.process = processes.Process(target=_make_apart, args=(attempt, dict(os.environ), self._theirs))

    def has_ended(self):
        return self._ours.poll() or not self.process.is_alive()

    def result(self):
        self._theirs.close()
        result, error = None, KilledError()
        with closing(self._ours), suppress(EOFError):
            result, error = self._ours.recv()
        self.process.join()
        if error:
            raise error
        return result


def _make_apart(attempt, environment, results):
    os.environ.update(environment)
    try:
        results.send((attempt.make(), None))
    except Exception as error:
        results.send((None, error))
