"""Talking to the SEC, which needs no key but wants to know who is asking. The client sends the contact."""

from collections.abc import Callable
from dataclasses import replace

from tickerbook.core.run import Run
from tickerbook.errors import LeftOutError, ThrottledError
from tickerbook.settings import Settings
from tickerbook.transport.client import Vendor, check_status
from tickerbook.transport.download import Download
from tickerbook.transport.messages import Answer

NAME, BASE, DATA = "sec", "https://www.sec.gov", "https://data.sec.gov"
# Its block lasts ten minutes, and each request in that time makes it last longer.
HOLDS = (610, 610, 610)


def require_contact(run: Run) -> None:
    if not run.settings.contact:
        raise LeftOutError("the SEC requires a contact: set TICKERBOOK_CONTACT")


def ask(run: Run, path: str, base: str = BASE) -> Answer:
    require_contact(run)
    return run.http.get(_vendor(check_status), f"{base}/{path}")


def zip_download(settings: Settings, path: str) -> Download:
    """Where one of its bulk files goes on disk."""
    file = settings.home / "downloads" / path.rpartition("/")[2]
    return Download(file, settings.max_filings_zip_mb, "TICKERBOOK_MAX_FILINGS_ZIP_MB")


def download_zip(run: Run, path: str) -> None:
    require_contact(run)
    into = zip_download(run.settings, path)
    run.settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
    into.path.parent.mkdir(exist_ok=True)
    run.http.get(replace(_vendor(into.check), send=into.send, attempts=10), f"{BASE}/{path}")


def _vendor(check_otherwise: Callable[[Answer], None]) -> Vendor:
    def check(answer: Answer) -> None:
        if answer.status == 403 and b"Request Rate Threshold Exceeded" in answer.body:
            raise ThrottledError("HTTP 403, Request Rate Threshold Exceeded", answer.status)
        check_otherwise(answer)

    return Vendor(NAME, interval=0.2, check=check, holds=HOLDS)
