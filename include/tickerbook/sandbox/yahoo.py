"""Yahoo's fundamentals time series, and a few companies with made-up figures."""

import calendar
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

from tickerbook import clock
from tickerbook.sandbox.server import Call, Reply, Sandbox, json_reply

TIMESERIES = "query2.finance.yahoo.com/ws/fundamentals-timeseries/v1/finance/timeseries/"
CODES_SINCE = date(2026, 11, 1)
CODES = {"TotalRevenue": "EQ2CG", "DilutedEPS": "EQ4P8", "DilutedAverageShares": "EQAFC"}
PUBLISHED_AFTER = timedelta(days=30)

YahooSeries = Mapping[str, list[Any]]  # The points of each type.


def point(day: date | str, raw: float, currency: str = "USD", *, key: str = "reportedValue") -> dict[str, Any]:
    return {"asOfDate": str(day), "currencyCode": currency, key: {"raw": raw, "fmt": f"{raw:,.2f}"}}


def timeseries(call: Call, series: YahooSeries) -> Reply:
    """An entry for each type asked. One without points has only `meta`, and so has all of an unknown symbol."""
    entries = [
        {"meta": {"symbol": [symbol_of(call)], "type": [name]}} | ({name: series[name]} if series.get(name) else {})
        for name in call.query["type"].split(",")
    ]
    return json_reply({"timeseries": {"result": entries, "error": None}})


def symbol_of(call: Call) -> str:
    return call.path.removeprefix(TIMESERIES).strip("/")


def serve_series(sandbox: Sandbox, series_of: Callable[[str], YahooSeries | None]) -> None:
    sandbox.serve(TIMESERIES, lambda call: timeseries(call, series_of(symbol_of(call)) or {}))


@dataclass(frozen=True)
class SampleCompany:
    revenue: int  # Of the first quarter of 2020, in millions.
    shares: int  # In millions.
    year_ends_in: int = 12
    currency: str = "USD"
    served_from: date = date.min
    served_until: date = date.max


_RENAMED = date(2022, 6, 9)
SAMPLE = {
    "AAPL": SampleCompany(70_000, 16_500, year_ends_in=9),
    "MSFT": SampleCompany(36_000, 7_500, year_ends_in=6),
    "BRK-B": SampleCompany(60_000, 2_200),
    "FB": SampleCompany(21_000, 2_800, served_until=_RENAMED),
    "META": SampleCompany(21_000, 2_800, served_from=_RENAMED),
    "TWTR": SampleCompany(900, 790, served_until=date(2022, 10, 28)),
    "7203.T": SampleCompany(7_000_000, 13_900, year_ends_in=3, currency="JPY"),
}
# Shares of the period's revenue.
_FLOWS = {
    "TotalRevenue": 1.0,
    "CostOfRevenue": 0.58,
    "GrossProfit": 0.42,
    "OperatingExpense": 0.17,
    "OperatingIncome": 0.25,
    "TaxProvision": 0.05,
    "NetIncome": 0.2,
    "OperatingCashFlow": 0.28,
    "CapitalExpenditure": -0.06,
    "FreeCashFlow": 0.22,
}
# Multiples of the last quarter's revenue.
_BALANCES = {
    "CashAndCashEquivalents": 0.5,
    "TotalAssets": 4.0,
    "TotalLiabilitiesNetMinorityInterest": 2.5,
    "StockholdersEquity": 1.5,
}


def serve_sample(sandbox: Sandbox) -> None:
    serve_series(sandbox, lambda symbol: sample_series(symbol, clock.today()))


def sample_series(symbol: str, today: date) -> YahooSeries:
    """The last four years and five quarters that had been published by `today`."""
    company = SAMPLE.get(symbol)
    if company is None or not company.served_from <= today < company.served_until:
        return {}
    quarters = [q for q in range(today.year * 4 + 3, today.year * 4 - 24, -1) if _end(q) + PUBLISHED_AFTER <= today]
    years = [q for q in quarters if _end(q).month == company.year_ends_in]
    series: dict[str, list[Any]] = {}
    for frequency, ends, length in (("annual", years[3::-1], 4), ("quarterly", quarters[4::-1], 1)):
        for end in ends:
            for item, value in _figures(company, end, length):
                period = f"{length * 3}M"
                is_coded = item in CODES and today >= CODES_SINCE
                stated = point(_end(end), value, company.currency, key="restatedValue" if is_coded else "reportedValue")
                name = f"{CODES[item]}_{period}" if is_coded else frequency + item
                series.setdefault(name, []).append(stated | {"periodType": period})
    return series


def _end(quarter: int) -> date:
    """Quarters count from the year 0."""
    year, month = quarter // 4, quarter % 4 * 3 + 3
    return date(year, month, calendar.monthrange(year, month)[1])


def _figures(company: SampleCompany, end: int, length: int) -> Iterator[tuple[str, float]]:
    revenues = [round(company.revenue * 1.03 ** (end - back - 2020 * 4)) for back in range(length)]
    for item, share in _FLOWS.items():
        yield item, sum(round(revenue * share) for revenue in revenues) * 1e6
    for item, multiple in _BALANCES.items():
        yield item, round(revenues[0] * multiple) * 1e6
    yield "DilutedAverageShares", company.shares * 1e6
    yield "DilutedEPS", round(sum(revenues) * _FLOWS["NetIncome"] / company.shares, 2)
