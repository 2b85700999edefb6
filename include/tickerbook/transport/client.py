"""The HTTP client that every source goes through."""

import json
import logging
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import partial
from typing import Any
from urllib.parse import urlencode, urljoin, urlsplit

import tenacity

from tickerbook.errors import AbsentError, SourceError, ThrottledError, TransientError
from tickerbook.settings import Settings
from tickerbook.transport import wire
from tickerbook.transport.messages import Answer, Request, excerpt
from tickerbook.transport.pacing import Pacer
from tickerbook.transport.redaction import redact, redact_body

LONGEST_PAUSE = 120
MAX_REDIRECTS = 4
USER_AGENT = "tickerbook"
_SEC_URL = re.compile(r"https://([a-z0-9-]+\.)*sec\.gov(:443)?([/?#]|$)", re.IGNORECASE)

log = logging.getLogger(__name__)


def check_status(answer: Answer) -> None:
    """Raise unless the status is 200. A vendor's own check handles its special cases, then calls this."""
    if answer.status == 200:
        return
    message = f"HTTP {answer.status} with {excerpt(answer.body)}"
    if answer.status == 429:
        raise ThrottledError(message, answer.status)
    if answer.status == 404:
        raise AbsentError(message, answer.status)
    if answer.status >= 500 or answer.status == 408:
        raise TransientError(message, answer.status)
    raise SourceError(message, answer.status)


@dataclass(frozen=True)
class Vendor:
    """How to talk to one vendor. Vendors of one name share one pace."""

    name: str
    interval: float  # Seconds between requests.
    check: Callable[[Answer], None] = check_status
    send: Callable[[Request], Answer] = wire.send
    attempts: int = 4
    patience: float = 1  # As a multiple of the setting for the timeout.
    # Where its throttle is known to last: the seconds that everyone waits after each refusal in a row.
    holds: tuple[float, ...] = ()


