"""Long-running child processes, none of which outlives us or, if we are killed, our next start."""

import subprocess
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from signal import SIG_IGN, SIGINT, signal
from typing import Self

import psutil

from tickerbook.errors import TickerbookError
from tickerbook.local.housekeeping import rotate

PATIENCE = 20
RECORD = "processes"  # Beside the logs: each child's id, and when it began, since ids are reused.


def end_survivors(logs: Path) -> None:
    """End what a `Processes` that was killed left running. The caller must know that none is at work."""
    record = logs / RECORD
    survivors, descendants = [], []
    for pid, began in map(str.split, record.read_text(encoding="utf-8").splitlines() if record.exists() else []):
        with suppress(psutil.Error):
            if abs((process := psutil.Process(int(pid))).create_time() - float(began)) < 2:
                descendants += process.children(recursive=True)
                process.terminate()
                survivors.append(process)
    _kill([*psutil.wait_procs(survivors, timeout=PATIENCE)[1], *descendants])
    record.unlink(missing_ok=True)


def _kill(processes: Collection[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    psutil.wait_procs(processes, timeout=5)


class Processes:
    def __init__(self, environment: Mapping[str, str], logs: Path) -> None:
        self._environment, self._logs = environment, logs
        self._running: dict[str, subprocess.Popen[bytes]] = {}
        self._seen: set[psutil.Process] = set()

    def start(self, name: str, command: Sequence[str]) -> None:
        with (self._logs / f"{name}.log").open("a") as log:
            self._running[name] = subprocess.Popen(
                command, env=self._environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
            )
        child = psutil.Process(self._running[name].pid)
        with (self._logs / RECORD).open("a", encoding="utf-8") as record:
            record.write(f"{child.pid} {child.create_time()}\n")

    def check(self) -> None:
        """Raise if one has stopped, and keep their logs small."""
        self._note_descendants()
        for name, process in self._running.items():
            rotate(self._logs / f"{name}.log")
            if process.poll() is not None:
                raise TickerbookError(f"Airflow's {name} stopped. See {self._logs / name}.log")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        handler = signal(SIGINT, SIG_IGN)  # A second Ctrl-C must not leave the work half done.
        try:
            for process in reversed(self._running.values()):
                self._note_descendants()
                process.terminate()
                with suppress(subprocess.TimeoutExpired):
                    process.wait(PATIENCE)
            _kill(self._seen)
            (self._logs / RECORD).unlink(missing_ok=True)
        finally:
            signal(SIGINT, handler)

    def _note_descendants(self) -> None:
        """Noted while their parents live: tasks leave their process group, and orphans cannot be traced."""
        self._seen = {process for process in self._seen if process.is_running()}
        for child in self._running.values():
            if child.poll() is None:
                with suppress(psutil.NoSuchProcess):
                    parent = psutil.Process(child.pid)
                    self._seen |= {parent, *parent.children(recursive=True)}
