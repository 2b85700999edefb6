"""Fetching from GitHub, against git's own server."""

import base64
import logging
import subprocess
from datetime import date, timedelta

import pytest

from tests.universe.history.served import (
    DATAMULE,
    DIRECTORIES,
    RAW,
    Repository,
    directory,
    filers_file,
    is_download,
    serve_git,
)
from tickerbook import disk
from tickerbook.errors import AbsentError, NoRoomError, ThrottledError
from tickerbook.sandbox.server import Reply, Sandbox
from tickerbook.vendors import github as vendor

NAME, TOKEN = "owner/name", "ghp_madeUpForTheTests"
LOGIN = base64.b64encode(f"x-access-token:{TOKEN}".encode()).decode()
LIMITING = b"ERR GitHub is temporarily limiting some unauthenticated downloads. Please retry later or authenticate."
REFUSALS = {
    "packet": Reply(b"%04x%s" % (len(LIMITING) + 4, LIMITING)),
    "401": Reply("", 401, {"WWW-Authenticate": 'Basic realm="GitHub"'}),
    "429": Reply("", 429),
}
DAYS = "SELECT count(*) FROM universe.observed_days WHERE source = %s"


@pytest.fixture
def backend(github, sandbox, tmp_path):
    github(NAME).commit("2022-06-01T11:00Z", {"data/a.txt": b"first"})
    return serve_git(sandbox, tmp_path / "github.com")


@pytest.fixture
def limit(backend, sandbox):
    """Refuses the next downloads, and lists the branches all the while."""

    def refuse(refusal, times):
        left = [REFUSALS[refusal]] * times
        sandbox.serve("github.com/", lambda call: left.pop() if left and is_download(call) else backend(call))

    return refuse


@pytest.fixture
def weeks(backend, github, market, travel):
    """One directory, and twenty weeks of the SEC's file."""
    travel("2026-01-06T18:00")
    github(DIRECTORIES).commit("2026-01-05T11:00Z", {"data/2026-01-05.csv": directory()})
    for week in range(20):
        day = date(2025, 8, 18) + timedelta(weeks=week)
        github(DATAMULE).commit(f"{day}T12:00Z", filers_file(f"Meta {week}"))


def read_all(run, **options):
    with vendor.cloned(run, NAME, **options) as clone:
        return list(clone.read(list(clone.files("data").values())))


def downloads(sandbox, name=NAME):
    return [call for call in sandbox.calls_to(f"github.com/{name}") if is_download(call)]


def test_a_build_outlasts_the_limit_and_takes_all_weeks_in_one_request(weeks, limit, run_dag, rows, sandbox):
    limit("packet", 2)
    assert not run_dag("universe_history_build", sources=["archives"]).failed
    assert (rows(DAYS, "nasdaq_directory"), rows(DAYS, "sec_tickers")) == ([(1,)], [(20,)])
    assert len(downloads(sandbox, DATAMULE)) == 2  # The commits, and then the files.


@pytest.mark.parametrize("refusal", REFUSALS)
def test_a_limit_is_waited_out_and_is_not_called_gone(refusal, limit, new_run, sandbox, monkeypatch):
    limit(refusal, 99)
    with pytest.raises(ThrottledError, match="GitHub is limiting"):
        read_all(new_run())
    monkeypatch.setenv("TICKERBOOK_PACING", "on")
    monkeypatch.setattr(vendor, "INTERVAL", 0.01)
    monkeypatch.setattr(vendor, "HOLDS", (0.7, 0.7))
    limit(refusal, 1)
    sandbox.calls.clear()
    assert read_all(new_run()) == [b"first"]
    refused, served = downloads(sandbox)
    assert served.at - refused.at >= 0.7


def test_a_repository_that_asks_everyone_for_a_login_is_gone(backend, run, sandbox):
    sandbox.serve("github.com/", REFUSALS["401"])
    with pytest.raises(AbsentError, match="is gone, or private"):
        read_all(run)


def test_the_doctor_meets_the_limit_and_fetches_no_file(weeks, history, limit, cli, sandbox):
    def line():
        printed = cli("doctor", code=1).stdout  # The sandbox lacks other vendors.
        return next(line for line in printed.splitlines() if "archive_directories" in line)

    history("coverage")
    sandbox.calls.clear()
    assert "it answers" in line()
    (download,) = downloads(sandbox, DIRECTORIES)
    assert b"deepen 1" in download.body and b"filter tree:0" in download.body
    limit("packet", 99)
    assert "failed" in line()


