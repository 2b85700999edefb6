"""FMP's members of three indices, and its history of each."""

from collections.abc import Iterator, Sequence

from tickerbook.core.run import Run
from tickerbook.errors import SourceError
from tickerbook.transport.messages import Answer
from tickerbook.universe.rules.membership import Member, Move
from tickerbook.universe.rules.spelling import to_directory
from tickerbook.universe.sources import fmp
from tickerbook.universe.sources.fields import Row, day, some_rows_of, text
from tickerbook.universe.sources.lists import ListSource

PATHS = {"sp500": "sp500-constituent", "nasdaq100": "nasdaq-constituent", "dow30": "dowjones-constituent"}


def read_members(body: bytes) -> list[Member]:
    return [
        Member(to_directory(text(row["symbol"]), "fmp"), text(row.get("name")), day(row.get("dateFirstAdded")))
        for row in some_rows_of(fmp.in_plan(body), "symbol")
        if text(row["symbol"])
    ]


def read_moves(body: bytes) -> list[Move]:
    return [move for row in some_rows_of(fmp.in_plan(body), "date", "symbol", "removedTicker") for move in _moves(row)]


def _moves(row: Row) -> Iterator[Move]:
    """The two tickers tell what happened. `changeType` and the names are not reliable."""
    on = day(row["date"])
    if on is None:
        raise SourceError(f"{text(row['date'])!r} is not a date")
    symbol, removed = (to_directory(text(row[field]), "fmp") for field in ("symbol", "removedTicker"))
    if removed:
        yield Move(on, "remove", removed, text(row.get("removedSecurity")))
    if symbol and symbol != removed:
        yield Move(on, "add", symbol, text(row.get("addedSecurity")), replaces=removed)


def _source(index_code: str, path: str) -> ListSource[Member | Move]:
    def ask(run: Run) -> Iterator[Answer]:
        yield fmp.ask(run, path)
        yield fmp.ask(run, f"historical-{path}")

    def read(bodies: Sequence[bytes]) -> list[Member | Move]:
        return [*read_members(bodies[0]), *read_moves(bodies[1])]

    return ListSource(f"fmp_{index_code}", ask, read)


CONSTITUENTS = {index_code: _source(index_code, path) for index_code, path in PATHS.items()}
