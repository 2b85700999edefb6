"""Finding a security or a company, and its page."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Response

from tickerbook.console.access import Warehouse
from tickerbook.console.companies import company_named, search_companies
from tickerbook.console.forms import attempt
from tickerbook.console.paging import read_page
from tickerbook.console.rendering import records, render
from tickerbook.console.sections.eras import read_eras
from tickerbook.console.sections.heading import read_exit, read_identifiers
from tickerbook.console.sections.prices import ADJUSTMENTS, PriceChoice, read_prices
from tickerbook.console.sections.statements import TABLES, StatementChoice, read_statements
from tickerbook.filings.reads import companies as filers
from tickerbook.financials.reads import statements as yahoo
from tickerbook.universe.members.reads import MEMBERSHIPS
from tickerbook.universe.reads.coverage import as_last_observed, is_long_ago, last_observed
from tickerbook.universe.reads.history import find_security, is_in_directory
from tickerbook.universe.reads.search import search

router = APIRouter()
_LIST_ENDS = "SELECT index_code, source, last_day FROM universe.index_coverage"
_USUAL_PRICES, _USUAL_STATEMENT = PriceChoice(), StatementChoice()


@router.get("/securities")
def securities(conn: Warehouse, q: str = "", page: int = 1, company_page: int = 1) -> Response:
    if not q.strip():
        return render("securities", q="", matches=None)
    observed = last_observed(conn)
    return render(
        "securities",
        q=q,
        matches=read_page(partial(search, conn, q), page),
        companies=read_page(partial(search_companies, conn, q), company_page),
        observed=observed and as_last_observed(observed),
    )


@router.get("/security")
def security(
    conn: Warehouse,
    id: Annotated[int, Query(ge=1)],
    prices: Annotated[PriceChoice, Depends()] = _USUAL_PRICES,
    statement: Annotated[StatementChoice, Depends()] = _USUAL_STATEMENT,
) -> Response:
    security_id = find_security(conn, id)
    is_listed = is_in_directory(conn, security_id)
    observed = last_observed(conn) if is_listed else None
    found_prices, price_problem = attempt(lambda: read_prices(conn, security_id, prices) if is_listed else None)
    filer, why_no_filings = attempt(lambda: filers.find_company(conn, security_id))
    why_no_filings = why_no_filings and why_no_filings.replace(f"{security_id} (security {security_id})", "it")
    statements = read_statements(conn, filer, yahoo.YahooCompany(security_id=security_id), statement, why_no_filings)
    return render(
        "security",
        status=400 if price_problem or statements.problem else 200,
        address="security",
        chosen={"id": security_id, **vars(prices), **vars(statement)},
        security_id=security_id,
        retired_id=id if id != security_id else None,
        is_listed=is_listed,
        observed=observed and as_last_observed(observed),
        observed_on=observed,
        is_long_ago=observed and is_long_ago(observed),
        identifiers=read_identifiers(conn, security_id),
        exit=read_exit(conn, security_id),
        eras=read_eras(conn, security_id, observed),
        memberships=records(conn.execute(MEMBERSHIPS, [security_id])),
        list_ends={(code, source): day for code, source, day in conn.execute(_LIST_ENDS)},
        adjustments=ADJUSTMENTS,
        prices=found_prices,
        price_problem=price_problem,
        tables=TABLES,
        statements=statements,
    )


@router.get("/company")
def company(
    conn: Warehouse, statement: Annotated[StatementChoice, Depends()], ticker: str = "", cik: str = ""
) -> Response:
    """A company that has statements and no security, by Yahoo's ticker or by CIK."""
    known = company_named(conn, ticker, cik)
    filer = filers.Company(None, known["cik"], known["name"]) if known["cik"] else None
    statements = read_statements(
        conn, filer, yahoo.YahooCompany(known["ticker"]) if known["ticker"] else None, statement
    )
    return render(
        "company",
        status=400 if statements.problem else 200,
        address="company",
        chosen={"ticker": known["ticker"], "cik": known["cik"], **vars(statement)},
        company=known,
        tables=TABLES,
        statements=statements,
    )
