"""EODHD's code for a listing, matched by FIGI or ISIN. A ticker alone could be its last holder's."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from tickerbook.core.run import Run
from tickerbook.errors import SourceError
from tickerbook.transport.messages import Answer, parse_json
from tickerbook.universe.fields import VendorRow, identifier, rows_of, stated, text
from tickerbook.universe.identity.spelling import to_directory
from tickerbook.universe.lookups.rules import Finding, Target
from tickerbook.universe.lookups.source import ALL_AT_ONCE, Lookup, Terms
from tickerbook.vendors import eodhd
from tickerbook.warehouse.pulls import Pull

PAGE, MOST_PAGES = 1000, 1000
# The whole market is about a hundred pages, so beyond this many listings it is the cheaper question.
WORTH_PAGING = 200


def _terms(run: Run, due: int) -> Terms:
    run.settings.required_key("eodhd")
    return Terms(ALL_AT_ONCE if due > WORTH_PAGING else 1, threads=8)


def _request(run: Run, targets: Sequence[Target]) -> list[Answer]:
    if len(targets) > 1:
        return list(_pages(run, {"filter[ex]": "US"}))
    answers: list[Answer] = []
    for kind, value in (("figi", targets[0].figi), ("isin", targets[0].isin)):
        if value and not any(_parse(list(map(CODES.as_pull, answers)), targets)):
            answers += _pages(run, {f"filter[{kind}]": value})
    return answers


def _pages(run: Run, filters: dict[str, object]) -> Iterator[Answer]:
    """The link to the next page may lack the key, so the offset is ours."""
    offset = 0
    for _ in range(MOST_PAGES):
        answer = eodhd.ask(
            run, "id-mapping", {**filters, "page[limit]": PAGE, "page[offset]": offset}, may_be_empty=True
        )
        yield answer
        rows = _rows(answer.body)
        meta = {} if eodhd.is_empty(answer.body) else parse_json(answer.body).get("meta")
        total = meta.get("total") if isinstance(meta, dict) else None
        offset += len(rows)
        if not rows and (offset or "filter[ex]" in filters) and offset != (total or -1):
            raise SourceError(f"the list ends early, after {offset:,} rows")
        if not rows or (offset >= total if isinstance(total, int) else len(rows) < PAGE):
            return
    raise SourceError(f"the list goes on past {MOST_PAGES:,} pages")


def _rows(body: bytes) -> list[VendorRow]:
    return [] if eodhd.is_empty(body) else rows_of(body, "symbol", under=("data",))


def _parse(pulls: Sequence[Pull], targets: Sequence[Target]) -> Iterator[Finding]:
    by_identifier: dict[str | None, dict[str, VendorRow]] = defaultdict(dict)
    for row in (row for pull in pulls for row in _rows(pull.body)):
        for kind in ("figi", "isin"):
            if (code := text(row["symbol"])).endswith(".US") and (value := identifier(kind, row.get(kind))):
                by_identifier[value][code] = row
    for target in targets:
        rows = by_identifier.get(target.figi) or by_identifier.get(target.isin) or {}
        # After a rename the old code can stay, with the same identifiers.
        spelt_alike = [code for code in rows if to_directory(code.removesuffix(".US"), "eodhd") == target.key]
        if spelt_alike or len(rows) == 1:
            code = min(spelt_alike or rows)
            isin, cusip = (identifier(kind, rows[code].get(kind)) for kind in ("isin", "cusip"))
            attributes = stated(eodhd_code=code, lei=text(rows[code].get("lei")))
            yield Finding(target.key, isin=isin, cusip=cusip, attributes=attributes)


CODES = Lookup(
    "eodhd_codes", eodhd.NAME, _request, _parse, terms=_terms, can_ask=lambda each: bool(each.figi or each.isin)
)
