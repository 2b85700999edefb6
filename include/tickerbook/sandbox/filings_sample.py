"""The sample's filings. Their figures are made up, and so is Twitter's restatement of 2021."""

from collections.abc import Iterator
from datetime import date, timedelta

from tickerbook.sandbox.filings import SamplePeriod, SampleReport, serve_filings
from tickerbook.sandbox.prices_sample import MICROSOFT, SPLIT_ON
from tickerbook.sandbox.server import Sandbox

TWITTER, RESTATED_ON = 1418091, date(2022, 7, 26)
# The name, the revenue of 2019's first quarter in millions, and the shares in millions.
_FILERS = {
    320193: ("Apple Inc.", 60_000, 16_000),
    789019: ("MICROSOFT CORP", 30_000, 7_500),
    1326801: ("Meta Platforms, Inc.", 15_000, 2_800),
    TWITTER: ("TWITTER, INC.", 800, 800),
    1067983: ("BERKSHIRE HATHAWAY INC", 58_000, 2_200),
    1156039: ("Elevance Health, Inc.", 25_000, 240),
    21510: ("COHERENT INC", 350, 24),
}
_LAST_FILED = {21510: date(2022, 6, 30), TWITTER: date(2022, 9, 30)}
_ENDS = ("03-31", "06-30", "09-30", "12-31")


def serve_sample(sandbox: Sandbox) -> None:
    reports = [each for cik in _FILERS for each in _reports(cik) if each.filed_on <= _LAST_FILED.get(cik, date.max)]
    restated: dict[SamplePeriod, dict[str, float]] = {
        ("2021-01-01", "2021-12-31"): _flows(TWITTER, 2021, range(4), margin=0.05)
    }
    reports.append(SampleReport(TWITTER, "10-K/A", RESTATED_ON, restated))
    serve_filings(sandbox, lambda: reports, {cik: name for cik, (name, _, _) in _FILERS.items()})


def report_days(cik: int) -> list[date]:
    return [each.filed_on for each in _reports(cik) if each.filed_on <= _LAST_FILED.get(cik, date.max)]


def _reports(cik: int) -> Iterator[SampleReport]:
    for year in range(2019, 2023):
        for quarter, end in enumerate(f"{year}-{day}" for day in _ENDS):
            filed_on = date.fromisoformat(end) + timedelta(days=41 if quarter == 3 else 26)
            filed_on += timedelta(days={5: 2, 6: 1}.get(filed_on.weekday(), 0))
            to_date = _flows(cik, year, range(quarter + 1))
            values: dict[SamplePeriod, dict[str, float]] = {
                end: _balances(cik, year, quarter),
                str(filed_on - timedelta(days=7)): {
                    "dei:EntityCommonStockSharesOutstanding": _shares(cik, year, quarter)
                },
                (f"{year}-01-01", end): to_date
                | {"NetCashProvidedByUsedInOperatingActivities": to_date["Revenues"] * 0.3},
            }
            if quarter in (1, 2):  # As in real filings, a fourth quarter and a quarter's cash flow are not given.
                values[f"{year}-{3 * quarter + 1:02d}-01", end] = _flows(cik, year, range(quarter, quarter + 1))
            if (shares := _shares(cik, year, quarter)) != _shares(cik, year - 1, quarter):
                last_year = (f"{year - 1}-{3 * quarter + 1:02d}-01", f"{year - 1}-{_ENDS[quarter]}")
                # A filing shows a split by reprinting an earlier period in the new shares.
                values[last_year] = _flows(cik, year - 1, range(quarter, quarter + 1), shares=shares)
            yield SampleReport(cik, "10-K" if quarter == 3 else "10-Q", filed_on, values)


def _revenue(cik: int, year: int, quarter: int) -> float:
    return _FILERS[cik][1] * (100 + 4 * (4 * (year - 2019) + quarter)) * 10_000


def _shares(cik: int, year: int, quarter: int) -> float:
    has_split = cik == MICROSOFT and date.fromisoformat(f"{year}-{_ENDS[quarter]}") > SPLIT_ON
    return _FILERS[cik][2] * (2e6 if has_split else 1e6)


def _flows(cik: int, year: int, quarters: range, margin: float = 0.2, shares: float = 0) -> dict[str, float]:
    revenue = sum(_revenue(cik, year, quarter) for quarter in quarters)
    shares = shares or _shares(cik, year, quarters[-1])
    return {
        "Revenues": revenue,
        "CostOfRevenue": revenue / 2,
        "NetIncomeLoss": round(revenue * margin),
        "EarningsPerShareDiluted": round(revenue * margin / shares, 2),
        "WeightedAverageNumberOfDilutedSharesOutstanding": shares,
    }


def _balances(cik: int, year: int, quarter: int) -> dict[str, float]:
    size = _revenue(cik, year, quarter)
    return {
        "Assets": 5 * size,
        "LiabilitiesAndStockholdersEquity": 5 * size,
        "StockholdersEquity": (1 + cik % 4) * size,
    }
