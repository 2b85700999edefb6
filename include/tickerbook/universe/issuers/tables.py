"""What each answer said of a filer. `universe.issuers` has each filer's newest answer that is not retracted."""

import logging
from datetime import date

from psycopg.rows import class_row
from psycopg.types.json import Jsonb

from tickerbook.core import asks
from tickerbook.core.asking import FAULTS_OF_AN_ITEM, UNREADABLE
from tickerbook.core.asks import Result
from tickerbook.core.progress import Progress
from tickerbook.core.receipts import Counts
from tickerbook.universe.issuers.submissions import NAME, Issuer, path_of, read_issuer
from tickerbook.warehouse import pulls
from tickerbook.warehouse.connection import Connection

_FIELDS = ", ".join(Issuer._fields)

log = logging.getLogger(__name__)


def days_read(conn: Connection) -> dict[str, date]:
    """By request."""
    return {path_of(cik): day for cik, day in conn.execute("SELECT cik, read_on FROM universe.issuers")}


def unlanded(conn: Connection) -> list[tuple[int, str]]:
    """The pull and request of each answer that waits to land, oldest first. An empty one says nothing."""
    query = """SELECT pull_id, request FROM ops.pulls p
               WHERE source = %s AND sha256 <> sha256('') AND request NOT LIKE %s
                 AND pull_id NOT IN (TABLE ops.retracted_pulls)
                 AND NOT EXISTS (SELECT FROM universe.issuer_answers WHERE pull_id = p.pull_id) ORDER BY pull_id"""
    return conn.execute(query, [NAME, f"%{UNREADABLE}"]).fetchall()


def write_issuers(conn: Connection) -> Counts:
    """Land the answers that wait, and bring `universe.issuers` into line with those that stand."""
    for pull_id, path in Progress("issuers").through(unlanded(conn)):
        try:
            with conn.transaction():
                _add_answer(conn, pulls.load(conn, pull_id))
        except FAULTS_OF_AN_ITEM as error:
            _set_aside(conn, pull_id, path, error)
    before = _issuers(conn)
    newest = """SELECT max(pull_id) FROM universe.issuer_answers
                WHERE pull_id NOT IN (TABLE ops.retracted_pulls) GROUP BY cik"""
    conn.execute(f"DELETE FROM universe.issuers WHERE pull_id NOT IN ({newest})")
    conn.execute(
        f"""INSERT INTO universe.issuers ({_FIELDS}, read_on, pull_id)
            SELECT {_FIELDS}, read_on, pull_id FROM universe.issuer_answers
            WHERE pull_id IN ({newest} EXCEPT SELECT pull_id FROM universe.issuers)"""
    )
    after = _issuers(conn)
    changed = {cik for cik in before.keys() & after.keys() if before[cik] != after[cik]}
    _keep_news(conn, changed)
    return Counts(len(after.keys() - before.keys()), len(changed), len(before.keys() - after.keys()))


def _add_answer(conn: Connection, pull: pulls.Pull) -> None:
    issuer = read_issuer(pull.request, pull.body)
    conn.execute(
        f"""INSERT INTO universe.issuer_answers ({_FIELDS}, read_on, pull_id)
            VALUES ({", ".join(f"%({name})s" for name in Issuer._fields)}, %(day)s, %(pull_id)s)""",
        issuer._asdict() | {"former_names": Jsonb(issuer.former_names), "day": pull.day, "pull_id": pull.pull_id},
    )


def _set_aside(conn: Connection, pull_id: int, path: str, error: Exception) -> None:
    """The answer never lands, and its filer is asked for again."""
    cause = "its answer cannot be stored: " + str(error).partition("\n")[0]
    log.warning("%s: %s", path, cause)
    conn.execute("UPDATE ops.pulls SET request = request || %s WHERE pull_id = %s", [UNREADABLE, pull_id])
    asks.record(conn, NAME, [Result(path, "failed", cause)])


def _issuers(conn: Connection) -> dict[str, Issuer]:
    rows = conn.cursor(row_factory=class_row(Issuer)).execute(f"SELECT {_FIELDS} FROM universe.issuers")
    return {issuer.cik: issuer for issuer in rows}


def _keep_news(conn: Connection, changed: set[str]) -> None:
    """Spare from pruning each answer that began a row of the history, or changed anything else."""
    query = """SELECT pull_id FROM ops.pulls WHERE NOT is_kept_forever AND pull_id IN (
                   SELECT pull_id FROM universe.issuer_history
                   UNION SELECT pull_id FROM universe.issuers WHERE cik = ANY(%s))"""
    pulls.keep(conn, *(pull_id for (pull_id,) in conn.execute(query, [list(changed)]).fetchall()))
