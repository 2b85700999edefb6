"""Look-up answers on their way from a fetch to a landing, and what is still to be asked."""

import json
from collections.abc import Mapping, Sequence
from datetime import date
from typing import NamedTuple

from tickerbook.transport.messages import Answer
from tickerbook.universe.lookups.rules import Finding, Target
from tickerbook.universe.lookups.source import Lookup
from tickerbook.warehouse import pulls
from tickerbook.warehouse.connection import Connection

_COLUMNS = "source, day, findings, pull_ids"
_STANDS = "NOT pull_ids && ARRAY(TABLE ops.retracted_pulls)"


class AnsweredLookup(NamedTuple):
    source: str
    day: date
    finding: Finding
    pull_ids: list[int]


def keep(
    conn: Connection, table: str, lookup: Lookup, day: date, targets: Sequence[Target], answers: Sequence[Answer]
) -> None:
    """Archive a batch's answers, and queue them for the table's next landing, whichever run makes it."""
    pull_ids = [pulls.archive(conn, lookup.name, answer.request, answer.body) for answer in answers]
    findings = lookup.findings(targets, answers)
    if len(answers) == 1 and pulls.retracted_twin(conn, lookup.name, answers[0].request, answers[0].body):
        findings = [Finding(target.key) for target in targets]
    conn.execute(
        "INSERT INTO universe.pending_findings VALUES (%s, %s, %s, %s, %s, %s)",
        [pull_ids[0], table, lookup.name, day, json.dumps(findings, default=str), pull_ids],
    )


def pending(conn: Connection, table: str) -> list[AnsweredLookup]:
    """What waits for a landing, oldest first."""
    query = f"SELECT {_COLUMNS} FROM universe.pending_findings WHERE table_name = %s AND {_STANDS} ORDER BY pull_id"
    return _answered(conn.execute(query, [table]).fetchall())


def take_pending(conn: Connection, table: str) -> list[AnsweredLookup]:
    rows = conn.execute(
        f"""WITH taken AS (DELETE FROM universe.pending_findings WHERE table_name = %s AND {_STANDS} RETURNING *)
            SELECT {_COLUMNS} FROM taken ORDER BY pull_id""",
        [table],
    )
    return _answered(rows.fetchall())


def note_backlog(conn: Connection, table: str, waiting: Mapping[str, int]) -> None:
    with conn.transaction():
        conn.execute("DELETE FROM universe.lookup_backlog WHERE table_name = %s", [table])
        conn.cursor().executemany(
            """INSERT INTO universe.lookup_backlog VALUES (%s, %s, %s)
               ON CONFLICT (table_name, source) DO UPDATE SET waiting = excluded.waiting""",
            [(table, source, count) for source, count in sorted(waiting.items()) if count],
        )


def _answered(rows: Sequence[tuple[str, date, list[list[object]], list[int]]]) -> list[AnsweredLookup]:
    answered = []
    for source, day, findings, pull_ids in rows:
        for finding in map(Finding._make, findings):
            listed_on = finding.listed_on and date.fromisoformat(str(finding.listed_on))
            answered.append(AnsweredLookup(source, day, finding._replace(listed_on=listed_on), pull_ids))
    return answered
