"""FMP's members of three indices, and its history of each."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tickerbook.core.run import Run
from tickerbook.core.source import Source, Window
from tickerbook.errors import SourceError
from tickerbook.transport.messages import Answer
from tickerbook.universe.fields import VendorRow, day, some_rows_of, text
from tickerbook.universe.identity.spelling import to_directory
from tickerbook.universe.members.rules import Member, Move
from tickerbook.vendors import fmp
from tickerbook.warehouse.pulls import Pull

PATHS = {"sp500": "sp500-constituent", "nasdaq100": "nasdaq-constituent", "dow30": "dowjones-constituent"}


class MembersAndMoves(NamedTuple):
    members: list[Member]  # Today's.
    moves: list[Move]

    def __str__(self) -> str:
        return f"{len(self.members):,} members and {len(self.moves):,} changes"


def read_members(body: bytes) -> list[Member]:
    return [
        Member(to_directory(text(row["symbol"]), "fmp"), text(row.get("name")), day(row.get("dateFirstAdded")))
        for row in some_rows_of(fmp.in_plan(body), "symbol")
        if text(row["symbol"])
    ]


def read_moves(body: bytes) -> list[Move]:
    return [move for row in some_rows_of(fmp.in_plan(body), "date", "symbol", "removedTicker") for move in _moves(row)]


def _moves(row: VendorRow) -> Iterator[Move]:
    """The two tickers tell what happened. `changeType` and the names are not reliable."""
    on = day(row["date"])
    if on is None:
        raise SourceError(f"{text(row['date'])!r} is not a date")
    symbol, removed = (to_directory(text(row[field]), "fmp") for field in ("symbol", "removedTicker"))
    if removed:
        yield Move(on, "remove", removed, text(row.get("removedSecurity")))
    if symbol and symbol != removed:
        yield Move(on, "add", symbol, text(row.get("addedSecurity")), replaces=removed)


def _parse(pulls: Sequence[Pull], _: Window) -> MembersAndMoves:
    return MembersAndMoves(read_members(pulls[0].body), read_moves(pulls[1].body))


def _source(index_code: str, path: str) -> Source[Window, MembersAndMoves]:
    def request(run: Run, _: Window) -> Iterator[Answer]:
        yield fmp.ask(run, path)
        yield fmp.ask(run, f"historical-{path}")

    return Source(f"fmp_{index_code}", fmp.NAME, request, _parse)


CONSTITUENTS = {index_code: _source(index_code, path) for index_code, path in PATHS.items()}
