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


class Answered(NamedTuple):
    source: str
    day: date
    finding: Finding


def keep(
    conn: Connection, table: str, lookup: Lookup, day: date, targets: Sequence[Target], answers: Sequence[Answer]
) -> None:
    """Archive a batch's answers, and queue them for the table's next landing, whichever run makes it."""
    pull_ids = [pulls.archive(conn, lookup.name, answer.request, answer.body) for answer in answers]
    findings = lookup.findings(targets, answers)
    conn.execute(
        "INSERT INTO universe.pending_findings VALUES (%s, %s, %s, %s, %s)",
        [pull_ids[0], table, lookup.name, day, json.dumps(findings, default=str)],
    )


def pending(conn: Connection, table: str) -> list[Answered]:
    """What waits for a landing, oldest first."""
    query = "SELECT source, day, findings FROM universe.pending_findings WHERE table_name = %s ORDER BY pull_id"
    return _answered(conn.execute(query, [table]).fetchall())


def take_pending(conn: Connection, table: str) -> list[Answered]:
    rows = conn.execute(
        """WITH taken AS (DELETE FROM universe.pending_findings WHERE table_name = %s RETURNING *)
           SELECT source, day, findings FROM taken ORDER BY pull_id""",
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


def _answered(rows: Sequence[tuple[str, date, list[list[object]]]]) -> list[Answered]:
    answered = []
    for source, day, findings in rows:
        for finding in map(Finding._make, findings):
            listed_on = finding.listed_on and date.fromisoformat(str(finding.listed_on))
            answered.append(Answered(source, day, finding._replace(listed_on=listed_on)))
    return answered
