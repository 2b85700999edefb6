"""A file too large for memory. It goes to disk, and each attempt goes on where the last one stopped."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path

import requests

from tickerbook.errors import SourceError, TransientError
from tickerbook.transport import wire
from tickerbook.transport.client import check_status
from tickerbook.transport.messages import Answer, Request

WHOLE, REST, NOTHING_LEFT = 200, 206, 416
LOG_EVERY = 100 << 20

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
        stated = response.headers.get("content-length", "")
        self._refuse_too_large(size + int(stated) if stated.isdecimal() else size)
        with self.path.open("ab") as file:
            while chunk := response.raw.read1(1 << 20, decode_content=True):
                self._refuse_too_large(size := size + file.write(chunk))
                if size % LOG_EVERY < len(chunk):
                    log.info("%s: %d MB so far", self.path.name, size >> 20)
        return b""

    def _refuse_too_large(self, size: int) -> None:
        if size > self.max_mb << 20:
            self.discard()
            raise SourceError(f"the file is larger than {self.max_mb:,} MB ({self.setting})")
