"""The panel of `tickerbook.connect()`."""

import warnings
from collections.abc import Iterable
from typing import Any

from tickerbook.days import Day, as_day
from tickerbook.warehouse.reader import Frame, Reader

MAX_AGE = 500  # Days. A year's figures are that old when the next year's are due.
DEFAULT_ASSUMED_LOSS = 0.3  # Shumway's figure for NYSE and AMEX.


class PanelReads(Reader):
    def panel(
        self,
        days: Day | Iterable[Any],
        universe: str | Iterable[str | int],
        fields: str | Iterable[str] = (),
        *,
        max_age: int = MAX_AGE,
        any_currency: bool = False,
        assumed_loss: float = DEFAULT_ASSUMED_LOSS,
        on: Day | None = None,
    ) -> Frame:
        """A row for each day and security, with only what was known at that day's close, forward returns aside.

        `universe` is an index such as sp500, `listed` for all stocks, `operating` for those less SPACs, or a list of
        tickers and ids. A ticker means its latest holder, or its holder `on` a day. Fields are the like of name,
        sector, close, market_value, equity, net_income_ttm, revenue_quarterly, return_12m, momentum_12m,
        volatility_63d, forward_return_1m, days_since_earnings and rate_sofr.

        A figure counts for `max_age` days after its period's end, and only in dollars unless `any_currency`. A forward
        return includes the delisting return, which is `assumed_loss` after a failure with no later price.

        `FIELD_reason` says why a value is missing, and `pd.DataFrame(attrs["missing"])` how many are, by day and
        field. `FIELD_basis` marks a return or a market value that is an estimate, and `attrs["estimated"]` counts
        those.
        """
        from tickerbook.panel.request import PanelOptions
        from tickerbook.panel.table import read_panel

        options = PanelOptions(max_age, any_currency, assumed_loss, None if on is None else as_day(on))
        frame = read_panel(self.conn, days, universe, fields, options)
        for note in frame.attrs["notes"]:
            warnings.warn(note, stacklevel=2)
        return frame
