"""What each answer said of a filer. `universe.issuers` has each filer's newest answer that is not retracted."""

import logging
from collections.abc import Sequence
from datetime import date, datetime

from psycopg.rows import class_row
from psycopg.types.json import Jsonb

from tickerbook import clock
from tickerbook.core import asks
from tickerbook.core.asking import UNREADABLE
from tickerbook.core.asks import Result
from tickerbook.core.receipts import RowCounts
from tickerbook.edgar_days import CLOSES_AT
from tickerbook.errors import SourceError
from tickerbook.progress import Progress
from tickerbook.trading_days import DAY
from tickerbook.universe.issuers.filing_rows import add_filings
from tickerbook.universe.issuers.submissions import NAME, FilerAnswer, Issuer, path_of, read_answer
from tickerbook.warehouse import pulls
from tickerbook.warehouse.connection import Connection, copy_rows, scalar
from tickerbook.warehouse.pulls import Pull

BATCH = 500
_FIELDS = ", ".join(Issuer._fields)
_ANSWER_COLUMNS = (*Issuer._fields, "read_on", "pull_id", "filings_from", "filings_until", "last_filed_on")

log = logging.getLogger(__name__)


def days_read(conn: Connection) -> dict[str, date]:
    """By CIK."""
    return dict(conn.execute("SELECT cik, read_on FROM universe.issuers").fetchall())


def unlanded(conn: Connection) -> list[tuple[int, str]]:
    """The pull and request of each answer that waits to land, oldest first. An empty one says nothing."""
    query = """SELECT pull_id, request FROM ops.pulls p
               WHERE source = %s AND sha256 <> sha256('') AND request NOT LIKE %s
                 AND pull_id NOT IN (TABLE ops.retracted_pulls)
                 AND NOT EXISTS (SELECT FROM universe.issuer_answers WHERE pull_id = p.pull_id) ORDER BY pull_id"""
    return conn.execute(query, [NAME, f"%{UNREADABLE}"]).fetchall()


def write_issuers(conn: Connection) -> RowCounts:
    """Land the answers that wait, and bring `universe.issuers` into line with those that stand."""
    waiting, new_filings = [pull_id for pull_id, _ in unlanded(conn)], 0
    for start in Progress("batches of issuers").through(range(0, len(waiting), BATCH)):
        answers = _read(conn, waiting[start : start + BATCH])
        copy_rows(conn, "universe.issuer_answers", _ANSWER_COLUMNS, (_answer_row(*each) for each in answers))
        new_filings += add_filings(conn, answers)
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
    return RowCounts(len(after.keys() - before.keys()), len(changed) + new_filings, len(before.keys() - after.keys()))


def read_filers_again(conn: Connection, pull_ids: Sequence[int]) -> None:
    """After these pulls are retracted or restored, work their filers' filings out from the answers that stand."""
    query = "SELECT array_agg(DISTINCT cik) FROM universe.issuer_answers WHERE pull_id = ANY(%s)"
    ciks = scalar(conn, query, [list(pull_ids)]) or []
    conn.execute("DELETE FROM universe.issuer_filing_rows WHERE cik = ANY(%s)", [ciks])
    # A pruned answer had no news only beside the others, so it can no longer vouch for its days.
    conn.execute(
        """UPDATE universe.issuer_answers a SET filings_from = NULL, filings_until = NULL FROM ops.pulls p
           WHERE p.pull_id = a.pull_id AND cik = ANY(%s) AND sha256 IS NULL""",
        [ciks],
    )
    query = """SELECT array_agg(pull_id ORDER BY pull_id) FROM universe.issuer_answers
               WHERE cik = ANY(%s) AND filings_until IS NOT NULL AND pull_id NOT IN (TABLE ops.retracted_pulls)"""
    standing = scalar(conn, query, [ciks]) or []
    for start in range(0, len(standing), BATCH):
        add_filings(conn, _read(conn, standing[start : start + BATCH]))
    # What the index said of these filers then may be forgotten, so the next run asks for each.
    asks.record(conn, NAME, [Result(path_of(cik), "failed", "an answer was retracted or restored") for cik in ciks])


def _read(conn: Connection, pull_ids: Sequence[int]) -> list[tuple[Pull, FilerAnswer]]:
    answers = []
    for pull in pulls.load_many(conn, pull_ids):
        try:
            answers.append((pull, read_answer(pull.request, pull.body)))
        except SourceError as error:
            _set_aside(conn, pull.pull_id, pull.request, error)
    return answers


def _answer_row(pull: Pull, answer: FilerAnswer) -> list[object]:
    has_day_ended = pull.fetched_at >= datetime.combine(pull.day, CLOSES_AT, clock.NEW_YORK)
    until = pull.day if has_day_ended else pull.day - DAY
    row = answer.issuer._asdict() | {
        "former_names": Jsonb(answer.issuer.former_names),
        "read_on": pull.day,
        "pull_id": pull.pull_id,
        "filings_from": answer.complete_from and min(answer.complete_from, until),
        "filings_until": until,
        "last_filed_on": answer.last_filed_on,
    }
    return [row[column] for column in _ANSWER_COLUMNS]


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
