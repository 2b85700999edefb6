"""Serving files and git repositories through the sandbox."""

import csv
import io
import subprocess
import sys
from datetime import datetime

from tickerbook.sandbox.history import FINRA_FOLDER, SUBMISSIONS, serve_fails_files
from tickerbook.sandbox.server import Reply
from tickerbook.universe.members.public_files import FIRST_YEAR, SPELLS, YEARLY

RAW = "raw.githubusercontent.com/"


def serve_folder(sandbox, prefix, folder):
    def answer(call):
        path = folder / call.path.removeprefix(prefix)
        return Reply(path.read_bytes()) if path.is_file() else Reply("Not Found", 404)

    sandbox.serve(prefix, answer)


class Repository:
    """A bare repository, which git can fetch from any file server."""

    def __init__(self, folder):
        self._git = ["git", f"--git-dir={folder}"]
        folder.mkdir(parents=True, exist_ok=True)
        subprocess.run([*self._git, "init", "--bare", "--quiet", "--initial-branch=main"], check=True)
        self._has_commits = (folder / "refs/heads/main").exists()

    def commit(self, moment, files):
        at = int(datetime.fromisoformat(moment).timestamp())
        script = f"commit refs/heads/main\ncommitter A <a@example.com> {at} +0000\ndata 0\n".encode()
        script += b"from refs/heads/main^0\n" if self._has_commits else b""
        for path, body in files.items():
            script += f"M 100644 inline {path}\ndata {len(body)}\n".encode() + body + b"\n"
        subprocess.run([*self._git, "fast-import", "--quiet"], input=script, check=True)
        subprocess.run([*self._git, "update-server-info"], check=True)
        self._has_commits = True


def as_csv(rows):
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows(rows)
    return text.getvalue().encode()


def expand_recordings(shared, folder, *parts):
    only = [word for part in parts for word in ("--only", part)]
    subprocess.run([sys.executable, shared / "tools/history_expand.py", folder, *only], check=True, capture_output=True)
    return folder


def serve_recorded_fails(sandbox, folder, pattern):
    serve_fails_files(sandbox, {path.name: path.read_bytes() for path in sorted((folder / "fails").glob(pattern))})
    serve_folder(sandbox, FINRA_FOLDER, folder / "finra")
    serve_folder(sandbox, SUBMISSIONS, folder / "submissions")


def serve_recorded_members(sandbox, recorded):
    """The Nasdaq 100 was recorded as two tables, so its yearly files are written out again."""
    sandbox.serve(RAW + SPELLS["sp500"], recorded("replay/sp500/membership.csv"))
    sandbox.serve(RAW + SPELLS["dow30"], recorded("history/indices/dow30.csv.gz"))
    members, changes = (
        list(csv.reader(recorded(f"replay/nasdaq100/{name}.csv").decode().splitlines()))[1:]
        for name in ("members_on_jan_1", "changes")
    )
    for year in map(str, range(FIRST_YEAR, 2027)):
        lines = ["tickers_on_Jan_1:", *(f"  - {ticker}" for day, ticker in members if day.startswith(year)), "changes:"]
        for day in sorted({day for day, *_ in changes if day.startswith(year)}):
            lines.append(f"  '{day}':")
            for key, action in (("union", "add"), ("difference", "remove")):
                lines.append(f"    {key}: [{', '.join(t for on, op, t in changes if (on, op) == (day, action))}]")
        sandbox.serve(RAW + YEARLY.format(year), "\n".join(lines))
