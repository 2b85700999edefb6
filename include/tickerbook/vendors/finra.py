"""Talking to FINRA's file server, which needs no key."""

from tickerbook.core.run import Run
from tickerbook.errors import AbsentError
from tickerbook.transport.client import Vendor, check_status
from tickerbook.transport.messages import Answer

NAME = "finra"


def ask(run: Run, file: str) -> Answer:
    return run.http.get(Vendor(NAME, interval=0.2, check=_check), f"https://cdn.finra.org/equity/regsho/daily/{file}")


def _check(answer: Answer) -> None:
    """Its files are on S3, which says "access denied" of a file that it lacks. Any other 403 is a refusal of us."""
    if answer.status == 403 and b"AccessDenied" in answer.body:
        raise AbsentError("there is no such file", answer.status)
    check_status(answer)
