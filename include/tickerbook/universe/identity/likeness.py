"""Whether two vendors' names can mean the same thing."""

import re
from functools import cache

from tickerbook.universe.identity.names import issuer_key

SHORTEST_STEM = 4  # Fewer letters begin too many names to show that two are related.
_SAYS_NOTHING_OF_A_COIN = frozenset({"the", "token", "coin", "network", "protocol", "finance", "dao"})


def same_issuer(one: str | None, other: str | None) -> bool:
    """Whether two listings' names can be of one company, leaving aside its legal form and the kind of security."""
    return share_a_stem(issuer_key(one or ""), issuer_key(other or ""))


def same_coin(code: str, one: str, other: str) -> bool:
    """Whether two vendors' names for coins with one code can mean the same coin.

    `Ether` is `Ethereum`, but `Songbird` is not `SubGame`. A name that is empty, or only the code, fits any other.
    """
    if one in ("", code) or other in ("", code):
        return True
    one_words = _coin_words(one)
    other_words = _coin_words(other)
    return set(one_words) == set(other_words) or share_a_stem("".join(one_words), "".join(other_words))


def share_a_stem(one: str, other: str) -> bool:
    """Whether two names are the same, or one of at least four letters begins the other. An empty name fits none."""
    shorter, longer = sorted((one, other), key=len)
    return bool(shorter) and (shorter == longer or (len(shorter) >= SHORTEST_STEM and longer.startswith(shorter)))


@cache
def _coin_words(name: str) -> tuple[str, ...]:
    """A coin's name as words in lower case, less those such as Token, unless it has no others."""
    words = re.findall(r"[^\W_]+", name.lower())
    return tuple([word for word in words if word not in _SAYS_NOTHING_OF_A_COIN] or words)
