"""A user's file of tickers, CUSIPs, ISINs or FIGIs, returned with ids and a reason for each miss."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from tickerbook.errors import TickerbookError
from tickerbook.sheets.dates import DateOrder, read_dates
from tickerbook.sheets.reading import Cells, Sheet, read_sheet
from tickerbook.universe.reads.coverage import unobserved
from tickerbook.universe.reads.resolve import resolve
from tickerbook.universe.reads.spelling import Spellings
from tickerbook.warehouse.connection import Connection

IDENTIFIERS = ("cusip", "isin", "figi")
COLUMNS = {
    "ticker": ["ticker", "symbol", "tickers", "symbols", "ticker symbol", "stock symbol", "tic", "sym"],
    "cusip": ["cusip", "cusips", "cusip9", "cusip8", "ncusip"],
    "isin": ["isin", "isins", "isin code"],
    "figi": ["figi", "figis", "composite figi", "share class figi", "bbgid"],
    "date": [
        "date",
        "day",
        "as of",
        "as of date",
        "trade date",
        "datadate",
        "business date",
        "on",
        "timestamp",
        "datetime",
    ],
}

Identifier = tuple[str, str]  # Its kind and value.
AskVendor = Callable[[Sequence[Identifier]], Mapping[Identifier, str]]  # Gives their composite FIGIs.


class Verdict(NamedTuple):
    security_id: int | None
    reason: str | None = None


@dataclass(frozen=True)
class FileOptions:
    on: date | None = None
    known_at: datetime | None = None
    spelling: str | None = None
    date_order: DateOrder | None = None
    ask_vendor: AskVendor | None = None


def resolve_file(conn: Connection, path: Path, options: FileOptions) -> tuple[list[str], list[list[object]]]:
    """The file's header and rows, each with `security_id` and `reason` added."""
    sheet = read_sheet(path, COLUMNS, needs_one_of=["ticker", *IDENTIFIERS])
    rows = list(sheet.rows)
    days = _days(path, sheet, rows, options)
    table = [cells for _, cells in rows]
    verdicts: dict[str, Sequence[Verdict | None]] = {}
    if "ticker" in sheet.positions:
        verdicts["ticker"] = resolve_tickers(conn, [sheet.cell(cells, "ticker") for cells in table], days, options)
    if kinds := [kind for kind in IDENTIFIERS if kind in sheet.positions]:
        if options.known_at:
            raise TickerbookError(f"--known-at works for tickers only, and {path.name} has a {kinds[0]} column.")
        asked = {kind: [_tidy(kind, sheet.cell(cells, kind)) for cells in table] for kind in kinds}
        verdicts |= _by_identifiers(conn, asked, days, options.ask_vendor)
    combined = [_agreed(dict(zip(verdicts, row, strict=True))) for row in zip(*verdicts.values(), strict=True)]
    header = _output_header(sheet.header, max(map(len, table), default=0))
    return header, [
        [*cells, *[""] * (len(header) - 2 - len(cells)), *(verdict if day else Verdict(None, "no date"))]
        for cells, day, verdict in zip(table, days, combined, strict=True)
    ]


def _output_header(header: Cells, width: int) -> list[str]:
    """Every column of the user's stays, under a name of its own."""
    names: list[str] = []
    for position, name in enumerate([*header, *[""] * (width - len(header))], 1):
        name = name or f"column_{position}"
        names.append(f"{name}_{position}" if name in (*names, "security_id", "reason") else name)
    return [*names, "security_id", "reason"]


def _days(path: Path, sheet: Sheet, rows: list[tuple[int, Cells]], options: FileOptions) -> list[date | None]:
    if options.on:
        return [options.on] * len(rows)
    if "date" not in sheet.positions:
        raise TickerbookError(f"{path.name} has no column headed date. Add one, or name a day with --on.")
    first_lines = {sheet.cell(cells, "date"): line for line, cells in reversed(rows)}
    first_lines.pop("", None)
    dates = read_dates(dict(sorted(first_lines.items(), key=lambda item: item[1])), options.date_order)
    return [dates.get(sheet.cell(cells, "date")) for _, cells in rows]


def resolve_tickers(
    conn: Connection, tickers: list[str], days: Sequence[date | None], options: FileOptions
) -> list[Verdict | None]:
    answers = resolve(conn, tickers, days, options.known_at, options.spelling)
    spellings = Spellings(conn, options.spelling)
    verdicts: list[Verdict | None] = []
    for ticker, security_id, reason in zip(tickers, answers["security_id"], answers["reason"], strict=True):
        if reason == "ambiguous spelling":
            reason += f": it can mean {' or '.join(spellings.meanings(ticker)[1])}; name the vendor with --spelling"
        verdicts.append(
            None if not ticker else Verdict(None, reason) if pd.isna(security_id) else Verdict(int(security_id))
        )
    return verdicts


