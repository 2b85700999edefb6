"""The warnings that a SQL function raises beside its rows, which a client would otherwise drop."""

from collections.abc import Iterator
from contextlib import contextmanager

from psycopg.errors import Diagnostic

from tickerbook.warehouse.connection import Connection


@contextmanager
def cautions(conn: Connection) -> Iterator[list[str]]:
    """Yields a list, which gains each distinct warning of the statements run inside the block."""
    messages: list[str] = []

    def note(notice: Diagnostic) -> None:
        if notice.severity_nonlocalized == "WARNING" and notice.message_primary not in (None, *messages):
            messages.append(str(notice.message_primary))

    conn.add_notice_handler(note)
    try:
        yield messages
    finally:
        conn.remove_notice_handler(note)
