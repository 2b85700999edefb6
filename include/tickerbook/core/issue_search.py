"""Finding issues, for the command line and the console."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import psycopg

from tickerbook.warehouse.connection import Connection

KINDS = (
    *(
        "unread",
        "lost_alert",
        "missing_item",
        "broken_publisher",
        "degraded",
        "ambiguous_identity",
        "membership_mismatch",
    ),
    *("held_answer", "replaced_statements", "rate_mismatch", "unknown_column", "unknown_subject"),
    *("new_listing", "rename", "delisting"),
)


@dataclass(frozen=True)
class IssueFilter:
    ids: Sequence[int] = ()
    kind: str | None = None
    table: str | None = None
    opened_before: datetime | None = None
    with_info: bool = False  # Naming a kind or ids finds info issues too.
    with_closed: bool = False


def find_issues(
    conn: Connection, wanted: IssueFilter, limit: int | None = None, *, with_evidence: bool = False
) -> psycopg.Cursor:
    """The matching issues: errors first, then the newest."""
    return conn.execute(
        f"""SELECT issue_id, kind, severity, table_name, security_id, opened_at, closed_at, detail, action
                   {", evidence, resolution, closed_by" if with_evidence else ""}
           FROM ops.issues
           WHERE (cardinality(%(ids)s::bigint[]) = 0 OR issue_id = ANY(%(ids)s))
             AND (%(kind)s::text IS NULL OR kind = %(kind)s)
             AND (%(table)s::text IS NULL OR %(table)s IN (table_name, split_part(table_name, '.', 2)))
             AND opened_at < coalesce(%(opened_before)s::timestamptz, 'infinity')
             AND (%(with_closed)s OR closed_at IS NULL)
             AND (%(with_info)s OR severity <> 'info' OR %(kind)s IS NOT NULL OR issue_id = ANY(%(ids)s))
           ORDER BY array_position(ARRAY['error', 'warning', 'info'], severity), issue_id DESC LIMIT %(limit)s""",
        {**vars(wanted), "ids": list(wanted.ids), "limit": limit},
    )