def test_the_token_goes_to_github_and_shows_nowhere(backend, new_run, sandbox, monkeypatch, tmp_path, caplog):
    commands, start = [], subprocess.Popen
    monkeypatch.setattr(subprocess, "Popen", lambda command, **how: commands.append(command) or start(command, **how))
    monkeypatch.setenv("GITHUB_TOKEN", TOKEN)
    monkeypatch.setenv("GIT_TRACE_CURL", str(tmp_path / "trace"))
    monkeypatch.setenv("GIT_TRACE_REDACT", "0")
    caplog.set_level(logging.DEBUG)
    sandbox.serve(RAW, "text")
    run = new_run()
    assert read_all(run, without_files=True) == [b"first"]
    assert {call.headers["authorization"] for call in sandbox.calls} == {f"Basic {LOGIN}"}
    vendor.ask_raw(run, "owner/name/main/file")
    assert sandbox.calls[-1].headers["authorization"] == f"Bearer {TOKEN}"
    written = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    shown = f"{commands} {caplog.text} {run.settings!r} {written} {run.http.redact(TOKEN)}"
    assert "fetch" in str(commands) and TOKEN not in shown and LOGIN not in shown


def test_the_token_follows_no_redirect(backend, new_run, sandbox, monkeypatch, tmp_path):
    monkeypatch.setenv("GITHUB_TOKEN", TOKEN)
    with Sandbox() as elsewhere:
        serve_git(elsewhere, tmp_path / "github.com")
        moved = f"{elsewhere.url}/github.com/{NAME}/info/refs?service=git-upload-pack"
        sandbox.serve("github.com/", Reply("", 301, {"Location": moved}))
        assert read_all(new_run()) == [b"first"]
    assert elsewhere.calls and not any("authorization" in call.headers for call in elsewhere.calls)


def test_a_token_that_has_expired_stops_nothing(backend, new_run, sandbox, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", TOKEN)
    sandbox.serve("github.com/", lambda call: REFUSALS["401"] if "authorization" in call.headers else backend(call))
    sandbox.serve(RAW, lambda call: Reply("text", 404 if "authorization" in call.headers else 200))
    run = new_run()
    assert read_all(run) == [b"first"]
    assert vendor.ask_raw(run, "owner/name/main/file").body == b"text"


def test_a_build_is_immune_to_the_users_git(weeks, run_dag, rows, sandbox, monkeypatch, tmp_path):
    """The clones are as an earlier release left them: one in the wrong format, and one with a lock."""
    wrong, locked = (tmp_path / "clones" / name for name in (DIRECTORIES, DATAMULE))
    subprocess.run(["git", "init", "--quiet", "--bare", "--object-format=sha256", wrong], check=True)
    Repository(locked)
    for lock in ("config.lock", "refs/heads/copy.lock"):
        (locked / lock).touch()
    rewrite = f'[url "ssh://git@127.0.0.1:9/"]\ninsteadOf = {sandbox.url}/github.com/\n'
    (tmp_path / "gitconfig").write_text(f"{rewrite}[init]\ndefaultObjectFormat = sha256\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    monkeypatch.setenv("GIT_DEFAULT_HASH", "sha256")
    assert not run_dag("universe_history_build", sources=["archives"]).failed
    assert (rows(DAYS, "nasdaq_directory"), rows(DAYS, "sec_tickers")) == ([(1,)], [(20,)])


def test_the_users_proxy_is_used(backend, run, sandbox, monkeypatch, tmp_path):
    with Sandbox() as proxy:
        serve_git(proxy, tmp_path / "github.com")
        (tmp_path / "gitconfig").write_text(f'[http "{sandbox.url}"]\nproxy = {proxy.url}\nsslVerify\n')
        monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
        for name in ("NO_PROXY", "no_proxy"):
            monkeypatch.delenv(name, raising=False)
        assert read_all(run) == [b"first"]
    assert downloads(proxy) and not sandbox.calls


def test_a_build_without_room_downloads_nothing_and_says_so(weeks, run_dag, sandbox, monkeypatch, status):
    monkeypatch.setattr(disk, "free_mb", lambda _: 357)
    run_dag("universe_history_build", sources=["archives"])
    assert sandbox.calls_to("github.com/") == []
    assert status("coverage").state == "unread" and "250 MB are needed" in status("coverage").note


def test_a_fetch_is_stopped_when_the_room_runs_out(backend, run, sandbox, monkeypatch):
    sandbox.serve("github.com/", lambda call: Reply(delivery="hang") if is_download(call) else backend(call))
    monkeypatch.setattr(disk, "free_mb", lambda _: 310 if downloads(sandbox) else 5000)
    with pytest.raises(NoRoomError, match="must stay free for the database"):
        read_all(run)
    sandbox.serve("github.com/", backend)
    monkeypatch.setattr(disk, "free_mb", lambda _: 5000)
    assert read_all(run) == [b"first"]
