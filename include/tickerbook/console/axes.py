"""A chart's axes. Places are percentages of the plot, so that it fits any width while its text keeps its size."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import date
from decimal import Decimal
from typing import NamedTuple

# In pixels: the narrowest plot on a desktop and on a phone, and the room for one character of a label.
_DESKTOP, _PHONE, _CHARACTER = 600, 200, 7
_SUFFIXES = ((12, "T"), (9, "B"), (6, "M"))


class Tick(NamedTuple):
    value: float
    label: str
    fits_phone: bool = True


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    ticks: Sequence[Tick] = ()
    is_upward: bool = False

    def at(self, value: float) -> float:
        """From the left, or from the top."""
        share = (value - self.low) / (self.high - self.low) if self.high > self.low else 0.5
        return round(100 * (1 - share if self.is_upward else share), 3)


def value_axis(values: Iterable[float]) -> Axis:
    """About five round steps that hold all the values. The labels have as many digits as tell them apart."""
    ordered = sorted(values) or [0]
    low, high = Decimal(f"{ordered[0]:.13g}"), Decimal(f"{ordered[-1]:.13g}")
    rough = (high - low or abs(high) or Decimal(1)) / 5
    step = next(step for factor in (1, 2, 5, 10) if (step := Decimal(factor).scaleb(rough.adjusted())) >= rough)
    marks = [count * step for count in range(math.floor(low / step), math.ceil(high / step) + 1)]
    power, suffix = next((each for each in _SUFFIXES if max(map(abs, marks)).adjusted() >= each[0]), (0, ""))
    decimals = max(0, power - step.adjusted())
    ticks = [Tick(float(mark), f"{mark.scaleb(-power):,.{decimals}f}{suffix}" if mark else "0") for mark in marks]
    return Axis(ticks[0].value, ticks[-1].value, ticks, is_upward=True)


def day_axis(first: date, last: date) -> Axis:
    """Over days' ordinals, with a tick at the start of a month or year, or on a few days where the range is short."""
    months = range(first.year * 12 + first.month, last.year * 12 + last.month)
    every = next((count for count in (1, 2, 3, 6, 12, 24, 60) if len(months) <= count * 8), 120)
    starts = [date(month // 12, month % 12 + 1, 1) for month in months if month % every == 0]
    ticks = [Tick(day.toordinal(), f"{day:%Y}" if every >= 12 else f"{day:%b %Y}") for day in starts]
    low, high = first.toordinal(), last.toordinal()
    if len(ticks) < 2:
        ticks = [Tick(day, str(date.fromordinal(day))) for day in range(low, high + 1, (high - low) // 6 + 1)]
    return _labelled(Axis(low, high), ticks)


def label_axis(ticks: Iterable[Tick], margin: float = 0) -> Axis:
    """Over labelled places, such as tenors."""
    ordered = sorted(set(ticks))
    return _labelled(Axis(ordered[0].value - margin, ordered[-1].value + margin), ordered)


def _labelled(axis: Axis, ticks: Sequence[Tick]) -> Axis:
    on_desktop = _spaced(axis, ticks, _DESKTOP)
    on_phone = _spaced(axis, on_desktop, _PHONE)
    return replace(axis, ticks=[tick._replace(fits_phone=tick in on_phone) for tick in on_desktop])


def _spaced(axis: Axis, ticks: Sequence[Tick], pixels: int) -> list[Tick]:
    """Leaves out each label that would touch the one before it."""
    kept = list(ticks[:1])
    for tick in ticks[1:]:
        if (axis.at(tick.value) - axis.at(kept[-1].value)) * pixels / 100 >= _CHARACTER * (len(tick.label) + 1):
            kept.append(tick)
    return kept
