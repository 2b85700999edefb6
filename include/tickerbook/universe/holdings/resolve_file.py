"""A user's file of holdings or trades, returned with an id or a reason on every row."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path
from typing import NamedTuple

from tickerbook.errors import TickerbookError
from tickerbook.sheets.dates import DateOrder
from tickerbook.sheets.rows import MAX_COLUMNS, Row
from tickerbook.universe.holdings.candidates import AskVendor, Securities, find_candidates
from tickerbook.universe.holdings.file.days import read_days
from tickerbook.universe.holdings.file.holdings import read_holdings
from tickerbook.universe.holdings.file.sections import Section, read_sections
from tickerbook.universe.holdings.rules.holding import Holding, Verdict
from tickerbook.universe.holdings.rules.verdicts import NAME_DIFFERS, verdicts
from tickerbook.universe.reads.coverage import LOAD_HISTORY, last_observed, unobserved
from tickerbook.warehouse.connection import Connection

ADDED_COLUMNS = ("security_id", "reason", "matched_name", "resolved_on")
MAX_CELLS = 100_000_000  # Of the result, empty ones included.


@dataclass(frozen=True)
class HoldingsOptions:
    on: date | None = None
    known_at: datetime | None = None
    spelling: str | None = None
    date_order: DateOrder | None = None
    ticker_column: str | None = None
    date_column: str | None = None
    ask_vendor: AskVendor | None = None


class ResolvedRow(NamedTuple):
    section: int
    row: Row
    day: date | None
    verdict: Verdict


class ResolvedFile(NamedTuple):
    columns: list[str]
    rows: Iterator[list[object]]
    summary: str  # One line that counts the ids and the reasons.
    needs_attention: bool  # No row has an id, or a sheet was left out.


def resolve_file(conn: Connection, path: Path, options: HoldingsOptions) -> ResolvedFile:
    file = read_sections(path, options.ticker_column, options.date_column)
    columns, places = _merged_columns(file.name, file.sections)
    days = read_days(file, options.on, options.date_order)
    read = [list(read_holdings(section, each)) for section, each in zip(file.sections, days, strict=True)]
    holdings = {holding for section in read for holding in section if isinstance(holding, Holding)}
    has_identifiers = any(identifier.kind != "sedol" for holding in holdings for identifier in holding.identifiers)
    if options.known_at and has_identifiers:
        raise TickerbookError(f"--known-at works for tickers only, and {file.name} has CUSIPs, ISINs or FIGIs.")
    securities = Securities(conn)
    candidates = find_candidates(
        conn, securities, holdings, known_at=options.known_at, spelling=options.spelling, ask_vendor=options.ask_vendor
    )
    decided = verdicts(candidates, title="\n".join(text[:200] for row in file.titles for text in row.cells.values()))
    rows = []
    for number, section in enumerate(file.sections):
        if not section.is_first:
            rows.append(ResolvedRow(number, section.header.row, None, Verdict(None, "header")))
        for row, holding in zip(section.rows, read[number], strict=True):
            verdict = Verdict(None, holding) if isinstance(holding, str) else decided[holding]
            if verdict.reason == "no date":
                verdict = Verdict(None, days[number].why_none(row))
            rows.append(ResolvedRow(number, row, None if isinstance(holding, str) else holding.day, verdict))
    reasons = Counter((row.verdict.reason or "").partition(":")[0] for row in rows)
    with_identifiers = sum(1 for holding in holdings if holding.identifiers)
    with_symbol = sum(1 for holding in holdings if holding.symbol)
    is_by_identifier = with_identifiers > with_symbol
    lacks_identifiers = is_by_identifier and not any(held.kind == "cusip" for held in securities.carriers)
    notes = [_likely_cause(conn, reasons, options, lacks_identifiers=lacks_identifiers)]
    if file.titles:
        notes.append(f"Rows above the header, left out as its title: {len(file.titles):,}.")
    if file.other_sheets:
        notes.append(f"Sheets with no ticker column, left out: {', '.join(file.other_sheets)}.")
    needs_attention = "" not in reasons or bool(file.other_sheets)
    summary = " ".join(filter(None, [_counts(rows, reasons), *notes]))
    return ResolvedFile(
        [*columns, *ADDED_COLUMNS], _cells(rows, file.sections, columns, places), summary, needs_attention
    )


def _merged_columns(name: str, sections: Sequence[Section]) -> tuple[list[str], list[dict[int, int]]]:
    """The headings of all sections as one header, and for each section where its columns stand in that."""
    columns = ["sheet"] if _has_several_sheets(sections) else []
    known: dict[tuple[str, int], int] = {}  # By a heading, and which of that name in its section it is.
    places = []
    for section in sections:
        seen, own = Counter[str](), {}
        for column in sorted(set(section.header.row.cells).union(*(row.cells for row in section.rows))):
            heading = section.header.row.cells.get(column, f"column_{column + 1}")
            seen[key := heading.casefold()] += 1
            if (key, seen[key]) not in known:
                known[key, seen[key]] = len(columns)
                while heading in (*columns, *ADDED_COLUMNS):
                    heading = f"{heading}_{column + 1}"
                columns.append(heading)
            own[column] = known[key, seen[key]]
        places.append(own)
        if len(columns) > MAX_COLUMNS:
            raise TickerbookError(f"{name} has more than {MAX_COLUMNS:,} columns in all its sections. Split it.")
    if len(columns) * sum(len(section.rows) for section in sections) > MAX_CELLS:
        raise TickerbookError(f"{name} would come back as more than {MAX_CELLS:,} cells. Split it, or delete columns.")
    return columns, places


def _has_several_sheets(sections: Sequence[Section]) -> bool:
    return sections[0].sheet != sections[-1].sheet


def _cells(
    rows: Sequence[ResolvedRow], sections: Sequence[Section], columns: list[str], places: Sequence[Mapping[int, int]]
) -> Iterator[list[object]]:
    for section, row, day, verdict in rows:
        cells: list[object] = [""] * len(columns)
        if _has_several_sheets(sections):
            cells[0] = sections[section].sheet
        for column, text in row.cells.items():
            cells[places[section][column]] = text
        yield [*cells, verdict.security_id, verdict.reason, verdict.matched_name, day]


def _counts(rows: Sequence[ResolvedRow], reasons: Counter[str]) -> str:
    days = sorted({row.day for row in rows if row.day})
    when = "" if not days else f" of {days[0]}" if len(days) == 1 else f" of {days[0]} to {days[-1]}"
    misses = ", ".join(f"{count:,} {reason}" for reason, count in reasons.most_common() if reason)
    without = f", {len(rows) - reasons['']:,} without ({misses})" if misses else ""
    return f"{len(rows):,} {'row' if len(rows) == 1 else 'rows'}{when}: {reasons['']:,} with an id{without}."


def _likely_cause(conn: Connection, reasons: Counter[str], options: HoldingsOptions, *, lacks_identifiers: bool) -> str:
    """Why most rows missed, where they did for a reason that the user can do something about."""
    observed = last_observed(conn, options.known_at)
    if observed is None:
        return "The warehouse holds no directory yet: run universe_build, or universe_history_build."
    covered = f"Directories are held from {unobserved(conn, options.known_at).before} to {observed}"
    no_cusips = "No CUSIPs or ISINs are held: run universe_history_build, add a key, or pass --ask-openfigi."
    causes = {
        "before coverage": f"{covered}. {LOAD_HISTORY}.",
        "not observed": f"{covered}, and none is near these days: see tickerbook status.",
        "never seen": no_cusips
        if lacks_identifiers and not options.ask_vendor
        else "We know no US listing by these tickers. If they should be US ones, see --ticker-column.",
        "not a ticker": "Is it the right column? See --ticker-column.",
        "no date": "Name the day with --on, or its column with --date-column.",
        "bad date": "Is it the right column? See --date-column and --date-order.",
        NAME_DIFFERS: "Is the day right, and does the name column hold the securities' names?",
    }
    commonest = max(causes, key=reasons.__getitem__)
    if reasons[commonest] <= reasons[""]:
        return ""
    only_codes = lacks_identifiers and not options.ask_vendor and commonest in ("before coverage", "not observed")
    return f"{causes[commonest]} {no_cusips}" if only_codes and not reasons[""] else causes[commonest]
