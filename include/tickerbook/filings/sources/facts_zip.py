"""The SEC's zip of all filers' facts. Its members are read one by one, and never unpacked to disk."""

import struct
import zlib
from typing import BinaryIO, NamedTuple
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile, ZipInfo

from tickerbook.core.run import Run
from tickerbook.errors import SourceError
from tickerbook.filings.sources.company_facts import checksum, cik_of
from tickerbook.settings import Settings
from tickerbook.transport.download import Download
from tickerbook.vendors import sec

PATH = "Archives/edgar/daily-index/xbrl/companyfacts.zip"
_GZIP_HEADER = b"\x1f\x8b\x08\0\0\0\0\0\0\xff"
_LOCAL_HEADER = struct.Struct("<26xHH")  # It ends with the lengths of the name and the extra field that follow it.


class Member(NamedTuple):
    cik: str
    info: ZipInfo

    @property
    def checksum(self) -> int:
        return checksum(self.info.CRC, self.info.file_size)


class Unpacked(NamedTuple):
    body: bytes
    gzipped: bytes | None


def zip_download(settings: Settings) -> Download:
    path = settings.home / "downloads" / "companyfacts.zip"
    return Download(path, settings.max_filings_zip_mb, "TICKERBOOK_MAX_FILINGS_ZIP_MB")


def download_zip(run: Run) -> None:
    download = zip_download(run.settings)
    run.settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
    download.path.parent.mkdir(exist_ok=True)
    sec.download(run, PATH, download)


class FactsZip:
    def __init__(self, file: BinaryIO, max_member_mb: int) -> None:
        self._file, self._max_mb = file, max_member_mb
        try:
            self._zip = ZipFile(file)
        except (BadZipFile, OSError, ValueError, NotImplementedError):
            raise SourceError("the download is no whole zip") from None
        named = {cik: info for info in self._zip.infolist() if (cik := cik_of(info.filename))}
        self.members = [Member(*each) for each in sorted(named.items())]
        if not self.members:
            raise SourceError("the zip has no filer's facts")

    def unpack(self, member: Member) -> Unpacked:
        """A member's own compressed bytes become a gzip with a new header, so the archive need not pack 19 GB again."""
        info = member.info
        if max(info.file_size, info.compress_size) > self._max_mb << 20:
            raise SourceError(f"it is larger than {self._max_mb} MB (TICKERBOOK_MAX_BODY_MB)")
        try:
            if info.compress_type != ZIP_DEFLATED:
                return Unpacked(self._zip.read(info), None)
            self._file.seek(info.header_offset)
            self._file.seek(sum(_LOCAL_HEADER.unpack(self._file.read(_LOCAL_HEADER.size))), 1)
            gzipped = _GZIP_HEADER + self._file.read(info.compress_size) + struct.pack("<II", info.CRC, info.file_size)
            body = (unpacker := zlib.decompressobj(wbits=31)).decompress(gzipped, info.file_size + 1)
        except (BadZipFile, EOFError, OSError, RuntimeError, struct.error, zlib.error):
            raise SourceError("it is damaged in the zip") from None
        if not unpacker.eof:
            raise SourceError("it is cut short in the zip")
        return Unpacked(body, gzipped)