def _tidy(kind: str, text: str) -> str:
    """A spreadsheet drops a CUSIP's leading zeros."""
    value = "".join(text.upper().split()).replace("-", "").strip("'=\"")
    return value.zfill(9) if kind == "cusip" and value.isdecimal() and len(value) < 8 else value


class _Holdings:
    """Which securities ever carried each identifier, and when each security was listed."""

    def __init__(self, conn: Connection) -> None:
        self.start = unobserved(conn).before
        self._carried: dict[Identifier, list[tuple[int, date, date]]] = defaultdict(list)
        self._listed: dict[int, list[tuple[date, date]]] = defaultdict(list)
        for security_id, start, end, cusip, isin, *figis in conn.execute(
            """SELECT security_id, valid_from, valid_to, cusip, isin, figi, share_class_figi FROM universe.era_details
               JOIN universe.securities USING (security_id) WHERE space = 'listed'"""
        ):
            span = (start, end or date.max) if start else (date.max, date.max)
            self._listed[security_id].append(span)
            # A US or Canadian ISIN holds the CUSIP, and a CUSIP's ninth character is only a check digit.
            cusips = {code for code in (cusip, isin[2:11] if isin and isin[:2] in ("US", "CA") else None) if code}
            carried = {"cusip": cusips | {code[:8] for code in cusips}, "isin": {isin}, "figi": set(figis)}
            for kind, values in carried.items():
                for value in filter(None, values):
                    self._carried[kind, value].append((security_id, *span))

    def spelt(self, identifier: Identifier) -> Identifier | None:
        """The form in which we hold it, if we do."""
        kind, value = identifier
        forms = [identifier]
        if kind == "cusip" and value.isdecimal():
            forms += [(kind, value.zfill(9)), (kind, value.lstrip("0").zfill(8))]
        elif kind == "isin" and value[:2] in ("US", "CA"):
            forms.append(("cusip", value[2:11]))
        return next((form for form in forms if form in self._carried), None)

    def verdict(self, identifier: Identifier | None, day: date) -> Verdict:
        """Its carrier that day; failing that, the one security that ever carried it, if that was listed then."""
        carriers = self._carried.get(identifier, []) if identifier else []
        ids = {security_id for security_id, start, end in carriers if start <= day < end} or {
            security_id for security_id, _, _ in carriers if any(s <= day < e for s, e in self._listed[security_id])
        }
        if len(ids) > 1:
            return Verdict(
                None, f"identifiers that disagree: securities {' and '.join(map(str, sorted(ids)))} carry it"
            )
        if ids:
            return Verdict(ids.pop())
        return Verdict(None, "before coverage" if day < self.start else "vacant" if carriers else "never seen")


def _by_identifiers(
    conn: Connection, asked: Mapping[str, list[str]], days: list[date | None], ask_vendor: AskVendor | None
) -> dict[str, Sequence[Verdict | None]]:
    holdings = _Holdings(conn)
    held = {(kind, value): holdings.spelt((kind, value)) for kind in asked for value in set(asked[kind]) if value}
    if ask_vendor and (unknown := sorted(key for key, form in held.items() if not form and key[0] != "figi")):
        held |= {key: ("figi", figi) for key, figi in ask_vendor(unknown).items()}
    return {
        kind: [
            holdings.verdict(held[kind, value], day) if value and day else None
            for value, day in zip(values, days, strict=True)
        ]
        for kind, values in asked.items()
    }


def _agreed(verdicts: Mapping[str, Verdict | None]) -> Verdict:
    """An identifier that we never saw contradicts nothing. One that names another security, listed or not, does."""
    given = {kind: verdict for kind, verdict in verdicts.items() if verdict}
    ids = {verdict.security_id for verdict in given.values()} - {None}
    names_unlisted = any(kind != "ticker" and verdict.reason == "vacant" for kind, verdict in given.items())
    if len(ids) > 1 or (ids and names_unlisted):
        claims = ", ".join(f"{kind} is {verdict.security_id or verdict.reason}" for kind, verdict in given.items())
        return Verdict(None, f"identifiers that disagree: {claims}")
    if ids:
        return Verdict(ids.pop())
    return min(
        given.values(), key=lambda verdict: verdict.reason == "never seen", default=Verdict(None, "no identifier")
    )
