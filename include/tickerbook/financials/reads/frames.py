"""The financials reads of `tickerbook.connect()`, as DataFrames."""

from collections.abc import Sequence

from tickerbook.days import Day, as_day
from tickerbook.financials.reads.known_on import known_on
from tickerbook.financials.reads.statements import YahooCompany, find_company, read_statement
from tickerbook.warehouse.reader import Frame, Reader, noted_frame


class FinancialsReads(Reader):
    def statements(
        self,
        company: str | int,
        table: str = "income_stmt",
        frequency: str = "annual",
        *,
        on: Day | None = None,
        lag_days: int | None = None,
    ) -> Frame:
        """One statement of a ticker or a security id: a row an item, then its currency and a column a period.

        With `on`, the figures that we had seen by that day. `lag_days` adds those of periods that had ended so
        many days before it, and `attrs["assumed"]` lists these periods. `attrs["notes"]` names corrected ones.
        """
        import pandas as pd

        day = as_day(on) if on else None
        found = find_company(self.conn, company, day) if isinstance(company, str) else YahooCompany(None, int(company))
        statement = read_statement(self.conn, found, table, frequency, day, lag_days)
        frame = pd.DataFrame(statement.rows, columns=statement.columns).set_index("item")
        frame.attrs["assumed"] = [period.isoformat() for period in statement.assumed]
        frame.attrs["notes"] = statement.notes
        return frame

    def statements_on(
        self,
        day: Day,
        *,
        lag_days: int | None = None,
        metrics: str | Sequence[str] = (),
        tickers: str | Sequence[str] = (),
    ) -> Frame:
        """The rows of `finance.statements_on`, of all companies and metrics unless some are named.

        Where there are no rows, or a ticker has no statements, a warning and `attrs["notes"]` say why.
        """
        return noted_frame(known_on(self.conn, as_day(day), lag_days, _listed(metrics), _listed(tickers)))


def _listed(names: str | Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)
