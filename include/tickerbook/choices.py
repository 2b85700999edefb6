"""The error for a name that is not among the choices."""

from collections.abc import Collection
from difflib import SequenceMatcher

from tickerbook.errors import ParamError


def nearest(name: str, choices: Collection[str]) -> str:
    return max(choices, key=lambda choice: SequenceMatcher(None, str(name).lower(), choice.lower()).ratio())


def not_a_choice(what: str, name: str, choices: Collection[str]) -> ParamError:
    return ParamError(
        f"There is no {what} {name!r}. The nearest is {nearest(name, choices)}. Choose from: {', '.join(choices)}"
    )
