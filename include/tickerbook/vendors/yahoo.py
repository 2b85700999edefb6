"""Talking to Yahoo through stockdex's browser-like session, with a crumb when it asks for one. Slow to import."""

import calendar
import datetime
import importlib
import re
import threading
from contextlib import suppress
from dataclasses import replace
from types import ModuleType
from typing import Any
from unittest import mock
from urllib.parse import quote

from curl_cffi import CurlError
from curl_cffi.curl import CURL_WRITEFUNC_ERROR

from tickerbook.errors import SourceError, ThrottledError, TransientError
from tickerbook.settings import Settings
from tickerbook.transport.client import Client, Vendor, check_status
from tickerbook.transport.messages import Answer, Request, excerpt, parse_text
from tickerbook.transport.wire import too_large

COOKIE_URL = "https://fc.yahoo.com/"
COOKIE_HOST_BLOCKED = "fc.yahoo.com, which gives Yahoo's cookie, does not answer. DNS block lists often have that host"
QUOTE_URL = "https://query2.finance.yahoo.com/v7/finance/quote"
CRUMB_URL = "https://query1.finance.yahoo.com/v1/test/getcrumb"
# A block lasts from minutes to a day. The first refusal often only asks for the cookie, so its wait is short.
HOLDS = (2, 60, 120, 240, 480, 900, 900)


class _DayBefore(datetime.datetime):
    @classmethod
    def today(cls) -> Any:
        return super().today() - datetime.timedelta(days=1)


def _import_stockdex() -> ModuleType:
    try:
        return importlib.import_module("stockdex")
    except ValueError:
        # On 29 February it fails to work out "five years ago", a default that we never use.
        if not calendar.isleap(datetime.datetime.now(datetime.UTC).year):
            raise
        with mock.patch("datetime.datetime", _DayBefore):
            return importlib.import_module("stockdex")


stockdex: Any = _import_stockdex()
CHART_URL = f"{importlib.import_module('stockdex.config').BASE_URL}/chart"
BROWSER_HEADERS: dict[str, str] = stockdex.Ticker.request_headers


def is_refusal(error: SourceError) -> bool:
    """Whether Yahoo turned us away, whichever ticker was asked."""
    return error.status in (401, 403, 429, 999)


class Session:
    """Safe to share between threads. Once `closed` is set, nothing more is sent."""

    def __init__(self, http: Client, settings: Settings) -> None:
        self.closed = threading.Event()
        self._http = http
        interval = 1 / settings.yahoo_requests_per_second
        self._vendor = Vendor("yahoo", interval, _check, self._send, attempts=3, holds=HOLDS)
        self._crumb, self._crumb_lock = "", threading.Lock()
        self._was_refused = self._has_tried_cookie = False

    def get(self, url: str) -> Answer:
        """Yahoo mostly answers without a cookie and a crumb, so they are fetched only when it asks or refuses."""
        crumb = self._crumb
        try:
            return self._http.get(self._vendor, url, headers=BROWSER_HEADERS)
        except SourceError as error:
            if error.status != 401:
                raise
        with self._crumb_lock:
            if self._crumb == crumb:
                self._crumb = self._new_crumb()
        return self._http.get(self._vendor, url, headers=BROWSER_HEADERS)

    def _new_crumb(self, attempts: int = 3) -> str:
        self._has_tried_cookie = True
        vendor = replace(self._vendor, send=self._send_plainly, attempts=attempts, holds=())
        has_reached_cookie_host = self._fetch_cookie(vendor)
        try:
            body = self._http.get(vendor, CRUMB_URL, headers=BROWSER_HEADERS).body
            if not re.fullmatch(r"[^\s{}<>]{1,64}", crumb := parse_text(body).strip()):
                raise SourceError(f"expected a crumb, got {excerpt(body)}", 401)
        except SourceError as error:
            if has_reached_cookie_host:
                raise
            raise SourceError(f"{COOKIE_HOST_BLOCKED} ({error})", error.status) from None
        return crumb

    def _fetch_cookie(self, vendor: Vendor) -> bool:
        """Say whether the host answered at all. The cookie comes with an error page."""
        try:
            self._http.get(replace(vendor, attempts=1, check=check_status), COOKIE_URL, headers=BROWSER_HEADERS)
        except SourceError as error:
            return error.status is not None
        return True

    def _send(self, request: Request) -> Answer:
        """One attempt. The one after a first refusal brings the cookie, which other clients fetch before anything."""
        with self._crumb_lock, suppress(SourceError):
            if self._was_refused and not self._has_tried_cookie:
                self._crumb = self._new_crumb(attempts=1)
        crumb = f"&crumb={quote(self._crumb, safe='')}" if self._crumb else ""
        answer = self._send_plainly(replace(request, url=request.url + crumb))
        self._was_refused |= answer.status in (403, 429)
        return answer

    def _send_plainly(self, request: Request) -> Answer:
        if self.closed.is_set():
            raise SourceError("not asked, since the run has stopped")
        return _send_as_a_browser(request)


def _check(answer: Answer) -> None:
    if answer.status in (403, 999):
        raise ThrottledError(f"HTTP {answer.status} with {excerpt(answer.body)}", answer.status)
    check_status(answer)
    if answer.body[:200].lstrip().startswith(b"<"):  # A consent page or a block page.
        raise ThrottledError("expected JSON, got an HTML page", answer.status)


def _send_as_a_browser(request: Request) -> Answer:
    """One attempt, through stockdex's session. Yahoo throttles a client that does not look like a browser."""
    body = bytearray()
    # The session sends the agent of the Chrome that it imitates. Another would claim two versions at once.
    headers = {name: text for name, text in request.headers.items() if name != "User-Agent"}

    def receive(chunk: bytes) -> int:
        body.extend(chunk)
        return len(chunk) if len(body) <= request.max_bytes else CURL_WRITEFUNC_ERROR

    try:
        response = stockdex.Ticker.session.get(
            request.url,
            headers=headers,
            timeout=request.timeout,
            allow_redirects=False,
            quote=False,
            content_callback=receive,
        )
    except CurlError as error:
        if len(body) > request.max_bytes:
            raise too_large(request) from None
        raise TransientError(f"no whole answer ({type(error).__name__})") from None
    return Answer(bytes(body), response.status_code, {name.lower(): text for name, text in response.headers.items()})
