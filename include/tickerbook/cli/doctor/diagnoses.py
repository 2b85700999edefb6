"""What a check found."""

from typing import Literal, NamedTuple

State = Literal["ok", "off", "warning", "failed"]


class Diagnosis(NamedTuple):
    check: str
    state: State
    detail: str
    advice: str = ""


def first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__
