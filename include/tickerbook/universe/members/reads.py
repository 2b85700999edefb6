"""Who was in an index on a day."""

from __future__ import annotations

import warnings
from datetime import date
from typing import TYPE_CHECKING, NamedTuple

import psycopg

from tickerbook import clock
from tickerbook.days import Day, as_day
from tickerbook.universe.members.rules import index_named
from tickerbook.warehouse.cautions import cautions
from tickerbook.warehouse.connection import Connection, explained
from tickerbook.warehouse.reader import Reader, as_frame

if TYPE_CHECKING:
    import pandas as pd

MEMBERSHIPS = """SELECT index_code, added_on, removed_on, ticker, source FROM universe.memberships
                 WHERE security_id = universe.current_id(%s) ORDER BY index_code, added_on NULLS FIRST, source"""


class Members(NamedTuple):
    cursor: psycopg.Cursor[tuple[object, ...]]
    cautions: list[str]  # Why the list may not be the index's on that day.


def members_on(conn: Connection, index_code: str, day: date) -> Members:
    with explained(), cautions(conn) as messages:
        cursor = conn.execute("SELECT * FROM universe.members_on(%s, %s)", [index_named(index_code), day])
    return Members(cursor, messages)


class MembersReads(Reader):
    def members(self, index_code: str, on: Day | None = None) -> pd.DataFrame:
        """An index's members on a day, or today. One that we cannot identify has a `reason` in place of an id.

        A list that is short, or that is an earlier day's snapshot, comes with a warning.
        """
        members = members_on(self.conn, index_code, as_day(on) if on else clock.today())
        for caution in members.cautions:
            warnings.warn(caution, stacklevel=2)
        return as_frame(members.cursor)

    def memberships(self, security_id: int) -> pd.DataFrame:
        """Each spell that a security has had in an index."""
        return self.frame(MEMBERSHIPS, [int(security_id)])
