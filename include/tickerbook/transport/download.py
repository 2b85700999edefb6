"""A file too large for memory. It goes to disk, and each attempt goes on where the last one stopped."""

import errno
import logging
import math
from dataclasses import dataclass, replace
from pathlib import Path

import requests

from tickerbook import disk
from tickerbook.errors import NoRoomError, SourceError, TransientError
from tickerbook.transport import wire
from tickerbook.transport.client import check_status
from tickerbook.transport.messages import Answer, Request

WHOLE, REST, NOTHING_LEFT = 200, 206, 416
MB = 1 << 20
LOG_EVERY = 100 * MB

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Download:
    """Its `send` and `check` are a `Vendor`'s."""

    path: Path
    max_mb: int
    setting: str  # The one that raises the limit.

    @property
    def _edition(self) -> Path:
        """Holds the server's mark of the file that we have part of, so that no other is appended to it."""
        return self.path.with_suffix(".edition")

    def send(self, request: Request) -> Answer:
        if not disk.has_room(self.path.parent):
            self.discard()  # What an earlier run left is holding room that the database now needs.
        headers = {**request.headers, "Accept-Encoding": "identity"}
        if self.path.exists() and self._edition.exists() and (edition := self._edition.read_text(encoding="latin-1")):
            headers |= {"Range": f"bytes={self.path.stat().st_size}-", "If-Range": edition}
        return wire.send(replace(request, headers=headers), self._save)

    def check(self, answer: Answer) -> None:
        if answer.status not in (REST, NOTHING_LEFT):
            check_status(answer)

    def discard(self) -> None:
        self._edition.unlink(missing_ok=True)
        self.path.unlink(missing_ok=True)

    def _save(self, response: requests.Response, request: Request) -> bytes:
        if response.status_code not in (WHOLE, REST):
            return wire.read_body(response, request)
        try:
            self._append(response, self._begin(response, request))
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                raise
            raise self._give_up_room("the download could not be written") from None
        return b""

    def _begin(self, response: requests.Response, request: Request) -> int:
        """Keep the part that this response goes on from, or else start anew. Return the bytes that are kept."""
        size, edition = 0, response.headers.get("etag") or response.headers.get("last-modified", "")
        if response.status_code == REST:
            size = self.path.stat().st_size if self.path.exists() else 0
            is_same = edition in ("", request.headers.get("If-Range"))
            if not (is_same and response.headers.get("content-range", "").startswith(f"bytes {size}-")):
                self.discard()
                raise TransientError("the file changed during its download")
            log.info("%s: going on from %d MB", self.path.name, size >> 20)
        else:
            self.discard()
            self._edition.write_text(edition, encoding="latin-1")
        return size

    def _append(self, response: requests.Response, size: int) -> None:
        stated = response.headers.get("content-length", "")
        total = size + int(stated) if stated.isdecimal() else None
        of_total = f"of {math.ceil(total / MB)} MB" if total else "MB so far"
        self._refuse_too_large(total or size)
        self._require_room(size, total)
        self.path.touch()
        while chunk := response.raw.read1(MB, decode_content=True):
            self._require_room(size, total)  # Again for each chunk, since others write to this disk too.
            with self.path.open("ab") as file:  # A file that is open would keep its room when it is deleted.
                size += file.write(chunk)
            self._refuse_too_large(size)
            if size % LOG_EVERY < len(chunk):
                log.info("%s: %d %s", self.path.name, size // MB, of_total)

    def _require_room(self, size: int, total: int | None) -> None:
        """For the rest of the file, or for one more chunk where the server states no length."""
        if total is None:
            rest, need = MB, f"more than {size // MB:,} MB are needed"
        else:
            rest, need = max(total - size, 0), f"{math.ceil(total / MB):,} MB are needed"
        if not disk.has_room(self.path.parent, math.ceil(rest / MB)):
            raise self._give_up_room(need)

    def _give_up_room(self, need: str) -> NoRoomError:
        """A part that cannot be finished is deleted, since it would stop every other job that needs room."""
        self.discard()
        return disk.no_room(self.path.parent, need)

    def _refuse_too_large(self, size: int) -> None:
        if size > self.max_mb << 20:
            self.discard()
            raise SourceError(f"the file is larger than {self.max_mb:,} MB ({self.setting})")
