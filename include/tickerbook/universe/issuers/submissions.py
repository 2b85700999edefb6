"""One filer's answer from the SEC's submissions: who it is, and those of its filings that we use.

An answer lists a thousand filings, mostly insiders' trades, and names older pages of two thousand more. We archive one
answer for each filer, in the SEC's own layout, with the pages joined and only the filings that we use.
"""

import re
from collections.abc import Callable, Iterator
from datetime import date, datetime, time, timedelta
from functools import lru_cache
from typing import Any, NamedTuple

import msgspec

from tickerbook.errors import SourceError
from tickerbook.transport.messages import excerpt
from tickerbook.universe.identity.filer_changes import SUCCESSION_FORMS
from tickerbook.universe.identity.investment_companies import BDC_NUMBER, FUND_FORMS
from tickerbook.universe.issuers.sectors import sector_of

NAME = "sec_submissions"
CURRENT_REPORT, FOREIGN_REPORT = "8-K", "6-K"
# Bankruptcy, a deal's closing, results, a notice of delisting, a change of holders' rights, and one of control.
USED_ITEMS = frozenset({"1.03", "2.01", "2.02", "3.01", "3.03", "5.01"})
# Notices of delisting, and the reports and registrations that tell a foreign filer from a domestic one.
USED_FORMS = frozenset({"25", "25-NSE", "10-K", "20-F", "40-F", "F-1", "20FR12B", "40FR12B"})
# Identity also reads the forms that show a fund, or a holding company that takes another filer's place.
USED_FORMS |= FUND_FORMS | SUCCESSION_FORMS
QUARTERLY_REPORT = "10-Q"  # It is used only where its file number shows a business development company.
_MAY_BE_USED = USED_FORMS | {CURRENT_REPORT, QUARTERLY_REPORT}
# A page's stated last day can be wrong: Tesla's says 2018-02-11, and holds a filing of the 12th.
PAGE_OVERRUN = timedelta(days=7)
# Midnight in New York, on its own clock and in UTC, stands for an unknown time.
_UNKNOWN_TIMES = (time(0), time(4), time(5))
_LAST_OF_THE_DAY = time(17, 30)  # A filing that is accepted later is dated the next business day.
_YEARS = range(1934, 2200)
_ACCESSION, _ITEM = re.compile(r"\d{10}-\d\d-\d{6}", re.ASCII), re.compile(r"\d\.\d\d", re.ASCII)


class Issuer(NamedTuple):
    cik: str
    name: str
    sic: str | None
    industry: str | None
    sector: str | None
    former_names: list[dict[str, str]]  # Each has a name, from and to. The latest comes first.
    first_filed_on: date | None


class Submission(NamedTuple):
    """One filing."""

    accession: str
    form: str
    items: str  # An 8-K's, with commas between.
    filed_on: date
    accepted_at: datetime  # On New York's clock, with no zone.
    file_number: str = ""


class FilerAnswer(NamedTuple):
    issuer: Issuer
    submissions: list[Submission]
    complete_from: date | None  # Filings before this day are on pages that it lacks. None where it lacks no page.
    last_filed_on: date | None  # Of any form.


class _Lists(msgspec.Struct, rename="camel"):
    """Parallel lists, with an entry for each filing."""

    accession_number: list[str] = []
    form: list[str] = []
    filing_date: list[str] = []
    items: list[str | None] = []
    acceptance_date_time: list[str | None] = []
    file_number: list[str | None] = []


class _Page(msgspec.Struct, rename="camel"):
    name: str
    filing_from: date
    filing_to: date


class _Filings(msgspec.Struct):
    recent: _Lists = msgspec.field(default_factory=_Lists)
    files: list[_Page] = []


class _SubmissionsBody(msgspec.Struct, rename="camel"):
    cik: int | str
    name: str
    sic: int | str | None = None
    sic_description: str | None = None
    former_names: list[dict[str, str | None]] | None = None
    filings: _Filings = msgspec.field(default_factory=_Filings)


class _SubmissionRow(NamedTuple):
    """One entry of each of the `_Lists`."""

    accession_number: str
    form: str
    filing_date: str
    items: str | None
    acceptance_date_time: str | None
    file_number: str | None


def member_of(cik: str) -> str:
    return f"CIK{cik}.json"


def path_of(cik: str) -> str:
    return f"submissions/{member_of(cik)}"


def cik_in(name: str) -> str:
    """Of a request, a page or a member of the zip."""
    return name.rpartition("/")[2][3:13]


def cut_down(body: bytes, read_page: Callable[[str], bytes], since: date | None) -> bytes:
    """An answer as we archive it. It takes in the pages that reach to `since`, or all, until one cannot be read.

    `read_page` gives no bytes for such a page. That page and the older ones stay named in the answer.
    """
    answer = _decode(body, _SubmissionsBody)
    rows, pages = _used_rows(answer.filings.recent), sorted(answer.filings.files, key=lambda page: page.filing_to)
    while pages and (since is None or pages[-1].filing_to + PAGE_OVERRUN >= since):
        if (older := _rows_of_page(answer, pages[-1], read_page)) is None:
            break
        rows += older
        pages.pop()
    answer.filings = _Filings(_Lists(*map(list, zip(*rows, strict=True))), pages)
    return msgspec.json.encode(answer)


