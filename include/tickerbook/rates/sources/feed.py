"""What a publisher's module builds its rows with."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from datetime import date

from tickerbook.errors import SourceError, TickerbookError
from tickerbook.rates.rules import tenors
from tickerbook.rates.rules.conventions import Convention
from tickerbook.rates.rules.day_ranges import DayRange
from tickerbook.rates.rules.declaration import DatasetDeclaration
from tickerbook.rates.rules.rows import (
    PERCENTILES,
    CurveDay,
    Figure,
    IndexLevel,
    Kind,
    Rate,
    Series,
    Subject,
    exact,
)


class Feed:
    """One answer on its way into the store."""

    def __init__(
        self,
        declaration: DatasetDeclaration,
        asked: DayRange,
        find_subject: Callable[[str], Subject | None],
        request: str = "",
    ) -> None:
        self._declaration, self._asked, self._find_subject = declaration, asked, find_subject
        self.request = request  # The URL that was asked, without any key.
        self._subjects: dict[str, Subject | None] = {}
        self._series: dict[tuple[object, ...], Series] = {}
        self._recorded: dict[tuple[Series, date], Rate] = {}
        self._held_days: Counter[date] = Counter()
        self._blank_curves: set[CurveDay] = set()
        self.unknown_columns: set[str] = set()

    def subject(self, identifier: str) -> Subject | None:
        """The subject with this symbol, FIGI or ISIN. If there is none, its rows are held back until there is."""
        if identifier not in self._subjects:
            self._subjects[identifier] = self._find_subject(identifier)
        return self._subjects[identifier]

    def rate(
        self,
        subject: Subject | str,
        day: date,
        value: Figure | IndexLevel,
        *,
        convention: Convention | None = None,
        kind: Kind = "fixing",
        series: str | None = None,
        tenor: str | None = None,
        maturity: date | None = None,
        in_basis_points: bool = False,
        volume: Figure = None,
        transactions: Figure = None,
        percentiles: Mapping[int, Figure] = {},
        is_preliminary: bool = False,
        is_revised: bool = False,
    ) -> Rate | None:
        """One row, or None where nothing was published or the subject is unknown. `record` passes over a None."""
        unit, base = "basis_points" if in_basis_points else "percent", None
        if isinstance(value, IndexLevel):
            base, kind, unit = value.base, "index_level", "index"
            value = value.value
        elif kind == "index_level":
            raise TickerbookError("Wrap an index's value in index_level(value, base).")
        if odd := percentiles.keys() - set(PERCENTILES):
            raise TickerbookError(f"There is no column for percentile {min(odd)}. There are: {PERCENTILES}")
        if (number := exact(value)) is None or (known := self._resolve(subject, day)) is None:
            return None
        key = self._key(known, series, kind, convention, tenor and tenors.tenor(tenor), maturity)
        details = tuple(map(exact, (volume, transactions, *map(percentiles.get, PERCENTILES))))
        return Rate(key, day, number, unit, base, is_preliminary, details, is_revised)

    def curve(
        self,
        subject: Subject | str,
        day: date,
        points: Mapping[str, Figure] | Mapping[date, Figure] | Mapping[str | date, Figure],
        *,
        convention: Convention | None = None,
        kind: Kind = "par_yield",
    ) -> list[Rate]:
        """A day's points, by tenor label or maturity date. A label that is no tenor is reported, and the rest land."""
        rows = []
        for term, figure in points.items():
            try:
                place = (None, term) if isinstance(term, date) else (tenors.tenor(term), None)
            except tenors.TenorError:
                self.unknown_column(str(term))
                continue
            if (number := exact(figure)) is not None and (known := self._resolve(subject, day)):
                rows.append(Rate(self._key(known, None, kind, convention, *place), day, number))
        if not rows and self._asked.holds(day) and (known := self._known(subject)):
            self._blank_curves.add(CurveDay(known.symbol, kind, day))
        return rows

    def unknown_column(self, name: str) -> None:
        """Report something in the answer that the module cannot place. It opens an issue and stops nothing."""
        self.unknown_columns.add(name[:80])

    def record(self, rows: Iterable[Rate | None]) -> list[Rate]:
        """The rows of the days that were asked for, each once."""
        first, last = self._asked
        for row in rows:
            if row and first <= row.business_date <= last:
                earlier = self._recorded.setdefault((row.series, row.business_date), row)
                if earlier is not row and earlier.figures != row.figures:
                    raise SourceError(f"two different values of {row.series.subject} for {row.business_date}")
        return list(self._recorded.values())

    @property
    def held_subjects(self) -> list[str]:
        return sorted(identifier for identifier, subject in self._subjects.items() if subject is None)

    @property
    def blank_days(self) -> set[CurveDay]:
        """The days that the answer listed for a curve without one value, as Treasury does 2010-10-11."""
        if not self._blank_curves:
            return set()
        return self._blank_curves - {CurveDay(series.subject, series.kind, day) for series, day in self._recorded}

    @property
    def rows_by_day(self) -> Counter[date]:
        """The answer's rows so far, held ones too."""
        return Counter(day for _, day in self._recorded) + self._held_days

    def _known(self, subject: Subject | str) -> Subject | None:
        return self.subject(subject) if isinstance(subject, str) else subject

    def _resolve(self, subject: Subject | str, day: date) -> Subject | None:
        known = self._known(subject)
        if known is None and self._asked.holds(day):
            self._held_days[day] += 1
        return known

    def _key(
        self,
        subject: Subject,
        series: str | None,
        kind: Kind,
        convention: Convention | None,
        tenor: str | None,
        maturity: date | None,
    ) -> Series:
        parts = (subject.symbol, series, kind, convention, tenor, maturity)
        if key := self._series.get(parts):
            return key
        label = convention.label if convention else subject.convention if kind == "index_level" else None
        if label is None:
            raise TickerbookError(
                f"{subject.symbol} has no convention. Pass MONEY_MARKET, BOND_EQUIVALENT, DISCOUNT, CONTINUOUS or "
                "Convention(day_count, compounding). Only an index inherits one, from its underlying rate."
            )
        if kind not in self._declaration.data_types:
            raise TickerbookError(f"{self._declaration.key} does not declare {kind} among its data types.")
        terms = [term for term in (tenor, maturity) if term]
        if len(terms) != (1 if subject.type == "rate_curve" else 0):
            raise TickerbookError(
                f"{subject.symbol}: a curve's point has a tenor or a maturity date, and any other row has neither."
            )
        self._series[parts] = Series(subject.symbol, series or subject.symbol, kind, label, tenor, maturity)
        return self._series[parts]
