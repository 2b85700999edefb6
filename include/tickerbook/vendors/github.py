"""Reading strangers' public repositories: single files over HTTP, and whole histories with git.

GitHub refuses a client that downloads many single files. A clone is bare, so nothing of theirs is checked out or run.
"""

import logging
import os
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Generator, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from tickerbook.core.run import Run
from tickerbook.errors import SourceError
from tickerbook.settings import Settings
from tickerbook.transport.client import Vendor
from tickerbook.transport.messages import Answer

NAME = "github"
MAX_CLONE_MB = 4096  # The largest is about 250.
_SAFELY = (
    *("protocol.allow=never", "protocol.https.allow=always", "protocol.http.allow=always"),
    *(
        "credential.helper=",
        "core.hooksPath=/dev/null",
        "gc.auto=0",
        "maintenance.auto=false",
        "http.lowSpeedLimit=100",
    ),
)

log = logging.getLogger(__name__)


def ask_raw(run: Run, path: str) -> Answer:
    """`path` is OWNER/NAME/BRANCH/PATH."""
    return run.http.get(Vendor(NAME, interval=1.0), f"https://raw.githubusercontent.com/{path}")


class Version(NamedTuple):
    committed_at: datetime
    blob: str


@dataclass(frozen=True)
class Clone:
    settings: Settings
    name: str  # OWNER/NAME

    @property
    def folder(self) -> Path:
        return self.settings.home / "archives" / f"{self.name.replace('/', '.')}.git"

    @property
    def url(self) -> str:
        return f"{(self.settings.sources_url or 'https:/').rstrip('/')}/github.com/{self.name}"

    def find(self) -> None:
        """Raise unless the repository is there."""
        self._git("ls-remote", self.url, "HEAD")

    def update(self, *, without_files: bool = False) -> None:
        """Fetch what is new on its main branch. `without_files` leaves each file to be fetched when it is read."""
        self.folder.mkdir(parents=True, exist_ok=True)
        self._git("init", "--bare", "--quiet", "--template=")
        self._git("config", "remote.origin.url", self.url)
        self._git(
            "fetch", "--quiet", "--no-tags", *["--filter=blob:none"] * without_files, "origin", "+HEAD:refs/heads/copy"
        )

    def files(self, folder: str) -> dict[str, str]:
        """By path, the blob of each file that the folder now has."""
        lines = (
            line.partition("\t")
            for line in self._git("ls-tree", "-z", "copy", f"{folder}/").decode(errors="replace").split("\0")
        )
        return {path: about.split()[2] for about, _, path in lines if " blob " in about}

    def versions(self, path: str) -> Iterator[Version]:
        """Those that the main line gave a file, oldest first."""
        shown = (
            "--format=%ct",
            "--raw",
            "--no-abbrev",
            "--no-renames",
            "--diff-merges=first-parent",
            "--diff-filter=AM",
        )
        for line in self._git("log", "--first-parent", "--reverse", *shown, "copy", "--", path).decode().splitlines():
            if line.isdecimal():
                committed_at = datetime.fromtimestamp(int(line), UTC)
            elif line.startswith(":"):
                yield Version(committed_at, line.split()[3])

    def read(self, blobs: Iterable[str]) -> Generator[bytes | SourceError, None, None]:
        """Each file, or why it cannot be had. One git reads them all, since each is stored as a change to another."""
        with self._start("cat-file", "--batch", stdin=subprocess.PIPE, stdout=subprocess.PIPE) as git:
            assert git.stdin and git.stdout
            for blob in blobs:
                git.stdin.write(f"{blob}\n".encode())
                git.stdin.flush()
                if len(about := git.stdout.readline().split()) != 3:
                    raise SourceError(f"git cannot read a file of github.com/{self.name}")
                if (size := int(about[2])) <= self.settings.max_body_mb << 20:
                    yield git.stdout.read(size)
                    git.stdout.read(1)
                    continue
                for start in range(0, size + 1, 1 << 20):
                    git.stdout.read(min(1 << 20, size + 1 - start))
                yield SourceError(f"it is larger than {self.settings.max_body_mb} MB (TICKERBOOK_MAX_BODY_MB)")

    def _git(self, *arguments: str) -> bytes:
        with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
            git = self._start(*arguments, stdin=subprocess.DEVNULL, stdout=output, stderr=errors)
            try:
                self._watch(git)
            finally:
                if git.poll() is None:
                    os.killpg(git.pid, signal.SIGKILL)  # Its helpers do the downloading.
                    git.wait()
            output.seek(0)
            errors.seek(0)
            if git.returncode:
                said = errors.read().decode(errors="replace").strip().rpartition("\n")[2].removeprefix("fatal: ")
                is_gone = "not found" in said or "could not read Username" in said
                raise SourceError(
                    f"github.com/{self.name} "
                    + ("is gone, or private" if is_gone else f"cannot be fetched: {said[:200]}")
                )
            return output.read()

    def _watch(self, git: "subprocess.Popen[bytes]") -> None:
        while True:
            with suppress(subprocess.TimeoutExpired):
                git.wait(10)
                return
            with suppress(FileNotFoundError):
                megabytes = sum(path.stat().st_size for path in self.folder.rglob("*")) >> 20
                log.info("github.com/%s: %d MB so far", self.name, megabytes)
                if megabytes > MAX_CLONE_MB:
                    raise SourceError(f"github.com/{self.name} is larger than {MAX_CLONE_MB} MB")

    def _start(self, *arguments: str, **streams: Any) -> "subprocess.Popen[bytes]":
        if not shutil.which("git"):
            raise SourceError("git is not installed")
        options = [*_SAFELY, f"http.lowSpeedTime={max(1, round(self.settings.http_timeout * 10))}"]
        command = [
            "git",
            f"--git-dir={self.folder}",
            *(word for option in options for word in ("-c", option)),
            *arguments,
        ]
        environment = os.environ | {"GIT_TERMINAL_PROMPT": "0", "GIT_ASKPASS": "", "LC_ALL": "C"}
        if arguments[0] == "fetch":
            # With a mirror that is a plain file server, a fetch without files would start itself again, for ever.
            environment["GIT_NO_LAZY_FETCH"] = "1"
        return subprocess.Popen(command, env=environment, start_new_session=True, **streams)
