"""Asking the SEC for filers' facts, one by one, and archiving the answers for a landing."""

from collections.abc import Mapping, Sequence
from functools import partial

from tickerbook.core.asking import CANARIES, Asking, ItemReply, Tally, ask_each
from tickerbook.core.run import Run
from tickerbook.errors import AbsentError, SourceError
from tickerbook.filings.jobs.filer import read_plausible
from tickerbook.filings.rules.awaited import Awaited
from tickerbook.filings.sources import company_facts
from tickerbook.filings.sources.company_facts import SOURCE, request_of
from tickerbook.filings.tables import filers
from tickerbook.warehouse import pulls
from tickerbook.warehouse.connection import Connection

# The SEC's throttle can take an hour to wait out, so this leaves time for the filers after it.
SECONDS_FOR_ASKING = 4 * 3600


def ask_filers(run: Run, wanted: Mapping[str, Sequence[Awaited]], *, insists: bool = False) -> Tally:
    """Ask for each filer in `wanted`, which has by CIK the filings that we wait for.

    An answer that lacks one of those is archived, but counts as empty, so that the filer is asked for again. With
    `insists`, even a filer that is resting is asked for.
    """
    asking = Asking[str, bool](
        SOURCE,
        ask=partial(_ask, run),
        read=partial(_read, run.conn, wanted),
        store=partial(_archive, run.conn),
        key=request_of,
        canaries=partial(filers.latest_to_file, run.conn, wanted, CANARIES),
    )
    return ask_each(run, asking, sorted(wanted), SECONDS_FOR_ASKING, insists=insists)


def _ask(run: Run, cik: str) -> bytes:
    """A filer's answer. Where the SEC has none, that is an empty answer, and no failure."""
    try:
        return company_facts.ask(run, request_of(cik)).body
    except AbsentError:
        return b""


def _read(conn: Connection, wanted: Mapping[str, Sequence[Awaited]], cik: str, body: bytes) -> bool | None:
    """Check a filer's answer. Return True if it has all that we wait for, and None if it is to count as empty."""
    facts = read_plausible(conn, request_of(cik), body)
    pulls.refuse_retracted(conn, SOURCE, request_of(cik), body)
    if facts.absurd:
        # The SEC may never correct it, so the filer's other filings must land although the answer counts as failed.
        pulls.archive(conn, SOURCE, request_of(cik), body)
        raise SourceError(min(facts.absurd.values()))
    if not facts.filings and filers.is_stored(conn, cik):
        return None
    has_all = all(row.is_settled_by(body) for row in wanted.get(cik, ()))
    return True if has_all else None


def _archive(conn: Connection, replies: Sequence[ItemReply[str, bool]]) -> None:
    for reply in replies:
        if reply.body:
            pulls.archive(conn, SOURCE, request_of(reply.item), reply.body)
