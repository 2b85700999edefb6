"""Finding issues, for the command line and the console."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import psycopg

from tickerbook.warehouse.connection import Connection, scalar

_ERRORS = ("unread", "lost_alert", "missing_item", "broken_publisher")
_WARNINGS = (
    *("degraded", "held_answer", "doubtful_prices", "retracted_import", "replaced_statements", "ambiguous_identity"),
    *("membership_mismatch", "rate_mismatch", "unknown_column", "unknown_subject"),
)
KINDS = (*_ERRORS, *_WARNINGS, "new_listing", "rename", "delisting")


@dataclass(frozen=True)
class IssueFilter:
    ids: Sequence[int] = ()
    kind: str | None = None
    table: str | None = None
    opened_before: datetime | None = None
    with_info: bool = False  # Naming a kind or ids finds info issues too.
    with_closed: bool = False
    never_info: bool = False  # Info issues stay out even where their kind is named.


_MATCHES = """(cardinality(%(ids)s::bigint[]) = 0 OR issue_id = ANY(%(ids)s))
    AND (%(kind)s::text IS NULL OR kind = %(kind)s)
    AND (%(table)s::text IS NULL OR %(table)s IN (table_name, split_part(table_name, '.', 2)))
    AND opened_at < coalesce(%(opened_before)s::timestamptz, 'infinity')
    AND (%(with_closed)s OR closed_at IS NULL)
    AND NOT (%(never_info)s AND severity = 'info')
    AND (%(with_info)s OR severity <> 'info' OR %(kind)s IS NOT NULL OR issue_id = ANY(%(ids)s))"""


def find_issues(
    conn: Connection, wanted: IssueFilter, limit: int | None = None, offset: int = 0, *, in_full: bool = False
) -> psycopg.Cursor:
    """The matching issues: errors first, then the newest. `in_full` adds evidence, closings and the `total`."""
    return conn.execute(
        f"""SELECT issue_id, kind, severity, table_name, security_id, opened_at, closed_at, detail, action
                   {", evidence, resolution, closed_by, count(*) OVER () AS total" if in_full else ""}
           FROM ops.issues WHERE {_MATCHES}
           ORDER BY array_position(ARRAY['error', 'warning', 'info'], severity), issue_id DESC
           LIMIT %(limit)s OFFSET %(offset)s""",
        {**vars(wanted), "ids": list(wanted.ids), "limit": limit, "offset": offset},
    )


def open_ids(conn: Connection, wanted: IssueFilter) -> list[int]:
    """The ids of the matching issues that are open."""
    query = f"SELECT array_agg(issue_id ORDER BY issue_id) FROM ops.issues WHERE closed_at IS NULL AND {_MATCHES}"
    return scalar(conn, query, {**vars(wanted), "ids": list(wanted.ids)}) or []
