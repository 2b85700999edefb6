"""Serving files and git repositories through the sandbox."""

import csv
import gzip
import io
import os
import subprocess
import sys
from datetime import datetime
from urllib.parse import urlencode

from tickerbook.sandbox.history import FINRA_FOLDER, serve_fails_files
from tickerbook.sandbox.market import DirectoryRow
from tickerbook.sandbox.server import Reply
from tickerbook.sandbox.submissions import SUBMISSIONS
from tickerbook.universe.members.public_files import FIRST_YEAR, LATER_CHANGES, SPELLS, YEARLY

RAW = "raw.githubusercontent.com/"
DIRECTORIES, MAPPER, DATAMULE = "jonfriesen/symbol-list-data", "jadchaar/sec-cik-mapper", "john-friedman/datamule-data"
SPY = DirectoryRow("SPY", "SPDR S&P 500 ETF Trust", "P", is_etf=True)


def serve_folder(sandbox, prefix, folder):
    def answer(call):
        path = folder / call.path.removeprefix(prefix)
        return Reply(path.read_bytes()) if path.is_file() else Reply("Not Found", 404)

    sandbox.serve(prefix, answer)


def serve_git(sandbox, folder):
    """Serves the repositories under a folder as GitHub does, through git's own server."""

    def answer(call):
        environment = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(folder),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": call.headers.get("git-protocol", ""),
            "GIT_CONFIG_PARAMETERS": "'uploadpack.allowFilter=true' 'uploadpack.allowAnySHA1InWant=true'",
            "REQUEST_METHOD": "POST" if call.body else "GET",
            "PATH_INFO": call.path.removeprefix("github.com"),
            "QUERY_STRING": urlencode(call.query),
            "CONTENT_TYPE": call.headers.get("content-type", ""),
        }
        output = subprocess.run(["git", "http-backend"], input=body_of(call), env=environment, capture_output=True)
        head, _, body = output.stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        return Reply(body, int(headers.pop("Status", "200")[:3]), headers)

    sandbox.serve("github.com/", answer)
    return answer


def body_of(call):
    return gzip.decompress(call.body) if call.headers.get("content-encoding") == "gzip" else call.body


def is_download(call):
    """Whether git asks for objects, and not just for the branches."""
    return b"want " in body_of(call)


class Repository:
    """A bare repository, which git can fetch from any file server."""

    def __init__(self, folder):
        self._git = ["git", f"--git-dir={folder}"]
        folder.mkdir(parents=True, exist_ok=True)
        if not (folder / "HEAD").exists():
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


def directory(meta="FB", *others):
    rows = [
        ("Symbol", "Name", "Exchange", "Yahoo Symbol", "Instrument Name", "Instrument Symbol"),
        ("AAPL", "Apple Inc. - Common Stock", "NASDAQ Global Select MarketSM", "AAPL"),
        ("AAPL", "A Canadian Orchard", "TSX", "AAPL.TO", "Orchard", "AAPL"),
        (
            meta,
            f"{'Facebook' if meta == 'OLDFB' else 'Meta Platforms'}, Inc. - Class A Common Stock",
            "NASDAQ Global Select MarketSM",
            meta,
        ),
        ("GIGE", "SoFi Gig Economy ETF", "NASDAQ Global MarketSM", "GIGE"),
        ("ZVZZT", "NASDAQ TEST STOCK", "NASDAQ Global MarketSM", "ZVZZT"),
    ]
    return as_csv([*rows, *others])


def filers_file(name="Meta"):
    """The SEC's tickers as the large archive has them."""
    rows = [("name", "cik", "tickers"), (name, "0001326801", "['FB', 'FB-PA']")]
    return {"data/filer_metadata/listed_filer_metadata.csv.gz": gzip.compress(as_csv(rows))}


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
    sandbox.serve(RAW + LATER_CHANGES["sp500"], recorded("replay/sp500/changes_since_2019.csv"))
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