class Client:
    """Safe to share between threads."""

    def __init__(self, settings: Settings, pacer: Pacer, *, retries: bool = True) -> None:
        self._settings = settings
        self._pacer = pacer
        self._retries = retries
        self._is_paced = settings.pacing == "on"
        self._keys = settings.secrets()

    def get(
        self, vendor: Vendor, url: str, params: Mapping[str, Any] | None = None, headers: Mapping[str, str] = {}
    ) -> Answer:
        return self._request(vendor, "GET", f"{url}?{urlencode(params)}" if params else url, headers, None)

    def post_json(self, vendor: Vendor, url: str, payload: Any, headers: Mapping[str, str] = {}) -> Answer:
        headers = {"Content-Type": "application/json", **headers}
        return self._request(vendor, "POST", url, headers, json.dumps(payload).encode())

    def redact(self, text: str) -> str:
        return redact(text, self._keys)

    def _request(self, vendor: Vendor, method: str, url: str, headers: Mapping[str, str], body: bytes | None) -> Answer:
        timeout = self._settings.http_timeout * vendor.patience
        request = Request(method, url, headers, body, timeout, self._settings.max_body_mb << 20)
        try:
            return self._outwait_throttles(vendor, request)
        except SourceError as error:
            place = urlsplit(url)
            raise type(error)(self.redact(f"{place.hostname}{place.path}: {error}"), error.status) from None

    def _outwait_throttles(self, vendor: Vendor, request: Request) -> Answer:
        """Each refusal holds the shared pace, since a request from any process could make the block last longer."""
        if not self._retries and self._is_paced and (held := self._pacer.held_for(vendor.name)) > LONGEST_PAUSE:
            raise ThrottledError(f"it has throttled us, and is left alone for {held / 60:.0f} more minutes")
        holds = list(vendor.holds)
        while True:
            try:
                return self._retry_faults(vendor, request)
            except ThrottledError as error:
                if not holds:
                    raise
                hold = holds.pop(0)
                if self._is_paced:
                    log.warning("%s has throttled us (%s): waiting %.0f s", vendor.name, self.redact(str(error)), hold)
                    self._pacer.push_back(vendor.name, hold)
                if not (holds and self._retries):
                    raise

    def _retry_faults(self, vendor: Vendor, request: Request) -> Answer:
        def may_pass_soon(error: BaseException) -> bool:
            return isinstance(error, TransientError) and not (vendor.holds and isinstance(error, ThrottledError))

        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception(may_pass_soon),
            stop=tenacity.stop_after_attempt(vendor.attempts if self._retries else 1),
            wait=tenacity.wait_exponential(multiplier=2, max=30) if self._is_paced else tenacity.wait_none(),
            reraise=True,
            before_sleep=partial(self._log_retry, vendor),
        )
        return retrying(self._attempt, vendor, request)

    def _log_retry(self, vendor: Vendor, state: tenacity.RetryCallState) -> None:
        error = self.redact(str(state.outcome and state.outcome.exception()))
        log.warning(
            "%s: attempt %d failed (%s). Trying again in %.0f s",
            vendor.name,
            state.attempt_number,
            error,
            state.upcoming_sleep,
        )

    def _attempt(self, vendor: Vendor, request: Request) -> Answer:
        if self._is_paced:
            self._pacer.wait_turn(vendor.name, vendor.interval)
        answer = self._follow_redirects(vendor, request)
        answer = replace(answer, body=redact_body(answer.body, self._keys), request=self.redact(request.url))
        try:
            vendor.check(answer)
        except TransientError as error:
            if vendor.holds and isinstance(error, ThrottledError):
                if self._is_paced and (asked_for := _retry_after(answer)):
                    self._pacer.push_back(vendor.name, min(asked_for, max(vendor.holds)))
                raise
            pause = _retry_after(answer)
            if self._is_paced and (pause or isinstance(error, ThrottledError)):
                log.warning("%s asked us to slow down: halving the pace after a pause of %.0f s", vendor.name, pause)
                self._pacer.push_back(vendor.name, min(pause, LONGEST_PAUSE))
            if pause > LONGEST_PAUSE:
                raise SourceError(f"{error}, and asked us to wait {pause:.0f} s", error.status) from None
            raise
        return answer

    def _follow_redirects(self, vendor: Vendor, request: Request) -> Answer:
        """Followed here, so that each hop obeys the sources URL and no key or contact goes to another host."""
        for _ in range(MAX_REDIRECTS):
            headers = {"User-Agent": self._user_agent(request.url), **request.headers}
            answer = vendor.send(replace(request, url=self._routed(request.url), headers=headers))
            if answer.status not in (301, 302, 303, 307, 308) or "location" not in answer.headers:
                return answer
            target = urljoin(request.url, answer.headers["location"])
            if urlsplit(target)[:2] != urlsplit(request.url)[:2]:
                kept = {name: text for name, text in request.headers.items() if name == "User-Agent"}
                request = replace(request, headers=kept)
            request = replace(request, url=target)
        raise SourceError("too many redirects")

    def _user_agent(self, url: str) -> str:
        """The user gave their name and address for the SEC, which asks for them. No other host gets them."""
        contact = self._settings.contact
        return f"{USER_AGENT} {contact}" if contact and _SEC_URL.match(url) else USER_AGENT

    def _routed(self, url: str) -> str:
        if mirror := self._settings.sources_url:
            return f"{mirror.rstrip('/')}/{url.partition('://')[2]}"
        return url


def _retry_after(answer: Answer) -> float:
    """The seconds that the vendor asked us to wait, given as a count or as a date."""
    stated = answer.headers.get("retry-after", "").strip()
    if stated.isdecimal():
        return float(stated)
    try:
        return max(0.0, (parsedate_to_datetime(stated) - datetime.now(UTC)).total_seconds())
    except (TypeError, ValueError):
        return 0.0
