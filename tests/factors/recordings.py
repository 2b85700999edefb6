"""French's recorded files, and company facts that are made up from SimFin's balance sheets. They are not the SEC's."""

from datetime import timedelta

import pandas as pd

from tickerbook.sandbox.filings import ZIP, SampleReport, company_facts, ranged, zipped
from tickerbook.sandbox.french import FRENCH


def serve_recorded_french(sandbox, shared):
    for path in (shared / "recorded/factors").glob("*.zip"):
        sandbox.serve(f"{FRENCH}/{path.name}", path.read_bytes())


def serve_made_up_facts(sandbox, shared):
    """Each fiscal year is a 10-K of the day on which it was published, with only its equity and preferred stock."""
    path = shared / "recorded/factors/book-equity-2020-2021.csv.gz"
    sheets = pd.read_csv(path, parse_dates=["period_end", "published_on"]).dropna(subset=["cik", "equity"])
    members = {
        int(cik): company_facts(int(cik), map(made_up_report, own.itertuples()), f"Made up from SimFin's {int(cik)}")
        for cik, own in sheets.groupby("cik")
    }
    body = zipped(members)
    sandbox.serve(ZIP, lambda call: ranged(call, body))


def made_up_report(sheet):
    values = {"StockholdersEquity": sheet.equity}
    if sheet.preferred > 0:
        values["PreferredStockValue"] = sheet.preferred
    filed_on = max(sheet.published_on, sheet.period_end + timedelta(days=1))
    return SampleReport(int(sheet.cik), "10-K", filed_on.date(), {str(sheet.period_end.date()): values})
