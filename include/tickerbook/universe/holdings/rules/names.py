"""Whether a file's name for a security can be the directory's, given that the two have the same ticker.

Files shorten, cut and reorder names, so the test is loose. It has only to tell Telus from AT&T, not one company from
every other.
"""

import re
import unicodedata
from difflib import SequenceMatcher
from functools import lru_cache


def _word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_LEGAL_FORMS = _word_set(
    """inc incorporated corp corporation co cos company companies ltd limited plc llc lp nv sa ag se spa ab asa oyj kgaa
    bv sab cv tbk bhd pcl etf etn reit adr ads"""
)
_SAYS_NOTHING = _LEGAL_FORMS | _word_set(
    """the dba and of de new del holding holdings hldg hldgs group grp trust tr fund funds fd fds series ser stock stk
    share shares shs each representing sp reg registered beneficial interest voting subordinate par npv usd"""
)
# So many names begin with one of these that it takes a second word to tell them apart.
_COMMON_FIRST_WORDS = _word_set(
    """american america first united national general global international intl china japan korea canadian british asia
    bank banco banca grupo north south east west western southern northern eastern southwest northwest central pacific
    atlantic royal great standard universal capital energy financial advanced applied consolidated public power gold"""
)
_DESCRIPTION = re.compile(
    r"\s(?:ad[rs]s?|com(?:mon)?|class|cl|ord(?:inary)?|(?:american )?deposit[ao]ry|units?|warrants?|spon\w*)\b.*",
    re.IGNORECASE | re.DOTALL,
)
_TRUST = re.compile(r"\b(?:tr|fds?|exchange.traded|etf ser)\b", re.IGNORECASE)
_TRANSACTION = re.compile(
    r"""\b(?:buy|sell|bought|sold|purchased?|sale|div(?:idends?)?|interest|reinvest\w*|split|transfer\w*|fees?|tax(?:es)?
        |lending|deposit|withdrawal|journal|assign\w*|exercis\w*|no\ description)\b | @""",
    re.VERBOSE | re.IGNORECASE,
)


@lru_cache(maxsize=200_000)
def names_agree(given: str, listed: str) -> bool:
    mine, theirs = _words(given), _words(listed)
    if not mine or not theirs:
        return False
    if _begins_with(mine, theirs) or _begins_with(theirs, mine) or _is_contraction(mine[0], theirs):
        return True
    if theirs[0] == "".join(word[0] for word in mine) or (_is_telling(mine[0]) and _is_respelt(mine[0], theirs[0])):
        return True
    shorter, longer = sorted((mine, theirs), key=len)
    if len(shorter) == 1:  # Disney
        return _is_telling(shorter[0]) and shorter[0] in longer
    if _is_telling(theirs[0]) and len(theirs[0]) > 4 and theirs[0] in mine:  # Listed Funds Trust Roundhill Sports
        return True
    shared = sum(any(_is_same_word(word, other) for other in longer) for word in shorter)
    return shared >= max(2, 0.6 * len(shorter))


def says_a_name(text: str, ticker: str) -> bool:
    """False of a text with no words of its own, such as the ticker again, or a name in another script."""
    return has_legal_form(text) or "".join(_words(text)) not in ("", "".join(_words(ticker)))


@lru_cache(maxsize=100_000)
def class_letter(name: str) -> str:
    """The B of `LENNAR CORP CL B`."""
    match = re.search(r"\b(?:class|cl)[ -]([a-z])\b", name, re.IGNORECASE)
    return match[1].upper() if match else ""


def names_a_trust(text: str) -> bool:
    """Custodians name a fund by the trust that it is a series of, such as `NORTHERN LTS FD TR IV`."""
    return bool(_TRUST.search(text))


@lru_cache(maxsize=100_000)
def is_transaction(description: str) -> bool:
    """As `Bought 25 GOOG @ 108.12` is, and `Cash Div: R/D 2022-09-21`."""
    return bool(_TRANSACTION.search(description))


def has_legal_form(description: str) -> bool:
    return not _LEGAL_FORMS.isdisjoint(_all_words(description)[1:])


@lru_cache(maxsize=100_000)
def _words(name: str) -> tuple[str, ...]:
    """The words that tell a name from others. A lone letter after the first word is a share class or a legal form."""
    words = _all_words(_DESCRIPTION.sub("", name[:200]))
    initials = next((place for place, word in enumerate(words) if len(word) > 1), len(words))
    words = ["".join(words[:initials]), *words[initials:]] if initials else words
    return tuple(word for place, word in enumerate(words) if word not in _SAYS_NOTHING and (len(word) > 1 or not place))


def _all_words(name: str) -> list[str]:
    text = re.sub(r"\([^()]*\)|[®™]", " ", name[:200].lower())
    text = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    # N.V., O'Reilly and AT&T are one word each.
    return re.findall(r"[a-z0-9]+", re.sub(r"(?<=\b[a-z])\.(?=[a-z]\b)|'|(?: ?& ?| and )(?=[a-z]\b)", "", text))


def _begins_with(name: tuple[str, ...], start: tuple[str, ...]) -> bool:
    """Whether `start` is the beginning of the name, however the words are spaced: Costco, or JP Morgan."""
    text = "".join(start)
    if not "".join(name).startswith(text):
        return False
    return len(text) >= 5 or any(text == "".join(name[:count]) for count in range(1, len(name) + 1))


def _is_contraction(word: str, name: tuple[str, ...]) -> bool:
    """Whether the word is made of the beginnings of the name's first words, as IBM and Wabtec are."""
    rests = {word}
    for count, part in enumerate(name, 1):
        rests = {rest[size:] for rest in rests for size in range(1, len(rest) + 1) if part.startswith(rest[:size])}
        if "" in rests and count >= min(3, max(2, len(name))):
            return True
    return False


def _is_telling(word: str) -> bool:
    return len(word) > 3 and word not in _COMMON_FIRST_WORDS


def _is_respelt(one: str, other: str) -> bool:
    shorter, longer = sorted((one, other), key=len)
    if len(shorter) < 5:
        return one == other
    return longer.startswith(shorter) or SequenceMatcher(None, one, other).ratio() >= 0.85


def _is_same_word(one: str, other: str) -> bool:
    """The shorter may be the longer cut short, or with letters left out, as BD is Bond and INTL International."""
    shorter, longer = sorted((one, other), key=len)
    if longer.startswith(shorter):
        return shorter == longer or len(shorter) > 2
    letters = iter(longer)
    ends_tersely = not re.search("[aeiou]", shorter[1:][-2:]) or (len(shorter) > 3 and shorter[:3] == longer[:3])
    is_abbreviation = shorter[0] == longer[0] and ends_tersely and all(letter in letters for letter in shorter)
    return is_abbreviation or _is_respelt(one, other)
