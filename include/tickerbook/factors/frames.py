"""The factors of `tickerbook.connect()`."""

import warnings
from collections.abc import Callable
from contextlib import AbstractContextManager
from datetime import date

from tickerbook.core.run import Run
from tickerbook.days import Day, as_day
from tickerbook.factors.saved import Score
from tickerbook.panel.frames import PanelReads
from tickerbook.warehouse.reader import Frame, records_frame


class FactorReads(PanelReads):
    start_run: Callable[[str], AbstractContextManager[Run]]

    def factors(self, start: Day | None = None, end: Day | None = None, *, every: str = "day") -> Frame:
        """The market, SMB, HML and momentum by Ken French's method, as fractions: a row for each `day` or `month`.

        `market` is the whole return, not the excess. `FACTOR_reason` says why a value is null. A start before the
        first day that can be served without bias is an error, which names that day.
        """
        from tickerbook.factors.table import read_factors

        return _warned(read_factors(self, _day(start), _day(end), every))

    def compare_factors(self, start: Day | None = None, end: Day | None = None, *, every: str = "day") -> Frame:
        """Fetch French's own factors, and give each one's correlation, tracking error and yearly gap with ours."""
        from tickerbook.factors.comparison import compare

        with self.start_run("factors") as run:
            comparison = compare(self, run, _day(start), _day(end), every)
        frame = records_frame(Score, comparison.scores)
        frame.attrs["notes"] = comparison.notes
        return _warned(frame)


def _day(day: Day | None) -> date | None:
    return None if day is None else as_day(day)


def _warned(frame: Frame) -> Frame:
    for note in frame.attrs["notes"]:
        warnings.warn(note, stacklevel=3)
    return frame
