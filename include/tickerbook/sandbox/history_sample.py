"""The sample market and the year before it, in the SEC's files. The CUSIPs and the filings are made up."""

from datetime import date, time

from tickerbook.sandbox.filings_sample import report_days
from tickerbook.sandbox.history import TradedCusip, serve_fails
from tickerbook.sandbox.server import Sandbox
from tickerbook.sandbox.submissions import Filer, Sent, serve_filers
from tickerbook.trading_days import trading_day_after

FIRST_DAY, LAST_DAY = date(2021, 1, 4), date(2022, 9, 14)
SLACK_LAST_DAY = date(2021, 7, 20)
_FROM_THE_START = {
    "AAPL": "APPLE INC",
    "MSFT": "MICROSOFT CORP",
    "TWTR": "TWITTER INC COM",
    "BRK/A": "BERKSHIRE HATHAWAY INC CL A",
    "BRK/B": "BERKSHIRE HATHAWAY INC CL B",
    "ANTM": "ANTHEM INC COM",
    "COHR": "COHERENT INC",
    "IIVI": "II-VI INC",
    "XPER": "XPERI HOLDING CORP COM",
    "FB": "FACEBOOK INC CL A",
}
# By symbol, its last day and the symbol that its CUSIP then went on under.
_ENDS = {
    "META": (date(2022, 1, 28), "METV"),
    "FB": (date(2022, 6, 8), "META"),
    "ANTM": (date(2022, 6, 27), "ELV"),
    "COHR": (date(2022, 7, 1), None),
    "IIVI": (date(2022, 9, 7), "COHR"),
}
_FILERS = (
    Filer(320193, "Apple Inc.", "3571"),
    Filer(789019, "MICROSOFT CORP", "7372"),
    Filer(1418091, "TWITTER, INC.", "7370"),
    Filer(1067983, "BERKSHIRE HATHAWAY INC", "6331"),
    Filer(21510, "COHERENT INC", "3826"),
    Filer(1326801, "Meta Platforms, Inc.", "7370", {"Facebook Inc": date(2021, 10, 27)}),
    Filer(1156039, "Elevance Health, Inc.", "6324", {"Anthem, Inc.": date(2022, 6, 27)}),
)
_BOUGHT_ON = {1418091: date(2022, 10, 28), 21510: date(2022, 7, 1)}


def serve_sample(sandbox: Sandbox) -> None:
    traded = [
        TradedCusip(f"SAMP{number:02}100", *each, FIRST_DAY, LAST_DAY)
        for number, each in enumerate(_FROM_THE_START.items())
    ]
    traded += [
        TradedCusip("SAMP90100", "META", "ROUNDHILL BALL METAVERSE ETF", date(2021, 6, 30), LAST_DAY),
        TradedCusip("SAMP91100", "WORK", "SLACK TECHNOLOGIES INC CL A", FIRST_DAY, SLACK_LAST_DAY),
    ]
    serve_fails(sandbox, [each for first in traded for each in _with_its_end(first)], FIRST_DAY, LAST_DAY)
    serve_filers(sandbox, [filer._replace(filings=_filings_of(filer.cik)) for filer in _FILERS])


def _filings_of(cik: int) -> list[Sent]:
    """Results come after the close, on the day of each of the sample's reports."""
    filings = [Sent("8-K", day, "2.02,9.01") for day in report_days(cik)]
    if closed_on := _BOUGHT_ON.get(cik):
        filings += [Sent("8-K", closed_on, "2.01,3.01,5.01", time(8)), Sent("25-NSE", closed_on, paragraph="(a)(3)")]
    return filings


def _with_its_end(traded: TradedCusip) -> list[TradedCusip]:
    if traded.symbol not in _ENDS:
        return [traded]
    last_day, new_symbol = _ENDS[traded.symbol]
    renamed = [traded._replace(symbol=new_symbol, first_day=trading_day_after(last_day))] if new_symbol else []
    return [traded._replace(last_day=last_day), *renamed]
