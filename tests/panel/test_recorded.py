"""Real filers and real prices."""

import lzma

import pandas as pd
import pytest

from tests.filings.recordings import recorded_filers
from tickerbook.filings.jobs.build import build_all
from tickerbook.sandbox.filings import ZIP, zipped
from tickerbook.sandbox.market import DirectoryRow
from tickerbook.sandbox.prices import CHART
from tickerbook.sandbox.story import trading_days
from tickerbook.universe.members.history import MembershipFiles
from tickerbook.universe.members.importing import MemberImportOptions, import_members
from tickerbook.universe.members.rules import MemberSpell

KNOWN = [
    DirectoryRow("AAPL", "Apple Inc. - Common Stock", cik=320193),
    DirectoryRow("NVDA", "NVIDIA Corporation - Common Stock", cik=1045810),
    DirectoryRow("GOOGL", "Alphabet Inc. - Class A Common Stock", cik=1652044),
    DirectoryRow("GOOG", "Alphabet Inc. - Class C Capital Stock", cik=1652044),
    DirectoryRow("TSM", "Taiwan Semiconductor Manufacturing Company Ltd.", cik=1046179),
]
CHARTS = {"AAPL": "AAPL_1980_2023-09", "NVDA": "NVDA_2019_2023_asked_2024-05", "GOOGL": "GOOGL_2019_2023_asked_2024-04"}
ITEMS = ["revenue", "net_income", "operating_cash_flow"]


def test_the_panel_agrees_with_the_sql_of_one_day_and_with_known_market_values(
    shared, list_on, filed, sandbox, new_run, book, cli
):
    filers = recorded_filers(shared)
    stocks = KNOWN + [
        DirectoryRow(f"X{chr(65 + n // 26)}{chr(65 + n % 26)}", f"Filer{cik} Inc. - Common Stock", cik=cik)
        for n, cik in enumerate(filers.keys() - {each.cik for each in KNOWN})
    ]
    list_on("2026-06-01", *stocks)
    first, last = pd.Timestamp("2012-01-03").date(), pd.Timestamp("2026-06-01").date()
    spells = [MemberSpell(each.ticker, "", first) for each in stocks]
    import_members(new_run(), "recorded", MembershipFiles(spells), MemberImportOptions(through=last, force=True))
    sandbox.serve(ZIP, zipped(filers))
    build_all(new_run())
    for ticker, name in CHARTS.items():
        sandbox.serve(CHART + ticker, lzma.decompress((shared / f"recorded/prices/chart_{name}.json.xz").read_bytes()))
    cli("load-prices", "--tickers", ",".join(CHARTS))

    days = trading_days(first, last)[::400]
    panel = book.panel(days, "recorded", [f"{item}_ttm" for item in ITEMS], any_currency=True)
    for day in days:
        known = book.filings_on(day - pd.Timedelta(days=1), ITEMS, "trailing")
        known = known[~known["is_mixed"] & (known["period_end"] >= pd.Timestamp(day) - pd.Timedelta(days=500))]
        expected = known.sort_values("period_end").groupby(["item", "security_id"])["value"].last()
        for item in ITEMS:
            found = panel[panel["day"] == str(day)].set_index("security_id")[f"{item}_ttm"].dropna()
            assert found.to_dict() == pytest.approx(expected[item].to_dict()) and len(found) > 15

    # Each is just before or after a split, while the last filing still has the old count.
    billions = {
        ("AAPL", "2020-08-28"): 2135,
        ("AAPL", "2020-08-31"): 2207,
        ("NVDA", "2021-07-30"): 486,
        ("GOOGL", "2022-07-15"): 1477,
        ("GOOGL", "2022-07-18"): 1441,
        ("GOOGL", "2022-07-29"): 1528,
    }
    values = book.panel([day for _, day in billions], "recorded", "market_value").set_index(["ticker", "day"])
    assert {key: values["market_value"][key] / 1e9 for key in billions} == pytest.approx(billions, rel=0.01)
    assert set(values.loc["TSM", "market_value_reason"]) == {"depositary share"}
