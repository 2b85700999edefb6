"""The rates reads of `tickerbook.connect()`, as DataFrames. `attrs` holds each answer's `notes` and `sources`."""

from collections.abc import Iterable

from tickerbook.core.source import Window
from tickerbook.days import Day, Moment, as_day, as_moment
from tickerbook.rates.reads import accruals, values
from tickerbook.rates.reads.curve_history import curve_history
from tickerbook.rates.reads.datasets import DatasetLine, dataset_lines
from tickerbook.rates.rules.accrual import AccrualLine, Loan
from tickerbook.rates.rules.amounts import Amount, as_notional, as_percent
from tickerbook.warehouse.reader import DAY_DTYPE, Frame, Reader, records_frame, rows_frame


class RatesReads(Reader):
    def series(
        self,
        subject: str | Iterable[str],
        start: Day | None = None,
        end: Day | None = None,
        *,
        tenor: str | None = None,
        kind: str | None = None,
        dataset: str | None = None,
        as_of: Moment | None = None,
        published_as_of: Moment | None = None,
        side_by_side: bool = False,
        all_versions: bool = False,
        floats: bool = False,
    ) -> Frame:
        """One or several rates, indexes or curves from `start` to `end`, both included: a row a value.

        Values are exact decimals, or with `floats` float64.
        """
        subjects = [subject] if isinstance(subject, str) else list(subject)
        choice = _choice(dataset, as_of, published_as_of, side_by_side, all_versions)
        return _frame(values.series(self.conn, subjects, _window(start, end), tenor, kind, choice), floats)

    def curve(
        self,
        subject: str = "UST_PAR",
        day: Day | None = None,
        *,
        kind: str | None = None,
        dataset: str | None = None,
        as_of: Moment | None = None,
        published_as_of: Moment | None = None,
        side_by_side: bool = False,
        floats: bool = False,
    ) -> Frame:
        """A curve on a day, or the newest. On a holiday it is the last one published, and `note` says so."""
        choice = _choice(dataset, as_of, published_as_of, side_by_side)
        return _frame(values.curve(self.conn, subject, as_day(day) if day else None, kind=kind, choice=choice), floats)

    def curve_history(
        self,
        subject: str = "UST_PAR",
        start: Day | None = None,
        end: Day | None = None,
        *,
        kind: str | None = None,
        dataset: str | None = None,
        as_of: Moment | None = None,
        published_as_of: Moment | None = None,
        floats: bool = True,
    ) -> Frame:
        """A curve over days: a row a business date and a column a tenor, the shortest first."""
        import pandas as pd

        history = curve_history(self.conn, subject, _window(start, end), kind, _choice(dataset, as_of, published_as_of))
        frame = pd.DataFrame(
            list(history.values.values()),
            index=pd.Index(list(history.values), dtype=DAY_DTYPE, name="business_date"),
            columns=pd.Index(history.tenors, name="tenor"),
            dtype="float64" if floats else object,
        )
        frame.attrs = {"notes": history.notes, "sources": history.sources}
        return frame

    def accrue(
        self,
        subject: str,
        start: Day,
        end: Day,
        *,
        notional: Amount = 1_000_000,
        compounded: bool = True,
        lookback: int = 0,
        observation_shift: bool = False,
        floor: Amount | None = None,
        spread: Amount = 0,
        closed_days: Iterable[Day] = (),
        as_of: Moment | None = None,
        published_as_of: Moment | None = None,
    ) -> Frame:
        """A loan's daily schedule, with `interest` and `rate` in `attrs`.

        Write the floor and the spread as "25bp" or "1.25%". A bare number is in percent, and must be under 10.
        """
        loan = Loan(
            start=as_day(start),
            end=as_day(end),
            notional=as_notional(notional),
            is_compounded=compounded,
            lookback=lookback,
            observation_shift=observation_shift,
            floor=None if floor is None else as_percent("floor", floor),
            spread=as_percent("spread", spread),
        )
        choice, closed = _choice(None, as_of, published_as_of), map(as_day, closed_days)
        accrual, sources = accruals.accrue(self.conn, subject, loan, choice=choice, closed_days=closed)
        frame = records_frame(AccrualLine, accrual.lines)
        frame.attrs = {"interest": accrual.interest, "rate": accrual.rate, "sources": sources}
        return frame

    def datasets(self) -> Frame:
        """Each rates dataset, with its terms, licence setting and liveness."""
        return records_frame(DatasetLine, dataset_lines(self.conn))


def _window(start: Day | None, end: Day | None) -> Window:
    return Window(as_day(start) if start else None, as_day(end) if end else None)


def _choice(
    dataset: str | None, as_of: Moment | None, published_as_of: Moment | None, *more: bool
) -> values.VersionChoice:
    recorded, published = (as_moment(moment) if moment else None for moment in (as_of, published_as_of))
    return values.VersionChoice(dataset, recorded, published, *more)


def _frame(found: values.Found, floats: bool) -> Frame:
    frame = rows_frame(found.description, found.rows)
    if floats:
        decimals = [column.name for column in found.description if column.type_display == "numeric"]
        frame = frame.astype(dict.fromkeys(decimals, "float64"))
    frame.attrs = {"notes": found.notes, "sources": found.sources}
    return frame
