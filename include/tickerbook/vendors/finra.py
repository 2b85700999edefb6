"""Talking to FINRA's file server, which needs no key."""

from tickerbook.core.run import Run
from tickerbook.transport.client import Vendor
from tickerbook.transport.messages import Answer

NAME = "finra"
ABSENT = (403, 404)  # A file server of this kind can say "forbidden" of a file that it lacks.


def ask(run: Run, file: str) -> Answer:
    return run.http.get(Vendor(NAME, interval=0.2), f"https://cdn.finra.org/equity/regsho/daily/{file}")
