"""The information table of a Form 13F, alone or inside its filing, as the rows of a sheet."""

import re
from collections.abc import Iterator
from io import StringIO
from pathlib import Path
from xml.etree.ElementTree import ParseError, iterparse

from tickerbook.errors import TickerbookError
from tickerbook.sheets.rows import SAVE_AS, Row, text_lines

_START = re.compile(r"<(\w+:)?informationTable\b")
_PERIOD = re.compile(r"CONFORMED PERIOD OF REPORT:\s*(\d{8})")


def is_markup(path: Path) -> bool:
    with path.open("rb") as file:
        return bool(re.match(rb"(\xef\xbb\xbf)?\s*<[?!\w][^,;\t\n]*[> ]", file.read(1000)))


def information_table(path: Path) -> Iterator[Row]:
    """The period as an "as of" line where the filing gives it, a header of the table's own tags, and a row an entry."""
    text = "".join(text_lines(path))
    start = _START.search(text)
    if start is None:
        raise TickerbookError(f"{path.name} is XML or HTML, and holds no 13F information table. {SAVE_AS}")
    # Parsing the table alone leaves behind the filing around it, and any entities that a DOCTYPE declares.
    table, end, _ = text[start.start() :].partition(f"</{start[1] or ''}informationTable>")
    columns: dict[str, int] = {}
    entries = []
    try:
        for _, element in iterparse(StringIO(table + end)):
            if _name(element.tag) == "infoTable":
                fields = {_name(leaf.tag): value for leaf in element.iter() if (value := (leaf.text or "").strip())}
                entries.append({columns.setdefault(tag, len(columns)): value for tag, value in fields.items()})
                element.clear()
    except ParseError as error:
        raise TickerbookError(f"{path.name}: its information table is cut short or damaged ({error}).") from None
    if period := _PERIOD.search(text, 0, start.start()):
        yield Row(0, {0: f"As of {period[1]}"})
    yield Row(1, {column: tag for tag, column in columns.items()})
    yield from (Row(line, cells) for line, cells in enumerate(entries, 2))


def _name(tag: str) -> str:
    return tag.rpartition("}")[2]
