"""Reading a listing's issuer, kind and share class from its name and ticker. The directory has no column for those.

A name such as "Apple Inc. - Common Stock" has two parts: the *issuer*, and the *description* of the security.
"""

import re
from functools import cache
from typing import NamedTuple

from tickerbook.universe.identity.kinds import is_exchange_traded_note, is_named_like_a_spac, kind_of

KINDS = ("common", "adr", "preferred", "warrant", "unit", "right", "note", "fund")
STOCKS = frozenset({"common", "adr"})
SHARES = STOCKS | {"fund"}
SHORTEST_REPEATED_NAME = 4  # A key whose two halves are shorter and alike, as in "tata", is just a name.


class ShareClass(NamedTuple):
    """What tells apart one issuer's securities of one kind. A part that the name leaves out is empty."""

    letter: str = ""  # Of its class or series, in lower case.
    coupon: str = ""  # In percent.
    due: str = ""  # The year in which it matures.

    def contradicts(self, other: "ShareClass") -> bool:
        """Whether both state some part, and state it differently. A part that one leaves out contradicts nothing."""
        return any(mine and theirs and mine != theirs for mine, theirs in zip(self, other, strict=True))


class ParsedName(NamedTuple):
    """What one row of the directory says about its security."""

    issuer: str  # The issuer's name as a key: see `issuer_key`.
    kind: str
    share_class: ShareClass
    is_when_issued: bool = False
    is_etf: bool = False
    is_spac: bool = False  # By its name alone. `identity/spacs.py` finds the others.

    @property
    def family(self) -> str:
        """Its kind, with stocks, ADRs and funds all as `shares`.

        One security can move between those, and names do not reliably tell them apart.
        """
        return "shares" if self.is_etf or self.kind in SHARES else self.kind


# Where a name's description begins.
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
    """A name reduced for comparing: without its description, legal form, case, spaces or punctuation.

    "Meta Platforms, Inc. - Class A Common Stock" gives `metaplatforms`.
    """
    return _key(_split(name)[0])


@cache
def read_listing(ticker: str, name: str, is_etf: bool = False, exchange: str = "") -> ParsedName:
    """Parse a row of the directory. An ETF's whole name counts as its issuer, since each fund stands alone."""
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
    """Whether a name is like a blank-check company's, for a security whose kind is known already."""
    return is_named_like_a_spac(_split(name)[0], kind)


def _is_when_issued(ticker: str, description: str, kind: str) -> bool:
    """Whether a row is a temporary line for shares that are not yet issued, such as CEGVV or BHVN.V.

    The words alone are not enough, since the regular ticker's name can keep them for months after.
    """
    has_fifth_v = len(ticker) == 5 and ticker.isalpha() and ticker.endswith("V")
    if _WHEN_ISSUED.search(description):
        return "." in ticker or has_fifth_v
    if ticker.endswith(".V"):
        return kind == "right"  # On a stock, the suffix can be a voting class.
    return kind in SHARES and has_fifth_v


def _split(name: str) -> tuple[str, str]:
    """A name's issuer and its description, both in lower case. The description may be empty."""
    text = " ".join(name.lower().split())
    match = _DESCRIPTION.search(text)
    return (text[: match.start()], text[match.start() :]) if match else (text, "")


def _key(issuer: str) -> str:
    """An issuer's name, in lower case, as one run of letters and digits without legal words such as `inc`."""
    without_notes = re.sub(r"\s*/\s?\w{2,3}/?\s*$|\(.*?\)", " ", issuer)  # Such as the SEC's "/de/", or "(new)".
    text = without_notes.replace(".", "").replace("holdings", "holding")
    key = "".join(word for word in re.findall(r"[^\W_]+", text) if word not in _LEGAL_WORDS)
    half = len(key) // 2
    if half >= SHORTEST_REPEATED_NAME and key[:half] == key[half:]:  # NYSE's names sometimes give the issuer twice.
        return key[:half]
    return key


def _share_class(ticker: str, description: str, kind: str) -> ShareClass:
    """A security's class letter and, for a kind that can have them, its coupon and year of maturity."""
    letter = _letter_described(description, kind) or _letter_in_ticker(ticker)
    if kind not in ("preferred", "note", "unit"):
        return ShareClass(letter)
    coupon = re.search(r"(\d+(?:\.\d+)?) ?%", description)
    due = re.search(r"\bdue\b.*?(\d{4})", description)
    return ShareClass(letter, f"{float(coupon[1]):g}" if coupon else "", due[1] if due else "")


def _letter_described(description: str, kind: str) -> str:
    """The letter of the class or series that a description names, or an empty string."""
    if kind in ("warrant", "unit", "right"):
        # Their names also describe the shares that they buy, so only a letter of their own counts.
        found = re.search(r"(?:class|series|tranche) ([a-z0-9]) (?:warrant|right|unit)", description)
        return found[1] if found else ""
    # A preferred or a note can name both a class and a series, and its series is what tells it from the others.
    if kind not in SHARES and (found := re.search(r"\b(?:series|ser) ([a-z]{1,2})\b", description)):
        return found[1]
    found = re.search(r"\b(?:class|series|cl) ([a-z])\b", description)
    return found[1] if found else ""


def _letter_in_ticker(ticker: str) -> str:
    """The class letter of a ticker such as ABR$D or BRK.B, in lower case. After a dot, R, U, V and W mark a kind."""
    return ticker[-1].lower() if re.search(r"\$[A-Z]$|\.[A-QST]$", ticker) else ""
