"""The public archives on GitHub, and the daily copies that each has."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from typing import NamedTuple

from tickerbook import clock
from tickerbook.core.source import Window
from tickerbook.errors import SourceError
from tickerbook.universe.identity.evidence import DIRECTORY, SEC_FUNDS, SEC_TICKERS
from tickerbook.universe.listed.copies import PREFIX
from tickerbook.vendors.github import Clone


class Archive(NamedTuple):
    name: str
    repository: str
    clone_mb: int
    days: Window  # The directories that it has, or that depend on it.
    paths: dict[str, str]  # By the source that each is a copy of.
    is_large: bool = False  # It holds much else, so only one version a week is fetched.

    @property
    def prefix(self) -> str:
        """That of its copies' requests, in the archive of pulls."""
        return f"{PREFIX}{self.repository}/"


DIRECTORIES = Archive(
    "archive_directories", "jonfriesen/symbol-list-data", 250, Window(date(2021, 11, 13)), {DIRECTORY: "data"}
)
SEC_ARCHIVES = (
    Archive(
        "archive_sec_mapper",
        "jadchaar/sec-cik-mapper",
        40,
        Window(None, date(2025, 2, 28)),
        {SEC_TICKERS: "mappings/stocks/mappings.csv", SEC_FUNDS: "mappings/mutual_funds/mappings.csv"},
    ),
    Archive(
        "archive_sec_datamule",
        "john-friedman/datamule-data",
        50,
        Window(date(2025, 3, 1)),
        {SEC_TICKERS: "data/filer_metadata/listed_filer_metadata.csv.gz"},
        is_large=True,
    ),
)
ARCHIVES = (DIRECTORIES, *SEC_ARCHIVES)


class Copy(NamedTuple):
    source: str
    day: date
    path: str
    blob: str

    def request(self, archive: Archive) -> str:
        return f"{archive.prefix}{self.path}@{self.blob[:12]}"


def directory_copies(clone: Clone) -> list[Copy]:
    copies, folder = [], DIRECTORIES.paths[DIRECTORY]
    for path, blob in sorted(clone.files(folder).items()):
        with suppress(ValueError):
            if named := re.fullmatch(rf"{folder}/(\d{{4}}-\d\d-\d\d)\.csv", path):
                copies.append(Copy(DIRECTORY, date.fromisoformat(named[1]), path, blob))
    if not copies:
        raise SourceError(f"github.com/{clone.name} no longer has a file {folder}/YYYY-MM-DD.csv")
    return copies


def sec_copies(clone: Clone, archive: Archive) -> Iterator[Copy]:
    """A day's last version counts. Of a large archive, a week's first, which a later run will choose again."""
    for source, path in archive.paths.items():
        by_day = {clock.new_york_day(at): blob for at, blob in clone.versions(path)}
        if not by_day:
            raise SourceError(f"github.com/{clone.name} no longer has the file {path}")
        firsts = {day.isocalendar()[:2]: day for day in sorted(by_day, reverse=True)}.values()
        yield from (Copy(source, day, path, by_day[day]) for day in sorted(firsts if archive.is_large else by_day))
