"""Talking to OpenFIGI, which takes a batch of questions that it calls jobs. A key only makes it faster."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace

from tickerbook.core.run import Run
from tickerbook.errors import KeyRejectedError, SourceError
from tickerbook.transport.client import Vendor, check_status
from tickerbook.transport.messages import Answer, excerpt

NAME, URL = "openfigi", "https://api.openfigi.com/v3/mapping"
# Requests do not arrive as evenly as they leave.
MARGIN = 1.04
KEYED_JOBS = 100
TOO_MANY_JOBS = 413


def ask(run: Run, jobs: Sequence[Mapping[str, object]]) -> list[Answer]:
    key = run.settings.key(NAME)
    vendor = Vendor(NAME, MARGIN * (6 if key else 60) / 25, _check)
    try:
        answer = run.http.post_json(vendor, URL, jobs, {"X-OPENFIGI-APIKEY": key} if key else {})
    except SourceError as error:
        if error.status != TOO_MANY_JOBS or len(jobs) == 1:
            raise
        return ask(run, jobs[: len(jobs) // 2]) + ask(run, jobs[len(jobs) // 2 :])
    # The answer echoes nothing, so its pull says what was asked.
    return [replace(answer, request=f"{answer.request} {json.dumps(jobs)}")]


def _check(answer: Answer) -> None:
    if answer.status == 401:
        raise KeyRejectedError(f"OPENFIGI_API_KEY was refused with {excerpt(answer.body)}", answer.status)
    check_status(answer)
