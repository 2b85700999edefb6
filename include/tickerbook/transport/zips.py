"""Reading some members of a very large zip, one by one and never to disk.

`zipfile` makes an object for every member, which for the SEC's million submissions takes over half a gigabyte.
"""

import os
import struct
import zlib
from collections.abc import Callable, Iterator
from typing import BinaryIO, NamedTuple
from zipfile import ZIP_DEFLATED, ZIP_STORED

from tickerbook.errors import SourceError

_GZIP_HEADER = b"\x1f\x8b\x08\0\0\0\0\0\0\xff"
_LONGEST_END = 22 + 0xFFFF  # The end record, with the longest comment.
_END = struct.Struct("<12xII")  # The directory's size and offset.
_END_64 = struct.Struct("<40xQQ")  # Likewise. It stands before a locator of 20 bytes, and that before the end record.
_END_64_TO_END = 76
_ENTRY_LENGTHS = struct.Struct("<4s24xHHH12x")  # An entry's signature, and the lengths of its three texts.
_ENTRY = struct.Struct("<10xH4xIII14xI")  # Its method, checksum, packed size, size and offset.
_EXTRA_FIELD = struct.Struct("<HH")  # A tag and a length.
_LOCAL_HEADER = struct.Struct("<26xHH")  # It ends with the lengths of the name and the extra field that follow it.
_IN_THE_EXTRA_FIELD, _ZIP64_TAG = 0xFFFFFFFF, 1


class ZipMember(NamedTuple):
    method: int
    crc: int
    packed_size: int
    size: int
    offset: int


class Unpacked(NamedTuple):
    body: bytes
    gzipped: bytes | None


class LargeZip:
    def __init__(self, file: BinaryIO, is_wanted: Callable[[str], object], max_member_mb: int) -> None:
        self._file, self._max_mb = file, max_member_mb
        try:
            directory, self._start = _read_directory(file)
            self.members = dict(_wanted_members(directory, is_wanted))  # By name, without any folder.
        except (OSError, OverflowError, ValueError, struct.error):
            raise SourceError("the download is no whole zip") from None

    def unpack(self, member: ZipMember) -> Unpacked:
        """A member's own compressed bytes become a gzip with a new header, so the archive need not pack them again."""
        if max(member.size, member.packed_size) > self._max_mb << 20:
            raise SourceError(f"it is larger than {self._max_mb} MB (TICKERBOOK_MAX_BODY_MB)")
        try:
            self._file.seek(self._start + member.offset)
            self._file.seek(sum(_LOCAL_HEADER.unpack(self._file.read(_LOCAL_HEADER.size))), os.SEEK_CUR)
            packed = self._file.read(member.packed_size)
            if member.method == ZIP_STORED and zlib.crc32(packed) == member.crc:
                return Unpacked(packed, None)
            if member.method != ZIP_DEFLATED:
                raise SourceError("it is damaged in the zip")
            gzipped = _GZIP_HEADER + packed + struct.pack("<II", member.crc, member.size)
            body = (unpacker := zlib.decompressobj(wbits=31)).decompress(gzipped, member.size + 1)
        except (OSError, OverflowError, struct.error, zlib.error):
            raise SourceError("it is damaged in the zip") from None
        if not unpacker.eof:
            raise SourceError("it is cut short in the zip")
        return Unpacked(body, gzipped)


def _read_directory(file: BinaryIO) -> tuple[bytes, int]:
    """The directory, and the place from which its offsets count. A record at the file's end says where it is."""
    file_size = file.seek(0, os.SEEK_END)
    file.seek(max(0, file_size - _LONGEST_END - _END_64_TO_END))
    tail = file.read()
    end = tail.rindex(b"PK\x05\x06")
    if end >= _END_64_TO_END and tail.startswith(b"PK\x06\x06", end - _END_64_TO_END):
        size, offset = _END_64.unpack_from(tail, end - _END_64_TO_END)
        directory_end = end - _END_64_TO_END
    else:
        size, offset = _END.unpack_from(tail, end)
        directory_end = end
    directory_start = file_size - len(tail) + directory_end - size
    if directory_start < offset:
        raise ValueError("part of it is missing")
    file.seek(directory_start)
    return file.read(size), directory_start - offset


def _wanted_members(directory: bytes, is_wanted: Callable[[str], object]) -> Iterator[tuple[str, ZipMember]]:
    place = 0
    while place < len(directory):
        signature, name_length, extra_length, comment_length = _ENTRY_LENGTHS.unpack_from(directory, place)
        if signature != b"PK\x01\x02":
            raise ValueError("its directory is damaged")
        name_start = place + _ENTRY_LENGTHS.size
        extra_start = name_start + name_length
        name = directory[name_start:extra_start].decode("latin-1").rpartition("/")[2]
        if is_wanted(name):
            member = ZipMember(*_ENTRY.unpack_from(directory, place))
            yield name, _with_large_numbers(member, directory[extra_start : extra_start + extra_length])
        place = extra_start + extra_length + comment_length


def _with_large_numbers(member: ZipMember, extra: bytes) -> ZipMember:
    """A size or an offset that needs more than 32 bits stands in the entry's extra field."""
    large = [name for name in ("size", "packed_size", "offset") if getattr(member, name) == _IN_THE_EXTRA_FIELD]
    while large:
        tag, length = _EXTRA_FIELD.unpack_from(extra)
        if tag == _ZIP64_TAG:
            numbers = struct.unpack_from(f"<{len(large)}Q", extra, _EXTRA_FIELD.size)
            return member._replace(**dict(zip(large, numbers, strict=True)))
        extra = extra[_EXTRA_FIELD.size + length :]
    return member
