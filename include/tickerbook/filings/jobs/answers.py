"""Landing the answers that were asked for one by one, and settling the filings that they show."""

from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from datetime import datetime

from tickerbook.core import asks
from tickerbook.core.receipts import RowCounts
from tickerbook.errors import PrunedError
from tickerbook.filings.jobs.filer import land_filer, on_its_own, read_body
from tickerbook.filings.rules.awaited import Awaited
from tickerbook.filings.rules.facts import Facts
from tickerbook.filings.sources.company_facts import SOURCE, request_of
from tickerbook.filings.tables import awaited, filers
from tickerbook.filings.tables.vocabulary import Vocabulary
from tickerbook.warehouse import pulls
from tickerbook.warehouse.connection import Connection
from tickerbook.warehouse.pulls import Pull


def by_filer(rows: Collection[Awaited]) -> dict[str, list[Awaited]]:
    grouped = defaultdict(list)
    for row in rows:
        grouped[row.cik].append(row)
    return dict(grouped)


def land_answers(conn: Connection, vocabulary: Vocabulary, asked_since: datetime) -> tuple[RowCounts, dict[str, str]]:
    """Land each archived answer that has not landed, whichever run asked for it.

    Return the counts of figures, and by CIK why any filer could not land. `asked_since` is when this run began to ask.
    """
    counts = RowCounts()
    faults: dict[str, str] = {}
    settled: list[Awaited] = []
    waiting = by_filer(awaited.unsettled(conn))
    for cik, pull_id in filers.unlanded(conn).items():
        with suppress(PrunedError), on_its_own(conn, cik, faults):
            pull = pulls.load(conn, pull_id)
            answer = read_body(cik, pull.body)
            shown = [row for row in waiting.get(cik, ()) if _is_shown(row, pull, answer.facts, asked_since)]
            counts += land_filer(conn, vocabulary, cik, {pull_id: answer})
            settled += shown
    awaited.settle(conn, settled + _of_filers_without_facts(conn, asked_since))
    return counts, faults


def _is_shown(row: Awaited, pull: Pull, facts: Facts, asked_since: datetime) -> bool:
    """Whether an answer ends the wait for a filing.

    A report must be in it. For an 8-K, or a whole filer, any sound answer will do if this run asked for it.
    """
    if row.must_show:
        return row.is_settled_by(pull.body) and row.accession not in facts.absurd
    return pull.fetched_at >= asked_since and bool(facts.filings) and not facts.absurd


def _of_filers_without_facts(conn: Connection, asked_since: datetime) -> list[Awaited]:
    """The awaited 8-Ks of filers for which the SEC has just answered that it has no statements.

    Many trusts file only 8-Ks. Nothing of theirs will ever land, so one such answer ends the wait.
    """
    last_asks, held = asks.last_asks(conn, SOURCE), filers.checksums(conn)
    found = []
    for row in awaited.unsettled(conn):
        if row.must_show or row.cik in held:
            continue
        ask = last_asks.get(request_of(row.cik))
        if ask and ask.asked_at >= asked_since and ask.outcome != "failed":
            found.append(row)
    return found
