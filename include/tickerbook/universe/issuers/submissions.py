"""One filer's answer from the SEC's submissions."""

import json
from datetime import date
from typing import NamedTuple

from tickerbook.errors import SourceError
from tickerbook.transport.messages import parse_json
from tickerbook.universe.issuers.sectors import sector_of

NAME = "sec_submissions"


class Issuer(NamedTuple):
    cik: str
    name: str
    sic: str | None
    industry: str | None
    sector: str | None
    former_names: list[dict[str, str]]  # Each has a name, from and to. The latest comes first.
    first_filed_on: date | None


def path_of(cik: str) -> str:
    return f"submissions/CIK{cik}.json"


def read_issuer(path: str, body: bytes) -> Issuer:
    filer = parse_json(body)
    try:
        cik, sic, filings = f"{int(filer['cik']):010d}", str(filer.get("sic") or ""), filer.get("filings") or {}
        former = [
            {"name": str(each["name"]), **{edge: str(date.fromisoformat(each[edge][:10])) for edge in ("from", "to")}}
            for each in filer.get("formerNames") or ()
            if each.get("from") and each.get("to")
        ]
        filed_on = [
            *filings.get("recent", {}).get("filingDate", ()),
            *(each["filingFrom"] for each in filings.get("files", ())),
        ]
        sic = sic.zfill(4) if sic.strip("0") else ""
        issuer = Issuer(
            cik,
            filer["name"].strip(),
            sic or None,
            str(filer.get("sicDescription") or "") or None,
            sector_of(sic),
            sorted(former, key=lambda each: each["to"], reverse=True),
            date.fromisoformat(min(filed_on)) if filed_on else None,
        )
        # JSON can spell half of a character, which no database can store.
        json.dumps(issuer, default=str, ensure_ascii=False).encode()
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
        raise SourceError("the answer is not a filer's, as the SEC publishes them") from None
    if path_of(cik) != path:
        raise SourceError(f"the answer is about CIK {cik}")
    return issuer
