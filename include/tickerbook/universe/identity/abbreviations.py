"""Comparing a full name with a description from the fails-to-deliver files: GORES HLDGS III INC CLASS A."""

import re
from functools import cache

LONGEST = 30  # A description is cut there.
_LEGAL = r"INC|INCORPORATED|CORP|CORPORATION|CO|COMPANY|LTD|LIMITED|PLC|LLC|LP|L P|NV|N V|SA|S A|AG|SE|SAB|SPA|ASA"
_DESCRIBING = r"""COM|COMMON|CL|CLASS|ORD|ORDINARY|SHS|SHARES|STK|AD[RS]S?|SPON|SPONS|SPONSORED|AMERICAN\ DEP\w*
    |DEP|DEPOSIT[AO]RY|WTS?|WARRANTS?|UNITS?|RTS?|RIGHTS?|PFD|PREFERRED|SER|SERIES|USD|PAR|SH|NEW$|DEL$"""
_AFTER_THE_NAME = re.compile(rf"(?<=\S)\s+(?:{_DESCRIBING})\b.*|\s-\s.*|\s\d[\d. /]*%.*|[(;].*|/[A-Z ]*/?$", re.VERBOSE)
_LEGAL_FORM = re.compile(rf"(?<=\S) ({_LEGAL})\b(.*)")
_TELLING_FORMS = {"INC": "inc", "COR": "corp", "PLC": "plc", "LTD": "ltd", "LIM": "ltd"}
_NUMERAL = re.compile(r"[IVX]{1,4}|\d+")
_SPELT_OUT = {"INTL": "INTERNATIONAL", "NATL": "NATIONAL", "1ST": "FIRST", "UTD": "UNITED", "PAC": "PACIFIC"}


def issuer_words(name: str) -> tuple[str, ...]:
    """The words before the legal form, and any numeral after it, which tells a sponsor's shells apart."""
    return _parsed(name)[0]


def have_other_legal_forms(one: str, other: str) -> bool:
    """GTx Inc. is not GTX Corp., and a company that is spun off can differ from its parent only so."""
    return len({_TELLING_FORMS.get(_parsed(name)[1][:3]) for name in (one, other)} - {None}) == 2


@cache
def _parsed(name: str) -> tuple[tuple[str, ...], str]:
    named = _AFTER_THE_NAME.sub("", re.sub(r"[.']", "", name.upper().replace(".COM", "COM")))
    plain, form = " ".join(re.findall(r"[A-Z0-9]+", named)), ""
    if legal := _LEGAL_FORM.search(plain):
        plain, form = " ".join([plain[: legal.start()], *filter(_NUMERAL.fullmatch, legal[2].split()[:1])]), legal[1]
    return tuple(_SPELT_OUT.get(word, word) for word in plain.split() if word not in ("THE", "AND", "OF")), form


def same_words(description: str, name: str) -> bool:
    """Whether each word is the name's, or short for it. One that was cut may lack the name's last words."""
    short, full = issuer_words(description), issuer_words(name)
    if "".join(short) == "".join(full):
        return bool(short)
    was_cut = len(description) >= LONGEST - 1 and bool(short) and description.rstrip(" ,.").upper().endswith(short[-1])
    if len(short) != len(full) and not (was_cut and 2 <= len(short) < len(full)):
        return False
    pairs = list(zip(short, full, strict=False))
    is_anchored = (
        any(one == other for one, other in pairs)
        or sum(len(one) > 2 and other.startswith(one) for one, other in pairs) > 1
    )
    return is_anchored and all(
        _is_short_for(*pair) or (was_cut and pair is pairs[-1] and pair[1].startswith(pair[0])) for pair in pairs
    )


def same_first_word(one: str, other: str) -> bool:
    mine, theirs = issuer_words(one), issuer_words(other)
    if not (mine and theirs):
        return False
    shorter, longer = sorted((mine[0], theirs[0]), key=len)
    return (
        shorter == longer
        or (len(shorter) >= 4 and _is_short_for(shorter, longer))
        or "".join(mine)[:6] == "".join(theirs)[:6]
    )


def _is_short_for(short: str, word: str) -> bool:
    if short == word or _NUMERAL.fullmatch(short) or len(short) < 2:
        return short == word
    letters = iter(word)
    return short[0] == word[0] and all(letter in letters for letter in short)
