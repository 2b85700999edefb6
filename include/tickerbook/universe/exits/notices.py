"""An exchange's Form 25, which says under which paragraph of the rule it removes which class of security."""

import html
import re
from typing import NamedTuple

from tickerbook.errors import SourceError
from tickerbook.transport.messages import excerpt, parse_text

# What follows these words is what a security is made of: "Warrants, each exercisable for one share of common stock".
_ITS_MAKINGS = re.compile(
    r"\b(?:each|exercisable|consisting|convertible|entitl\w+|representing|to (?:purchase|acquire|receive))\b[^;]*"
)
_NAMES_OF_KINDS = {
    "warrant": r"warrant",
    "right": r"\brights?\b",
    "unit": r"\bunits?\b",
    "note": r"\bnotes?\b|debenture|\bbonds?\b|\bdue\b",
    "preferred": r"prefer|\bpfd\b",
}
_STOCK = re.compile(r"common|ordinary|american deposit|\bad[rs]s?\b|partner|capital stock")


class Notice(NamedTuple):
    paragraph: str  # Of Rule 12d2-2, such as (a)(3).
    description: str
    kinds: list[str]  # As in `universe.eras`, but with `stock` for common shares, depositary shares and funds.


def path_of(cik: str, accession: str) -> str:
    return f"Archives/edgar/data/{int(cik)}/{accession.replace('-', '')}/primary_doc.xml"


def accession_in(path: str) -> str:
    digits = path.split("/")[-2]
    return f"{digits[:10]}-{digits[10:12]}-{digits[12:]}"


def read_notice(body: bytes) -> Notice:
    text = parse_text(body)
    description, provision = _element(text, "descriptionClassSecurity"), _element(text, "ruleProvision")
    if not (paragraph := re.search(r"12d2-2\s*(\(a\)\(\d\)|\([bc]\))", provision)):
        raise SourceError(f"expected a Form 25, got {excerpt(body)[:60]}")
    return Notice(paragraph[1], description[:200], kinds_named(description))


def kinds_named(description: str) -> list[str]:
    """One notice can remove several classes, as in "Class A Common Stock, Warrant, Unit"."""
    words = description.lower()
    # "Depositary Shares, each representing 1/40th of a Preferred Share" is known only by its makings.
    if "deposit" in words and "prefer" in words:
        return ["preferred"]
    words = _ITS_MAKINGS.sub("", words)
    words = re.sub(
        r"common (?:stock|shares?) (?:purchase )?(?=warrant|right)|preferred (?:stock|share) purchase rights?",
        "",
        words,
    )
    kinds = [kind for kind, name in _NAMES_OF_KINDS.items() if re.search(name, words)]
    # Shares and units of beneficial interest are a trust's stock, unless they are called preferred.
    is_plain_share = not kinds and re.search(r"\bshares?\b|\bstock\b", words)
    if _STOCK.search(words) or is_plain_share or (kinds == ["unit"] and "beneficial" in words):
        kinds.append("stock")
    return kinds


def _element(text: str, name: str) -> str:
    found = re.search(f"<{name}>([^<]*)</{name}>", text)
    return " ".join(html.unescape(found[1]).split()) if found else ""
