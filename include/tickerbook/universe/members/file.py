"""A user's files of index membership: spells, snapshots of the members, or a list of changes."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date
from functools import lru_cache
from pathlib import Path
from typing import Literal, NamedTuple

from tickerbook.errors import TickerbookError
from tickerbook.sheets.dates import DateOrder, dates_in, is_date, read_dates
from tickerbook.sheets.headers import TICKER_HEADINGS, Header, Layout, is_total
from tickerbook.sheets.reading import no_such_column, read_sheets
from tickerbook.sheets.rows import Row
from tickerbook.universe.holdings.rules.holding import Holding
from tickerbook.universe.holdings.rules.instruments import CASH, instrument
from tickerbook.universe.holdings.rules.markets import market_of_exchange, read_symbol
from tickerbook.universe.identity.spelling import to_directory
from tickerbook.universe.members.history import MembershipFiles
from tickerbook.universe.members.rules import MemberSpell, Move

_OF_TICKERS = "(ticker|symbol)s?"
LAYOUT = Layout(
    {
        # Compustat has the index's own code under `tic`, and the member's under `co_tic`.
        "ticker": ("cotic", *TICKER_HEADINGS, "code|members|constituents?|components?"),
        "start": (
            "(date|valid|member|mbr)?(start|from|added|first(added)?|entry|inclusion|joined|optin|in|begin)(on|date|dt)?",
        ),
        "end": (
            "(date|valid|member|mbr)?(end|ending|to|thru|removed|deleted|exit|exclusion|left|optout|out)(on|date|dt)?",
        ),
        "date": ("(effective|change|event|snapshot|asof|rebalance)?date|day|asof|effective",),
        "action": ("op|operation|action|change(type)?|event|type|status|direction|addremove",),
        "added": (f"({_OF_TICKERS})?(add|adds|added|additions?)({_OF_TICKERS})?",),
        "removed": (f"({_OF_TICKERS})?(removes?|removed|removals?|deleted|deletions?|dropped)({_OF_TICKERS})?",),
        "is_member": ("(is)?(member|in(index|[a-z]+\\d+)|included|active|constituent)(flag)?|flag",),
        "index": ("index(name|code|id)?",),
        "exchange": ("(listing|primary)?exchange",),
        "name": ("name|company(name)?|security(name)?",),
    },
    keys=["ticker", "added", "removed"],
)
MOST_SPELLS = 100_000
MOST_LISTED = 5_000_000  # Tickers in all of a file's snapshots.
_TICKER = re.compile(r"[A-Z0-9][A-Z0-9.$_-]{0,19}")
_BLANK = frozenset({"", "-", "—", "n/a", "#n/a", "nat", "null", "none", "nan", "[]"})
_STILL_A_MEMBER = _BLANK | {"na", "present", "current"}
_ACTIONS: dict[Literal["add", "remove"], re.Pattern[str]] = {
    "add": re.compile(r"add(ed|itions?|s)?|in|\+|join(ed)?|inclu(sion|ded)|enter(ed)?|entry", re.IGNORECASE),
    "remove": re.compile(
        r"remov(e[ds]?|als?)|out|-|left|exclu(sion|ded)|exit(ed)?|del(eted?|etions?)?|drop(ped)?", re.I
    ),
}


class _Entry(NamedTuple):
    """One ticker of a row, with its dates still as text."""

    line: int
    form: Literal["spell", "member", "add", "remove"]
    ticker: str
    name: str
    day: str  # For a spell, its first.
    end: str = ""


def read_membership(
    paths: Sequence[Path], order: DateOrder | None = None, since: date | None = None
) -> MembershipFiles:
    """`since` is the day of a list that has no date, and lets a spell have no start."""
    spells, moves = {}, []
    snapshots: dict[date, dict[str, str]] = defaultdict(dict)
    for path in paths:
        for entry, day, end in _dated_entries(path, order, since):
            if entry.form == "spell":
                spells[entry.ticker, day, end] = MemberSpell(entry.ticker, entry.name, day, end)
            elif entry.form == "member":
                snapshots[day or since or date.min][entry.ticker] = entry.name
            elif day:
                moves.append(Move(day, entry.form, entry.ticker, entry.name))
            if max(len(spells), len(moves)) > MOST_SPELLS:
                raise TickerbookError(f"{path.name} has more than {MOST_SPELLS:,} spells or changes.")
    return MembershipFiles(list(spells.values()), snapshots, moves)


def _dated_entries(
    path: Path, order: DateOrder | None, since: date | None
) -> Iterator[tuple[_Entry, date | None, date | None]]:
    """A row that cannot be read refuses the file, since leaving it out would shorten some day's list."""
    entries, first_lines = [], dict[str, int]()
    for entry in _entries(path):
        if not entry.day and not (since and entry.form in ("spell", "member")):
            wanted = "start date" if entry.form == "spell" else "date"
            advice = "" if entry.form in _ACTIONS else " Name the first day that the file is right for with --from."
            raise TickerbookError(f"Line {entry.line} has no {wanted}.{advice}")
        entries.append(entry)
        first_lines.setdefault(entry.day, entry.line)
        first_lines.setdefault(entry.end, entry.line)
        if len(entries) > MOST_LISTED:
            raise TickerbookError(f"{path.name} lists more than {MOST_LISTED:,} members in all.")
    if not entries:
        raise TickerbookError(f"{path.name} has no rows under its header.")
    dates = read_dates(first_lines, order)
    if unread := next((text for text in first_lines if text and text not in dates), None):
        raise TickerbookError(f"Line {first_lines[unread]}: {unread[:40]!r} is not a date. Write it as YYYY-MM-DD.")
    for entry in entries:
        day, end = dates.get(entry.day), dates.get(entry.end)
        if day and end and end < day:
            raise TickerbookError(f"Line {entry.line}: {entry.ticker} ends on {end}, before it starts on {day}.")
        yield entry, day, end if end and end.year < 2099 else None  # 9999-12-31 and its like mean no end.


