"""Talking to the SEC, which needs no key but wants to know who is asking. The client sends the contact."""

from tickerbook.core.run import Run
from tickerbook.errors import LeftOutError
from tickerbook.transport.client import Vendor
from tickerbook.transport.messages import Answer

NAME, BASE, DATA = "sec", "https://www.sec.gov", "https://data.sec.gov"


def ask(run: Run, path: str, base: str = BASE) -> Answer:
    if not run.settings.contact:
        raise LeftOutError("the SEC requires a contact: set TICKERBOOK_CONTACT")
    return run.http.get(Vendor(NAME, interval=0.2), f"{base}/{path}")
