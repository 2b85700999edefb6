"""What the benchmarks share: a scratch warehouse, timing, and how a result is stated."""

import os
import resource
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

from tickerbook.core.run import Run, start_run
from tickerbook.local.warehouse import open_warehouse
from tickerbook.settings import ENV_FILE_SETTING, Settings

SHARED = Path(__file__).resolve().parents[2] / "shared"


@dataclass(frozen=True)
class Result:
    name: str
    value: float
    at_most: float = float("inf")
    at_least: float = float("-inf")
    method: str = ""  # The readings behind the value.

    @property
    def is_met(self) -> bool:
        return self.at_least <= self.value <= self.at_most


@contextmanager
def scratch_run(sources_url: str = "http://127.0.0.1:9", **environment: str) -> Iterator[Run]:
    """A run on a new embedded warehouse with its default, durable settings. Child processes see the same one."""
    with tempfile.TemporaryDirectory(prefix="tickerbook-bench-") as home:
        given = {"TICKERBOOK_HOME": home, "TICKERBOOK_SOURCES_URL": sources_url, "TICKERBOOK_PACING": "off"}
        given |= {
            ENV_FILE_SETTING: os.devnull,
            "TICKERBOOK_DATABASE_URL": "",
            "TICKERBOOK_CONTACT": "Benchmarks bench@example.com",
        }
        with mock.patch.dict(os.environ, given | environment):
            settings = Settings()
            with open_warehouse(settings) as url, start_run("benchmark", settings, url) as run:
                yield run


def peak_mb() -> float:
    """The most memory that this process has held."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1 << (20 if sys.platform == "darwin" else 10))


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started
