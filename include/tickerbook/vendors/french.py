"""Talking to Ken French's data library, which needs no key."""

from tickerbook.core.run import Run
from tickerbook.transport.client import Vendor
from tickerbook.transport.messages import Answer

NAME, BASE = "french", "https://mba.tuck.dartmouth.edu/pages/faculty/ken.french/ftp"


def url_of(file: str) -> str:
    return f"{BASE}/{file}_CSV.zip"


def ask(run: Run, file: str) -> Answer:
    """Someone is waiting for the answer, and an earlier copy will do, so it is tried only twice."""
    return run.http.get(Vendor(NAME, interval=1, attempts=2), url_of(file))
