"""What a check found."""

from typing import Literal, NamedTuple

DiagnosisState = Literal["ok", "off", "warning", "failed"]


class Diagnosis(NamedTuple):
    check: str
    state: DiagnosisState
    detail: str
    advice: str = ""


def first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__
