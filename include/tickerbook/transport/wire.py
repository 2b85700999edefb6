"""One attempt at one request, through `requests`."""

import logging
import threading
import time
from collections.abc import Callable

import requests
import urllib3

from tickerbook.errors import SourceError, TransientError
from tickerbook.transport.messages import Answer, Request
from tickerbook.transport.redaction import redact

# A body that trickles in never trips the read timeout, so the whole download has a limit too.
TIMEOUTS_PER_DOWNLOAD = 10

_thread = threading.local()


def _without_keys(record: logging.LogRecord) -> bool:
    record.msg, record.args = redact(record.getMessage(), ()), ()
    return True


# urllib3 logs each URL at the debug level, and in its warning about a malformed header.
for _logger in ("urllib3.connectionpool", "urllib3.connection"):
    logging.getLogger(_logger).addFilter(_without_keys)


def send(request: Request, read: Callable[[requests.Response, Request], bytes] | None = None) -> Answer:
    if not hasattr(_thread, "session"):
        _thread.session = requests.Session()
    try:
        with _thread.session.request(
            request.method,
            request.url,
            headers=request.headers,
            data=request.body,
            timeout=request.timeout,
            stream=True,
            allow_redirects=False,
        ) as response:
            headers = {name.lower(): value for name, value in response.headers.items()}
            return Answer((read or read_body)(response, request), response.status_code, headers)
    except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
        # The library's message, and so its traceback, holds the URL with its key.
        raise TransientError(f"no whole answer ({type(error).__name__})") from None


def too_large(request: Request) -> SourceError:
    return SourceError(f"the answer is larger than {request.max_bytes >> 20} MB (TICKERBOOK_MAX_BODY_MB)")


def read_body(response: requests.Response, request: Request) -> bytes:
    deadline = time.monotonic() + request.timeout * TIMEOUTS_PER_DOWNLOAD
    body = bytearray()
    while chunk := response.raw.read1(1 << 16, decode_content=True):
        body += chunk
        if len(body) > request.max_bytes:
            raise too_large(request)
        if time.monotonic() > deadline:
            raise TransientError("the answer came too slowly")
    return bytes(body)
