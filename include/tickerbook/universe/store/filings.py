"""The filings at the SEC that the identity rules read."""

from tickerbook.universe.identity.evidence import SeenFiling
from tickerbook.universe.identity.filer_changes import SUCCESSION_FORMS
from tickerbook.universe.identity.investment_companies import (
    ANNUAL_REPORTS,
    BDC_NUMBER,
    FUND_FORMS,
    OF_A_REGISTERED_FUND,
)
from tickerbook.universe.identity.matches import BANKRUPTCY_ITEM
from tickerbook.warehouse.connection import Connection

# The first half finds the filings that say whether a filer is a fund. Of several in a row that say the same, it keeps
# only the first, since a trust of ETFs files thousands. The second half finds the notices that a filer has succeeded
# another, and the 8-Ks that report a bankruptcy. BDC stands for a business development company.
_QUERY = """
    WITH of_funds AS (
        SELECT *, CASE WHEN form = ANY(%(registered)s) THEN 'registered'
                       WHEN form = ANY(%(fund_forms)s) THEN form
                       WHEN starts_with(file_number, %(bdc)s) THEN 'bdc' ELSE 'company' END AS says
        FROM universe.issuer_filing_rows
        WHERE (form = ANY(%(fund_forms)s) OR form = ANY(%(annual)s) OR starts_with(file_number, %(bdc)s))
          AND cik IN (SELECT cik FROM universe.issuer_filing_rows
                      WHERE form = ANY(%(fund_forms)s) OR starts_with(file_number, %(bdc)s))),
    in_order AS (SELECT *, lag(says) OVER (PARTITION BY cik ORDER BY filed_on, accession) AS said_before FROM of_funds)
    SELECT cik, filed_on, accession, form, file_number, items FROM in_order WHERE says IS DISTINCT FROM said_before
    UNION
    SELECT cik, filed_on, accession, form, file_number, items FROM universe.issuer_filing_rows
    WHERE form = ANY(%(successions)s) OR strpos(items, %(bankruptcy)s) > 0
    ORDER BY cik, filed_on, accession"""


def filings_for_identity(conn: Connection) -> dict[str, list[SeenFiling]]:
    """The filings that show a filer to be a fund, another filer's successor, or bankrupt: by CIK, oldest first."""
    values = {
        "registered": list(OF_A_REGISTERED_FUND),
        "fund_forms": list(FUND_FORMS),
        "annual": list(ANNUAL_REPORTS),
        "bdc": BDC_NUMBER,
        "successions": list(SUCCESSION_FORMS),
        "bankruptcy": BANKRUPTCY_ITEM,
    }
    filings: dict[str, list[SeenFiling]] = {}
    for cik, filed_on, _, form, file_number, items in conn.execute(_QUERY, values):
        filings.setdefault(cik, []).append(SeenFiling(filed_on, form, file_number, items))
    return filings
