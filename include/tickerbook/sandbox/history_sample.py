"""The year before the sample market, as the fails-to-deliver files would show it. Its identifiers are made up."""

from datetime import date

from tickerbook.sandbox.history import Traded, serve_fails, serve_filer
from tickerbook.sandbox.server import Sandbox

FIRST_DAY, LAST_DAY = date(2021, 1, 4), date(2021, 12, 31)
_ALL_YEAR = {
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
_FILERS = {
    320193: ("Apple Inc.", "3571"),
    789019: ("MICROSOFT CORP", "7372"),
    1418091: ("TWITTER, INC.", "7370"),
    1067983: ("BERKSHIRE HATHAWAY INC", "6331"),
    21510: ("COHERENT INC", "3826"),
}


def serve_sample(sandbox: Sandbox) -> None:
    traded = [
        Traded(f"SAMP{number:02}100", *each, FIRST_DAY, LAST_DAY) for number, each in enumerate(_ALL_YEAR.items())
    ]
    traded += [
        Traded("SAMP90100", "META", "ROUNDHILL BALL METAVERSE ETF", date(2021, 6, 30), LAST_DAY),
        Traded("SAMP91100", "WORK", "SLACK TECHNOLOGIES INC CL A", FIRST_DAY, date(2021, 7, 20)),
    ]
    serve_fails(sandbox, traded, FIRST_DAY, LAST_DAY)
    for cik, (name, sic) in _FILERS.items():
        serve_filer(sandbox, cik, name, sic)
    serve_filer(sandbox, 1326801, "Meta Platforms, Inc.", "7370", {"Facebook Inc": date(2021, 10, 27)})
    serve_filer(sandbox, 1156039, "Elevance Health, Inc.", "6324", {"Anthem, Inc.": date(2022, 6, 27)})
