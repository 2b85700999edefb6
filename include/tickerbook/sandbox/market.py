"""A market that can be changed from day to day, served as Nasdaq and the SEC would."""

import html
import json
from dataclasses import dataclass, field, replace
from datetime import date, datetime, time
from pathlib import Path
from typing import Any

from tickerbook import clock
from tickerbook.sandbox.server import Call, Reply, Sandbox
from tickerbook.universe.identity.spelling import from_directory

DIRECTORY = "www.nasdaqtrader.com/dynamic/SymDir/nasdaqtraded.txt"
ADDS_DELETES = "www.nasdaqtrader.com/dynamic/SymDir/TradingSystemAddsDeletes.txt"
STATUS_PAGE = "www.nasdaqtrader.com/Trader.aspx"
SEC_TICKERS = "www.sec.gov/files/company_tickers_exchange.json"
SEC_FUNDS = "www.sec.gov/files/company_tickers_mf.json"


@dataclass(frozen=True)
class DirectoryRow:
    ticker: str
    name: str
    exchange: str = "Q"
    cik: int | None = None
    fund: int | None = None  # An ETF's series number. Its class has the same.
    is_etf: bool = False


@dataclass
class Market:
    """The directory lists `rows`. The SEC knows `filed`, which a caller leaves behind to make the SEC late."""

    rows: dict[str, DirectoryRow] = field(default_factory=dict)
    filed: dict[str, DirectoryRow] = field(default_factory=dict)
    status_updates: list[tuple[date, str, str]] = field(default_factory=list)  # Day, symbol and issue event.
    adds_deletes: list[tuple[date, str, str]] = field(default_factory=list)  # Day, symbol and action.
    created_at: datetime | None = None  # The footer's time. None means now.

    def add(self, *rows: DirectoryRow, is_filed: bool = True) -> None:
        self.rows |= {row.ticker: row for row in rows}
        self.filed |= {row.ticker: row for row in rows if is_filed}

    def remove(self, *tickers: str) -> None:
        for ticker in tickers:
            del self.rows[ticker]

    def rename(self, old: str, new: str, *, is_filed: bool = True, **changes: Any) -> None:
        self.add(replace(self.rows.pop(old), ticker=new, **changes), is_filed=is_filed)

    def sec_catches_up(self) -> None:
        self.filed = dict(self.rows)

    def serve(self, sandbox: Sandbox) -> None:
        sandbox.serve(DIRECTORY, lambda _: Reply(self.directory_file()))
        sandbox.serve(ADDS_DELETES, lambda _: Reply(self._adds_deletes_file()))
        sandbox.serve(STATUS_PAGE, self._status_page)
        sandbox.serve(SEC_TICKERS, lambda _: Reply(self.sec_tickers_file()))
        sandbox.serve(SEC_FUNDS, lambda _: Reply(self.sec_funds_file()))

    def archive(self, folder: Path, day: date) -> None:
        """Write the day's three files as `import-history` reads them."""
        dated = replace(self, created_at=datetime.combine(day, time(18), clock.NEW_YORK))
        files = {
            DIRECTORY: dated.directory_file(),
            SEC_TICKERS: self.sec_tickers_file(),
            SEC_FUNDS: self.sec_funds_file(),
        }
        (folder / str(day)).mkdir(parents=True, exist_ok=True)
        for address, text in files.items():
            (folder / str(day) / Path(address).name).write_bytes(text.encode())

    def directory_file(self) -> str:
        header = (
            "Nasdaq Traded|Symbol|Security Name|Listing Exchange|Market Category|ETF|Round Lot Size|Test Issue"
            "|Financial Status|CQS Symbol|NASDAQ Symbol|NextShares"
        )
        lines = [
            f"Y|{row.ticker}|{row.name}|{row.exchange}| |{'Y' if row.is_etf or row.fund else 'N'}|100|N|"
            f"|{from_directory(row.ticker, 'cqs')}|{from_directory(row.ticker, 'nasdaq')}|N"
            for row in self.rows.values()
        ]
        return self._piped(header, [*lines, "Y|ZVZZT|NASDAQ TEST STOCK|Q|G|N|100|Y|N||ZVZZT|N"])

    def sec_tickers_file(self) -> str:
        filers = [row for row in self.filed.values() if row.cik and not row.fund]
        data = [[row.cik, row.name.partition(" - ")[0], from_directory(row.ticker, "sec"), "Nasdaq"] for row in filers]
        return json.dumps(
            {"fields": ["cik", "name", "ticker", "exchange"], "data": [*data, [1, "Unlisted", "PINKQ", "OTC"]]}
        )

    def sec_funds_file(self) -> str:
        funds = [row for row in self.filed.values() if row.fund]
        data = [[row.cik or 2, f"S{row.fund:09d}", f"C{row.fund:09d}", row.ticker] for row in funds]
        mutual_fund = [3, "S999999999", "C999999999", "MUTLX"]
        return json.dumps({"fields": ["cik", "seriesId", "classId", "symbol"], "data": [*data, mutual_fund]})

    def _piped(self, header: str, lines: list[str]) -> str:
        created_at = self.created_at or clock.now().astimezone(clock.NEW_YORK)
        return "\r\n".join([header, *lines, f"File Creation Time: {created_at:%m%d%Y%H:%M}|||||", ""])

    def _adds_deletes_file(self) -> str:
        lines = [
            f"{from_directory(symbol, 'nasdaq')}|{self._name(symbol)}|{action}|{action}|{action}|{day:%m/%d/%Y}|Q"
            for day, symbol, action in self.adds_deletes
            if day == clock.today()
        ]
        return self._piped(
            "Symbol|Company Name|NASDAQ Action|BX Action|PSX Action|Effective Date|Primary Listing Market", lines
        )

    def _status_page(self, call: Call) -> Reply:
        start, end = (
            date(int(text[6:]), int(text[:2]), int(text[3:5])) for text in (call.query["from"], call.query["to"])
        )
        updates = [update for update in sorted(self.status_updates) if start <= update[0] <= end]
        first = (max(1, int(call.query.get("page", 1))) - 1) * 50
        rows = "".join(
            f"<tr><td>{day}</td><td>{symbol}</td><td>{html.escape(self._name(symbol))}</td><td>{event}</td></tr>"
            for day, symbol, event in updates[first : first + 50]
        )
        return Reply(f'<html><div class="genTable"><table><tr><th>Effective Date</th></tr>{rows}</table></div></html>')

    def _name(self, ticker: str) -> str:
        row = self.rows.get(ticker) or self.filed.get(ticker)
        return row.name.partition(" - ")[0] if row else ""
