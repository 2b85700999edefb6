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


def one_of(what: str, typed: str, choices: Collection[str]) -> str:
    """The choice that was typed, in any letter case."""
    if match := next((choice for choice in choices if choice.lower() == typed.strip().lower()), None):
        return match
    raise not_a_choice(what, typed, choices)
