"""What a panel was asked for, and what all its pieces share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from numbers import Integral, Real

from tickerbook.errors import ParamError
from tickerbook.panel.fields import Field
from tickerbook.panel.risk_free import RiskFree
from tickerbook.rates.reads.published import Published

LONGEST_AGE = 36_500


@dataclass(frozen=True)
class PanelOptions:
    max_age: int
    any_currency: bool
    assumed_loss: float  # Its sign does not matter.
    on: date | None = None  # The day whose holders a universe of tickers means.

    def __post_init__(self) -> None:
        if not (isinstance(self.max_age, Integral) and 0 <= self.max_age <= LONGEST_AGE):
            raise ParamError(f"max_age is a whole number of days, from 0 to {LONGEST_AGE:,}.")
        loss = self.assumed_loss
        if isinstance(loss, bool) or not (isinstance(loss, Real) and abs(loss) <= 1):
            raise ParamError("The assumed loss is a fraction from 0 to 1, such as 0.55 for a loss of 55%.")


@dataclass(frozen=True)
class PanelRequest:
    fields: Sequence[Field]
    options: PanelOptions
    price_days: Sequence[date]  # Each day whose closes some field needs. Empty where none needs prices.
    loaded_until: date | None  # The last of `price_days` if prices have reached it, or else the last day that has them.
    rates: Mapping[str, Sequence[Published]]  # By field, a value for each of the panel's days.
    risk_free: RiskFree | None  # For excess returns.
    market_returns: Mapping[date, float]  # For betas, by trading day.
