"""The last comparison with French's factors. It takes a while to work out, so the console shows the saved one."""

from dataclasses import dataclass
from datetime import date, datetime
from typing import NamedTuple

import msgspec

from tickerbook.warehouse.connection import Connection

CREDIT = "French's factors are copyright Eugene F. Fama and Kenneth R. French."


@dataclass(frozen=True, kw_only=True)
class Score:
    factor: str
    first_day: date | None = None
    last_day: date | None = None
    periods: int  # The days or months that both have.
    correlation: float | None = None
    tracking_error: float | None = None  # The standard deviation of the differences, over a year.
    yearly_gap: float | None = None  # Their mean, over a year: ours less his.
    priced_share: float | None = None  # Of the market's value.
    book_share: float | None = None
    verdict: str


class ComparedDay(NamedTuple):
    day: date
    ours: float
    french: float


@dataclass(frozen=True)
class Comparison:
    every: str
    compared_at: datetime
    scores: list[Score]
    pairs: dict[str, list[ComparedDay]]  # By factor.
    notes: list[str]


def save_comparison(conn: Connection, comparison: Comparison) -> None:
    conn.execute(
        """INSERT INTO ops.factor_comparisons VALUES (%s, %s, %s::jsonb) ON CONFLICT (every)
           DO UPDATE SET compared_at = excluded.compared_at, comparison = excluded.comparison""",
        [comparison.every, comparison.compared_at, msgspec.json.encode(comparison).decode()],
    )


def saved_comparisons(conn: Connection) -> dict[str, Comparison]:
    """By `day` or `month`, the newest first."""
    saved = conn.execute("SELECT every, comparison::text FROM ops.factor_comparisons ORDER BY compared_at DESC")
    return {every: msgspec.json.decode(text, type=Comparison) for every, text in saved}


def for_the_eye(score: Score) -> dict[str, str]:
    """By column, for the terminal and the console."""
    percentages = dict.fromkeys(("tracking_error", "priced_share", "book_share"), ".1%")
    formats = percentages | {"correlation": ".4f", "yearly_gap": "+.1%", "periods": ","}
    return {name: "" if value is None else format(value, formats.get(name, "")) for name, value in vars(score).items()}
