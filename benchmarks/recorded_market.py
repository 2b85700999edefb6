"""A warehouse of the recorded 2022: its directories and its screener."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.harness import SHARED, scratch_run
from tickerbook.core.run import Run
from tickerbook.prices.jobs.screener import build_screener
from tickerbook.sandbox.screener import ARCHIVE, serve_archive
from tickerbook.sandbox.server import Sandbox
from tickerbook.universe.history.importing import import_history


@contextmanager
def recorded_2022() -> Iterator[Run]:
    with tempfile.TemporaryDirectory() as folder, Sandbox() as sandbox, scratch_run(sandbox.url) as run:
        for tool, name in (("replay_archive.py", "directories"), ("screener_expand.py", "screener")):
            command = [sys.executable, SHARED / "tools" / tool, Path(folder, name)]
            subprocess.run(command, check=True, capture_output=True)
        serve_archive(sandbox, Path(folder, "screener", ARCHIVE))
        import_history(run, Path(folder, "directories"))
        build_screener(run)
        yield run
