"""Whether two vendors' names can mean the same thing."""

import re
from functools import cache

from tickerbook.universe.identity.names import issuer_key

SHORTEST_STEM = 4
_SAYS_NOTHING_OF_A_COIN = frozenset({"the", "token", "coin", "network", "protocol", "finance", "dao"})


def same_issuer(one: str | None, other: str | None) -> bool:
    return share_a_stem(issuer_key(one or ""), issuer_key(other or ""))


def same_coin(code: str, one: str, other: str) -> bool:
    """For two coins of one code. `Ether` is `Ethereum`, but `Songbird` is not `SubGame`."""
    mine, theirs = _coin_words(one), _coin_words(other)
    is_unnamed = one in ("", code) or other in ("", code)
    return is_unnamed or set(mine) == set(theirs) or share_a_stem("".join(mine), "".join(theirs))


def share_a_stem(one: str, other: str) -> bool:
    shorter, longer = sorted((one, other), key=len)
    return bool(shorter) and (shorter == longer or (len(shorter) >= SHORTEST_STEM and longer.startswith(shorter)))


@cache
def _coin_words(name: str) -> tuple[str, ...]:
    words = re.findall(r"[^\W_]+", name.lower())
    return tuple([word for word in words if word not in _SAYS_NOTHING_OF_A_COIN] or words)
