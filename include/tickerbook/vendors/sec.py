"""Talking to the SEC, which needs no key but wants to know who is asking. The client sends the contact."""

from dataclasses import replace

from tickerbook.core.run import Run
from tickerbook.errors import LeftOutError
from tickerbook.transport.client import Vendor
from tickerbook.transport.download import Download
from tickerbook.transport.messages import Answer

NAME, BASE, DATA = "sec", "https://www.sec.gov", "https://data.sec.gov"
_VENDOR = Vendor(NAME, interval=0.2)


def require_contact(run: Run) -> None:
    if not run.settings.contact:
        raise LeftOutError("the SEC requires a contact: set TICKERBOOK_CONTACT")


def ask(run: Run, path: str, base: str = BASE) -> Answer:
    require_contact(run)
    return run.http.get(_VENDOR, f"{base}/{path}")


def download(run: Run, path: str, into: Download) -> None:
    require_contact(run)
    run.http.get(replace(_VENDOR, check=into.check, send=into.send, attempts=10), f"{BASE}/{path}")
