"""Talking to Financial Modeling Prep: its plans, its pace and its ways of refusing."""

from tickerbook.core.run import Run
from tickerbook.errors import KeyRejectedError, LeftOutError, SourceError, ThrottledError
from tickerbook.transport.client import Vendor, check_status
from tickerbook.transport.messages import Answer, excerpt

NAME, BASE = "fmp", "https://financialmodelingprep.com/stable"
# The free plan is limited by the day instead.
CALLS_A_MINUTE = {"free": 300, "starter": 300, "premium": 750, "ultimate": 3000}
# Requests do not arrive as evenly as they leave.
MARGIN = 1.04


def ask(run: Run, path: str, **params: object) -> Answer:
    vendor = Vendor(NAME, MARGIN * 60 / CALLS_A_MINUTE[run.settings.fmp_plan], _check)
    return run.http.get(vendor, f"{BASE}/{path}", params, {"apikey": run.settings.required_key(NAME)})


def threads(run: Run) -> int:
    """Enough to hold the pace while an answer takes half a second. On the free plan, no call is spent on a refusal."""
    plan = run.settings.fmp_plan
    return 1 if plan == "free" else max(4, CALLS_A_MINUTE[plan] // 120)


def is_refused(body: bytes) -> bool:
    """Whether the plan lacks the symbol, date or page that was asked for. Other values may still work."""
    return body.lstrip(b' "').startswith(b"Premium Query Parameter")


def in_plan(body: bytes) -> bytes:
    if is_refused(body):
        raise LeftOutError("only part of it is in the key's plan")
    return body


def _check(answer: Answer) -> None:
    if answer.status == 402:
        if is_refused(answer.body):
            return
        raise LeftOutError("not in the key's plan")
    is_message = answer.status == 200 and answer.body.lstrip().startswith(b"{")
    if answer.status in (401, 403) or (is_message and b"Invalid API KEY" in answer.body):
        raise KeyRejectedError(f"FMP_API_KEY was refused with {excerpt(answer.body)}", answer.status)
    if is_message:
        failure = ThrottledError if b"Limit Reach" in answer.body else SourceError
        raise failure(f"HTTP 200 with {excerpt(answer.body)}", answer.status)
    check_status(answer)
