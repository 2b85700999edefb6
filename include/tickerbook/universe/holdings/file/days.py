"""Which day each row is of: its date column's, else the one that the user names, else an "as of" line's."""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from typing import NamedTuple

from tickerbook.errors import TickerbookError
from tickerbook.sheets.dates import DateOrder, dates_in, is_date, read_dates
from tickerbook.sheets.rows import Row
from tickerbook.universe.holdings.file.sections import HoldingsFile, Section, value

# The words by which a title gives the file's day, surest first. An inception date has none of them.
_DAY_LABELS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"(?:holding|position|portfolio|constituent).*as[ _-]?(?:of|at)\b",
        r"\bas[ _-]?(?:of|at)\b",
        r"holding|position|portfolio|constituent|^\W*(?:trade|report|statement|valuation|effective)? ?date\b",
        r"\b(?:period|through)\b",
        r"downloaded|generated|exported",
    )
]
_ANOTHER_DAY = re.compile(r"inception|launch|since|maturity|expir|opened", re.IGNORECASE)
_LONGEST_TITLE = 150  # Longer lines are legal notices, whose dates are not the file's.
_MOST_CELLS_IN_A_TITLE = 4


class _AsOf(NamedTuple):
    text: str
    line: int


class SectionDays(NamedTuple):
    """The days of one section's rows."""

    column: int | None
    by_text: dict[str, date]
    fixed: date | None  # For a section without a date column.

    def of(self, row: Row) -> date | None:
        return self.fixed if self.column is None else self.by_text.get(value(row, self.column))

    def why_none(self, row: Row) -> str:
        text = "" if self.column is None else value(row, self.column)
        return f"bad date: {text[:40]!r}" if text else "no date"


def read_days(file: HoldingsFile, on: date | None, order: DateOrder | None) -> list[SectionDays]:
    """One `SectionDays` for each section."""
    titles = _titles(file.sections)
    columns = [
        _date_column(section, has_title=bool(title)) for section, title in zip(file.sections, titles, strict=True)
    ]
    tables = [pair for pair in zip(file.sections, columns, strict=True) if pair[0].names_securities and pair[0].rows]
    if on and tables and all(column is not None for _, column in tables):
        heading = tables[0][0].header.row.cells[tables[0][1] or 0]
        raise TickerbookError(
            f"{file.name} has a date column, {heading}, so --on would override each row's own day. Leave out --on, or "
            "delete that column."
        )
    first_lines: dict[str, int] = {}
    as_of: list[_AsOf | None] = []
    for section, column, title in zip(file.sections, columns, titles, strict=True):
        as_of.append(_only(title) if column is None and not on and section.names_securities else None)
        for text, line in filter(None, as_of[-1:]) if column is None else _cells(section, column):
            first_lines.setdefault(text, line)
    if tables and not (on or any(as_of) or any(column is not None for _, column in tables)):
        raise TickerbookError(
            f'{file.name} has no date column and no "as of" line. Name the column of dates with --date-column, or the '
            "day with --on."
        )
    dates = read_dates(first_lines, order, others=_other_dates(file.sections))
    return [
        SectionDays(column, dates, on or (title and dates.get(title.text)))
        for column, title in zip(columns, as_of, strict=True)
    ]


def _cells(section: Section, column: int) -> Iterator[tuple[str, int]]:
    return ((text, row.line) for row in section.rows if (text := value(row, column)))


def _date_column(section: Section, *, has_title: bool) -> int | None:
    surely = section.filled("date")
    maybe = section.filled("time") + ([] if has_title else section.filled("other_date"))
    with_dates = (column for column in surely + maybe if any(map(is_date, section.values(column))))
    return next(with_dates, surely[0] if surely else None)


def _titles(sections: Sequence[Section]) -> list[list[_AsOf]]:
    """For each section, the days that the titles above it give, or else an earlier section's, or else a footer's."""
    titles: list[list[_AsOf]] = []
    for section in sections:
        inherited = [] if section.is_first else titles[-1]
        titles.append(_surest(section.above if section.is_first else _footer(section.above)) or inherited)
    last_rows = {section.sheet: section.rows for section in sections}
    footers = {sheet: _surest(_footer(rows)) for sheet, rows in last_rows.items()}
    return [title or footers[section.sheet] for section, title in zip(sections, titles, strict=True)]


def _footer(rows: Sequence[Row]) -> Sequence[Row]:
    """The rows at a table's end that are too sparse to be part of it."""
    end = len(rows)
    while end and len(rows[end - 1].cells) <= min(2, len(rows[0].cells)):
        end -= 1
    return rows[end:][-50:]


def _surest(rows: Iterable[Row]) -> list[_AsOf]:
    lines = {row.line: " ".join(row.cells.values()) for row in rows if len(row.cells) <= _MOST_CELLS_IN_A_TITLE}
    for label in _DAY_LABELS:
        found = {
            dates[0]: line
            for line, text in lines.items()
            if len(text) <= _LONGEST_TITLE and (match := label.search(text))
            if (dates := _dates_labelled(text, match))
        }
        if found:
            return [_AsOf(text, line) for text, line in found.items()]
    return []


def _dates_labelled(text: str, label: re.Match[str]) -> list[str]:
    """The date after `as of`, or the end of a statement's period. Under a vaguer label, a line's only date."""
    if label.re in _DAY_LABELS[:2]:
        return dates_in(text[label.end() :])[:1]
    dates = dates_in(text)
    if label.re is _DAY_LABELS[3]:
        return dates[-1:]
    return dates if len(dates) == 1 and not _ANOTHER_DAY.search(text) else []


def _only(title: list[_AsOf]) -> _AsOf | None:
    if len(title) > 1:
        lines = " and ".join(f"line {line} as of {text}" for text, line in title[:2])
        raise TickerbookError(f"The titles give two days: {lines}. Name the day with --on.")
    return title[0] if title else None


def _other_dates(sections: Sequence[Section]) -> Iterator[str]:
    """The dates in titles and in other columns, such as a settlement date. Only an unclear order has them read."""
    for section in sections:
        if section.is_first:
            yield from (found for row in section.above for text in row.cells.values() for found in dates_in(text))
        for column, heading in section.header.row.cells.items():
            if re.search("date|time|maturity|expir", heading, re.IGNORECASE):
                yield from set(section.values(column))
