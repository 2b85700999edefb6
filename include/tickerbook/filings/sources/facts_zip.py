"""The SEC's zip of all filers' facts."""

from typing import BinaryIO, NamedTuple

from tickerbook.errors import SourceError
from tickerbook.filings.sources.company_facts import checksum, cik_of
from tickerbook.settings import Settings
from tickerbook.transport.download import Download
from tickerbook.transport.zips import LargeZip, Unpacked, ZipMember
from tickerbook.vendors import sec

PATH = "Archives/edgar/daily-index/xbrl/companyfacts.zip"


class FilerFile(NamedTuple):
    """One filer's answer, as it lies in the zip."""

    cik: str
    info: ZipMember

    @property
    def checksum(self) -> int:
        return checksum(self.info.crc, self.info.size)


def zip_download(settings: Settings) -> Download:
    return sec.zip_download(settings, PATH)


class FactsZip:
    def __init__(self, file: BinaryIO, max_file_mb: int) -> None:
        self._zip = LargeZip(file, cik_of, max_file_mb)
        self.files = sorted(FilerFile(cik, info) for name, info in self._zip.members.items() if (cik := cik_of(name)))
        if not self.files:
            raise SourceError("the zip has no filer's facts")

    def unpack(self, file: FilerFile) -> Unpacked:
        return self._zip.unpack(file.info)
