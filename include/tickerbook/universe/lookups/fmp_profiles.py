"""FMP's three answers about one symbol: `profile`, `sec-profile` and `etf/info`."""

from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime, time

from tickerbook import clock
from tickerbook.core.run import Run
from tickerbook.errors import SourceError
from tickerbook.transport.messages import Answer
from tickerbook.universe.fields import VendorRow, day, identifier, number, rows_of, stated, text
from tickerbook.universe.identity.spelling import from_directory
from tickerbook.universe.lookups.rules import NOT_IN_PLAN, Finding, Target
from tickerbook.universe.lookups.source import APPLE, Lookup, Terms
from tickerbook.vendors import fmp
from tickerbook.warehouse.connection import scalar
from tickerbook.warehouse.pulls import Pull

# Of the free plan's 250 calls a day. The rest is left for the lists.
FREE_LOOKUPS_A_DAY = 200


def _profile(ticker: str, row: VendorRow) -> Finding:
    described = {name: text(row.get(name)) for name in ("sector", "industry", "country", "website", "description")}
    return Finding(
        ticker,
        isin=identifier("isin", row.get("isin")),
        cusip=identifier("cusip", row.get("cusip")),
        cik=identifier("cik", row.get("cik")),
        listed_on=day(row.get("ipoDate")),
        attributes=stated(**described, market_cap=number(row.get("marketCap")), ipo_date=day(row.get("ipoDate"))),
    )


def _sec_profile(ticker: str, row: VendorRow) -> Finding:
    return Finding(
        ticker,
        figi=identifier("figi", row.get("openFigiComposite")),
        isin=identifier("isin", row.get("isin")),
        cik=identifier("cik", row.get("cik")),
        attributes=stated(
            sic_code=text(row.get("sicCode")),
            state_of_incorporation=text(row.get("stateOfIncorporation")),
            fiscal_year_end=text(row.get("fiscalYearEnd")),
        ),
    )


def _etf_info(ticker: str, row: VendorRow) -> Finding:
    return Finding(
        ticker,
        isin=identifier("isin", row.get("isin")),
        cusip=identifier("cusip", row.get("securityCusip")),
        attributes=stated(
            sponsor=text(row.get("etfCompany")),
            asset_class=text(row.get("assetClass")),
            expense_ratio_pct=number(row.get("expenseRatio")),
            assets=number(row.get("assetsUnderManagement")),
            inception_date=day(row.get("inceptionDate")),
        ),
    )


def _terms(run: Run, _: int) -> Terms:
    run.settings.required_key("fmp")
    if run.settings.fmp_plan != "free":
        return Terms(threads=fmp.threads(run))
    midnight = datetime.combine(clock.today(), time(), clock.NEW_YORK).astimezone(UTC)
    query = "SELECT count(*) FROM ops.pulls WHERE starts_with(source, 'fmp') AND fetched_at >= %s"
    # The two catalogs ask side by side, so each takes half.
    return Terms(calls_left=max(0, FREE_LOOKUPS_A_DAY - scalar(run.conn, query, [midnight])) // 2)


def _lookup(name: str, path: str, read_row: Callable[[str, VendorRow], Finding], example: Target = APPLE) -> Lookup:
    def request(run: Run, targets: Sequence[Target]) -> list[Answer]:
        return [fmp.ask(run, path, symbol=_symbol(target)) for target in targets]

    def parse(pulls: Sequence[Pull], targets: Sequence[Target]) -> Iterator[Finding]:
        for target, pull in zip(targets, pulls, strict=True):
            if fmp.is_refused(pull.body):
                yield Finding(target.key, attributes={NOT_IN_PLAN: True})
            elif row := _own_row(target, pull.body):
                yield read_row(target.key, row)

    return Lookup(name, fmp.NAME, request, parse, terms=_terms, example=example)


def _symbol(target: Target) -> str:
    return from_directory(target.key, "fmp", target.kind)


def _own_row(target: Target, body: bytes) -> VendorRow | None:
    rows = rows_of(body, "symbol")
    row = next((row for row in rows if text(row["symbol"]).upper() == _symbol(target)), None)
    if rows and row is None:
        raise SourceError(f"asked about {_symbol(target)}, it answered about {text(rows[0]['symbol'])}")
    # A dead security still answers, and its identifiers are not those of its ticker's next holder.
    return None if row is None or False in (row.get("isActivelyTrading"), row.get("isActive")) else row


PROFILE = _lookup("fmp_profile", "profile", _profile)
SEC_PROFILE = _lookup("fmp_sec_profile", "sec-profile", _sec_profile)
ETF_INFO = _lookup("fmp_etf_info", "etf/info", _etf_info, Target("SPY", "fund"))
