"""Comparing a company's full name with a *description* from the fails-to-deliver files.

A description, such as GORES HLDGS III INC CLASS A, is abbreviated and cut at 30 characters.
"""

import re
from functools import cache
from typing import NamedTuple

LONGEST_DESCRIPTION = 30
SHORTEST_PREFIX = 3  # Fewer letters at the start of a word, as in CO, fit too many words to show anything.
SHORTEST_ABBREVIATION = 4  # The same for an abbreviation that must show a likeness by itself.
LIKE_START = 6  # Two names that share so many first letters begin alike, wherever their spaces fall.
_LEGAL = r"INC|INCORPORATED|CORP|CORPORATION|CO|COMPANY|LTD|LIMITED|PLC|LLC|LP|L P|NV|N V|SA|S A|AG|SE|SAB|SPA|ASA"
# The words with which a name ends and the description of one of its securities begins.
_DESCRIBING = r"""COM|COMMON|CL|CLASS|ORD|ORDINARY|SHS|SHARES|STK|AD[RS]S?|SPON|SPONS|SPONSORED|AMERICAN\ DEP\w*
    |DEP|DEPOSIT[AO]RY|WTS?|WARRANTS?|UNITS?|RTS?|RIGHTS?|PFD|PREFERRED|SER|SERIES|USD|PAR|SH|NEW$|DEL$"""
_AFTER_THE_NAME = re.compile(rf"(?<=\S)\s+(?:{_DESCRIBING})\b.*|\s-\s.*|\s\d[\d. /]*%.*|[(;].*|/[A-Z ]*/?$", re.VERBOSE)
_LEGAL_FORM = re.compile(rf"(?<=\S) ({_LEGAL})\b(.*)")
# The legal forms that tell two companies of one name apart, by their first three letters.
_TELLING_FORMS = {"INC": "inc", "COR": "corp", "PLC": "plc", "LTD": "ltd", "LIM": "ltd"}
_NUMERAL = re.compile(r"[IVX]{1,4}|\d+")
_SPELT_OUT = {"INTL": "INTERNATIONAL", "NATL": "NATIONAL", "1ST": "FIRST", "UTD": "UNITED", "PAC": "PACIFIC"}


class _IssuerName(NamedTuple):
    words: tuple[str, ...]
    legal_form: str  # Such as INC or PLC. Empty where the name has none.


def issuer_words(name: str) -> tuple[str, ...]:
    """The words of a name that say who the issuer is, in capitals: GORES, HLDGS and III.

    They are those before the legal form, and a numeral right after it, which tells one sponsor's shells apart.
    """
    return _parsed(name).words


def have_other_legal_forms(one: str, other: str) -> bool:
    """Whether both names have a legal form, and the two differ.

    GTx Inc. is not GTX Corp., and a spin-off's name can differ from its parent's in nothing else.
    """
    one_form = _TELLING_FORMS.get(_parsed(one).legal_form[:3])
    other_form = _TELLING_FORMS.get(_parsed(other).legal_form[:3])
    return one_form is not None and other_form is not None and one_form != other_form


@cache
def _parsed(name: str) -> _IssuerName:
    """A name's own words and its legal form, without punctuation or what describes the security."""
    unpunctuated = re.sub(r"[.']", "", name.upper().replace(".COM", "COM"))
    plain = " ".join(re.findall(r"[A-Z0-9]+", _AFTER_THE_NAME.sub("", unpunctuated)))
    words = plain.split()
    legal_form = ""
    if legal := _LEGAL_FORM.search(plain):
        legal_form, rest = legal.groups()
        words = plain[: legal.start()].split()
        words_after = rest.split()
        if words_after and _NUMERAL.fullmatch(words_after[0]):
            words.append(words_after[0])
    own_words = tuple(_SPELT_OUT.get(word, word) for word in words if word not in ("THE", "AND", "OF"))
    return _IssuerName(own_words, legal_form)


def same_words(description: str, name: str) -> bool:
    """Whether each word of a description is the name's word, or is short for it, as HLDGS is for HOLDINGS.

    A description that was cut inside the name may lack the name's last words, and end in part of a word.
    """
    short = issuer_words(description)
    full = issuer_words(name)
    if "".join(short) == "".join(full):
        return bool(short)
    if not short:
        return False
    fills_its_field = len(description) >= LONGEST_DESCRIPTION - 1  # The last character may have been a space.
    was_cut = fills_its_field and description.rstrip(" ,.").upper().endswith(short[-1])
    lacks_last_words = was_cut and 2 <= len(short) < len(full)
    if len(short) != len(full) and not lacks_last_words:
        return False
    pairs = list(zip(short, full, strict=False))
    if not _has_plain_likeness(pairs):
        return False
    last_short, last_full = pairs[-1]
    if was_cut and last_full.startswith(last_short):
        pairs.pop()
    return all(_is_short_for(short_word, full_word) for short_word, full_word in pairs)


def _has_plain_likeness(pairs: list[tuple[str, str]]) -> bool:
    """Whether one short word is the full word, or two are the starts of theirs. Abbreviations alone fit by chance."""
    if any(short == full for short, full in pairs):
        return True
    prefixes = [short for short, full in pairs if len(short) >= SHORTEST_PREFIX and full.startswith(short)]
    return len(prefixes) > 1


def same_first_word(one: str, other: str) -> bool:
    """Whether two names begin alike: with one word, with a word and its abbreviation, or with the same six letters."""
    one_words = issuer_words(one)
    other_words = issuer_words(other)
    if not one_words or not other_words:
        return False
    shorter, longer = sorted((one_words[0], other_words[0]), key=len)
    if shorter == longer:
        return True
    if len(shorter) >= SHORTEST_ABBREVIATION and _is_short_for(shorter, longer):
        return True
    return "".join(one_words)[:LIKE_START] == "".join(other_words)[:LIKE_START]


def _is_short_for(short: str, word: str) -> bool:
    """Whether `short` is the word with some letters after its first left out.

    A numeral must be exact: II is not short for III.
    """
    if short == word:
        return True
    if _NUMERAL.fullmatch(short) or len(short) < 2:
        return False
    remaining = iter(word)  # Each `in` uses up the word as far as its letter, so the letters must come in order.
    return short[0] == word[0] and all(letter in remaining for letter in short)
