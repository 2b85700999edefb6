"""The three indices from public files. Volunteers keep them, so none is the index's own word."""

import tempfile
from collections.abc import Iterator, Sequence
from datetime import date
from functools import partial
from pathlib import Path

import yaml

from tickerbook import clock
from tickerbook.core.run import Run
from tickerbook.core.source import Source, Window
from tickerbook.errors import SourceError, TickerbookError
from tickerbook.transport.messages import Answer, excerpt
from tickerbook.universe.members.file import read_membership
from tickerbook.universe.members.history import MembershipFiles
from tickerbook.universe.members.importing import ImportOptions, checked_history
from tickerbook.universe.members.rules import Move
from tickerbook.universe.members.tables import PUBLIC, IndexHistory
from tickerbook.vendors import github
from tickerbook.warehouse.pulls import Pull

SPELLS = {
    "sp500": "fja05680/sp500/master/sp500_ticker_start_end.csv",
    "dow30": "unliftedq/index-constitution/main/history/dow30.csv",
}
YEARLY = "jmccarrell/n100tickers/main/src/nasdaq_100_ticker_history/n100-ticker-changes-{}.yaml"
FIRST_YEAR = 2015


def _request(index_code: str, run: Run, _: Window) -> Iterator[Answer]:
    if index_code in SPELLS:
        yield github.ask_raw(run, SPELLS[index_code])
        return
    for year in range(FIRST_YEAR, clock.today().year + 1):
        try:
            yield github.ask_raw(run, YEARLY.format(year))
        except SourceError as error:
            if error.status != 404 or year == FIRST_YEAR:
                raise
            return  # A year's file is made when that year has begun.


def _parse(index_code: str, pulls: Sequence[Pull], _: Window) -> IndexHistory:
    files = _spells(pulls[0].body) if index_code in SPELLS else _years(pulls)
    try:
        return checked_history(index_code, PUBLIC, files, ImportOptions(), {})
    except TickerbookError as error:
        raise SourceError(str(error).partition(". ")[0]) from None  # The rest advises someone who imports a file.


def _spells(body: bytes) -> MembershipFiles:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "members.csv")).write_bytes(body)
        try:
            return read_membership([path])
        except TickerbookError as error:
            raise SourceError(f"it is no list of members ({error})") from None


def _years(pulls: Sequence[Pull]) -> MembershipFiles:
    snapshots, moves = {}, []
    for year, pull in enumerate(pulls, FIRST_YEAR):
        try:
            listed = yaml.load(pull.body, yaml.BaseLoader)  # Every value stays text, or the ticker ON would be true.
            snapshots[date(year, 1, 1)] = {ticker.strip(): "" for ticker in listed["tickers_on_Jan_1"]}
            for day, change in (listed.get("changes") or {}).items():
                moves += [Move(date.fromisoformat(day), "add", each.strip()) for each in change.get("union") or ()]
                moves += [
                    Move(date.fromisoformat(day), "remove", each.strip()) for each in change.get("difference") or ()
                ]
        except (yaml.YAMLError, AttributeError, LookupError, TypeError, ValueError, RecursionError):
            raise SourceError(f"expected the members and changes of {year}, got {excerpt(pull.body)}") from None
    return MembershipFiles(snapshots=snapshots, moves=moves)


SOURCES = {
    code: Source(f"public_{code}", github.NAME, partial(_request, code), partial(_parse, code), is_required=False)
    for code in ("sp500", "nasdaq100", "dow30")
}
