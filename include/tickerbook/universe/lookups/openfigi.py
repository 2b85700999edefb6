"""OpenFIGI's mapping: FIGIs for listings, delisted securities and coins."""

import re
from collections.abc import Callable, Iterator, Sequence

from tickerbook.core.run import Run
from tickerbook.errors import SourceError
from tickerbook.transport.messages import Answer
from tickerbook.universe.fields import VendorRow, identifier, rows_of, stated, text
from tickerbook.universe.identity.spelling import from_directory
from tickerbook.universe.lookups.rules import Finding, Target
from tickerbook.universe.lookups.source import APPLE, Lookup, Terms
from tickerbook.vendors import openfigi
from tickerbook.warehouse.pulls import Pull

Job = dict[str, object]


def _terms(run: Run, _: int) -> Terms:
    return Terms(openfigi.KEYED_JOBS, threads=4) if run.settings.key("openfigi") else Terms(run.settings.openfigi_jobs)


def read_results(bodies: Sequence[bytes], jobs: int) -> list[list[VendorRow] | str]:
    """For each job in order, its records, or the reason why it was malformed. A miss has no records."""
    results = [result for body in bodies for result in rows_of(body)]
    if len(results) != jobs:
        raise SourceError(f"{jobs} jobs got {len(results)} answers")
    if not all(result.keys() & {"data", "warning", "error"} for result in results):
        raise SourceError("an answer has neither data, a warning nor an error")
    errors = [text(result["error"]) for result in results if "error" in result]
    if fault := next((error for error in errors if "idValue" not in error), None):
        raise SourceError(f"it refused a job: {fault}")
    return [text(result["error"]) if "error" in result else _records(result.get("data")) for result in results]


def _records(data: object) -> list[VendorRow]:
    return [record for record in data if isinstance(record, dict)] if isinstance(data, list) else []


def _us_listing(target: Target, records: Sequence[VendorRow]) -> Finding:
    """The one US composite. A preferred has none, and goes by its own FIGI. Two candidates are no answer."""
    shares = [record for record in records if record.get("marketSector") in ("Equity", "Pfd", None)]
    shares = [record for record in shares if "Option" not in text(record.get("securityType"))]
    in_the_us = [record for record in shares if record.get("exchCode") == "US"]
    chosen = in_the_us or [record for record in shares if record.get("marketSector") == "Pfd"]
    by_figi = {identifier("figi", record.get("compositeFIGI") or record.get("figi")): record for record in chosen}
    if len(by_figi) != 1:
        return Finding(target.key)
    ((figi, record),) = by_figi.items()
    attributes = stated(security_type=text(record.get("securityType")))
    return Finding(target.key, figi, identifier("figi", record.get("shareClassFIGI")), attributes=attributes)


def _coins(target: Target, records: Sequence[VendorRow]) -> Finding:
    """Every coin of that code, by FIGI, for the rules to choose by name. Currencies and pairs answer too."""
    names = {
        figi: text(record.get("name"))
        for record in records
        if (figi := identifier("figi", record.get("figi"))) and figi.startswith("KKG")
        if text(record.get("ticker")).upper() in (target.key, "")
    }
    return Finding(target.key, attributes={"coins": names} if names else {})


def _lookup(
    name: str,
    job: Callable[[Target], Job | None],
    choose: Callable[[Target, Sequence[VendorRow]], Finding] = _us_listing,
    example: Target = APPLE,
) -> Lookup:
    def parse(pulls: Sequence[Pull], targets: Sequence[Target]) -> Iterator[Finding]:
        for target, result in zip(targets, read_results([pull.body for pull in pulls], len(targets)), strict=True):
            yield (
                Finding(target.key, attributes={"refused": result})
                if isinstance(result, str)
                else choose(target, result)
            )

    def request(run: Run, targets: Sequence[Target]) -> list[Answer]:
        return openfigi.ask(run, list(filter(None, map(job, targets))))

    return Lookup(
        name, openfigi.NAME, request, parse, terms=_terms, can_ask=lambda each: bool(job(each)), example=example
    )


def _by_ticker(target: Target) -> Job | None:
    """OpenFIGI has no ticker that we can spell for a preferred, a note, or an NYSE warrant, unit or right."""
    has_suffix = not re.fullmatch(r"[A-Z0-9]+", target.key)
    if target.kind in ("preferred", "note") or (has_suffix and target.kind in ("warrant", "unit", "right")):
        return None
    return {"idType": "TICKER", "idValue": from_directory(target.key, "openfigi"), "exchCode": "US"}


def _by_isin(target: Target) -> Job | None:
    if _by_ticker(target) or not target.isin:
        return None
    has_composite = target.kind not in ("preferred", "note")
    return {"idType": "ID_ISIN", "idValue": target.isin} | ({"exchCode": "US"} if has_composite else {})


def _by_identifier(target: Target) -> Job:
    """Listed or not. A dead security is never asked for by ticker, which gives today's holder."""
    id_type = "ID_ISIN" if len(target.key) == 12 else "ID_CINS" if target.key[:1].isalpha() else "ID_CUSIP"
    job: Job = {"idType": id_type, "idValue": target.key, "includeUnlistedEquities": True}
    return job | ({} if target.kind in ("preferred", "note") else {"exchCode": "US"})


BY_TICKER = _lookup("openfigi", _by_ticker)
BY_ISIN = _lookup("openfigi_isin", _by_isin)
BY_IDENTIFIER = _lookup("openfigi_unlisted", _by_identifier)
COINS = _lookup(
    "openfigi_coins",
    lambda coin: {"idType": "TICKER", "idValue": coin.key, "marketSecDes": "Curncy"},
    _coins,
    Target("BTC"),
)
