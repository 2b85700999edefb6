"""Whose figures an answer holds. Yahoo knows only tickers, and a ticker can change hands."""

from dataclasses import dataclass
from datetime import date
from typing import Literal

from tickerbook.financials.rules.figures import YahooFigures

FEWEST_TO_PROVE_A_COPY = 20


@dataclass(frozen=True)
class Previous:
    """The company that was last fetched under a ticker."""

    security_id: int | None
    figures: YahooFigures
    is_listed: bool = False  # Today, under this ticker or another.
    is_shown_elsewhere: bool = False  # It has since been fetched under another ticker.


@dataclass(frozen=True)
class Attribution:
    """`adopt` stores, and gives the ticker's ownerless fetches to the security too. `wait` asks again next run."""

    action: Literal["store", "adopt", "drop", "wait"]
    security_id: int | None = None


def attribute(
    answer: YahooFigures, holder: int | None, previous: Previous | None, *, is_new_holder: bool
) -> Attribution:
    if previous is None or previous.security_id == holder:
        return Attribution("store", holder)
    same, shared = _agreement(answer, previous.figures)
    # Loads of different statements share no figure to compare, but one company's have the same periods.
    is_alike = same * 2 >= shared if shared else bool(_periods(answer) & _periods(previous.figures))
    if not is_alike:
        return Attribution("store", holder)
    if holder is None:  # Yahoo goes on serving a company after its listing has ended.
        return Attribution("drop" if previous.is_listed else "store", previous.security_id)
    if previous.security_id is None:  # Loaded before it was listed, or before the catalog was built.
        return Attribution("adopt", holder)
    # Yahoo takes days to follow a hand-over. A likeness that outlasts them is a successor with the same accounts.
    return Attribution("wait" if is_new_holder and same >= FEWEST_TO_PROVE_A_COPY else "store", holder)


def _periods(figures: YahooFigures) -> set[date]:
    return {day for _, day in figures}


def _agreement(answer: YahooFigures, held: YahooFigures) -> tuple[int, int]:
    """How many figures are the same, of how many that both have. Zeros say nothing: any two companies share them."""
    shared = [key for key, (value, _) in answer.items() if value and key in held]
    return sum(answer[key] == held[key] for key in shared), len(shared)
