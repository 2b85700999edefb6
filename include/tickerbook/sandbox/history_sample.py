"""The sample market and the year before it, as the fails-to-deliver files show them. The CUSIPs are made up."""

from datetime import date

from tickerbook.sandbox.history import Traded, serve_fails
from tickerbook.sandbox.server import Sandbox
from tickerbook.sandbox.submissions import serve_filer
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
_FILERS = {
    320193: ("Apple Inc.", "3571"),
    789019: ("MICROSOFT CORP", "7372"),
    1418091: ("TWITTER, INC.", "7370"),
    1067983: ("BERKSHIRE HATHAWAY INC", "6331"),
    21510: ("COHERENT INC", "3826"),
}


def serve_sample(sandbox: Sandbox) -> None:
    traded = [
        Traded(f"SAMP{number:02}100", *each, FIRST_DAY, LAST_DAY) for number, each in enumerate(_FROM_THE_START.items())
    ]
    traded += [
        Traded("SAMP90100", "META", "ROUNDHILL BALL METAVERSE ETF", date(2021, 6, 30), LAST_DAY),
        Traded("SAMP91100", "WORK", "SLACK TECHNOLOGIES INC CL A", FIRST_DAY, SLACK_LAST_DAY),
    ]
    serve_fails(sandbox, [each for first in traded for each in _with_its_end(first)], FIRST_DAY, LAST_DAY)
    for cik, (name, sic) in _FILERS.items():
        serve_filer(sandbox, cik, name, sic)
    serve_filer(sandbox, 1326801, "Meta Platforms, Inc.", "7370", {"Facebook Inc": date(2021, 10, 27)})
    serve_filer(sandbox, 1156039, "Elevance Health, Inc.", "6324", {"Anthem, Inc.": date(2022, 6, 27)})


def _with_its_end(traded: Traded) -> list[Traded]:
    if traded.symbol not in _ENDS:
        return [traded]
    last_day, new_symbol = _ENDS[traded.symbol]
    renamed = [traded._replace(symbol=new_symbol, first_day=trading_day_after(last_day))] if new_symbol else []
    return [traded._replace(last_day=last_day), *renamed]
