"""Short ways to write a filer's reports."""

from datetime import date

from tickerbook.filings.rules.versions import standardise
from tickerbook.filings.sources.company_facts import read_facts
from tickerbook.sandbox.filings import SampleReport, company_facts

CIK, PADDED = 7, "0000000007"
INCOME, REVENUE, CASH_FLOW = "NetIncomeLoss", "Revenues", "NetCashProvidedByUsedInOperatingActivities"
EPS, SHARES = "EarningsPerShareDiluted", "WeightedAverageNumberOfDilutedSharesOutstanding"
COVER = "dei:EntityCommonStockSharesOutstanding"
WIDE_CASH = "CashCashEquivalentsRestrictedCashAndRestrictedCashEquivalents"
WITH_MINORITIES = "StockholdersEquityIncludingPortionAttributableToNoncontrollingInterest"
CONTRACTS = "RevenueFromContractWithCustomerExcludingAssessedTax"
SHEET = {"Assets": 100, "LiabilitiesAndStockholdersEquity": 100}
_ENDS = ("03-31", "06-30", "09-30", "12-31")


def to_date(year, quarters=4):
    return f"{year}-01-01", f"{year}-{_ENDS[quarters - 1]}"


def quarter(year, number):
    return f"{year}-{3 * number - 2:02}-01", f"{year}-{_ENDS[number - 1]}"


def report(filed_on, values, form=None, cik=CIK, **rest):
    """A report of February is a year's."""
    return SampleReport(
        cik, form or ("10-K" if filed_on[5:7] == "02" else "10-Q"), date.fromisoformat(filed_on), values, **rest
    )


def yearly(year, revenue=100, cik=CIK, **rest):
    return report(f"{year + 1}-02-15", {to_date(year): {REVENUE: revenue}}, cik=cik, **rest)


def per_share(income, shares, eps=None):
    return {INCOME: income, SHARES: shares, EPS: round(income / shares, 2) if eps is None else eps}


def statements(*reports):
    return standardise(read_facts(f"CIK{PADDED}.json", company_facts(CIK, reports)).filings.values())


def versions(reports, item, end, *, annual=False):
    wanted = (item, annual, date.fromisoformat(end))
    return next((each for each in statements(*reports).versions if each[0][:3] == wanted), [])


def values(reports, item, end, *, annual=False):
    return [each.value for each in versions(reports, item, end, annual=annual)]
