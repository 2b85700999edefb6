"""Free space. PostgreSQL stops when its disk is full, and does not start again, so no job may take the last of it."""

import shutil
from pathlib import Path

from tickerbook.errors import NoRoomError

# Room for the largest single landing and its write-ahead log.
RESERVE_MB = 300


def free_mb(folder: Path) -> int:
    """On the disk that holds a folder, or would hold it."""
    existing = next(path for path in (folder, *folder.parents) if path.exists())
    return shutil.disk_usage(existing).free >> 20


def has_room(folder: Path, needed_mb: int = 0) -> bool:
    """Whether the disk can take `needed_mb` more, and still have the database's reserve."""
    return free_mb(folder) >= needed_mb + RESERVE_MB


def require_room(folder: Path, needed_mb: int = 0) -> None:
    if not has_room(folder, needed_mb):
        raise no_room(folder, f"{needed_mb:,} MB are needed" if needed_mb else "")


def no_room(folder: Path, need: str = "") -> NoRoomError:
    """`need` says what the job wanted, where that is known."""
    reasons = ", and ".join(filter(None, [need, f"{RESERVE_MB} MB must stay free for the database"]))
    return NoRoomError(
        f"the disk of {folder} has only {free_mb(folder):,} MB free: {reasons}. Make room, and the next run goes on"
    )
