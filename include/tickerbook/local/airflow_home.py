"""An Airflow installation under the state folder: its environment and its metadata database."""

import base64
import os
import secrets
import subprocess
import sys
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from psycopg import sql

from tickerbook.errors import TickerbookError
from tickerbook.local.files import private_folder, write_private
from tickerbook.local.ports import LOOPBACK
from tickerbook.local.postgres import EmbeddedServer
from tickerbook.settings import CHECKOUT, PACKAGE, Settings
from tickerbook.warehouse.connection import connect, copy_rows, scalar

DAGS_FOLDER = (CHECKOUT or PACKAGE) / "dags"
AIRFLOW = [sys.executable, "-m", "airflow"]

# `dag.test()` beside a live scheduler would share its tasks, so single runs have an installation of their own.
LIVE, SINGLE_RUNS = "airflow", "airflow_single_runs"
OUR_OWN = "The warehouse that tickerbook's settings name. Written again by each `tickerbook up` or `provision`."

# A task reports to Airflow with a token, and is killed once that has expired. Airflow renews a token only at a request
# in the last fifth of its life, so with the default of 600 seconds a sleep of two minutes can end a task.
# A week is longer than our longest task.
TASK_TOKEN_SETTING, TASK_TOKEN_SECONDS = "AIRFLOW__EXECUTION_API__JWT_EXPIRATION_TIME", 604_800


@dataclass(frozen=True)
class AirflowHome:
    folder: Path
    metadata_url: str
    environment: dict[str, str]

    def call(self, program: str, *args: str) -> None:
        """Run the command line of `airflow` or `tickerbook` on this installation."""
        command = [sys.executable, "-m", program, *args]
        result = subprocess.run(command, env=os.environ | self.environment, input="", capture_output=True, text=True)
        if result.returncode:
            last_line = (result.stderr.strip() or result.stdout.strip()).rpartition("\n")[2]
            raise TickerbookError(f"{program} {' '.join(args[:2])} failed: {last_line}")

    def migrate(self) -> None:
        """Airflow's migration takes seconds even with nothing to do, so the database notes the version that did it."""
        version = f"Airflow {metadata.version('apache-airflow')}"
        with connect(self.metadata_url) as conn:
            conn.execute("SELECT pg_advisory_lock(hashtextextended('tickerbook.migrate', 0))")
            if scalar(conn, "SELECT obj_description('public'::regnamespace)") != version:
                self.call("airflow", "db", "migrate")
                conn.execute(sql.SQL("COMMENT ON SCHEMA public IS {}").format(version))

    def borrow_connections(self, live_url: str) -> None:
        """Copy the Connections that an operator made in the live installation. Ours only repeat the settings."""
        with connect(live_url) as live, connect(self.metadata_url) as own, own.transaction():
            own.execute("LOCK connection; DELETE FROM connection")
            if scalar(live, "SELECT to_regclass('connection')"):
                columns = (
                    "conn_id, conn_type, host, schema, login, password, port, is_encrypted, is_extra_encrypted, extra"
                )
                rows = live.execute(
                    f"SELECT {columns} FROM connection WHERE description IS DISTINCT FROM %s", [OUR_OWN]
                )
                copy_rows(own, "connection", columns.split(", "), rows)


def airflow_home(settings: Settings, name: str) -> AirflowHome:
    """Lay out the named installation. The embedded server, which holds its metadata, must be running."""
    folder = private_folder(private_folder(settings.home) / name)
    metadata_url = EmbeddedServer(settings.home).ensure_database(name)
    environment = {
        "TICKERBOOK_HOME": str(settings.home),
        "TICKERBOOK_PACING": settings.pacing,
        "AIRFLOW_HOME": str(folder),
        "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": metadata_url.replace("postgresql:", "postgresql+psycopg:", 1),
        "AIRFLOW__CORE__DAGS_FOLDER": str(DAGS_FOLDER),
        "AIRFLOW__CORE__LOAD_EXAMPLES": "False",
        "AIRFLOW__CORE__FERNET_KEY": _secret(private_folder(settings.home / LIVE) / "fernet-key"),
        "AIRFLOW__API__HOST": LOOPBACK,
        "AIRFLOW__API__SECRET_KEY": _secret(folder / "api-secret"),
        "AIRFLOW__API_AUTH__JWT_SECRET": _secret(folder / "jwt-secret", size=64),
        TASK_TOKEN_SETTING: os.environ.get(TASK_TOKEN_SETTING, str(TASK_TOKEN_SECONDS)),
    }
    return AirflowHome(folder, metadata_url, environment)


def ready_airflow(settings: Settings, name: str) -> AirflowHome:
    home = airflow_home(settings, name)
    home.migrate()
    if name == SINGLE_RUNS:
        home.borrow_connections(EmbeddedServer(settings.home).ensure_database(LIVE))
    return home


def _secret(path: Path, size: int = 32) -> str:
    if not path.exists():
        write_private(path, base64.urlsafe_b64encode(secrets.token_bytes(size)).decode())
    return path.read_text(encoding="utf-8")
