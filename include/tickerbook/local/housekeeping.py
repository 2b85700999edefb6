"""Keeping the state folder from growing for ever: Airflow's history, its tasks' logs and its components' output."""

import shutil
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from tickerbook.local.airflow_home import AirflowHome

LARGEST_LOG = 10 << 20
PRUNE_EVERY = timedelta(days=1)


def rotate(log: Path) -> None:
    """Keep one earlier file. The writer holds the log open for appending, so it is copied and emptied, not renamed."""
    with suppress(FileNotFoundError):
        if log.stat().st_size > LARGEST_LOG:
            shutil.copyfile(log, log.with_suffix(".log.1"))
            log.write_bytes(b"")


def prune_history(home: AirflowHome, kept: timedelta) -> None:
    """Drop Airflow's record of older runs, and their logs. Receipts and issues are the warehouse's, and stay."""
    cutoff = datetime.now(UTC) - kept
    home.call("airflow", "db", "clean", "--clean-before-timestamp", cutoff.isoformat(), "--skip-archive", "--yes")
    for path in sorted((home.folder / "logs").rglob("*"), reverse=True):  # A folder's contents come before it.
        with suppress(OSError):  # A folder that is not empty, or a file that a task has just removed.
            if path.is_dir() and not path.is_symlink():
                if path.stat().st_mtime < time.time() - 3600:  # A new one may be waiting for its task's log.
                    path.rmdir()
            elif path.lstat().st_mtime < cutoff.timestamp():
                path.unlink()
