"""What a listing's name and ticker say about it. The directory has no column for any of this."""

import re
from functools import cache
from typing import NamedTuple

from tickerbook.universe.identity.kinds import is_exchange_traded_note, is_named_like_a_spac, kind_of

KINDS = ("common", "adr", "preferred", "warrant", "unit", "right", "note", "fund")
STOCKS = frozenset({"common", "adr"})
SHARES = STOCKS | {"fund"}


class ShareClass(NamedTuple):
    """What tells apart one issuer's securities of one kind. A part that the name leaves out is empty."""

    letter: str = ""
    coupon: str = ""
    due: str = ""

    def contradicts(self, other: "ShareClass") -> bool:
        return any(mine and theirs and mine != theirs for mine, theirs in zip(self, other, strict=True))


class ParsedName(NamedTuple):
    issuer: str  # The issuer's name as a key: see `issuer_key`.
    kind: str
    share_class: ShareClass
    is_when_issued: bool = False
    is_etf: bool = False
    is_spac: bool = False  # By its name alone. `identity/spacs.py` finds the others.

    @property
    def family(self) -> str:
        """Kinds that one security moves between, or that names do not reliably tell apart."""
        return "shares" if self.is_etf or self.kind in SHARES else self.kind


_DESCRIPTION = re.compile(
    r""" \s-\s | \s\d[\d.\ /]*% | \s(?:class|series|cl|ser)\s[a-z0-9]{1,2}\b
       | \s(?:common|ordinary|(?:american|global)\sdepos[io]t[ao]ry|deposit[ao]ry|ad[rs]s?|preference
             |(?:preferred|pfd)(?!\s(?:and\s|&\s)?income|\ssecurities\s(?:and|&|fund))
             |warrr?ants?|units?|rights?|shares|voting|subordinated?|senior\s(?:un)?(?:secured|notes)
             |new\syork\sregistry|redeemable|limited\spartner(?:ship)?\s(?:units|interests)|capital\sstock
             |when[\ -]issued)\b""",
    re.VERBOSE,
)
_LEGAL_WORDS = frozenset(
    {"the", "and", "new", "inc", "incorporated", "corp", "corporation", "co", "company", "ltd", "limited"}
    | {"plc", "llc", "lp", "nv", "sa", "ag", "se"}
)
_WHEN_ISSUED = re.compile(r"when[ -](issued|distributed)|ex-distribution")


@cache
def issuer_key(name: str) -> str:
    """A name without its description of the security, legal form, case, spaces or punctuation."""
    return _key(_split(name)[0])


@cache
def read_listing(ticker: str, name: str, is_etf: bool = False, exchange: str = "") -> ParsedName:
    if is_etf:
        kind = "note" if is_exchange_traded_note(name.lower()) else "fund"
        return ParsedName(_key(name.lower()), kind, ShareClass(), is_etf=True)
    issuer, description = _split(name)
    kind = kind_of(ticker, issuer, description, exchange)
    return ParsedName(
        _key(issuer),
        kind,
        _share_class(ticker, description, kind),
        is_when_issued=_is_when_issued(ticker, description, kind),
        is_spac=is_named_like_a_spac(issuer, kind),
    )


def names_a_spac(name: str, kind: str) -> bool:
    """For a name whose kind is known already."""
    return is_named_like_a_spac(_split(name)[0], kind)


def _is_when_issued(ticker: str, description: str, kind: str) -> bool:
    """A when-issued line has a symbol of its own. The regular ticker's name can keep the words for months after."""
    has_fifth_v = len(ticker) == 5 and ticker.isalpha() and ticker.endswith("V")
    if _WHEN_ISSUED.search(description):
        return "." in ticker or has_fifth_v
    if ticker.endswith(".V"):
        return kind == "right"  # On a stock, the suffix can be a voting class.
    return kind in SHARES and has_fifth_v


def _split(name: str) -> tuple[str, str]:
    text = " ".join(name.lower().split())
    match = _DESCRIPTION.search(text)
    return (text[: match.start()], text[match.start() :]) if match else (text, "")


def _key(issuer: str) -> str:
    text = re.sub(r"\s*/\s?\w{2,3}/?\s*$|\(.*?\)", " ", issuer).replace(".", "").replace("holdings", "holding")
    key = "".join(word for word in re.findall(r"[^\W_]+", text) if word not in _LEGAL_WORDS)
    half = len(key) // 2
    return key[:half] if half > 3 and key[:half] == key[half:] else key  # NYSE names sometimes say it twice.


def _share_class(ticker: str, description: str, kind: str) -> ShareClass:
    suffix = re.search(r"\$([A-Z])$|\.([A-QST])$", ticker)
    if kind in ("warrant", "unit", "right"):
        # Their names describe the shares that they buy, so only their own series counts.
        named = re.search(r"(?:class|series|tranche) ([a-z0-9]) (?:warrant|right|unit)", description)
    else:
        named = re.search(r"\b(?:series|ser) ([a-z]{1,2})\b", description) if kind not in SHARES else None
        named = named or re.search(r"\b(?:class|series|cl) ([a-z])\b", description)
    letter = named[1] if named else (suffix[1] or suffix[2]).lower() if suffix else ""
    if kind not in ("preferred", "note", "unit"):
        return ShareClass(letter)
    coupon = re.search(r"(\d+(?:\.\d+)?) ?%", description)
    due = re.search(r"\bdue\b.*?(\d{4})", description)
    return ShareClass(letter, f"{float(coupon[1]):g}" if coupon else "", due[1] if due else "")
