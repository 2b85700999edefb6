"""FMP's symbol changes, IPO calendar and delistings. Each cuts a list short in its own way, under HTTP 200."""

import re
from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from urllib.parse import parse_qs, urlsplit

from tickerbook import clock
from tickerbook.core.run import Run
from tickerbook.core.source import ALL_DAYS, Source, Window
from tickerbook.errors import SourceError
from tickerbook.trading_days import DAY
from tickerbook.transport.messages import Answer
from tickerbook.universe.changes.reported import ReportedEvents
from tickerbook.universe.fields import VendorRow, day, rows_of, some_rows_of, text
from tickerbook.universe.identity.delisted import DelistedListing
from tickerbook.universe.identity.evidence import EventLine
from tickerbook.universe.identity.spelling import to_directory
from tickerbook.universe.listed.fmp_listed import exchange_named
from tickerbook.vendors import fmp
from tickerbook.warehouse.pulls import Pull

ALL_RENAMES, DEFAULT_RENAMES = 100_000, 100
LONGEST_IPO_WINDOW = timedelta(days=88)
FIRST_IPO_DAY = date(2010, 1, 1)
FULL_PAGE, MOST_PAGES = 100, 2000
OVER_THE_COUNTER = ("OTC", "PNK")
_ETF_NAME = re.compile(r"\bET[FN]s?\b|exchange[ -]traded|\b(iShares|SPDR|ProShares|Direxion|ETRACS)\b", re.IGNORECASE)


def _ticker(symbol: object) -> str:
    return to_directory(text(symbol), "fmp")


def _request_renames(run: Run, _: Window) -> Iterator[Answer]:
    yield fmp.ask(run, "symbol-change", limit=ALL_RENAMES)


def _parse_renames(pulls: Sequence[Pull], _: Window) -> ReportedEvents:
    (pull,) = pulls
    rows = some_rows_of(fmp.in_plan(pull.body), "date", "oldSymbol", "newSymbol")
    if len(rows) in (ALL_RENAMES, DEFAULT_RENAMES):
        raise SourceError(f"the list stops at a limit of {len(rows):,} rows, so it was cut short")
    lines = [
        EventLine("symbol_change", on, old, new, text(row.get("companyName")), is_announced=on > pull.day)
        for row in rows
        if (on := day(row["date"])) and (old := _ticker(row["oldSymbol"])) and (new := _ticker(row["newSymbol"]))
        if old != new
    ]
    return ReportedEvents(lines, ALL_DAYS, is_stable=True)


def _request_ipos(run: Run, window: Window) -> Iterator[Answer]:
    """Latest first, since a plan may refuse the older days."""
    start, end = window.start or FIRST_IPO_DAY, window.end or clock.today()
    while start <= end:
        first = max(start, end - LONGEST_IPO_WINDOW)
        yield (answer := fmp.ask(run, "ipos-calendar", **{"from": first, "to": end}))
        if fmp.is_refused(answer.body):
            return
        rows_of(answer.body)
        end = first - DAY


def _parse_ipos(pulls: Sequence[Pull], window: Window) -> ReportedEvents:
    if not pulls:
        return ReportedEvents([], None)
    fmp.in_plan(pulls[0].body)
    served = [pull for pull in pulls if not fmp.is_refused(pull.body)]
    whole = Window(date.fromisoformat(parse_qs(urlsplit(served[-1].request).query)["from"][0]), window.end)
    lines = []
    for pull in served:
        for row in rows_of(pull.body, "symbol", "date", "exchange", "actions"):
            on, exchange = day(row["date"]), exchange_named((text(row["exchange"]).upper().split() or [""])[0])
            if on and exchange and whole.holds(on) and (ticker := _ticker(row["symbol"])):
                action = text(row["actions"]).lower()
                if action not in ("withdrawn", "postponed"):
                    is_announced = action != "priced" or on > pull.day
                    lines.append(EventLine("listing", on, ticker, "", text(row.get("company")), exchange, is_announced))
    return ReportedEvents(lines, whole, is_stable=True)


def _delisted_page(body: bytes) -> list[VendorRow]:
    return rows_of(fmp.in_plan(body), "symbol", "exchange", "delistedDate")


def _request_delisted(run: Run, window: Window) -> Iterator[Answer]:
    """It has no date filter, but comes newest first."""
    last = b""
    for page in range(MOST_PAGES):
        yield (answer := fmp.ask(run, "delisted-companies", page=page, limit=FULL_PAGE))
        rows = _delisted_page(answer.body)
        if not rows and page == 0:
            raise SourceError("the list is empty")
        if answer.body == last:
            raise SourceError(f"page {page} repeats the one before it")
        oldest = day(rows[-1]["delistedDate"]) if rows else None
        if len(rows) < FULL_PAGE or (oldest and window.start and oldest < window.start):
            return
        last = answer.body
    raise SourceError(f"the list goes on past {MOST_PAGES:,} pages")


def _delisted_in_the_us(pulls: Sequence[Pull]) -> Iterator[DelistedListing]:
    for row in (row for pull in pulls for row in _delisted_page(pull.body)):
        name, code = text(row.get("companyName")), text(row["exchange"])
        is_etf = bool(_ETF_NAME.search(name))
        exchange = "OTC" if code in OVER_THE_COUNTER else exchange_named(code, is_etf=is_etf)
        on, listed_on = day(row["delistedDate"]), day(row.get("ipoDate"))
        # A row that is listed and delisted on one day has the first day of a security that still trades.
        if exchange and on and on != listed_on and (ticker := _ticker(row["symbol"])):
            listing = (ticker, name, exchange, is_etf)
            yield DelistedListing("fmp_delisted", f"{ticker}:{on}", *listing, listed_on=listed_on, delisted_on=on)


def _parse_delistings(pulls: Sequence[Pull], window: Window) -> ReportedEvents:
    lines = [
        EventLine("delisting", on, row.ticker, "", row.name, row.exchange, is_announced=on > pulls[0].day)
        for row in _delisted_in_the_us(pulls)
        if (on := row.delisted_on) and on >= (window.start or on)
    ]
    return ReportedEvents(lines, Window(window.start, None), is_stable=True)


def _parse_delisted(pulls: Sequence[Pull], _: Window) -> list[DelistedListing]:
    return [row for row in _delisted_in_the_us(pulls) if row.exchange != "OTC"]


RENAMES = Source("fmp_symbol_changes", fmp.NAME, _request_renames, _parse_renames)
IPOS = Source("fmp_ipos", fmp.NAME, _request_ipos, _parse_ipos)
DELISTINGS = Source("fmp_delisted", fmp.NAME, _request_delisted, _parse_delistings)
DELISTED = Source("fmp_delisted", fmp.NAME, _request_delisted, _parse_delisted)
