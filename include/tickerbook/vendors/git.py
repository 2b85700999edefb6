"""Running git on a stranger's repository, whatever the user's own git is set up to do."""

import logging
import os
import re
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from tickerbook import disk
from tickerbook.errors import SourceError

WATCH_SECONDS, LOG_SECONDS = 0.2, 10
MB_BETWEEN_LOOKS = 30  # What a fast line can bring before the disk is looked at again.
_SAFELY = {
    "protocol.allow": "never",
    "core.hooksPath": os.devnull,
    "gc.auto": "0",
    "maintenance.auto": "false",
}
# Of the user's own config and environment, only what gets git through their network is used.
_NETWORK_CONFIG = r"^http\.(.*\.)?(proxy[a-z]*|ssl[a-z]*|schannel[a-z]*|pinnedpubkey|curloptresolve|version)$"
_NETWORK_VARIABLES = re.compile(r"GIT_(SSL_.*|PROXY_SSL_.*|HTTP_PROXY_AUTHMETHOD|EXEC_PATH)")

log = logging.getLogger(__name__)


class GitError(SourceError):
    """Git has failed. The message is all that it said."""


class TooLargeError(SourceError):
    """A repository has grown beyond its limit."""


@dataclass(frozen=True)
class Git:
    folder: Path  # A bare repository, so nothing of the stranger's is checked out or run.
    name: str  # For the log.
    most_mb: int
    # Git inherits these open files. A lock among them then lasts while a git that has outlived us still writes.
    inherited: tuple[int, ...] = ()

    def run(self, *arguments: str, config: Mapping[str, str] = {}, given: bytes = b"") -> bytes:
        """What a command prints. It is stopped before it takes the database's room."""
        with tempfile.TemporaryFile() as stdin, tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
            stdin.write(given)
            stdin.seek(0)
            process = self.start(*arguments, config=config, stdin=stdin, stdout=stdout, stderr=stderr)
            try:
                self._watch(process)
            finally:
                if process.poll() is None:
                    os.killpg(process.pid, signal.SIGKILL)  # Its helpers do the downloading.
                    process.wait()
                    self.remove_leftovers()
            stdout.seek(0)
            stderr.seek(0)
            if process.returncode:
                raise GitError(stderr.read().decode(errors="replace").strip())
            return stdout.read()

    def start(self, *arguments: str, config: Mapping[str, str] = {}, **streams: Any) -> "subprocess.Popen[bytes]":
        """The config goes through the environment, since any user can read a command line and it may hold a secret."""
        environment = {
            name: text
            for name, text in os.environ.items()
            if _NETWORK_VARIABLES.fullmatch(name) or not name.startswith(("GIT_", "GITHUB_"))
        }
        environment |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "LC_ALL": "C"}
        environment |= {"GIT_TERMINAL_PROMPT": "0", "GIT_ASKPASS": ""}
        # A file that the clone lacks must not start a fetch of its own, which nothing would pace or watch.
        environment["GIT_NO_LAZY_FETCH"] = "1"
        entries = [*self._users_network_config, *_SAFELY.items(), *config.items()]
        environment["GIT_CONFIG_COUNT"] = str(len(entries))
        for number, (key, value) in enumerate(entries):
            environment |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
        command = [*self._command, *arguments]
        return subprocess.Popen(command, env=environment, start_new_session=True, pass_fds=self.inherited, **streams)

    def prepare(self) -> None:
        """Make the repository, or mend what a git that was killed has left. No other git may be using it."""
        self.remove_leftovers()
        if self.folder.exists() and not self._is_usable():
            shutil.rmtree(self.folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.run("init", "--bare", "--quiet", "--template=", "--object-format=sha1")

    def remove_leftovers(self) -> None:
        for pattern in ("**/*.lock", "objects/**/tmp_*", "objects/**/*.temp"):
            for path in list(self.folder.glob(pattern)):
                if path.is_file():
                    path.unlink(missing_ok=True)

    def size_mb(self) -> int:
        size = 0
        for path in self.folder.rglob("*"):
            with suppress(FileNotFoundError):  # Git renames its files as it goes.
                size += path.stat().st_size
        return size >> 20

    @property
    def _command(self) -> list[str]:
        if not shutil.which("git"):
            raise SourceError("git is not installed")
        return ["git", f"--git-dir={self.folder}"]

    @cached_property
    def _users_network_config(self) -> list[tuple[str, str]]:
        command = [*self._command, "config", "--null", "--get-regexp", _NETWORK_CONFIG]
        listed = os.fsdecode(subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True).stdout)
        entries = (entry.partition("\n") for entry in listed.split("\0") if entry)
        return [(key, value if has_value else "true") for key, has_value, value in entries]

    def _is_usable(self) -> bool:
        """GitHub's objects have SHA-1 ids, and cannot be fetched into a repository of another format."""
        try:
            return self.run("rev-parse", "--show-object-format").strip() == b"sha1"
        except GitError as error:
            return "not a git repository" not in str(error)

    def _watch(self, process: "subprocess.Popen[bytes]") -> None:
        logged_at, free_mb = time.monotonic(), disk.free_mb(self.folder)
        while True:
            with suppress(subprocess.TimeoutExpired):
                process.wait(WATCH_SECONDS)
                return
            disk.require_room(self.folder, MB_BETWEEN_LOOKS)
            is_time = time.monotonic() - logged_at > LOG_SECONDS
            # Adding up the files is slow, so the disk's loss of room says when it is worth doing.
            if (is_time or free_mb - disk.free_mb(self.folder) > self.most_mb) and self.size_mb() > self.most_mb:
                raise TooLargeError(f"it is larger than {self.most_mb} MB")
            if is_time:
                logged_at = time.monotonic()
                log.info("%s: %d MB so far", self.name, self.size_mb())
