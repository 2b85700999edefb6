"""The embedded PostgreSQL server: on a stable loopback port, behind a password."""

import fcntl
import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil
import psycopg
from psycopg import sql

from tickerbook import disk
from tickerbook.errors import TickerbookError
from tickerbook.local.files import private_folder, write_private
from tickerbook.local.ports import LOOPBACK, free_port, is_free
from tickerbook.local.postgres_programs import run_in_cluster
from tickerbook.warehouse.connection import connect, scalar

USER = "tickerbook"
WAREHOUSE = "tickerbook"
READY_WITHIN = 120
PID_FILE = "postmaster.pid"
SERVER_OPTIONS = f"-c listen_addresses={LOOPBACK} -c unix_socket_directories= -c max_connections=200"


class EmbeddedServer:
    """Runs while any process holds a lease on it, or from `keep_running` until `stop`."""

    def __init__(self, home: Path) -> None:
        self.folder = private_folder(private_folder(home) / "postgres")
        self.data = self.folder / "data"
        self._kept = self.folder / "keep-running"
        self._log = self.folder / "server.log"

    def url(self, database: str = WAREHOUSE) -> str:
        return f"postgresql://{USER}:{self._read('password')}@{LOOPBACK}:{self._read('port')}/{database}"

    def is_running(self) -> bool:
        if not self.data.exists() or self._is_pid_taken():
            return False
        return run_in_cluster(self.data, "pg_ctl", "status").returncode == 0

    @contextmanager
    def lease(self) -> Iterator[None]:
        """Have the server up. The last to leave stops it, unless it is kept running."""
        with (self.folder / "leases").open("w") as leases:
            try:
                with self._alone():
                    fcntl.flock(leases, fcntl.LOCK_SH)
                    self._start()
                yield
            finally:
                if self.folder.exists():
                    with self._alone():
                        if not self._kept.exists() and _is_last(leases.fileno()):
                            self._stop()
                        leases.close()

    def keep_running(self) -> None:
        with self.lease():
            self._kept.touch()

    def stop(self) -> bool:
        """Stop the server. Return False where a command still uses it: it then stops when that ends."""
        with (self.folder / "leases").open("w") as leases, self._alone():
            self._kept.unlink(missing_ok=True)
            if is_unused := _is_last(leases.fileno()):
                self._stop()
            return is_unused

    def ensure_database(self, name: str) -> str:
        with self._alone(), connect(self.url("postgres")) as conn:
            if not scalar(conn, "SELECT true FROM pg_database WHERE datname = %s", [name]):
                conn.execute(sql.SQL("CREATE DATABASE {}").format(sql.Identifier(name)))
        return self.url(name)

    @contextmanager
    def _alone(self) -> Iterator[None]:
        with (self.folder / "lock").open("w") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield

    def _read(self, name: str) -> str:
        return (self.folder / name).read_text(encoding="utf-8").strip()

    def _is_pid_taken(self) -> bool:
        """After a kill or a power cut, the server's id may be another program's. PostgreSQL takes that for itself."""
        try:
            holder = psutil.Process(abs(int(self._read(f"data/{PID_FILE}").partition("\n")[0])))
            return bool(holder.status() == psutil.STATUS_ZOMBIE or not holder.name().startswith("postgres"))
        except (OSError, ValueError, psutil.Error):
            return False

    def _start(self) -> None:
        if not self.data.exists():
            self._create_cluster()
        if self._is_pid_taken():
            (self.data / PID_FILE).unlink()
        if not self.is_running():
            port = int(self._read("port"))
            if not is_free(port):
                raise TickerbookError(
                    f"The embedded database's port {port} is in use. "
                    f"Stop what holds it, or write another port into {self.folder / 'port'}."
                )
            with self._log.open("a") as output:
                options = f"-p {port} {SERVER_OPTIONS}"
                if run_in_cluster(self.data, "pg_ctl", "start", "-W", "-o", options, output=output).returncode:
                    raise self._failure_to_start()
        self._wait_until_ready()

    def _wait_until_ready(self) -> None:
        started = time.monotonic()
        while True:
            try:
                connect(self.url("postgres")).close()
                return
            except psycopg.OperationalError:
                waited = time.monotonic() - started
                if waited > READY_WITHIN or (waited > 5 and not self.is_running()):
                    raise self._failure_to_start() from None
                time.sleep(0.02)

    def _failure_to_start(self) -> TickerbookError:
        advice = f"See {self._log}."
        if not disk.has_room(self.folder):
            advice = (
                f"Its disk has only {disk.free_mb(self.folder):,} MB free: make room, and try again. "
                f"It is safe to delete downloads/ and archives/ in {self.folder.parent}. {advice}"
            )
        return TickerbookError(f"The embedded database did not start. {advice}")

    def _create_cluster(self) -> None:
        """Made under another name first, so that an interrupted attempt is never taken for a warehouse."""
        draft = self.folder / "draft"
        shutil.rmtree(draft, ignore_errors=True)
        password = secrets.token_hex(24)
        write_private(self.folder / "password", password)
        write_private(self.folder / "port", str(free_port()))
        options = f"-U {USER} --auth=scram-sha-256 --encoding=UTF8 --no-locale --pwprompt"
        result = run_in_cluster(private_folder(draft), "initdb", *options.split(), typed=f"{password}\n" * 2)
        if result.returncode:
            raise TickerbookError(f"The embedded database could not be created: {result.stdout.strip()}")
        draft.rename(self.data)

    def _stop(self) -> None:
        if self.is_running():
            run_in_cluster(self.data, "pg_ctl", "stop", "--mode=fast")


def _is_last(leases: int) -> bool:
    try:
        fcntl.flock(leases, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