def read_answer(path: str, body: bytes) -> FilerAnswer:
    answer = _decode(body, _SubmissionsBody)
    try:
        issuer = _issuer(answer)
        submissions = list(_submissions(answer.filings.recent))
        complete_from = max((page.filing_to + PAGE_OVERRUN for page in answer.filings.files), default=None)
        last_filed_on = max(map(date.fromisoformat, answer.filings.recent.filing_date), default=None)
    except (ArithmeticError, LookupError, ValueError):
        raise SourceError("the answer is not a filer's, as the SEC publishes them") from None
    if path_of(issuer.cik) != path:
        raise SourceError(f"the answer is about CIK {issuer.cik}")
    return FilerAnswer(issuer, submissions, complete_from, last_filed_on)


def _decode(body: bytes, layout: Any) -> Any:
    try:
        return msgspec.json.decode(body.replace(b"\\u0000", b"\\u0020"), type=layout)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise SourceError(f"expected a filer's submissions, got {excerpt(body)[:60]}: {error}") from None


def _rows_of_page(
    answer: _SubmissionsBody, page: _Page, read_page: Callable[[str], bytes]
) -> list[_SubmissionRow] | None:
    if not re.fullmatch(rf"CIK0*{re.escape(str(answer.cik).lstrip('0'))}-submissions-\d+\.json", page.name, re.ASCII):
        return None
    body = read_page(page.name)
    try:
        lists = _decode(body, _Lists)
        return _used_rows(lists) if lists.form else None
    except SourceError:
        return None


def _used_rows(lists: _Lists) -> list[_SubmissionRow]:
    """With the oldest and the newest filing of any form, which say how far the lists reach."""
    forms, blanks = lists.form, [None] * len(lists.form)
    items, stamps, numbers = lists.items or blanks, lists.acceptance_date_time or blanks, lists.file_number or blanks
    if any(len(each) != len(forms) for each in (lists.accession_number, lists.filing_date, items, stamps, numbers)):
        raise SourceError("the answer's lists of filings differ in length")
    places = {
        place
        for place, form in enumerate(forms)
        if form in _MAY_BE_USED and _is_used(form, items[place], numbers[place])
    }
    if FOREIGN_REPORT in forms:  # A filer can have hundreds, and the oldest is enough to show that it is foreign.
        places.add(len(forms) - 1 - forms[::-1].index(FOREIGN_REPORT))
    if forms:
        places |= {lists.filing_date.index(edge(lists.filing_date)) for edge in (min, max)}
    return [
        _SubmissionRow(lists.accession_number[at], forms[at], lists.filing_date[at], items[at], stamps[at], numbers[at])
        for at in sorted(places)
    ]


def _is_used(form: str, items: str | None, file_number: str | None) -> bool:
    if form == CURRENT_REPORT:
        return not USED_ITEMS.isdisjoint(_items_in(items))
    if form == QUARTERLY_REPORT:
        return (file_number or "").startswith(BDC_NUMBER)
    return form in USED_FORMS


@lru_cache(maxsize=10_000)
def _items_in(text: str | None) -> tuple[str, ...]:
    return tuple(_ITEM.findall(text or ""))


def _issuer(answer: _SubmissionsBody) -> Issuer:
    former = [
        {"name": str(each["name"]), "from": _day_of(began), "to": _day_of(ended)}
        for each in answer.former_names or ()
        if (began := each.get("from")) and (ended := each.get("to"))
    ]
    filed_on = [*answer.filings.recent.filing_date, *(str(page.filing_from) for page in answer.filings.files)]
    sic = str(answer.sic or "")
    sic = sic.zfill(4) if sic.strip("0") else ""
    return Issuer(
        cik=f"{int(answer.cik):010d}",
        name=answer.name.strip(),
        sic=sic or None,
        industry=answer.sic_description or None,
        sector=sector_of(sic),
        former_names=sorted(former, key=lambda each: each["to"], reverse=True),
        first_filed_on=date.fromisoformat(min(filed_on)) if filed_on else None,
    )


def _day_of(stamp: str) -> str:
    return str(date.fromisoformat(stamp[:10]))


def _submissions(lists: _Lists) -> Iterator[Submission]:
    for row in _used_rows(lists):
        if not (_is_used(row.form, row.items, row.file_number) or row.form == FOREIGN_REPORT):
            continue
        if not _ACCESSION.fullmatch(row.accession_number):
            raise SourceError(f"{row.accession_number[:40]!r} is no accession number")
        filed_on, items = date.fromisoformat(row.filing_date), ",".join(_items_in(row.items))
        accepted_at = _accepted_at(row, filed_on)
        if filed_on.year not in _YEARS or accepted_at.year not in _YEARS:
            raise SourceError(f"filing {row.accession_number} is dated {filed_on} and {accepted_at:%Y-%m-%d}")
        yield Submission(row.accession_number, row.form, items, filed_on, accepted_at, row.file_number or "")


def _accepted_at(row: _SubmissionRow, filed_on: date) -> datetime:
    """The stamp always ends in Z, but is in UTC or on New York's clock, and can be both within one answer.

    Read as New York's clock it is at most five hours late, and never early.
    """
    stamp = datetime.fromisoformat(row.acceptance_date_time[:19]) if row.acceptance_date_time else None
    if stamp is None or stamp.time() in _UNKNOWN_TIMES:
        return datetime.combine(filed_on, _LAST_OF_THE_DAY)
    return stamp.replace(tzinfo=None)