def _entries(path: Path) -> Iterator[_Entry]:
    sheets = read_sheets(path, LAYOUT)
    if not any(sheet.header for sheet in sheets):
        raise no_such_column(path, sheets, "Ticker, Symbol, Added or Removed")
    indices = set()
    for sheet in sheets:
        section, is_empty = sheet.header, True
        for header, row in sheet.rows:
            if row is not header.row:
                is_empty = False
                indices.add(header.cell(row, "index"))
                yield from _read_row(section or header, row)
            elif not is_empty:  # A header's second line, such as Ticker under Added, begins no section.
                section, is_empty = header, True
    # pandas heads its row numbers `index`.
    if len(named := sorted(index for index in indices if index and not index.isdecimal())) > 1:
        raise TickerbookError(f"{path.name} has several indices, such as {named[0]} and {named[1]}. Keep one's rows.")


def _read_row(header: Header, row: Row) -> list[_Entry]:
    has = header.positions.keys()
    day, name = header.cell(row, "date"), header.cell(row, "name")
    if _is_note(header, row):
        return []
    if "ticker" not in has or ("removed" in has and "end" not in has):
        if not LAYOUT.has_key(header):
            raise TickerbookError(f"Line {header.row.line} begins a table that has no column of tickers.")
        texts = (header.cell(row, field) for field in ("ticker" if "ticker" in has else "added", "removed"))
        added, removed = ([] if text == "NA" else _tickers(text, row.line) for text in texts)  # R writes a blank so.
        return [_Entry(row.line, "add", ticker, "", day) for ticker in added] + [
            _Entry(row.line, "remove", ticker, "", day) for ticker in removed
        ]
    tickers = _tickers(header.cell(row, "ticker"), row.line)
    if not tickers:
        raise TickerbookError(f"Line {row.line} has no ticker.")
    holding = Holding(symbol=tickers[0], name=name)
    if (
        market_of_exchange(header.cell(row, "exchange")) == "elsewhere"
        or instrument(holding, None, is_named=False) == CASH
    ):
        raise TickerbookError(f"Line {row.line}: {tickers[0]} is cash or a foreign line. Keep only the US listings.")
    if header.cell(row, "is_member").lower() in ("0", "0.0", "false", "no", "n") and "end" not in has:
        return []
    if "end" in has or ("start" in has and "date" not in has):
        start, end = header.cell(row, "start") or ("" if "start" in has else day), header.cell(row, "end")
        start, end = ("" if text.lower() in _STILL_A_MEMBER else text for text in (start, end))
        return [_Entry(row.line, "spell", ticker, name, start, end) for ticker in tickers]
    if (
        not day
        and (unread := next((at for at, text in row.cells.items() if dates_in(text) == [text]), None)) is not None
    ):
        heading = header.row.cells.get(unread, "no heading")
        raise TickerbookError(
            f"Line {row.line} has a date under {heading}. Head the dates date, or start_date and end_date."
        )
    form = _form(header, row)
    return [_Entry(row.line, form, ticker, name if len(tickers) == 1 else "", day) for ticker in tickers]


def _form(header: Header, row: Row) -> Literal["member", "add", "remove"]:
    texts = [row.cells.get(column, "") for column in header.positions.get("action", ())]
    for action, words in _ACTIONS.items():
        if any(map(words.fullmatch, texts)):
            return action
    # Type and Status may describe the security. Any other such heading promises an addition or a removal.
    headings = [header.row.cells[column].lower() for column in header.positions.get("action", ())]
    if set(headings) - {"type", "status"} and texts[0].lower() not in ("current", "historical", "member"):
        raise TickerbookError(
            f"Line {row.line}: {texts[0][:40]!r} is neither an addition nor a removal. Write add or remove."
        )
    return "member"


def _is_note(header: Header, row: Row) -> bool:
    """A footnote, a source or a total: no date, and no ticker."""
    if any(map(is_date, (header.cell(row, field) for field in ("date", "start", "end")))):
        return False
    texts = [header.cell(row, field) for field in ("ticker", "added", "removed")]
    is_prose = all(not text or re.search(r"[a-z]{3}.* |: ", text) for text in texts)
    return (is_prose and len(row.cells) < 3) or any(map(is_total, texts))


def _tickers(text: str, line: int) -> list[str]:
    """A cell may hold a list, as in `AAPL,MSFT` or `['AAPL', 'MSFT']`."""
    if text.lower() in _BLANK and text != "NAN":
        return []
    # A few words with spaces between them are likelier one symbol, as BRK B is, or a company's name.
    separator = r"\s+" if re.fullmatch(r"(?:[A-Z.-]{1,6} +){4,}[A-Z.-]{1,6}", text) else r"[,;|\n]"
    words = [word.strip(" '\"") for word in re.split(separator, text.strip("[]{}"))]
    return [_ticker(word, line) for word in words if word]


@lru_cache(maxsize=100_000)
def _spelt(text: str) -> str:
    """Index members are common stocks, so a mark and one letter is a class in any vendor's spelling."""
    return to_directory(re.sub(r"[-/ ](?=[A-Za-z]$)", ".", read_symbol(text).ticker), "directory")


def _ticker(text: str, line: int) -> str:
    if not _TICKER.fullmatch(ticker := _spelt(text)):
        raise TickerbookError(f"Line {line}: {text[:40]!r} is not a ticker.")
    return ticker
