"""A snapshot as a zip file: `manifest.json`, and each table's rows in COPY's text format."""

import io
import zlib
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import BinaryIO
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from pydantic import ValidationError

from tickerbook.errors import TickerbookError
from tickerbook.progress import OnProgress
from tickerbook.warehouse.moving.snapshots import Manifest, SavedTable, Snapshot

MANIFEST = "manifest.json"
CHUNK = 1 << 20


def write_backup(snapshot: Snapshot, file: BinaryIO, on_progress: OnProgress = lambda *_: None) -> None:
    tables = snapshot.manifest.tables
    with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=3) as archive:
        archive.writestr(MANIFEST, snapshot.manifest.model_dump_json(indent=1))
        for done, table in enumerate(tables):
            on_progress(done, len(tables))
            zipped = archive.open(_file_name(table), "w", force_zip64=True)
            with io.BufferedWriter(zipped, CHUNK) as buffer, closing(snapshot.read(table)) as rows:
                buffer.writelines(rows)


@contextmanager
def read_backup(path: Path) -> Iterator[Snapshot]:
    try:
        with ZipFile(path) as archive:
            yield Snapshot(_manifest(archive), partial(_read, archive))
    except (BadZipFile, EOFError, ValidationError, zlib.error):
        raise TickerbookError(f"{path} is damaged, or is not from `db backup`. Nothing was changed.") from None


def _manifest(archive: ZipFile) -> Manifest:
    if MANIFEST not in archive.namelist():
        raise BadZipFile
    manifest = Manifest.model_validate_json(archive.read(MANIFEST))
    if not set(map(_file_name, manifest.tables)) <= set(archive.namelist()):
        raise BadZipFile
    return manifest


def _read(archive: ZipFile, table: SavedTable) -> Generator[bytes, None, None]:
    with archive.open(_file_name(table)) as zipped:
        yield from iter(partial(zipped.read, CHUNK), b"")


def _file_name(table: SavedTable) -> str:
    return f"{table.name}.tsv"
