"""The SEC's company facts, their zip and EDGAR's index, for reports that were filed up to the clock's day."""

import io
import json
import zipfile
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date, timedelta
from typing import Any, NamedTuple

from tickerbook import clock
from tickerbook.edgar_days import business_days
from tickerbook.filings.rules.index_days import quarter_of
from tickerbook.filings.sources import facts_zip
from tickerbook.sandbox.server import Call, Reply, Sandbox

FACTS, ZIP = "data.sec.gov/api/xbrl/companyfacts/", f"www.sec.gov/{facts_zip.PATH}"
INDEX = "www.sec.gov/Archives/edgar/full-index/"
INDEX_HEADER = f"CIK|Company Name|Form Type|Date Filed|Filename\n{'-' * 80}\n"
FUNDS = (1000001, 999001)  # The index's first and last filers. Each files a prospectus a day, and no statements.

SamplePeriod = tuple[str, str] | str  # A flow's first and last day, or a balance's day.


class SampleReport(NamedTuple):
    cik: int
    form: str
    filed_on: date
    # Each period's figures by concept, with its taxonomy before a colon unless that is US GAAP.
    values: Mapping[SamplePeriod, Mapping[str, float]]
    currency: str = "USD"
    shows_on: date = date.min  # The facts can lag the filing.

    @property
    def accession(self) -> str:
        return f"{self.cik:010d}-{self.filed_on:%y}-{self.filed_on:%j}{zlib.crc32(self.form.encode()) % 1000:03d}"


def company_facts(cik: int, reports: Iterable[SampleReport], name: str = "") -> bytes:
    facts: dict[str, Any] = {}
    for report in reports:
        for period, values in report.values.items():
            days = {"end": period} if isinstance(period, str) else {"start": period[0], "end": period[1]}
            filing = {"accn": report.accession, "form": report.form, "filed": str(report.filed_on)}
            for concept, value in values.items():
                taxonomy, _, tag = concept.rpartition(":")
                unit = _unit_of(tag, report.currency)
                units = facts.setdefault(taxonomy or "us-gaap", {}).setdefault(tag, {"units": {}})["units"]
                units.setdefault(unit, []).append({**days, "val": value, **filing})
    return json.dumps({"cik": cik, "entityName": name or f"Filer {cik}", "facts": facts}).encode()


def _unit_of(tag: str, currency: str) -> str:
    if "PerShare" in tag:
        return f"{currency}/shares"
    is_count = "Share" in tag and tag.endswith(("Outstanding", "Basic"))
    return "shares" if is_count else currency


def zipped(facts_by_cik: Mapping[int, bytes]) -> bytes:
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for cik, body in facts_by_cik.items():
            archive.writestr(zipfile.ZipInfo(f"CIK{cik:010d}.json"), body, zipfile.ZIP_DEFLATED)
    return packed.getvalue()


def ranged(call: Call, body: bytes) -> Reply:
    """A file as a server gives it that can go on with a download."""
    headers = {"ETag": f'"{zlib.crc32(body)}"'}
    if "range" not in call.headers or call.headers.get("if-range") != headers["ETag"]:
        return Reply(body, 200, headers)
    start = int(call.headers["range"].removeprefix("bytes=").rstrip("-"))
    if start >= len(body):
        return Reply(b"", 416, headers)
    return Reply(body[start:], 206, headers | {"Content-Range": f"bytes {start}-{len(body) - 1}/{len(body)}"})


def quarter_index(call: Call, reports: Iterable[SampleReport], made_on: date) -> str:
    """The file as it stood on a morning. As in EDGAR, it is in order of CIK, and every business day has a filing."""
    year, quarter, _ = call.path.removeprefix(INDEX).split("/")
    first = date(int(year), 3 * int(quarter.removeprefix("QTR")) - 2, 1)
    days = business_days(first, first + timedelta(days=92))
    prospectuses = [SampleReport(cik, "497", day, {}) for cik in FUNDS for day in days]
    rows = [
        f"{each.cik}|Filer {each.cik}|{each.form}|{each.filed_on}|edgar/data/{each.cik}/{each.accession}.txt\n"
        for each in (*reports, *prospectuses)
        if each.filed_on < made_on and quarter_of(each.filed_on) == first
    ]
    return "".join([INDEX_HEADER, *sorted(rows)])


def serve_filings(
    sandbox: Sandbox, reports: Callable[[], Sequence[SampleReport]], names: Mapping[int, str] = {}
) -> None:
    def answers() -> dict[int, bytes]:
        shown = [each for each in reports() if max(each.filed_on, each.shows_on) <= clock.today()]
        ciks = sorted({each.cik for each in shown})
        return {
            cik: company_facts(cik, (each for each in shown if each.cik == cik), names.get(cik, "")) for cik in ciks
        }

    def facts(call: Call) -> Reply:
        body = answers().get(int(call.path.removeprefix(f"{FACTS}CIK").removesuffix(".json")))
        return Reply(body) if body else Reply("Not Found", 404)

    def index(call: Call) -> Reply:
        return Reply(quarter_index(call, reports(), clock.today()))

    sandbox.serve(FACTS, facts)
    sandbox.serve(INDEX, index)
    sandbox.serve(ZIP, lambda call: ranged(call, zipped(answers())))
