"""Each vendor's spelling of a ticker. Ours is the Nasdaq directory's: `BRK.B`, `ABR$D`, `ACHR.W`."""

import re
from functools import cache

# How a vendor writes each suffix, preferred form first. `{}` is the letter of the class or series.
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
_MARKS = {"W": "warrant", "U": "unit", "R": "right"}


def from_directory(ticker: str, vendor: str, kind: str = "") -> str:
    """The vendor's usual spelling, or ours where it has none. `kind` tells the warrant `NE.A` from a class A."""
    return next(iter(_spellings(ticker, vendor, kind)), ticker)


def all_spellings(ticker: str, kind: str) -> set[tuple[str, str]]:
    """Every vendor and spelling of a ticker with a suffix."""
    return {(vendor, spelling) for vendor in VENDORS for spelling in _spellings(ticker, vendor, kind)}


@cache
def to_directory(ticker: str, vendor: str) -> str:
    """Our spelling of a vendor's ticker. One whose suffix we do not know is only trimmed and put in capitals."""
    ticker = ticker.strip() if vendor == "cqs" else ticker.strip().upper()
    if vendor == "nasdaq" and ticker.endswith("#"):
        return re.sub(r"[^A-Z].*", "", ticker) + ".V"
    for role, pattern in _patterns(vendor):
        if match := pattern.fullmatch(ticker):
            root, letter = match["root"], match.groupdict().get("letter") or ""
            if role == "preferred":
                return f"{root}${letter}"
            mark = letter or {"warrant": "W", "unit": "U", "right": "R", "when_issued": "V"}.get(role)
            return f"{root}.{mark}" if mark else ticker
    return ticker.upper()


def _spellings(ticker: str, vendor: str, kind: str) -> list[str]:
    match = re.fullmatch(r"([A-Z0-9]+)([.$])([A-Z]?)", ticker)
    if not match:
        return []
    root, mark, letter = match.groups()
    if mark == "$":
        roles = [("preferred", letter)]
    elif letter in _MARKS:
        roles = [(_MARKS[letter], ""), ("class", letter)]
    elif letter == "V":  # Mostly a when-issued line, but MKC.V is a class.
        roles = [("class", letter), ("when_issued", "")]
    else:
        roles = [("warrant" if kind == "warrant" and vendor != "directory" else "class", letter)]
    forms = [(form, letter) for role, letter in roles for form in _SUFFIXES[vendor].get(role, [])]
    return [root + (form.format(letter) if letter else _without_letter(form)) for form, letter in forms]


def _without_letter(form: str) -> str:
    """`.WS.{}` becomes `.WS`, while `-{}` keeps its hyphen."""
    return re.sub(r"(?<=[A-Z])[.-]\{\}$", "", form).format("")


@cache
def _patterns(vendor: str) -> list[tuple[str, re.Pattern[str]]]:
    return [
        (role, re.compile("(?P<root>[A-Z0-9]+)" + re.escape(shape).replace(r"\{\}", "(?P<letter>[A-Z]?)")))
        for role, forms in _SUFFIXES[vendor].items()
        for form in forms
        for shape in (form, _without_letter(form))
    ]


def without_separators(ticker: str, kind: str = "") -> set[str]:
    """How the SEC's fails-to-deliver files may spell it: `BRKB`, `ABRPRA`, `CCIVWS`. There is no way back."""
    root, dot, letter = ticker.partition(".")
    if not dot:
        return {ticker.replace("$", "PR")}
    usual = f"WS{letter}" if kind == "warrant" else letter
    return {root + suffix for suffix in {"W": ["WS"], "R": ["RT"], "V": ["V", "WI"]}.get(letter, [usual])}
