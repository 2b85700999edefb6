"""Airflow's real components on this machine: on loopback only, behind a login."""

import fcntl
import json
import os
import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from tickerbook.errors import TickerbookError
from tickerbook.local.airflow_api import AirflowApi
from tickerbook.local.airflow_home import AIRFLOW, LIVE, AirflowHome, ready_airflow
from tickerbook.local.files import private_folder, write_private
from tickerbook.local.ports import LOOPBACK, is_free
from tickerbook.local.postgres import EmbeddedServer
from tickerbook.local.processes import Processes, end_survivors
from tickerbook.local.warehouse import open_warehouse
from tickerbook.settings import Settings

USER = "admin"
READY_WITHIN = 300
# `airflow standalone` would open log servers on every interface.
COMPONENTS = {
    "api-server": ["api-server"],
    "dag-processor": ["dag-processor"],
    "scheduler": ["scheduler", "--skip-serve-logs"],
}
# The operator's own environment overrides these.
TUNING = {
    "AIRFLOW__CORE__PARALLELISM": "8",
    "AIRFLOW__DAG_PROCESSOR__MIN_FILE_PROCESS_INTERVAL": "300",
    "AIRFLOW__DAG_PROCESSOR__PRINT_STATS_INTERVAL": "0",
    "AIRFLOW__DAG_PROCESSOR__DAG_FILE_PROCESSOR_TIMEOUT": "180",
    "AIRFLOW__CORE__DAGBAG_IMPORT_TIMEOUT": "120",
    # On waking from sleep, every running task's last heartbeat looks old for a few seconds. A scheduler that looked
    # for dead tasks every ten seconds, as it does by default, would often fail them in that moment.
    "AIRFLOW__SCHEDULER__TASK_INSTANCE_HEARTBEAT_TIMEOUT_DETECTION_INTERVAL": "300",
}


@dataclass(frozen=True)
class Stack:
    api: AirflowApi
    warehouse_url: str
    password: str
    password_file: Path
    processes: Processes
    home: AirflowHome

    def wait(self, condition: Callable[[], bool]) -> None:
        """Return once the condition holds. Raise if a component stops first."""
        while not condition():
            self.processes.check()
            time.sleep(1)

    def pause(self, period: timedelta) -> None:
        """By the wall clock, so that time counts while the machine sleeps."""
        until = time.time() + period.total_seconds()
        self.wait(lambda: time.time() >= until)


@contextmanager
def running_stack(settings: Settings, port: int, installation: str = LIVE) -> Iterator[Stack]:
    with _only_stack(settings.home):
        end_survivors(logs := private_folder(settings.home / "logs"))
        if not is_free(port):
            raise TickerbookError(f"Port {port} is in use. Free it, or choose another with --port or TICKERBOOK_PORT.")
        with EmbeddedServer(settings.home).lease(), open_warehouse(settings) as url:
            home = ready_airflow(settings, installation)
            home.call("tickerbook", "provision")
            address = f"http://{LOOPBACK}:{port}"
            password_file = home.folder / "simple_auth_manager_passwords.json.generated"
            password = _password(password_file)
            environment = TUNING | dict(os.environ) | home.environment
            environment |= {"AIRFLOW__API__PORT": str(port), "AIRFLOW__API__BASE_URL": address}
            # Tasks report to the API server, which a proxy cannot reach.
            environment["no_proxy"] = ",".join([LOOPBACK, os.environ.get("no_proxy") or os.environ.get("NO_PROXY", "")])
            with Processes(environment, logs) as processes:
                for name, arguments in COMPONENTS.items():
                    processes.start(name, [*AIRFLOW, *arguments])
                stack = Stack(AirflowApi(address, USER, password), url, password, password_file, processes, home)
                deadline = time.monotonic() + READY_WITHIN
                stack.wait(lambda: stack.api.is_healthy() or time.monotonic() > deadline)
                if not stack.api.is_healthy():
                    raise TickerbookError(f"Airflow did not become healthy. See the logs in {settings.home / 'logs'}.")
                yield stack


@contextmanager
def _only_stack(home: Path) -> Iterator[None]:
    with (private_folder(home) / "up.lock").open("w") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise TickerbookError(f"tickerbook is already up on {home}.") from None
        yield


def _password(path: Path) -> str:
    """Written before Airflow would, which prints it in its log and makes the file readable by all."""
    if not path.exists():
        write_private(path, json.dumps({USER: secrets.token_urlsafe(15)}) + "\n")
    return str(json.loads(path.read_text(encoding="utf-8"))[USER])
