"""One filer's figures, worked out from all its answers that stand. Every job lands a filer this way."""

import struct
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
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
from tickerbook.filings.tables.vocabulary import Vocabulary
from tickerbook.warehouse import pulls
from tickerbook.warehouse.connection import Connection

LOCK = "filings"
# Each answer repeats the whole history, so only the newest is needed, and the one before it in case that is retracted.
ANSWERS_KEPT = 2


class ReadAnswer(NamedTuple):
    facts: Facts
    checksum: int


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
    facts, cik = read_facts(request, body), cik_of(request) or ""
    for pull_id in filers.newest_kept(conn, cik) if facts.filings else ():
        if why := why_implausible(facts, _read(conn, cik, pull_id).facts):
            raise SourceError(f"{why}. If those are the wrong ones: tickerbook retract {SOURCE} --ticker {cik}")
    return facts


def land_filer(conn: Connection, vocabulary: Vocabulary, cik: str, read: Mapping[int, ReadAnswer] = {}) -> RowCounts:
    """`read` has, by pull id, any answer that the caller has already parsed."""
    ranked, standing = [], filers.standing_answers(conn, cik)
    newest_pull_id = max((each.pull_id for each in standing), default=0)
    for pull_id, day in standing:
        with suppress(PrunedError):  # It held nothing of its own.
            answer = read.get(pull_id) or _read(conn, cik, pull_id)
            if answer.facts.absurd and pull_id == newest_pull_id:
                awaited.add_filers(conn, [cik])
            if answer.facts.filings:
                # The zip can be a day older than an answer of the API that came before it.
                ranked.append(((min(answer.facts.last_filed_on, day), pull_id), pull_id, answer))
    ranked.sort(reverse=True)
    is_new = not filers.is_stored(conn, cik)
    if is_new and not ranked:
        return RowCounts()
    facts, newest_checksum = ranked[0][2] if ranked else (Facts("", {}), None)
    needed = [
        pull_id
        for place, (_, pull_id, answer) in enumerate(ranked)
        if (place and fill_in(facts, answer.facts)) or place < ANSWERS_KEPT
    ]
    statements = standardise(facts.filings.values())
    counts = write_statements(conn, vocabulary, cik, statements, is_new=is_new)
    write_reports(conn, cik, facts.filings.values(), statements.splits, is_new=is_new)
    filers.store_filer(conn, cik, facts, newest_pull_id, newest_checksum)
    filers.keep_only(conn, cik, needed)
    return counts


def _read(conn: Connection, cik: str, pull_id: int) -> ReadAnswer:
    return read_body(cik, pulls.load(conn, pull_id).body)


def read_body(cik: str, body: bytes) -> ReadAnswer:
    return ReadAnswer(read_facts(request_of(cik), body), checksum(zlib.crc32(body), len(body)))
