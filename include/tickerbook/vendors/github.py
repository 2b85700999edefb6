"""Reading strangers' public repositories: single files over HTTP, and whole histories with git.

GitHub refuses a client that downloads many single files, and at times limits git too, unless it is given a token.
"""

import fcntl
import logging
import re
import subprocess
import tempfile
from base64 import b64encode
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

from tickerbook import disk
from tickerbook.core.run import Run
from tickerbook.errors import AbsentError, SourceError, ThrottledError, TransientError
from tickerbook.transport.client import Vendor
from tickerbook.transport.messages import Answer, Request
from tickerbook.vendors.git import MB_BETWEEN_LOOKS, Git, GitError, TooLargeError

NAME, INTERVAL = "github", 1.0
MAX_CLONE_MB, MAX_PROBE_MB = 4096, 5
# Its limit on git lasts for up to half an hour. The last try comes after 36 minutes.
HOLDS = (60, 300, 600, 1200, 60)

# What git says of each kind of refusal. "Remote error" is the text of an ERR packet.
_WANTS_A_LOGIN = re.compile(r"could not read Username|Authentication failed|(error:|HTTP) 401")
_MOVED = re.compile(r"(error:|HTTP) 30\d")
_GONE = re.compile(r"repository .*not found", re.IGNORECASE)
_LIMITED = re.compile(r"remote error: (?!upload-pack:)|(error:|HTTP) 429|temporarily limiting|rate limit")
_MAY_PASS = re.compile(r"(error:|HTTP) 5\d\d|RPC failed|early EOF|hung up|Failed to connect|not resolve|too slow")

log = logging.getLogger(__name__)


def ask_raw(run: Run, path: str) -> Answer:
    """`path` is OWNER/NAME/BRANCH/PATH."""
    vendor, url = Vendor(NAME, INTERVAL), f"https://raw.githubusercontent.com/{path}"
    if token := run.settings.usable_github_token():
        try:
            return run.http.get(vendor, url, headers={"Authorization": f"Bearer {token}"})
        except SourceError as error:
            # With a token that has expired, even a public file is "not found".
            if error.status not in (401, 403, 404):
                raise
    return run.http.get(vendor, url)


class FileVersion(NamedTuple):
    committed_at: datetime
    blob: str


@contextmanager
def cloned(run: Run, name: str, *, expected_mb: int = 0, without_files: bool = False) -> Iterator["Clone"]:
    """The repository OWNER/NAME with what is new on its main branch. No other process uses the clone meanwhile.

    `expected_mb` is the size of a whole clone. `without_files` leaves the files to be fetched when they are read.
    """
    folder = Clone(run, name).folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        clone = Clone(run, name, lock.fileno())
        clone.update(expected_mb, without_files=without_files)
        yield clone


def probe(run: Run, name: str) -> None:
    """Fetch the newest commit without its files. Only a fetch meets GitHub's limit: a list of branches passes it."""
    with tempfile.TemporaryDirectory() as folder:
        git = Git(Path(folder, "probe.git"), f"github.com/{name}", MAX_PROBE_MB)
        git.prepare()
        try:
            with suppress(TooLargeError):  # A mirror may send the files too, which shows that it answers.
                _fetch(run, git, name, "--depth=1", "--filter=tree:0", "origin", "HEAD")
        except SourceError as error:
            # A mirror that is a plain file server has answered by then, and has nothing small to give.
            if "dumb http transport" not in str(error):
                raise


