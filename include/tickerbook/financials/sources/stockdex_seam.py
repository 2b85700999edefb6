"""stockdex, bent to our use: its line items and its `Ticker`. Slow to import."""

import importlib
from collections.abc import Callable, Sequence
from functools import cache
from urllib.parse import quote

from tickerbook import clock
from tickerbook.financials.rules.figures import FREQUENCIES, Metric
from tickerbook.transport.messages import Answer
from tickerbook.vendors.yahoo import stockdex

# 1985, where Yahoo's own pages start. It serves four years whatever is asked, and a few stray older points.
EARLIEST = 493_590_046
# Lines of banks, insurers and groups that stockdex lacks, each with the line that it goes under. Few, because the
# request is already near the longest that Yahoo is known to answer.
EXTRA_ITEMS = {
    "IncomefromAssociatesandOtherParticipatingInterests": "EarningsFromEquityInterest",
    "NetPolicyholderBenefitsAndClaims": "CostOfRevenue",
    "OtherNonInterestExpense": "OtherOperatingExpenses",
    "NetLoan": "LoansReceivable",
    "TotalDeposits": "CurrentLiabilities",
}


config = importlib.import_module("stockdex.config")


class MergedTicker(stockdex.Ticker):  # type: ignore[misc]
    """A `Ticker` that asks for any statements in one request, through our client, and leaves the answer as it came."""

    def __init__(self, ticker: str, get: Callable[[str], Answer]) -> None:
        super().__init__(ticker)
        self.get_response = get

    def build_url(self, types: Sequence[str]) -> str:
        symbol = quote(self.ticker, safe="")
        window = f"period1={EARLIEST}&period2={int(clock.now().timestamp())}"
        return f"{config.FUNDAMENTALS_BASE_URL}/{symbol}?symbol={symbol}&type={','.join(types)}&{window}"

    def ask(self, types: Sequence[str]) -> bytes:
        return self.get_response(self.build_url(types)).body


@cache
def known_metrics() -> dict[str, Metric]:
    """Every metric that a load may ask for, by name."""
    columns = {
        "income_stmt": config.INCOME_STATEMENT_COLUMNS,
        "cash_flow": config.CASH_FLOW_COLUMNS,
        "balance_sheet": config.BALANCE_SHEET_COLUMNS,
    }
    metrics: list[Metric] = []
    for statement, bottom_up in columns.items():
        items = list(reversed(bottom_up))
        for extra, above in EXTRA_ITEMS.items():
            if above in items:
                items.insert(items.index(above) + 1, extra)
        metrics += (Metric(f, item, statement, line) for f in FREQUENCIES for line, item in enumerate(items, 1))
    return {metric.name: metric for metric in metrics}
