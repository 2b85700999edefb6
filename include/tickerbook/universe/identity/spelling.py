"""Each vendor's spelling of a ticker. Ours is the Nasdaq directory's: `BRK.B`, `ABR$D`, `ACHR.W`.

Such a ticker has a *root* and a *suffix*. The suffix has a *role*, such as `class` or `warrant`, and may have a letter.
"""

import re
from functools import cache

# How a vendor writes the suffix of each role, its usual form first. `{}` is the letter of the class or series.
_HYPHENS = {
    "preferred": ["-P{}", "-P-{}"],
    "warrant": ["-WT{}", "-WS{}", "-W{}", "-WS-{}", "-WT-{}"],
    "unit": ["-UN", "-U"],
    "right": ["-RI", "-RT", "-R", "-RW"],
    "when_issued": ["-WI"],
    "class": ["-{}"],
}
_SUFFIXES: dict[str, dict[str, list[str]]] = {
    "directory": {"preferred": ["${}"], "warrant": [".W"], "unit": [".U"], "right": [".R"], "class": [".{}"]},
    "cqs": {
        "preferred": ["p{}"],
        "warrant": [".WS.{}"],
        "unit": [".U"],
        "right": ["r"],
        "when_issued": ["w"],
        "class": [".{}"],
    },
    "nasdaq": {
        "preferred": ["-{}"],
        "warrant": ["+{}"],
        "unit": ["="],
        "right": ["^"],
        "when_issued": ["#"],
        "class": [".{}"],
    },
    "nasdaq_screener": {"preferred": ["^{}"], "warrant": ["/WS{}"], "unit": ["/U"], "class": ["/{}"]},
    "nyse": {
        "preferred": [" PR{}", ".PR{}", ".PR.{}"],
        "warrant": [" WS{}"],
        "right": [" RT", ".RT"],
        "class": [" {}"],
    },
    "openfigi": {"class": ["/{}"]},
    "sec": _HYPHENS,
    "fmp": _HYPHENS,
    "eodhd": _HYPHENS | {"right": ["-R", "-RI", "-RT", "-RW"]},
    "yahoo": _HYPHENS,
}
VENDORS = tuple(_SUFFIXES)
# What the directory's letter after a dot stands for. Any other letter is a class, and V can be one too.
_ROLE_BY_LETTER = {"W": "warrant", "U": "unit", "R": "right"}
_LETTER_BY_ROLE = {"warrant": "W", "unit": "U", "right": "R", "when_issued": "V"}
# How the fails-to-deliver files write those letters, where they differ.
_FAILS_SUFFIXES = {"W": ["WS"], "R": ["RT"], "V": ["V", "WI"]}


def from_directory(ticker: str, vendor: str, kind: str = "") -> str:
    """A vendor's usual spelling of our ticker, or ours where it has none.

    `kind` tells the warrant `NE.A` from a class A.
    """
    return next(iter(_spellings(ticker, vendor, kind)), ticker)


def all_spellings(ticker: str, kind: str) -> set[tuple[str, str]]:
    """Each vendor with each of its spellings of our ticker. A ticker with no suffix has none."""
    return {(vendor, spelling) for vendor in VENDORS for spelling in _spellings(ticker, vendor, kind)}


@cache
def to_directory(ticker: str, vendor: str) -> str:
    """Our spelling of a vendor's ticker. One whose suffix we do not know is only trimmed and put in capitals."""
    ticker = ticker.strip()
    if vendor != "cqs":  # The exchanges' own spelling has small letters with a meaning, as in ABRpD.
        ticker = ticker.upper()
    if vendor == "nasdaq" and ticker.endswith("#"):  # Whatever trades when issued, we spell as its root with .V.
        return re.sub(r"[^A-Z].*", "", ticker) + ".V"
    for role, pattern in _patterns(vendor):
        match = pattern.fullmatch(ticker)
        if match is None:
            continue
        letter = match.groupdict().get("letter") or ""
        if role == "preferred":
            return f"{match['root']}${letter}"
        suffix = letter or _LETTER_BY_ROLE.get(role)
        return f"{match['root']}.{suffix}" if suffix else ticker
    return ticker.upper()


def _spellings(ticker: str, vendor: str, kind: str) -> list[str]:
    """A vendor's spellings of our ticker, likeliest first. A ticker with no suffix has none."""
    match = re.fullmatch(r"([A-Z0-9]+)([.$])([A-Z]?)", ticker)
    if not match:
        return []
    root, separator, letter = match.groups()
    # The roles that the suffix may have, each with the letter that it then carries.
    if separator == "$":
        roles = {"preferred": letter}
    elif letter in _ROLE_BY_LETTER:
        roles = {_ROLE_BY_LETTER[letter]: "", "class": letter}
    elif letter == "V":  # Mostly a when-issued line, but MKC.V is a class.
        roles = {"class": letter, "when_issued": ""}
    elif kind == "warrant" and vendor != "directory":
        roles = {"warrant": letter}
    else:
        roles = {"class": letter}
    spellings = []
    for role, own_letter in roles.items():
        for form in _SUFFIXES[vendor].get(role, []):
            suffix = form.format(own_letter) if own_letter else _without_letter(form)
            spellings.append(root + suffix)
    return spellings


def _without_letter(form: str) -> str:
    """A suffix's form for a security with no letter: `.WS.{}` becomes `.WS`, while `-{}` keeps its hyphen."""
    return re.sub(r"(?<=[A-Z])[.-]\{\}$", "", form).format("")


@cache
def _patterns(vendor: str) -> list[tuple[str, re.Pattern[str]]]:
    """Each role with a pattern for each way in which a vendor writes it.

    A pattern's match has a `root`, and may have a `letter`.
    """
    patterns = []
    for role, forms in _SUFFIXES[vendor].items():
        for form in forms:
            for variant in (form, _without_letter(form)):
                suffix = re.escape(variant).replace(r"\{\}", "(?P<letter>[A-Z]?)")
                patterns.append((role, re.compile(f"(?P<root>[A-Z0-9]+){suffix}")))
    return patterns


def without_separators(ticker: str, kind: str = "") -> set[str]:
    """How the SEC's fails-to-deliver files may spell our ticker: `BRKB`, `ABRPRA`, `CCIVWS`.

    Such a symbol cannot be turned back into a ticker, since nothing shows where its root ends.
    """
    root, dot, letter = ticker.partition(".")
    if not dot:
        return {ticker.replace("$", "PR")}
    if letter in _FAILS_SUFFIXES:
        return {root + suffix for suffix in _FAILS_SUFFIXES[letter]}
    return {f"{root}WS{letter}" if kind == "warrant" else root + letter}
