"""Talking to the SEC, which needs no key but wants to know who is asking. The client sends the contact."""

from collections.abc import Callable
from dataclasses import replace

from tickerbook.core.run import Run
from tickerbook.errors import LeftOutError, ThrottledError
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


def download(run: Run, path: str, into: Download) -> None:
    require_contact(run)
    run.http.get(replace(_vendor(into.check), send=into.send, attempts=10), f"{BASE}/{path}")


def _vendor(check_otherwise: Callable[[Answer], None]) -> Vendor:
    def check(answer: Answer) -> None:
        if answer.status == 403 and b"Request Rate Threshold Exceeded" in answer.body:
            raise ThrottledError("HTTP 403, Request Rate Threshold Exceeded", answer.status)
        check_otherwise(answer)

    return Vendor(NAME, interval=0.2, check=check, holds=HOLDS)
