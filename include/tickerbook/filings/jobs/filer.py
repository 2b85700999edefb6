"""One filer's figures, worked out from all its answers that stand. Every job lands a filer this way."""

import struct
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import date
from typing import NamedTuple

from tickerbook.core import asks
from tickerbook.core.asking import FAULTS_OF_AN_ITEM
from tickerbook.core.receipts import RowCounts
from tickerbook.errors import PrunedError, SourceError
from tickerbook.filings.rules.facts import Facts, fill_in, why_implausible
from tickerbook.filings.rules.versions import standardise
from tickerbook.filings.sources.company_facts import SOURCE, checksum, cik_of, read_facts, request_of
from tickerbook.filings.tables import awaited, filers
from tickerbook.filings.tables.figures import write_reports, write_statements
from tickerbook.filings.tables.filers import ArchivedAnswer
from tickerbook.filings.tables.vocabulary import Vocabulary
from tickerbook.warehouse import pulls
from tickerbook.warehouse.connection import Connection

LOCK = "filings"
# Each answer repeats the whole history, so only the newest is needed, and the one before it in case that is retracted.
ANSWERS_KEPT = 2


class ReadAnswer(NamedTuple):
    facts: Facts
    checksum: int


class _JoinedAnswers(NamedTuple):
    facts: Facts
    checksum: int | None  # Of the newest answer.
    needed_pull_ids: list[int]  # The answers to keep. The others can be pruned.


@contextmanager
def on_its_own(conn: Connection, cik: str, faults: dict[str, str]) -> Iterator[None]:
    """If one filer cannot land, undo only its part of the landing, add why to `faults`, and ask for it again."""
    try:
        with conn.transaction():
            yield
    except (*FAULTS_OF_AN_ITEM, LookupError, struct.error) as error:
        said = str(error) if isinstance(error, SourceError) else f"its answer cannot be stored: {error}"
        faults[cik] = said.partition("\n")[0].replace("\0", "")
        filers.set_aside_unlanded(conn, cik)
        awaited.add_filers(conn, [cik])
        asks.record(conn, SOURCE, [asks.Result(request_of(cik), "failed", faults[cik])])


def describe_faults(faults: Mapping[str, str]) -> str:
    cik, cause = min(faults.items())
    others = f", and {len(faults) - 1:,} more" if len(faults) > 1 else ""
    return f"{request_of(cik)} did not land: {cause}{others}"


def read_plausible(conn: Connection, request: str, body: bytes) -> Facts:
    """Parse a filer's answer, and refuse one that agrees with too little of the last that landed."""
    facts = read_facts(request, body)
    cik = cik_of(request) or ""
    last_pull_id = filers.newest_kept(conn, cik) if facts.filings else None
    if last_pull_id is not None and (why := why_implausible(facts, _read(conn, cik, last_pull_id).facts)):
        raise SourceError(f"{why}. If those are the wrong ones: tickerbook retract {SOURCE} --ticker {cik}")
    return facts


def land_filer(conn: Connection, vocabulary: Vocabulary, cik: str, read: Mapping[int, ReadAnswer] = {}) -> RowCounts:
    """Join a filer's archived answers, work its figures out from them, and write what has changed.

    `read` has, by pull id, any answer that the caller has already parsed.
    """
    archived = filers.standing_answers(conn, cik)
    newest_pull_id = max((each.pull_id for each in archived), default=0)
    answers = _read_all(conn, cik, archived, read)
    if newest_pull_id in answers and answers[newest_pull_id].facts.absurd:
        awaited.add_filers(conn, [cik])  # The SEC may yet correct the filing that had to be left out.
    joined = _join(answers, archived)
    is_new = not filers.is_stored(conn, cik)
    if is_new and not joined.needed_pull_ids:
        return RowCounts()

    statements = standardise(joined.facts.filings.values())
    counts = write_statements(conn, vocabulary, cik, statements, is_new=is_new)
    write_reports(conn, cik, joined.facts.filings.values(), statements.splits, is_new=is_new)
    filers.store_filer(conn, cik, joined.facts, newest_pull_id, joined.checksum)
    filers.keep_only(conn, cik, joined.needed_pull_ids)
    return counts


def _read_all(
    conn: Connection, cik: str, archived: Sequence[ArchivedAnswer], read: Mapping[int, ReadAnswer]
) -> dict[int, ReadAnswer]:
    answers = {}
    for each in archived:
        with suppress(PrunedError):  # An answer is pruned only if it had no fact that the others lack.
            answers[each.pull_id] = read.get(each.pull_id) or _read(conn, cik, each.pull_id)
    return answers


def _join(answers: Mapping[int, ReadAnswer], archived: Sequence[ArchivedAnswer]) -> _JoinedAnswers:
    """Take the newest answer's facts, and add those that only older answers have.

    The newest is the one with the latest filing, not the last to arrive: the zip can be a day behind the API.
    """
    fetched_on = {each.pull_id: each.day for each in archived}

    def newness(pull_id: int) -> tuple[date, int]:
        # A filing that is dated in the future must not make its answer the newest for good.
        return min(answers[pull_id].facts.last_filed_on, fetched_on[pull_id]), pull_id

    pull_ids = sorted((each for each in answers if answers[each].facts.filings), key=newness, reverse=True)
    if not pull_ids:
        return _JoinedAnswers(Facts("", {}), None, [])
    newest = answers[pull_ids[0]]
    needed = pull_ids[:1]
    for place, pull_id in enumerate(pull_ids[1:], 1):
        has_facts_of_its_own = fill_in(newest.facts, answers[pull_id].facts)
        if has_facts_of_its_own or place < ANSWERS_KEPT:
            needed.append(pull_id)
    return _JoinedAnswers(newest.facts, newest.checksum, needed)


def _read(conn: Connection, cik: str, pull_id: int) -> ReadAnswer:
    return read_body(cik, pulls.load(conn, pull_id).body)


def read_body(cik: str, body: bytes) -> ReadAnswer:
    return ReadAnswer(read_facts(request_of(cik), body), checksum(zlib.crc32(body), len(body)))