@dataclass(frozen=True)
class Clone:
    """Get one from `cloned`."""

    run: Run
    name: str  # OWNER/NAME
    lock: int | None = None  # The open file that holds it.

    @property
    def folder(self) -> Path:
        return self.run.settings.home / "archives" / f"{self.name.replace('/', '.')}.git"

    @cached_property
    def _git(self) -> Git:
        return Git(self.folder, f"github.com/{self.name}", MAX_CLONE_MB, () if self.lock is None else (self.lock,))

    def update(self, expected_mb: int, *, without_files: bool) -> None:
        self._git.remove_leftovers()
        disk.require_room(self.folder, max(expected_mb - self._git.size_mb(), MB_BETWEEN_LOOKS))
        self._git.prepare()
        log.info("github.com/%s: fetching", self.name)
        filters = ["--filter=blob:none"] if without_files else []
        _fetch(self.run, self._git, self.name, *filters, "origin", "+HEAD:refs/heads/copy")

    def files(self, folder: str) -> dict[str, str]:
        """By path, the blob of each file that the folder now has."""
        listed = self._git.run("ls-tree", "-z", "copy", f"{folder}/").decode(errors="replace")
        lines = (line.partition("\t") for line in listed.split("\0"))
        return {path: about.split()[2] for about, _, path in lines if " blob " in about}

    def versions(self, path: str) -> Iterator[FileVersion]:
        """Those that the main line gave a file, oldest first."""
        commits = ("--first-parent", "--reverse", "--format=%ct")
        changes = ("--raw", "--no-abbrev", "--no-renames", "--diff-merges=first-parent", "--diff-filter=AM")
        for line in self._git.run("log", *commits, *changes, "copy", "--", path).decode().splitlines():
            if line.isdecimal():
                committed_at = datetime.fromtimestamp(int(line), UTC)
            elif line.startswith(":"):
                yield FileVersion(committed_at, line.split()[3])

    def read(self, blobs: Sequence[str]) -> Generator[bytes | SourceError, None, None]:
        """Each file, or why it cannot be had. One git reads them all, since each is stored as a change to another."""
        self._fetch_missing(blobs)
        most_mb = self.run.settings.max_body_mb
        with self._git.start("cat-file", "--batch", stdin=subprocess.PIPE, stdout=subprocess.PIPE) as git:
            assert git.stdin and git.stdout
            for blob in blobs:
                git.stdin.write(f"{blob}\n".encode())
                git.stdin.flush()
                if len(about := git.stdout.readline().split()) != 3:
                    raise SourceError(f"git cannot read a file of github.com/{self.name}")
                if (size := int(about[2])) <= most_mb << 20:
                    yield git.stdout.read(size)
                    git.stdout.read(1)
                    continue
                for start in range(0, size + 1, 1 << 20):
                    git.stdout.read(min(1 << 20, size + 1 - start))
                yield SourceError(f"it is larger than {most_mb} MB (TICKERBOOK_MAX_BODY_MB)")

    def held_objects(self) -> set[str]:
        held = self._git.run("cat-file", "--batch-all-objects", "--unordered", "--batch-check=%(objectname)")
        return set(held.decode().split())

    def _fetch_missing(self, blobs: Sequence[str]) -> None:
        """Fetch the files that a clone without files lacks, all in one request."""
        if missing := sorted(set(blobs) - self.held_objects()):
            disk.require_room(self.folder, MB_BETWEEN_LOOKS)
            log.info("github.com/%s: fetching %d files", self.name, len(missing))
            options = ("--no-write-fetch-head", "--filter=blob:none", "--stdin")
            _fetch(self.run, self._git, self.name, *options, "origin", blobs=missing)


def _fetch(run: Run, git: Git, name: str, *arguments: str, blobs: Sequence[str] = ()) -> None:
    """A `git fetch` goes through the client as one request. So it keeps the pace, and a throttle is waited out."""
    send = partial(_send, git, run.settings.usable_github_token(), arguments, blobs)
    try:
        run.http.get(Vendor(NAME, INTERVAL, send=send, holds=HOLDS), f"https://github.com/{name}")
    except AbsentError:
        raise AbsentError(f"github.com/{name} is gone, or private") from None


def _send(git: Git, token: str | None, arguments: Sequence[str], blobs: Sequence[str], request: Request) -> Answer:
    git.run("config", "remote.origin.url", request.url)
    config = {
        "protocol.https.allow": "always",
        "protocol.http.allow": "always",
        "http.lowSpeedLimit": "100",
        "http.lowSpeedTime": str(max(1, round(request.timeout * 10))),
    }
    if blobs:  # If git named the commits that it has, the server would take it to have their files too.
        config["fetch.negotiationAlgorithm"] = "noop"
    fetch = partial(git.run, "fetch", "--quiet", "--no-tags", *arguments, given="\n".join(blobs).encode())
    try:
        if token:
            try:
                return Answer(fetch(config=config | _signed_in(request.url, token)))
            except GitError as error:
                if not (_WANTS_A_LOGIN.search(str(error)) or _MOVED.search(str(error))):
                    raise
                log.warning("%s was not served with GITHUB_TOKEN, which may have expired. Trying without it", git.name)
        return Answer(fetch(config=config))
    except GitError as error:
        raise _explained(str(error), git, config) from None


def _signed_in(url: str, token: str) -> dict[str, str]:
    """Git would send the header on to wherever a redirect points, so none is followed."""
    login = b64encode(f"x-access-token:{token}".encode()).decode()
    return {f"http.{url}.extraHeader": f"Authorization: Basic {login}", "http.followRedirects": "false"}


def _explained(said: str, git: Git, config: Mapping[str, str]) -> SourceError:
    wants_a_login = bool(_WANTS_A_LOGIN.search(said))
    if _GONE.search(said):
        return AbsentError("not found")
    if _LIMITED.search(said) or (wants_a_login and _is_public(git, config)):
        return ThrottledError("GitHub is limiting downloads with git. A GITHUB_TOKEN avoids most such limits")
    if wants_a_login:
        return AbsentError("not found")
    cause = said.rpartition("\n")[2].removeprefix("fatal: ")[:200]
    return (TransientError if _MAY_PASS.search(said) else SourceError)(f"it cannot be fetched: {cause}")


def _is_public(git: Git, config: Mapping[str, str]) -> bool:
    """GitHub asks for a login where it limits us, and where a repository is gone. Only the first is listed."""
    try:
        git.run("ls-remote", "origin", "HEAD", config={**config, "protocol.version": "0"})  # This version has no POST.
    except GitError as error:
        return not (_WANTS_A_LOGIN.search(str(error)) or _GONE.search(str(error)))
    return True
