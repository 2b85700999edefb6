"""The listed securities and an index's members as spans of days, for a read of many days at once."""

import re
from collections.abc import Sequence
from datetime import date

from tickerbook.warehouse.connection import Connection, execute_noted
from tickerbook.warehouse.reader import Frame, as_frame


def listed_details(conn: Connection) -> Frame:
    """Each span of a listed security's details, in order."""
    query = """SELECT d.security_id, d.valid_from, coalesce(d.valid_to, '9999-12-31') AS valid_to, d.ticker, d.name,
                      d.exchange, d.kind, d.cik, CASE WHEN d.kind <> 'fund' THEN i.sector END AS sector,
                      d.kind IN ('common', 'adr') AND d.is_when_issued IS NOT TRUE AS is_stock,
                      d.is_spac IS TRUE AS is_spac,
                      (d.security_id, d.valid_from) IN (
                          SELECT security_id, valid_from FROM universe.era_rows WHERE began_by IS NULL) AS began_unseen
               FROM universe.era_details d LEFT JOIN universe.issuers i ON i.cik = d.cik
               WHERE d.security_id IN (SELECT security_id FROM universe.era_rows WHERE space = 'listed')
                 AND d.valid_from < coalesce(d.valid_to, 'infinity')
               ORDER BY d.security_id, d.valid_from"""
    return as_frame(conn.execute(query))


def require_all_observed(conn: Connection, days: Sequence[date]) -> list[str]:
    """Raise for a day on which we cannot say which stocks were listed. The notes say where the list may be short."""
    notes = execute_noted(conn, "SELECT universe.require_observed(day) FROM unnest(%s::date[]) day", [list(days)]).notes
    return _once_each([note for note in notes if "is partial" not in note])  # That one is about ETFs.


def member_spells(conn: Connection, index_code: str, days: Sequence[date]) -> tuple[Frame, list[str], list[str]]:
    """Every source's spells, the source that answers for each day, and notes. A day that none covers is an error."""
    query = "SELECT universe.members_source(%s, day, NULL) FROM unnest(%s::date[]) day"
    sources, notes = execute_noted(conn, query, [index_code, list(days)])
    query = """SELECT coalesce(universe.current_id(security_id), 0) AS security_id, ticker, source,
                      coalesce(added_on, '0001-01-01') AS valid_from, coalesce(removed_on, '9999-12-31') AS valid_to
               FROM universe.member_beliefs WHERE index_code = %s AND known_to IS NULL ORDER BY added_on, ticker"""
    return as_frame(conn.execute(query, [index_code])), [source for (source,) in sources], _once_each(notes)


def last_departures(conn: Connection) -> dict[int, date]:
    """By each security that has ever left, when it last did. One that has not come back has the last date there is."""
    query = """SELECT security_id, CASE WHEN has_left THEN '9999-12-31' ELSE max(d.left_on) END
               FROM universe.departures d JOIN universe.lives USING (security_id) GROUP BY security_id, has_left"""
    return dict(conn.execute(query).fetchall())


def _once_each(notes: list[str]) -> list[str]:
    """Notes that differ only in their days and counts are said once."""
    alike: dict[str, list[str]] = {}
    for note in notes:
        alike.setdefault(re.sub(r"\d+", "", note), []).append(note)
    return [first + f" Other days like it: {len(rest):,}." * bool(rest) for first, *rest in alike.values()]
