"""The three indices from public files. Volunteers keep them, so none is the index's own word."""

import logging
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date
from functools import partial
from pathlib import Path

import yaml

from tickerbook import clock
from tickerbook.core.run import Run
from tickerbook.core.source import Source, Window
from tickerbook.errors import AbsentError, SourceError, TickerbookError
from tickerbook.transport.messages import Answer, excerpt
from tickerbook.universe.members.file import read_membership
from tickerbook.universe.members.history import MembershipFiles, from_spells, with_changes
from tickerbook.universe.members.importing import MemberImportOptions, checked_history
from tickerbook.universe.members.rules import MemberSpell, Move
from tickerbook.universe.members.tables import PUBLIC, IndexHistory
from tickerbook.vendors import github
from tickerbook.warehouse.pulls import Pull, refuse_retracted, retracted_twin

SPELLS = {
    "sp500": "fja05680/sp500/master/sp500_ticker_start_end.csv",
    "dow30": "unliftedq/index-constitution/main/history/dow30.csv",
}
# The starts and ends are worked out from these changes, at times months later.
LATER_CHANGES = {"sp500": "fja05680/sp500/master/sp500_changes_since_2019.csv"}
YEARLY = "jmccarrell/n100tickers/main/src/nasdaq_100_ticker_history/n100-ticker-changes-{}.yaml"
FIRST_YEAR = 2015

log = logging.getLogger(__name__)


def _request(index_code: str, run: Run, _: Window) -> Iterator[Answer]:
    if index_code in SPELLS:
        yield (spells := github.ask_raw(run, SPELLS[index_code]))
        if index_code in LATER_CHANGES:
            refuse_retracted(run.conn, _name(index_code), spells.request, spells.body)
            yield from _request_changes(index_code, run)
        return
    for year in range(FIRST_YEAR, clock.today().year + 1):
        try:
            yield github.ask_raw(run, YEARLY.format(year))
        except SourceError as error:
            if error.status != 404 or year == FIRST_YEAR:
                raise
            return  # A year's file is made when that year has begun.


def _request_changes(index_code: str, run: Run) -> Iterator[Answer]:
    """Any other failure than a missing file fails the source, or one bad night would take months of coverage away."""
    with suppress(AbsentError):
        changes = github.ask_raw(run, LATER_CHANGES[index_code])
        if not retracted_twin(run.conn, _name(index_code), changes.request, changes.body):
            yield changes


def _parse(index_code: str, pulls: Sequence[Pull], _: Window) -> IndexHistory:
    files = _read_csv(pulls[0].body) if index_code in SPELLS else _years(pulls)
    if index_code in LATER_CHANGES and len(pulls) > 1 and files.spells:
        files = files._replace(moves=_later_moves(files.spells, pulls[1]))
    try:
        return checked_history(index_code, PUBLIC, files, MemberImportOptions(), {})
    except TickerbookError as error:
        raise SourceError(str(error).partition(". ")[0]) from None  # The rest advises someone who imports a file.


def _later_moves(spells: Sequence[MemberSpell], changes: Pull) -> list[Move]:
    """The changes after the spells' last day. Coverage ends before the first day whose changes do not fit."""
    known, fitting = from_spells(spells, None), list[Move]()
    try:
        later = [move for move in _read_csv(changes.body).moves if move.day > known.last_day]
    except SourceError as error:
        log.warning("%s is left aside: %s", changes.request, error)
        return []
    for day in sorted({move.day for move in later}):
        moves = [move for move in later if move.day <= day]
        if misfits := with_changes(known, moves)[1]:
            log.warning("%s is left aside from %s on: %s", changes.request, day, misfits[0])
            break
        fitting = moves
    return fitting


def _name(index_code: str) -> str:
    return f"public_{index_code}"


def _read_csv(body: bytes) -> MembershipFiles:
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
    code: Source(_name(code), github.NAME, partial(_request, code), partial(_parse, code), is_required=False)
    for code in ("sp500", "nasdaq100", "dow30")
}
