"""Running DAGs from a command, with Airflow's own output kept in a log."""

import logging
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rich.console import Console

from tickerbook.core.garbage import rare_collections
from tickerbook.core.issues import unread_in_run
from tickerbook.local.airflow_home import SINGLE_RUNS, ready_airflow
from tickerbook.local.files import private_folder
from tickerbook.local.postgres import EmbeddedServer
from tickerbook.local.warehouse import open_warehouse
from tickerbook.settings import Settings
from tickerbook.warehouse.connection import connect


@dataclass(frozen=True)
class RunReport:
    states: dict[str, str]
    failed: list[str]
    errors: list[str]  # Why tasks failed, where no unread table says so.
    unread: list[str]  # What this run could not read, table by table.
    log: Path


@dataclass(frozen=True)
class Runner:
    warehouse_url: str
    logs: Path
    is_verbose: bool

    def run(self, dag_id: str, conf: Mapping[str, Any] = {}) -> RunReport:
        log = self.logs / f"{Path(dag_id).name}.log"
        with nullcontext() if self.is_verbose else _output_to(log, f"Running {dag_id}"):
            from tickerbook.orchestration.single_run import run_dag

            # Importing Airflow sends our log to standard output for good, so it is turned down between runs.
            logging.getLogger("tickerbook").setLevel(logging.INFO)
            outcome = run_dag(dag_id, conf)
            logging.getLogger("tickerbook").setLevel(logging.WARNING)
        with connect(self.warehouse_url) as conn:
            unread = unread_in_run(conn, dag_id, outcome.run_id)
        return RunReport(outcome.states, outcome.failed, [] if unread else outcome.errors, unread, log)


@contextmanager
def dag_runner(settings: Settings, *, verbose: bool = False) -> Iterator[Runner]:
    with EmbeddedServer(settings.home).lease(), open_warehouse(settings) as url, rare_collections():
        with Console(stderr=True).status("Preparing Airflow"):
            home = ready_airflow(settings, SINGLE_RUNS)
        os.environ.update(home.environment)
        yield Runner(url, private_folder(settings.home / "logs"), verbose)


@contextmanager
def _output_to(log: Path, label: str) -> Iterator[None]:
    """Airflow writes to the descriptors themselves, so those are what must move."""
    streams = sys.stdout, sys.stderr
    saved = [os.dup(1), os.dup(2)]
    with log.open("w") as file, os.fdopen(os.dup(2), "w") as terminal, Console(file=terminal).status(label):
        try:
            for descriptor, stream in enumerate(streams, 1):
                stream.flush()
                os.dup2(file.fileno(), descriptor)
            yield
        finally:
            sys.stdout, sys.stderr = streams
            for descriptor, (stream, original) in enumerate(zip(streams, saved, strict=True), 1):
                stream.flush()
                os.dup2(original, descriptor)
                os.close(original)
