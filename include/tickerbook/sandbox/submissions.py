"""The SEC's submissions, their zip, its daily index and its Forms 25, for what was filed up to the clock's day."""

import io
import json
import zipfile
import zlib
from collections.abc import Mapping, Sequence
from datetime import date, time
from typing import Any, NamedTuple

from tickerbook import clock
from tickerbook.edgar_days import is_business_day
from tickerbook.sandbox.filings import ranged
from tickerbook.sandbox.server import Call, Reply, Sandbox
from tickerbook.universe.issuers.asking import ZIP_PATH
from tickerbook.universe.issuers.daily_index import last_closed_day

SUBMISSIONS, SUBMISSIONS_ZIP = "data.sec.gov/submissions/", f"www.sec.gov/{ZIP_PATH}"
DAILY_INDEX, DOCUMENTS = "www.sec.gov/Archives/edgar/daily-index/2", "www.sec.gov/Archives/edgar/data/"
_INDEX_HEADER = f"Form Type   Company Name      CIK         Date Filed  File Name\n{'-' * 140}\n"


class Sent(NamedTuple):
    """One made-up filing."""

    form: str
    filed_on: date
    items: str = ""
    at: time = time(16, 30)
    paragraph: str = ""  # Of a 25-NSE, such as (a)(3). Without one, its text is not served.
    of_class: str = "Common Stock"
    file_number: str = ""

    @property
    def accession(self) -> str:
        return f"0000000001-{self.filed_on:%y}-{zlib.crc32(repr(self).encode()) % 10**6:06d}"


class Filer(NamedTuple):
    cik: int
    name: str
    sic: str = ""
    former: Mapping[str, date] = {}  # Each earlier name, with the day on which it ended.
    filings: Sequence[Sent] = ()
    page_size: int = 1000


def files_of(filer: Filer, until: date) -> dict[str, bytes]:
    """Its answer and its older pages, by name."""
    filed = sorted((each for each in filer.filings if each.filed_on <= until), key=lambda each: each.filed_on)[::-1]
    older = [filed[start : start + filer.page_size] for start in range(filer.page_size, len(filed), filer.page_size)]
    pages = {f"CIK{filer.cik:010d}-submissions-{number:03d}.json": page for number, page in enumerate(older, 1)}
    answer = {
        "cik": str(filer.cik),
        "name": filer.name,
        "sic": filer.sic,
        "formerNames": [
            {"name": was, "from": "2005-01-03T00:00:00.000Z", "to": f"{day}T00:00:00.000Z"}
            for was, day in filer.former.items()
        ],
        "filings": {
            "recent": _lists(filed[: filer.page_size]),
            "files": [
                {"name": name, "filingFrom": str(page[-1].filed_on), "filingTo": str(page[0].filed_on)}
                for name, page in pages.items()
            ],
        },
    }
    files = {f"CIK{filer.cik:010d}.json": answer} | {name: _lists(page) for name, page in pages.items()}
    return {name: json.dumps(content).encode() for name, content in files.items()}


def serve_filer(
    sandbox: Sandbox, cik: int, name: str, sic: str = "", former: Mapping[str, date] = {}, filings: Sequence[Sent] = ()
) -> None:
    """One filer in the API alone."""
    _serve_api(sandbox, Filer(cik, name, sic, former, filings))


def serve_filers(sandbox: Sandbox, filers: Sequence[Filer]) -> None:
    """In the API, the zip and the daily index."""

    def bulk(call: Call) -> Reply:
        yesterday = date.fromordinal(clock.today().toordinal() - 1)
        files = {name: body for filer in filers for name, body in files_of(filer, yesterday).items()}
        return ranged(call, zip_of(files))

    for filer in filers:
        _serve_api(sandbox, filer)
    sandbox.serve(SUBMISSIONS_ZIP, bulk)
    sandbox.serve(DAILY_INDEX, lambda call: _daily_index(call, filers))


def zip_of(files: Mapping[str, bytes]) -> bytes:
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, body in files.items():
            archive.writestr(zipfile.ZipInfo(name), body, zipfile.ZIP_DEFLATED)
    return packed.getvalue()


def _serve_api(sandbox: Sandbox, filer: Filer) -> None:
    def answer(call: Call) -> Reply:
        body = files_of(filer, clock.today()).get(call.path.removeprefix(SUBMISSIONS))
        return Reply(body) if body else Reply("Not Found", 404)

    sandbox.serve(f"{SUBMISSIONS}CIK{filer.cik:010d}.json", answer)
    sandbox.serve(f"{SUBMISSIONS}CIK{filer.cik:010d}-", answer)
    for sent in filer.filings:
        if sent.paragraph:
            sandbox.serve(
                f"{DOCUMENTS}{filer.cik}/{sent.accession.replace('-', '')}/primary_doc.xml",
                f"<notificationOfRemoval><descriptionClassSecurity>{sent.of_class}</descriptionClassSecurity>"
                f"<ruleProvision>17 CFR 240.12d2-2{sent.paragraph}</ruleProvision></notificationOfRemoval>",
            )


def _lists(filings: Sequence[Sent]) -> dict[str, Any]:
    return {
        "accessionNumber": [each.accession for each in filings],
        "filingDate": [str(each.filed_on) for each in filings],
        "acceptanceDateTime": [f"{each.filed_on}T{each.at}.000Z" for each in filings],
        "form": [each.form for each in filings],
        "items": [each.items for each in filings],
        "fileNumber": [each.file_number for each in filings],
    }


def _daily_index(call: Call, filers: Sequence[Filer]) -> Reply:
    day = date.fromisoformat(call.path.removesuffix(".idx").rpartition(".")[2])
    if day > last_closed_day() or not is_business_day(day):
        return Reply("Access Denied", 403)
    insider = Filer(999_001, "An Insider", filings=[Sent("4", day)])  # Somebody files on every business day.
    lines = [
        f"{sent.form:12}{filer.name:62}{filer.cik:<12}{day:%Y%m%d}    edgar/data/{filer.cik}/{sent.accession}.txt\n"
        for filer in (*filers, insider)
        for sent in filer.filings
        if sent.filed_on == day
    ]
    return Reply("".join([_INDEX_HEADER, *sorted(lines)]))
