"""Who was in an index on a day."""

from datetime import date, datetime

from tickerbook import clock
from tickerbook.days import Day, Moment, as_day, as_moment
from tickerbook.universe.members.rules import index_named
from tickerbook.warehouse.connection import Connection, Noted, execute_noted
from tickerbook.warehouse.reader import Frame, Reader, as_frame, noted_frame

MEMBERSHIPS = """SELECT index_code, added_on, removed_on, ticker, source FROM universe.memberships
                 WHERE security_id = universe.current_id(%s) ORDER BY index_code, added_on NULLS FIRST, source"""


def members_on(conn: Connection, index_code: str, day: date, known_at: datetime | None = None) -> Noted:
    """The notes say why the list may not be the index's on that day."""
    query = """WITH m AS MATERIALIZED (SELECT * FROM universe.members_on(%(index)s, %(day)s, %(at)s))
               SELECT m.*, issuer, sector, yahoo_ticker, is_main_class
               FROM m LEFT JOIN universe.issuers_on(%(day)s, ARRAY(SELECT security_id FROM m)) USING (security_id)
               ORDER BY m.ticker, m.security_id"""
    return execute_noted(conn, query, {"index": index_named(index_code), "day": day, "at": known_at})


class MembersReads(Reader):
    def members(self, index_code: str, on: Day | None = None, known_at: Moment | None = None) -> Frame:
        """An index's members on a day, or today. One that we cannot identify has a `reason` in place of an id.

        A list that is short, or that is an earlier day's snapshot, comes with a warning. With `known_at`, the list
        that the warehouse would have given then.
        """
        moment = as_moment(known_at) if known_at else None
        day = as_day(on) if on else clock.new_york_day(moment or clock.now())
        return noted_frame(members_on(self.conn, index_code, day, moment))

    def memberships(self, security_id: int) -> Frame:
        """Each spell that a security has had in an index."""
        return as_frame(self.conn.execute(MEMBERSHIPS, [int(security_id)]))
