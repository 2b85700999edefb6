"""The filers that are loaded, and the archived answers about each."""

from collections.abc import Collection
from datetime import date
from typing import NamedTuple

from tickerbook.core.asking import UNREADABLE
from tickerbook.filings.rules.facts import Facts
from tickerbook.filings.rules.formulas import RULES_MARK
from tickerbook.filings.sources.company_facts import SOURCE, request_of
from tickerbook.warehouse.connection import Connection, scalar

_CIK = "substr(request, 4, 10)"  # A request is named as in CIK0000320193.json.
_IS_WHOLE = "request LIKE '%%.json'"  # An answer that was refused has a remark after that name.


class ArchivedAnswer(NamedTuple):
    pull_id: int
    day: date


def checksums(conn: Connection) -> dict[str, int | None]:
    """For each stored filer, the checksum of its newest answer, by which a build skips the unchanged ones.

    It is None where the filer was worked out under older rules, so that it lands again whatever its answer.
    """
    query = "SELECT cik, CASE WHEN rules_mark = %s THEN checksum END FROM filings.filer_rows"
    return dict(conn.execute(query, [RULES_MARK]).fetchall())


def under_old_rules(conn: Connection) -> list[str]:
    """The filers whose figures were worked out by another release's mapping."""
    query = "SELECT array_agg(cik ORDER BY cik) FROM filings.filer_rows WHERE rules_mark <> %s"
    return scalar(conn, query, [RULES_MARK]) or []


def is_stored(conn: Connection, cik: str) -> bool:
    return bool(scalar(conn, "SELECT true FROM filings.filer_rows WHERE cik = %s", [cik]))


def newest_kept(conn: Connection, cik: str) -> int | None:
    """The pull of the filer's last answer that has landed and is not retracted."""
    query = """SELECT pull_id FROM ops.pulls WHERE (source, request) = (%s, %s) AND is_kept_forever
               AND pull_id NOT IN (TABLE ops.retracted_pulls) ORDER BY pull_id DESC LIMIT 1"""
    pull_id: int | None = scalar(conn, query, [SOURCE, request_of(cik)])
    return pull_id


def store_filer(conn: Connection, cik: str, facts: Facts, last_pull_id: int, checksum: int | None) -> None:
    """Record that a filer has landed, from which answer and under which rules. An empty name keeps the old one."""
    conn.execute(
        """INSERT INTO filings.filer_rows VALUES (%s, %s, %s, %s, %s, %s)
           ON CONFLICT (cik) DO UPDATE SET (name, last_filed_on, pull_id, checksum, rules_mark) = (
               coalesce(nullif(excluded.name, ''), filer_rows.name), excluded.last_filed_on,
               greatest(excluded.pull_id, filer_rows.pull_id), excluded.checksum, excluded.rules_mark)""",
        [cik, facts.name, facts.last_filed_on if facts.filings else None, last_pull_id, checksum, RULES_MARK],
    )


def standing_answers(conn: Connection, cik: str) -> list[ArchivedAnswer]:
    """The filer's archived answers that are not retracted, with equal ones given once.

    Retracting one pull withdraws every pull with the same bytes.
    """
    rows = conn.execute(
        """SELECT max(pull_id), max(day) FROM ops.pulls
           WHERE (source, request) = (%s, %s) AND sha256 IS NOT NULL
           GROUP BY sha256 HAVING NOT bool_or(pull_id IN (TABLE ops.retracted_pulls))""",
        [SOURCE, request_of(cik)],
    )
    return [ArchivedAnswer(*row) for row in rows]


def keep_only(conn: Connection, cik: str, pull_ids: list[int]) -> None:
    """Keep these answers of a filer for good, and leave its others to be pruned.

    Retracted answers stay as they are, since undoing a retraction needs them.
    """
    conn.execute(
        """UPDATE ops.pulls SET is_kept_forever = NOT is_kept_forever
           WHERE (source, request) = (%s, %s) AND sha256 IS NOT NULL AND is_kept_forever <> (pull_id = ANY(%s))
             AND pull_id NOT IN (TABLE ops.retracted_pulls)""",
        [SOURCE, request_of(cik), pull_ids],
    )


def with_retracted_answers(conn: Connection) -> set[str]:
    """The CIKs of the filers that have a retracted answer."""
    query = f"SELECT {_CIK} FROM ops.pulls WHERE source = %s AND pull_id IN (TABLE ops.retracted_pulls)"
    return {cik for (cik,) in conn.execute(query, [SOURCE])}


def unlanded(conn: Connection) -> dict[str, int]:
    """The filers that have an archived answer newer than their last landing, each with its newest pull."""
    query = f"""SELECT {_CIK}, max(p.pull_id) FROM ops.pulls p LEFT JOIN filings.filer_rows f ON f.cik = {_CIK}
                WHERE source = %s AND sha256 IS NOT NULL AND {_IS_WHOLE} AND p.pull_id > coalesce(f.pull_id, 0)
                  AND p.pull_id NOT IN (TABLE ops.retracted_pulls) GROUP BY 1 ORDER BY 1"""
    return dict(conn.execute(query, [SOURCE]).fetchall())


def set_aside_unlanded(conn: Connection, cik: str) -> None:
    """Mark the filer's answers since its last landing as unreadable, so that they cannot spoil the next one."""
    conn.execute(
        """UPDATE ops.pulls SET request = request || %s WHERE (source, request) = (%s, %s)
             AND pull_id > coalesce((SELECT pull_id FROM filings.filer_rows WHERE cik = %s), 0)
             AND pull_id NOT IN (TABLE ops.retracted_pulls)""",
        [UNREADABLE, SOURCE, request_of(cik), cik],
    )


def latest_to_file(conn: Connection, other_than: Collection[str], most: int) -> list[str]:
    """Some filers that have filed lately. The SEC must have their facts, so they serve as canaries."""
    query = """SELECT cik FROM filings.filer_rows WHERE last_filed_on IS NOT NULL AND cik <> ALL(%s)
               ORDER BY last_filed_on DESC, cik LIMIT %s"""
    return [cik for (cik,) in conn.execute(query, [list(other_than), most])]


def ciks_of_pulls(conn: Connection, pull_ids: list[int]) -> list[str]:
    return scalar(conn, f"SELECT array_agg(DISTINCT {_CIK}) FROM ops.pulls WHERE pull_id = ANY(%s)", [pull_ids]) or []
