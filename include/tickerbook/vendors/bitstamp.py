"""Talking to Bitstamp, which needs no key."""

from tickerbook.core.run import Run
from tickerbook.errors import ThrottledError
from tickerbook.transport.client import Vendor, check_status
from tickerbook.transport.messages import Answer

NAME, BASE = "bitstamp", "https://www.bitstamp.net/api/v2"


def ask(run: Run, path: str) -> Answer:
    return run.http.get(Vendor(NAME, interval=0.1, check=_check), f"{BASE}/{path}")


def _check(answer: Answer) -> None:
    if answer.body.lstrip().startswith(b"{") and b"400.002" in answer.body:
        raise ThrottledError("over the rate limit", answer.status)
    check_status(answer)
