import traceback
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import pytest

from tickerbook.core.run import start_run
from tickerbook.errors import SourceError
from tickerbook.sandbox.server import Reply
from tickerbook.transport import pacing
from tickerbook.transport.client import Vendor

VENDOR = Vendor("example", interval=0)
URL = "https://example.com/list"
KEY = "se+cr/et=k3y"


def test_a_passing_fault_is_retried_a_bounded_number_of_times(run, sandbox):
    sandbox.serve("example.com/list", "rows")
    sandbox.fail("example.com", "cut", times=3)
    assert run.http.get(VENDOR, URL).body == b"rows"
    sandbox.fail("example.com", "500")
    with pytest.raises(SourceError, match=r"example\.com/list: HTTP 500"):
        run.http.get(VENDOR, URL)
    with pytest.raises(SourceError, match="HTTP 404"):
        run.http.get(VENDOR, "https://example.org/")
    assert len(sandbox.calls) == 4 + 4 + 1


@pytest.mark.parametrize(("fault", "message"), [("hang", "Timeout"), ("oversized", "larger than 2 MB")])
def test_time_and_size_are_bounded(fault, message, new_run, sandbox, monkeypatch):
    monkeypatch.setenv("TICKERBOOK_HTTP_TIMEOUT", "0.1" if fault == "hang" else "30")
    monkeypatch.setenv("TICKERBOOK_MAX_BODY_MB", "2")
    sandbox.fail("example.com", fault)
    with pytest.raises(SourceError, match=message):
        new_run().http.get(VENDOR, URL)


@pytest.mark.parametrize("fault", ["cut", Reply(f"bad key {KEY}, or {quote(KEY, safe='')}", 400)])
def test_a_key_reaches_no_error_or_answer(fault, new_run, sandbox, monkeypatch):
    monkeypatch.setenv("FMP_API_KEY", KEY)
    http, query = new_run().http, {"token": KEY}
    sandbox.serve("example.com", lambda call: Reply(f"you sent {call.query['token']}"))
    answer = http.get(VENDOR, URL, query)
    assert (answer.body, answer.request) == (b"you sent ***", f"{URL}?token=***")
    sandbox.fail("example.com", fault)
    with pytest.raises(SourceError) as caught:
        http.get(VENDOR, URL, query)
    assert "k3y" not in "".join(traceback.format_exception(caught.value))


def test_a_redirect_stays_in_the_sandbox_and_takes_no_key_to_another_host(run, sandbox):
    sandbox.serve("example.com", Reply(status=302, headers={"Location": "https://example.org/moved"}))
    sandbox.serve("example.org/moved", "here")
    assert run.http.get(VENDOR, URL, headers={"apikey": KEY}).body == b"here"
    assert ["apikey" in call.headers for call in sandbox.calls] == [True, False]


@pytest.mark.parametrize(
    ("first", "second", "has_contact"),
    [
        ("https://www.sec.gov/a", "https://data.sec.gov/b", [True, True]),
        ("https://www.sec.gov/a", "https://example.org/b", [True, False]),
        ("https://www.sec.gov/a", "http://www.sec.gov/b", [True, False]),
        ("https://example.com/www.sec.gov/a", "https://www.sec.gov.example.org/b", [False, False]),
        ("https://notsec.gov/a", "https://www.sec.gov/b", [False, True]),
    ],
)
def test_the_contact_goes_to_the_sec_alone(first, second, has_contact, run, sandbox):
    sandbox.serve(first.partition("://")[2], Reply(status=302, headers={"Location": second}))
    sandbox.serve(second.partition("://")[2], "here")
    assert run.http.get(VENDOR, first).body == b"here"
    assert ["tests@example.com" in str(dict(call.headers)) for call in sandbox.calls] == has_contact


def test_all_clients_share_one_pace(new_run, sandbox, monkeypatch):
    monkeypatch.setenv("TICKERBOOK_PACING", "on")
    waits = []
    monkeypatch.setattr(pacing, "sleep", waits.append)
    sandbox.serve("example.com", "rows")
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda run: run.http.get(Vendor("slow", interval=1000), URL), [new_run(), new_run()] * 2))
    assert sorted(round(wait / 1000) for wait in waits) == [0, 1, 2, 3]


def test_retry_after_holds_every_client_and_a_long_one_ends_the_attempt(new_run, sandbox, monkeypatch):
    monkeypatch.setenv("TICKERBOOK_PACING", "on")
    waits = []
    monkeypatch.setattr(pacing, "sleep", waits.append)
    sandbox.serve("example.com", "rows")
    sandbox.fail("example.com", Reply(status=429, headers={"Retry-After": "3600"}), times=1)
    with pytest.raises(SourceError, match="wait 3600 s"):
        new_run().http.get(VENDOR, URL)
    new_run().http.get(VENDOR, URL)
    assert waits[-1] > 60


def test_a_throttle_that_is_known_to_last_holds_every_client_and_the_request_goes_on(new_run, sandbox, monkeypatch):
    monkeypatch.setenv("TICKERBOOK_PACING", "on")
    waits, vendor = [], Vendor("example", interval=0, holds=(600, 900, 900))
    monkeypatch.setattr(pacing, "sleep", waits.append)
    sandbox.serve("example.com", "rows")
    sandbox.fail("example.com", "429", times=2)
    run = new_run()
    assert run.http.get(vendor, URL).body == b"rows"
    assert [round(wait, -1) for wait in waits] == [0, 600, 900]
    with (
        start_run("doctor", run.settings, run.url, retries=False) as doctor,
        pytest.raises(SourceError, match="15 more"),
    ):
        doctor.http.get(vendor, URL)
    assert len(sandbox.calls) == 3
