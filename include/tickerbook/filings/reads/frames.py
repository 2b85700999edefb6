"""The filings' reads of `tickerbook.connect()`, as DataFrames."""

import warnings
from collections.abc import Sequence
from typing import get_args

from tickerbook.choices import one_of
from tickerbook.days import Day, as_day
from tickerbook.errors import TickerbookError
from tickerbook.filings.reads.companies import find_company
from tickerbook.filings.reads.earnings import read_earnings
from tickerbook.filings.reads.statements import FiledFrequency, read_statement
from tickerbook.filings.rules.formulas import BY_NAME
from tickerbook.warehouse.connection import execute_noted
from tickerbook.warehouse.reader import Frame, Reader, noted_frame


class FilingsReads(Reader):
    def filings(
        self,
        company: str | int,
        table: str = "income_stmt",
        frequency: str = "annual",
        *,
        on: Day | None = None,
        first_reported: bool = False,
    ) -> Frame:
        """One statement as filed with the SEC: a row an item, then its currency and a column a period.

        `company` is a ticker, a security id as a number, or a CIK as text. `frequency` is annual, quarterly or
        trailing. With `on`, only what had been filed by the end of that day. `attrs["notes"]` has any caution.
        """
        import pandas as pd

        day = None if on is None else as_day(on)
        found = find_company(self.conn, company if isinstance(company, str) else int(company), day)
        statement = read_statement(self.conn, found, table, frequency, day, first_reported=first_reported)
        periods, lines = statement.periods, statement.lines()
        frame = pd.DataFrame(
            [[line[period].value if period in line else None for period in periods] for line in lines.values()],
            index=pd.Index([item for item, _ in lines], name="item"),
            columns=[period.isoformat() for period in periods],
            dtype="float64",
        )
        frame.insert(0, "currency", [currency for _, currency in lines])
        frame.attrs = {"cik": found.cik, "name": found.name, "notes": statement.notes}
        if found.note:
            warnings.warn(found.note, stacklevel=2)
        return frame

    def filings_on(
        self, day: Day, items: str | Sequence[str] = (), frequency: str | None = None, *, by: str = "security"
    ) -> Frame:
        """What all companies had filed by the end of a day: a row for each security, or CIK, item and period.

        `frequency="trailing"` gives twelve months, and None both annual and quarterly figures.
        """
        by = one_of("by", by, ["security", "cik"])
        names = [one_of("item", item, list(BY_NAME)) for item in ([items] if isinstance(items, str) else items)]
        if frequency:
            frequency = one_of("frequency", frequency, get_args(FiledFrequency))
        function = "statements_on"
        filters = ["item = ANY(%(items)s)" if names else "true"]
        if frequency == "trailing":
            function = "trailing_on"
            for name in names:
                if not BY_NAME[name].has_trailing:
                    raise TickerbookError(f"{name} does not add up over time, so it has no trailing figure.")
        elif frequency:
            filters.append("frequency = %(of)s")
        if by == "security":
            function = f"security_{function}"
        query = f"SELECT * FROM filings.{function}(%(day)s) WHERE {' AND '.join(filters)} ORDER BY 1, item, period_end"
        return noted_frame(execute_noted(self.conn, query, {"day": as_day(day), "items": names, "of": frequency}))

    def earnings(
        self,
        company: str | int | None = None,
        start: Day | None = None,
        end: Day | None = None,
        *,
        on: Day | None = None,
    ) -> Frame:
        """The earnings announcements of one company or of all securities, by their `first_close`.

        `company` is a ticker, a security id as a number, or a CIK as text. A ticker means its latest holder, or its
        holder `on` a day.
        """
        days = [None if day is None else as_day(day) for day in (start, end, on)]
        return noted_frame(read_earnings(self.conn, company, *days))
