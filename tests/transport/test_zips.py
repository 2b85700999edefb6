"""Our reader of large zips agrees with `zipfile`, which writes them here."""

import io
import zipfile

import pytest

from tickerbook.errors import SourceError
from tickerbook.transport.zips import LargeZip

FILES = {"a.json": b"a" * 500, "folder/b.json": b"b" * 70, "c.txt": b"c"}


def zipped(method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", method) as archive:
        archive.comment = b"made up"
        for name, body in FILES.items():
            archive.writestr(name, body)
    return packed.getvalue()


def read(body):
    archive = LargeZip(io.BytesIO(body), lambda name: name.endswith(".json"), 1)
    return {name: archive.unpack(member).body for name, member in archive.members.items()}


@pytest.mark.parametrize("method", [zipfile.ZIP_DEFLATED, zipfile.ZIP_STORED])
@pytest.mark.parametrize("limits", [{}, {"ZIP_FILECOUNT_LIMIT": 1}, {"ZIP64_LIMIT": 10}], ids=["small", "many", "vast"])
def test_only_the_wanted_members_are_read(method, limits, monkeypatch):
    for name, limit in limits.items():
        monkeypatch.setattr(zipfile, name, limit)
    assert (b"PK\x06\x06" in zipped(method)) == bool(limits)
    assert read(zipped(method)) == {"a.json": b"a" * 500, "b.json": b"b" * 70}


def test_a_cut_or_damaged_zip_is_refused_or_read_right():
    body, right = zipped(), read(zipped())
    cut = [body[:end] for end in range(len(body) - len("made up") - 2)]  # The comment and its length are not needed.
    for each in cut:
        with pytest.raises(SourceError):
            read(each)
    for place in range(len(body)):
        try:
            found = read(body[:place] + bytes([body[place] ^ 0xFF]) + body[place + 1 :])
        except SourceError:
            continue
        assert set(found.values()) <= set(right.values())
