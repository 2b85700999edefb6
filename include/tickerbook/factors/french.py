"""Ken French's own factors, as a source. Each good answer is kept, and stands in while he cannot be reached."""

import csv
import io
import zipfile
import zlib
from datetime import date
from math import isfinite
from typing import NamedTuple

from tickerbook.core.run import Run
from tickerbook.core.source import Probe
from tickerbook.errors import LeftOutError, SourceError, TickerbookError
from tickerbook.trading_days import month_end
from tickerbook.transport.messages import excerpt, parse_text
from tickerbook.vendors import french
from tickerbook.warehouse import pulls
from tickerbook.warehouse.connection import scalar

SOURCE = "french_factors"
LARGEST_MB = 20  # Unzipped. A century of days is about one.
MISSING = (-99.99, -999)

FactorReturns = dict[str, dict[date, float]]  # By factor and day, as fractions. A month's day is its last close.


class FrenchFile(NamedTuple):
    name: str
    by_month: bool
    factors: dict[str, tuple[str, ...]]  # By our name, the columns whose sum it is.


_THREE = {"market": ("mkt-rf", "rf"), "smb": ("smb",), "hml": ("hml",)}
FILES = (
    FrenchFile("F-F_Research_Data_Factors_daily", by_month=False, factors=_THREE),
    FrenchFile("F-F_Momentum_Factor_daily", by_month=False, factors={"momentum": ("mom",)}),
    FrenchFile("F-F_Research_Data_Factors", by_month=True, factors=_THREE),
    FrenchFile("F-F_Momentum_Factor", by_month=True, factors={"momentum": ("mom",)}),
)


def fetch_factors(run: Run, *, by_month: bool) -> tuple[FactorReturns, list[str]]:
    """His returns, and a note for each file that could not be read. It raises only where there is no copy of any."""
    returns, notes = FactorReturns(), []
    for file in (each for each in FILES if each.by_month == by_month):
        try:
            returns |= _fetch(run, file)
        except (SourceError, LeftOutError) as error:
            query = "SELECT max(pull_id) FROM ops.pulls WHERE source = %s AND request = %s AND is_kept_forever"
            if pull_id := scalar(run.conn, query, [SOURCE, french.url_of(file.name)]):
                copy = pulls.load(run.conn, pull_id)
                returns |= read_file(copy.body, file)
                notes.append(f"French's {file.name} was not read ({error}), so this is our copy of {copy.day}.")
            else:
                notes.append(f"French's {file.name} was not read ({error}), and we have no earlier copy.")
    if not returns:
        raise TickerbookError(f"{notes[0]} See: tickerbook doctor")
    return returns, notes


def _fetch(run: Run, file: FrenchFile) -> FactorReturns:
    if run.settings.is_disabled(SOURCE):
        raise LeftOutError(f"{SOURCE} is switched off")
    body = french.ask(run, file.name).body
    pull_id = pulls.archive(run.conn, SOURCE, french.url_of(file.name), body)
    returns = read_file(body, file)
    pulls.keep(run.conn, pull_id)
    return returns


def read_file(body: bytes, file: FrenchFile) -> FactorReturns:
    """Prose comes before the table, and in a monthly file a table of years after it. So rows go by their first cell."""
    returns: FactorReturns = {factor: {} for factor in file.factors}
    header: list[str] = []
    try:
        for first, *cells in filter(None, csv.reader(_unzipped(body).splitlines(), quoting=csv.QUOTE_NONE)):
            label = first.strip()
            if not label and any(cells):
                header = [cell.strip().lower() for cell in cells]
            elif label.isdecimal() and len(label) == (6 if file.by_month else 8):
                day, row = _day(label), dict(zip(header, cells, strict=False))
                for factor, columns in file.factors.items():
                    parts = [float(row[column]) for column in columns]
                    if all(isfinite(part) and part not in MISSING for part in parts):
                        returns[factor][day] = sum(parts) / 100
    except (KeyError, ValueError, OverflowError, csv.Error) as error:
        raise SourceError(f"its table is not as we know it: {error!r}"[:200]) from None
    if not all(returns.values()):
        raise SourceError("it has no returns")
    return returns


def _day(label: str) -> date:
    return date.fromisoformat(label) if len(label) == 8 else month_end(date.fromisoformat(f"{label}01"))


def _unzipped(body: bytes) -> str:
    try:
        with zipfile.ZipFile(io.BytesIO(body)) as archive:
            (member,) = archive.infolist()
            if member.file_size > LARGEST_MB << 20:
                raise SourceError(f"its table is larger than {LARGEST_MB} MB")
            return parse_text(archive.read(member))
    except (zipfile.BadZipFile, zlib.error, ValueError, EOFError, RuntimeError):
        raise SourceError(f"expected a zip of one table, got {excerpt(body)[:80]}") from None


def _probe(run: Run) -> str:
    smallest = FILES[-1]
    return f"until {max(read_file(french.ask(run, smallest.name).body, smallest)['momentum']):%B %Y}"


PROBE = Probe(SOURCE, french.NAME, _probe)
