"""The sample market: some twenty securities through 2022, with real events on their real days."""

from collections.abc import Callable
from datetime import date, timedelta

from tickerbook.sandbox.market import DirectoryRow, Market
from tickerbook.trading_days import is_trading_day
from tickerbook.universe.members.rules import MemberSpell

FIRST_DAY = date(2022, 1, 3)
SEC_DELAY = timedelta(days=6)

_OPENING = [
    DirectoryRow("AAPL", "Apple Inc. - Common Stock", cik=320193),
    DirectoryRow("MSFT", "Microsoft Corporation - Common Stock", cik=789019),
    DirectoryRow("FB", "Meta Platforms, Inc. - Class A Common Stock", cik=1326801),
    DirectoryRow("TWTR", "Twitter, Inc. Common Stock", "N", cik=1418091),
    DirectoryRow("BRK.A", "Berkshire Hathaway Inc. Class A Common Stock", "N", cik=1067983),
    DirectoryRow("BRK.B", "Berkshire Hathaway Inc. Class B Common Stock", "N", cik=1067983),
    DirectoryRow("ABR$D", "Arbor Realty Trust 6.375% Series D Preferred Stock", "N", cik=1253986),
    DirectoryRow("ANTM", "Anthem, Inc. Common Stock", "N", cik=1156039),
    DirectoryRow("COHR", "Coherent, Inc. - Common Stock", cik=21510),
    DirectoryRow("IIVI", "II-VI Incorporated - Common Stock", cik=820318),
    DirectoryRow("XPER", "Xperi Holding Corporation - Common Stock", cik=1803696),
    DirectoryRow("CFVI", "CF Acquisition Corp. VI - Class A Common Stock", cik=1830081),
    DirectoryRow("CFVIU", "CF Acquisition Corp. VI - Unit", cik=1830081),
    DirectoryRow("CFVIW", "CF Acquisition Corp. VI - Warrant", cik=1830081),
    DirectoryRow("META", "Roundhill Ball Metaverse ETF", "P", cik=1683471, fund=72321),
    DirectoryRow("DWPP", "First Trust Dorsey Wright People's Portfolio ETF", cik=1329377, fund=35456),
]


def _rename(old: str, new: str, name: str | None = None) -> Callable[[Market], None]:
    return lambda market: market.rename(old, new, is_filed=False, name=name or market.rows[old].name)


def _list(row: DirectoryRow) -> Callable[[Market], None]:
    return lambda market: market.add(row, is_filed=False)


def _delist(ticker: str) -> Callable[[Market], None]:
    return lambda market: market.remove(ticker)


_EVENTS = {
    date(2022, 1, 31): [_rename("META", "METV")],
    date(2022, 6, 9): [_rename("FB", "META")],
    date(2022, 6, 28): [_rename("ANTM", "ELV", "Elevance Health, Inc. Common Stock")],
    date(2022, 7, 5): [_delist("COHR")],
    date(2022, 9, 8): [_rename("IIVI", "COHR", "Coherent Corp. - Common Stock")],
    date(2022, 9, 19): [
        _rename("CFVI", "RUM", "Rumble Inc. - Class A Common Stock"),
        _rename("CFVIW", "RUMBW", "Rumble Inc. - Warrant"),
        _delist("CFVIU"),
    ],
    date(2022, 10, 3): [
        _rename("XPER", "ADEA", "Adeia Inc. - Common Stock"),
        _list(DirectoryRow("XPER", "Xperi Inc. Common Stock", "N", cik=1788999)),
    ],
    date(2022, 10, 27): [
        _delist("DWPP"),
        _list(DirectoryRow("FTGS", "First Trust Growth Strength ETF", cik=1329377, fund=77796)),
    ],
    date(2022, 10, 28): [_delist("TWTR")],
}
_ADDS_DELETES = [
    (date(2022, 10, 27), "DWPP", "Delete"),
    (date(2022, 10, 27), "FTGS", "Add"),
    (date(2022, 10, 28), "TWTR", "Delete"),
]

# As published lists have it, a rename is a removal and an addition.
SP500_SPELLS = [
    MemberSpell("AAPL", "", FIRST_DAY),
    MemberSpell("MSFT", "", FIRST_DAY),
    MemberSpell("BRK.B", "", FIRST_DAY),
    MemberSpell("TWTR", "", FIRST_DAY),
    MemberSpell("FB", "", FIRST_DAY, date(2022, 6, 9)),
    MemberSpell("META", "", date(2022, 6, 9)),
    MemberSpell("ANTM", "", FIRST_DAY, date(2022, 6, 28)),
    MemberSpell("ELV", "", date(2022, 6, 28)),
]


def turn_to(market: Market, day: date) -> None:
    """Make the market what it was on a day. The SEC is some days behind, as it really is."""
    market.rows, market.filed, market.adds_deletes = rows_on(day), rows_on(day - SEC_DELAY), _ADDS_DELETES


def trading_days(first: date, last: date) -> list[date]:
    days = (first + timedelta(days=offset) for offset in range((last - first).days + 1))
    return [day for day in days if is_trading_day(day)]


def rows_on(day: date) -> dict[str, DirectoryRow]:
    market = Market()
    market.add(*_OPENING)
    for change in (change for on, changes in _EVENTS.items() if on <= day for change in changes):
        change(market)
    return market.rows
