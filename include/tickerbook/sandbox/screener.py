"""Nasdaq's screener, from bars as they were traded: the live one, and the git repository of its archive."""

import json
import subprocess
from collections.abc import Callable, Iterable, Mapping
from datetime import date, datetime, time
from pathlib import Path
from typing import NamedTuple

from tickerbook.clock import NEW_YORK
from tickerbook.prices.rules.screener_rows import EXCHANGES
from tickerbook.sandbox.prices import Traded
from tickerbook.sandbox.server import Call, Reply, Sandbox, json_reply
from tickerbook.sandbox.vendors import WEB_SCREENER
from tickerbook.settings import Settings

ARCHIVE = f"github.com/{Settings.model_fields['screener_archive'].default}/"

SampleRows = list[dict[str, str]]


class Stock(NamedTuple):
    traded: Traded
    exchange: str = "nasdaq"
    shares: Callable[[date], float] = lambda _: 1e9
    country: Callable[[date], str] = lambda _: "United States"


class SampleCommit(NamedTuple):
    committed_at: datetime
    files: Mapping[str, SampleRows]  # By exchange.


def files_of(day: date, stocks: Mapping[str, Stock]) -> dict[str, SampleRows]:
    """Each exchange's rows on a day's evening. A stock that did not trade repeats its last row, as the real ones do."""
    files: dict[str, SampleRows] = {exchange: [] for exchange in EXCHANGES}
    for symbol, stock in stocks.items():
        if days := [each for each in stock.traded.closes if each <= day]:
            files[stock.exchange].append(_row(symbol, stock, days[-1], days[-2] if len(days) > 1 else None))
    return {exchange: rows for exchange, rows in files.items() if rows}


def evening_commit(day: date, stocks: Mapping[str, Stock]) -> SampleCommit:
    return SampleCommit(datetime.combine(day, time(20), NEW_YORK), files_of(day, stocks))


def add_commits(folder: Path, commits: Iterable[SampleCommit]) -> None:
    """Add to a bare repository that any file server can serve, and make it where there is none."""
    git, script = ["git", f"--git-dir={folder}"], bytearray()
    parent = b"from refs/heads/main^0\n" if (folder / "refs/heads/main").exists() else b""
    for commit in commits:
        made_at = int(commit.committed_at.timestamp())
        script += f"commit refs/heads/main\ncommitter Archive <archive@example.com> {made_at} +0000\ndata 0\n".encode()
        script, parent = script + parent, b""
        for exchange, rows in commit.files.items():
            body = json.dumps(rows).encode()
            script += f"M 100644 inline {exchange}/{exchange}_full_tickers.json\ndata {len(body)}\n".encode()
            script += body + b"\n"
    folder.mkdir(parents=True, exist_ok=True)
    subprocess.run([*git, "init", "--bare", "--quiet", "--initial-branch=main", "--object-format=sha1"], check=True)
    subprocess.run([*git, "fast-import", "--quiet"], input=script, check=True)
    subprocess.run([*git, "update-server-info"], check=True)


def serve_archive(sandbox: Sandbox, folder: Path) -> None:
    def answer(call: Call) -> Reply:
        path = (folder / call.path.removeprefix(ARCHIVE)).resolve()
        is_served = path.is_file() and path.is_relative_to(folder.resolve())
        return Reply(path.read_bytes()) if is_served else Reply("Not Found", 404)

    sandbox.serve(ARCHIVE, answer)


def serve_live(sandbox: Sandbox, files: Callable[[], Mapping[str, SampleRows]]) -> None:
    sandbox.serve(WEB_SCREENER, lambda call: json_reply({"data": {"rows": files().get(call.query["exchange"], [])}}))


def _row(symbol: str, stock: Stock, day: date, day_before: date | None) -> dict[str, str]:
    traded = stock.traded
    close = traded.closes[day]
    base = traded.closes[day_before] / traded.splits.get(day, 1) if day_before else close
    if stock.exchange == "nasdaq":  # The other exchanges' rows show no regular dividend.
        base -= traded.dividends.get(day, 0)
    return {
        "symbol": symbol,
        "lastsale": f"${close}",
        "netchange": f"{close - base:.4f}",
        "volume": str(traded.volumes.get(day, 10**6)),
        "marketCap": f"{close * stock.shares(day):.2f}",
        "country": stock.country(day),
    }
