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


def require_room(folder: Path, needed_mb: int = 0) -> None:
    """Raise unless the disk can take `needed_mb` more, and still have the database's reserve."""
    free = free_mb(folder)
    if free >= needed_mb + RESERVE_MB:
        return
    needed = f"{needed_mb:,} MB are needed, and " if needed_mb else ""
    raise NoRoomError(
        f"the disk of {folder} has only {free:,} MB free: {needed}{RESERVE_MB} MB must stay free for the database. "
        "Make room, and the next run goes on"
    )
