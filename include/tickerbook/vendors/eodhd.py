"""Talking to EODHD, whose errors are plain text."""

from tickerbook.core.run import Run
from tickerbook.errors import AllowanceSpentError, KeyRejectedError, LeftOutError
from tickerbook.transport.client import Vendor, check_status
from tickerbook.transport.messages import Answer, excerpt

NAME, BASE = "eodhd", "https://eodhd.com/api"
INTERVAL = 1.04 * 60 / 1000
ALLOWANCE_SPENT = 402


def ask(run: Run, path: str, params: dict[str, object] | None = None, *, may_be_empty: bool = False) -> Answer:
    """With `may_be_empty`, a 404 passes: EODHD's documents give it for a query that matches nothing."""
    vendor = Vendor(NAME, INTERVAL, _check_unless_empty if may_be_empty else _check)
    query = {**(params or {}), "fmt": "json", "api_token": run.settings.required_key(NAME)}
    return run.http.get(vendor, f"{BASE}/{path}", query)


def is_empty(body: bytes) -> bool:
    text = body.strip().lower()
    return text == b"[]" or (len(text) < 200 and b"not found" in text and not text.startswith((b"<", b"[")))


def _check(answer: Answer) -> None:
    if answer.status == 401:
        raise KeyRejectedError(f"EODHD_API_KEY was refused with {excerpt(answer.body)}", answer.status)
    if answer.status == 403:
        raise LeftOutError("not in the key's plan")
    if answer.status == ALLOWANCE_SPENT:
        raise AllowanceSpentError("the day's allowance is spent until midnight GMT", answer.status)
    check_status(answer)


def _check_unless_empty(answer: Answer) -> None:
    if not (answer.status == 404 and is_empty(answer.body)):
        _check(answer)
