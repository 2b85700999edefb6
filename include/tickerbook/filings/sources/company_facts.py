"""One filer's facts, as the SEC's API and its zip both give them."""

import re
from datetime import date

import msgspec

from tickerbook.core.run import Run
from tickerbook.errors import SourceError
from tickerbook.filings.rules.facts import FORMS, SHARES, Facts, Filing, base_form, why_absurd
from tickerbook.filings.rules.formulas import CONCEPTS, COUNTED_IN_SHARES
from tickerbook.transport.messages import Answer, excerpt
from tickerbook.vendors import sec

SOURCE = "sec_company_facts"
ACCESSION = re.compile(r"\d{10}-\d\d-\d{6}", re.ASCII)
# A currency, a currency per share, or shares. Facts in other units, such as barrels, are not used.
_UNIT = re.compile(rf"([A-Z]{{3}})(?:/shares)?|({SHARES})")


class _Fact(msgspec.Struct, gc=False):
    end: date
    val: float
    accn: str
    form: str
    filed: date
    start: date | None = None


class _Concept(msgspec.Struct):
    units: dict[str, list[_Fact]]


class _CompanyFactsBody(msgspec.Struct):
    """A filer's answer. Nine concepts in ten are not in the mapping, so each stays raw until it is wanted."""

    cik: int | str | None = None
    name: str | None = msgspec.field(default=None, name="entityName")
    facts: dict[str, dict[str, msgspec.Raw]] = {}


_read_answer = msgspec.json.Decoder(_CompanyFactsBody).decode
_read_concept = msgspec.json.Decoder(_Concept).decode


def request_of(cik: str) -> str:
    """The name of a filer's answer, in the API, in the zip and in the archive."""
    return f"CIK{cik}.json"


def cik_of(request: str) -> str | None:
    """The CIK in the name of a filer's answer, or None for any other name."""
    return found[1] if (found := re.fullmatch(r"(?:.*/)?CIK(\d{10})\.json", request, re.ASCII)) else None


def checksum(crc: int, size: int) -> int:
    """An answer's CRC and size as one number. A zip's directory has both, so a change shows without unpacking."""
    return size << 32 | crc


def ask(run: Run, request: str) -> Answer:
    return sec.ask(run, f"api/xbrl/companyfacts/{request}", sec.DATA)


def read_facts(request: str, body: bytes) -> Facts:
    """Parse a filer's answer into the filings that we use, and set aside those with absurd values.

    An empty answer gives no filings. So does that of a filer whose forms or concepts are none of ours.
    """
    filings: dict[str, Filing] = {}
    try:
        answer = _read_answer(body or b"{}")
        for taxonomy, concepts in answer.facts.items():
            prefix = "" if taxonomy == "us-gaap" else f"{taxonomy}:"
            for name, raw in concepts.items():
                if (concept := prefix + name) in CONCEPTS:
                    _add_facts(filings, concept, _read_concept(raw))
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise SourceError(f"expected a filer's facts, got {excerpt(body)[:60]}: {error}") from None
    if answer.cik is not None and str(answer.cik).zfill(10) != cik_of(request):
        raise SourceError(f"the answer is about CIK {str(answer.cik)[:20]}")
    ours = {accession: filing for accession, filing in filings.items() if base_form(filing.form) in FORMS}
    for accession in ours:
        if not ACCESSION.fullmatch(accession):
            raise SourceError(f"{accession[:40]!r} is no accession number")
    absurd = {accession: why for accession, filing in ours.items() if (why := why_absurd(filing))}
    sound = {accession: filing for accession, filing in ours.items() if accession not in absurd}
    return Facts((answer.name or "").replace("\0", "").strip(), sound, absurd)


def _add_facts(filings: dict[str, Filing], concept: str, read: _Concept) -> None:
    """File each of a concept's facts under its filing, unit and period.

    This loop sees every fact of the zip, so it spells out what `setdefault` would do more slowly.
    """
    for spelt, facts in read.units.items():
        if not (found := _UNIT.fullmatch(spelt)):
            continue
        unit = found[1] or found[2]
        if (unit == SHARES) != (concept in COUNTED_IN_SHARES):
            continue  # A count in dollars, or an amount in shares, is a filer's slip.
        for fact in facts:
            if (filing := filings.get(fact.accn)) is None:
                filing = filings[fact.accn] = Filing(fact.accn, fact.form, fact.filed)
            if (columns := filing.by_unit.get(unit)) is None:
                columns = filing.by_unit[unit] = {}
            period = (fact.start, fact.end)
            if (column := columns.get(period)) is None:
                column = columns[period] = {}
            column[concept] = fact.val
