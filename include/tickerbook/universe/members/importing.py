"""Index membership from a user's files."""

from collections.abc import Mapping
from datetime import date
from typing import NamedTuple

from tickerbook.core.landing import landing
from tickerbook.core.run import Run
from tickerbook.errors import TickerbookError
from tickerbook.universe.members import history as rules
from tickerbook.universe.members.history import FORCE, MembershipFiles, MembershipHistory
from tickerbook.universe.members.rules import ALL_STOCKS, INDEX_SIZES, is_sized_like
from tickerbook.universe.members.tables import (
    IMPORT,
    IndexHistory,
    replace_history,
    standing_histories,
    withdraw_history,
    write_members,
)
from tickerbook.universe.table_names import CONSTITUENTS, LISTED_LOCK


class MemberImportOptions(NamedTuple):
    since: date | None = None
    through: date | None = None
    force: bool = False


def import_members(
    run: Run, index_code: str | None, files: MembershipFiles, options: MemberImportOptions
) -> IndexHistory:
    """Spells and snapshots replace the index's last import. Changes alone are applied to it."""
    with landing(run, LISTED_LOCK) as work:
        imported = {
            stored.index_code: as_history(stored) for stored in standing_histories(run.conn) if stored.source == IMPORT
        }
        stored = checked_history(index_code, IMPORT, files, options, imported)
        replace_history(run.conn, stored)
        work.file_receipt(CONSTITUENTS, write_members(run.conn))
    return stored


def as_history(stored: IndexHistory) -> MembershipHistory:
    return MembershipHistory(stored.spells, stored.first_day, stored.last_day, stored.undated, stored.list_days)


def checked_history(
    index_code: str | None,
    source: str,
    files: MembershipFiles,
    options: MemberImportOptions,
    held: Mapping[str, MembershipHistory],
) -> IndexHistory:
    """What the files say, unless it is incomplete. `held` has what each index has from the same source."""
    history = _history(files, held.get(index_code or ""), options)
    index_code = _index_of(history, index_code)
    if not options.force:
        rules.require_removals(history)
    history = rules.without_short_start(history, index_code)
    if index_code in held and not options.force:
        rules.require_as_full(history, rules.without_short_start(held[index_code], index_code))
    return IndexHistory(
        index_code,
        source,
        history.last_day,
        spells=history.spells,
        since=history.first_day,
        undated=history.undated,
        # The public files mix each day's tickers with later ones.
        list_days=history.list_days if source == IMPORT else (),
    )


def withdraw_import(run: Run, index_code: str) -> None:
    with landing(run, LISTED_LOCK) as work:
        if not withdraw_history(run.conn, index_code, IMPORT):
            raise TickerbookError(f"No file was imported for {index_code}.")
        work.file_receipt(CONSTITUENTS, write_members(run.conn))


def _history(
    files: MembershipFiles, imported: MembershipHistory | None, options: MemberImportOptions
) -> MembershipHistory:
    if files.spells and files.snapshots:
        raise TickerbookError("There are both spells and lists of members, which could disagree. Import one kind.")
    if files.spells:
        history = rules.from_spells(files.spells, options.since)
    elif files.snapshots:
        history = rules.from_snapshots(files.snapshots)
    elif imported:
        history = imported
    else:
        raise TickerbookError(
            "A list of changes does not say who the other members were. Name the index, and import its members on some "
            "day first, or with it: tickerbook members INDEX --import MEMBERS --import CHANGES"
        )
    if files.moves:
        history, misfits = rules.with_changes(history, files.moves)
        if misfits and not options.force:
            more = f"; and {len(misfits) - 3:,} more" if len(misfits) > 3 else ""
            raise TickerbookError(
                f"The changes do not add up to the members: {'; '.join(misfits[:3])}{more}. A rename must be a removal "
                f"and an addition. {FORCE} A change that does not fit is then left out."
            )
    first_day = max(history.first_day, options.since or date.min)
    history = history._replace(first_day=first_day, last_day=options.through or history.last_day)
    if history.last_day < history.first_day:
        raise TickerbookError(f"That would cover no day: it starts on {history.first_day}, after {history.last_day}.")
    return history


def _index_of(history: MembershipHistory, index_code: str | None) -> str:
    members = len(history.members_on(history.last_day))
    if not members:
        raise TickerbookError(
            f"The file has no member on {history.last_day}. Leave a present member's end date empty, or name the day "
            "before with --through."
        )
    sized_like = next((code for code in INDEX_SIZES if is_sized_like(code, members)), None)
    if not (index_code := index_code or sized_like):
        choices = ", ".join(INDEX_SIZES)
        raise TickerbookError(f"The file ends with {members} members, so name its index: {choices}, or your own.")
    if index_code in ALL_STOCKS:
        raise TickerbookError(f"In a panel, {index_code} means all stocks. Give your index another name.")
    if index_code in INDEX_SIZES and sized_like not in (None, index_code):
        raise TickerbookError(
            f"The file ends with {members} members, which is the size of {sized_like}, not {index_code}."
        )
    return index_code
