"""A user's archive of daily files: `DIR/YYYY-MM-DD/`, each file plain or gzipped."""

import gzip
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from functools import partial
from pathlib import Path
from typing import NamedTuple

from tickerbook.errors import SourceError, TickerbookError
from tickerbook.universe.identity.evidence import DIRECTORY
from tickerbook.universe.listed import sec

WHOLE_DIRECTORY = "nasdaqtraded.txt"
DIRECTORY_HALVES = ("nasdaqlisted.txt", "otherlisted.txt")
MAX_FILE_MB = 128


class ArchiveFile(NamedTuple):
    name: str
    body: bytes
    gzipped: bytes | None = None
    pull_id: int | None = None  # Where it is in the archive of pulls already.


ReadFiles = Callable[[], list[ArchiveFile]]


@dataclass(frozen=True)
class Folder:
    day: date
    files: dict[str, ReadFiles]  # By source.


def find_days(archive: Path) -> tuple[list[Folder], list[str]]:
    """The day folders, oldest first, and what was passed over."""
    if not archive.is_dir():
        raise TickerbookError(f"There is no folder {archive}.")
    folders, passed_over = [], []
    for path in sorted(path for path in archive.iterdir() if path.is_dir() and not path.name.startswith(".")):
        try:
            folder = Folder(date.fromisoformat(path.name), _files_by_source(path))
        except ValueError:
            passed_over.append(f"{path.name}: its name is not a day as YYYY-MM-DD")
            continue
        if folder.files:
            folders.append(folder)
        else:
            passed_over.append(f"{path.name}: it has none of the known files")
    if not folders:
        names = ", ".join([WHOLE_DIRECTORY, *sec.FILES.values()])
        raise TickerbookError(f"{archive} has no folder named YYYY-MM-DD that holds any of: {names}.")
    return sorted(folders, key=lambda folder: folder.day), passed_over


def _read_files(source: str, paths: list[Path]) -> list[ArchiveFile]:
    if source == DIRECTORY and len(paths) == 1 and _plain_name(paths[0]) != WHOLE_DIRECTORY:
        raise SourceError(f"{' and '.join(DIRECTORY_HALVES)} are needed together")
    return [_read(path) for path in paths]


def _plain_name(path: Path) -> str:
    return path.name.lower().removesuffix(".gz")


def _files_by_source(folder: Path) -> dict[str, ReadFiles]:
    found = {_plain_name(path): path for path in sorted(folder.iterdir())}
    directory = [WHOLE_DIRECTORY] if WHOLE_DIRECTORY in found else DIRECTORY_HALVES
    wanted = {DIRECTORY: directory, **{source: [name] for source, name in sec.FILES.items()}}
    paths = {source: [found[name] for name in names if name in found] for source, names in wanted.items()}
    return {source: partial(_read_files, source, files) for source, files in paths.items() if files}


def _read(path: Path) -> ArchiveFile:
    is_gzipped = path.suffix.lower() == ".gz"
    try:
        with gzip.open(path) if is_gzipped else path.open("rb") as file:
            body = file.read((MAX_FILE_MB << 20) + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise SourceError(f"{path.name} cannot be read: {error}") from None
    if len(body) > MAX_FILE_MB << 20:
        raise SourceError(f"{path.name} is larger than {MAX_FILE_MB} MB")
    return ArchiveFile(f"{path.parent.name}/{path.name}", body, path.read_bytes() if is_gzipped else None)
