"""The typed rows that sources build and tables store."""

from datetime import date
from decimal import Decimal, InvalidOperation
from typing import Literal, NamedTuple

from tickerbook.errors import SourceError, TickerbookError

Kind = Literal[
    "fixing", "average", "index_level", "par_yield", "zero", "discount", "coupon_equivalent", "benchmark_yield"
]
SubjectType = Literal["interest_rate", "rate_curve", "index"]
Figure = Decimal | str | int | None

NOT_PUBLISHED = frozenset({"", ".", "NA", "N/A", "ND"})
PERCENTILES = (1, 5, 10, 25, 75, 90, 95, 99)
DETAIL_COLUMNS = ("volume", "transactions", *(f"percentile_{rank}" for rank in PERCENTILES))
NO_DETAILS = (None,) * len(DETAIL_COLUMNS)
MOST_DIGITS = 30


class Subject(NamedTuple):
    symbol: str
    type: SubjectType
    calendar: str | None = None
    convention: str | None = None  # Its own, else its underlying rate's.


class Series(NamedTuple):
    """A row's key within its dataset, less the business date."""

    subject: str
    series: str
    kind: str
    convention: str
    tenor: str | None = None
    maturity_date: date | None = None

    def __str__(self) -> str:
        return " ".join(map(str, filter(None, (self.subject, self.tenor or self.maturity_date, self.kind))))


class Selection(NamedTuple):
    """A subject's series, or only those of one kind or tenor."""

    subject: str
    kind: str | None = None
    tenor: str | None = None

    def holds(self, series: Series) -> bool:
        return (
            series.subject == self.subject and self.kind in (None, series.kind) and self.tenor in (None, series.tenor)
        )

    def __str__(self) -> str:
        return " ".join(filter(None, (self.subject, self.tenor, self.kind)))


class CurveDay(NamedTuple):
    subject: str
    kind: str
    business_date: date


class Rate(NamedTuple):
    series: Series
    business_date: date
    value: Decimal
    unit: str = "percent"
    index_base: str | None = None
    is_preliminary: bool = False
    details: tuple[Decimal | None, ...] = NO_DETAILS
    is_revised: bool = False  # The publisher says that this is not its first figure.

    @property
    def figures(self) -> tuple[object, ...]:
        """What a new version differs in. Decimals compare as numbers, so 4.2 is 4.20."""
        return (self.value, self.unit, self.index_base, self.is_preliminary, *self.details)

    @property
    def percentiles(self) -> tuple[Decimal | None, ...]:
        return self.details[-len(PERCENTILES) :]


FIGURE_COLUMNS = ("value", "unit", "index_base", "is_preliminary", *DETAIL_COLUMNS)


class IndexLevel(NamedTuple):
    value: Figure
    base: str


def index_level(value: Figure, base: str) -> IndexLevel:
    """A level of an index whose base is, for example, `2018-04-02=1`."""
    if not base.strip():
        raise TickerbookError("An index level needs its base, such as 2018-04-02=1.")
    return IndexLevel(value, base)


def exact(figure: Figure) -> Decimal | None:
    """A publisher's figure as a decimal, or None where it published none."""
    if isinstance(figure, str):
        if figure.strip().upper() in NOT_PUBLISHED:
            return None
    elif figure is None:
        return None
    elif isinstance(figure, float):
        raise TickerbookError(f"{figure!r} is a float, which has already lost digits. Pass the publisher's text.")
    elif type(figure) not in (int, Decimal):
        raise SourceError(f"{str(figure)[:40]!r} is not a number")
    try:
        number = Decimal(figure)
    except InvalidOperation:
        number = Decimal("NaN")
    if not number.is_finite() or abs(number.adjusted()) > MOST_DIGITS:
        raise SourceError(f"{str(figure)[:40]!r} is not a number")
    return number
