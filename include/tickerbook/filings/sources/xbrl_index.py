"""EDGAR's index of who has filed with XBRL: a file a quarter, which grows each night."""

from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from typing import NamedTuple

from tickerbook import clock
from tickerbook.core.run import Run
from tickerbook.core.source import Source, Window
from tickerbook.errors import SourceError, ThrottledError
from tickerbook.filings.sources.company_facts import ACCESSION
from tickerbook.transport.messages import Answer, excerpt, parse_text
from tickerbook.vendors import sec
from tickerbook.warehouse.pulls import Pull

# A new quarter has no file until its first business day has ended.
MAY_BE_MISSING_FOR = timedelta(days=5)


class IndexedFiling(NamedTuple):
    cik: str
    accession: str
    form: str
    filed_on: date


def first_days(window: Window) -> list[date]:
    """The first day of each quarter that a window touches. An open end of the window is today."""
    start, end = window.start or clock.today(), window.end or clock.today()
    first_month = 12 * start.year + (start.month - 1) // 3 * 3  # Months are counted from the year 0.
    return [date(month // 12, month % 12 + 1, 1) for month in range(first_month, 12 * end.year + end.month, 3)]


def _request(run: Run, window: Window) -> Iterator[Answer]:
    """Ask for each quarter's file. Only the file of a quarter that has just begun may be missing."""
    for first in first_days(window):
        try:
            yield sec.ask(run, f"Archives/edgar/full-index/{first.year}/QTR{first.month // 3 + 1}/xbrl.idx")
        except ThrottledError:  # Its status is 403 too, like that of a missing file.
            raise
        except SourceError as error:
            if error.status not in (403, 404) or clock.today() - first > MAY_BE_MISSING_FOR:
                raise


def _parse(pulls: Sequence[Pull], _: Window) -> list[IndexedFiling]:
    return [filed for pull in pulls for filed in read_index(pull.body)]


def read_index(body: bytes) -> Iterator[IndexedFiling]:
    """The filings that one quarter's file names. A single bad line refuses the file, since it may be cut."""
    header, dashes, rows = parse_text(body).partition("\n-----")
    if not dashes or "CIK|" not in header:
        raise SourceError(f"expected EDGAR's index, got {excerpt(body)}")
    for line in filter(str.strip, rows.splitlines()[1:]):
        try:
            cik, *_, form, day, path = line.strip().split("|")
            filed = IndexedFiling(
                f"{int(cik):010d}", path.rpartition("/")[2].removesuffix(".txt"), form, date.fromisoformat(day)
            )
        except ValueError:
            filed = None
        if filed is None or not ACCESSION.fullmatch(filed.accession):
            raise SourceError(f"the index has a line that is cut or is no filing: {line[:80]!r}")
        yield filed


INDEX: Source[Window, list[IndexedFiling]] = Source("sec_xbrl_index", sec.NAME, _request, _parse)
