"""What a chart holds. `templates/chart.html` draws it as SVG."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from tickerbook.console.axes import Axis


class ChartPoint(NamedTuple):
    x: float
    y: float | None  # None is not drawn, and breaks the line.
    title: str
    is_marked: bool = False
    follows_break: bool = False  # No line joins it to the point before.


class Line(NamedTuple):
    label: str
    points: Sequence[ChartPoint]


class Flag(NamedTuple):
    """Something that happened at one place of the x axis."""

    x: float
    kind: Literal["split", "dividend", "earnings", "break"]
    title: str
    label: str = ""  # Written beside it.


class Band(NamedTuple):
    """A stretch of the x axis that has no values."""

    start: float
    end: float
    label: str


@dataclass(frozen=True)
class Chart:
    x: Axis
    y: Axis
    lines: Sequence[Line]
    flags: Sequence[Flag] = ()
    bands: Sequence[Band] = ()
    as_bars: bool = False
    marked_as: str = "revised"

    @property
    def has_marked(self) -> bool:
        return any(point.is_marked for line in self.lines for point in line.points)

    def path(self, line: Line) -> str:
        """SVG's path data. Each stretch begins with a step of no length, so that a lone point shows as a dot."""
        steps, is_joined = [], False
        for point in line.points:
            if point.y is not None:
                place = f"{self.x.at(point.x)},{self.y.at(point.y)}"
                steps.append(f"L{place}" if is_joined and not point.follows_break else f"M{place}h0")
            is_joined = point.y is not None
        return "".join(steps)

    def readings(self) -> list[dict[str, float | str | None]]:
        """Each point's place and words, from left to right, for the script that follows the pointer."""
        points = sorted((point for line in self.lines[::-1] for point in line.points), key=lambda point: point.x)
        return [
            {"x": self.x.at(point.x), "y": None if point.y is None else self.y.at(point.y), "text": point.title}
            for point in points
        ]
