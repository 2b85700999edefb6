"""The listed securities and an index's members as ranges of days, for a read of many days at once."""

import json
import re
from collections.abc import Sequence
from datetime import date

from tickerbook.warehouse.arrays import as_literal
from tickerbook.warehouse.connection import Connection, execute_noted
from tickerbook.warehouse.reader import Frame, as_frame


def listed_details(conn: Connection, ids: Sequence[int] | None = None) -> Frame:
    """Each period of a listed security's details, in order: of all, or of some and their issuers' other securities."""
    params = {"ids": None if ids is None else as_literal(_with_their_issuers_others(conn, ids))}
    is_wanted = "(%(ids)s::bigint[] IS NULL OR security_id = ANY(%(ids)s::bigint[]))"
    query = f"""SELECT security_id, valid_from, coalesce(valid_to, '9999-12-31') AS valid_to, ticker, name, exchange,
                       kind, cik, kind IN ('common', 'adr') AND is_when_issued IS NOT TRUE AS is_stock,
                       is_spac IS TRUE AS is_spac, (security_id, valid_from) IN (
                           SELECT security_id, valid_from FROM universe.era_rows
                           WHERE began_by IS NULL AND valid_from IS NOT NULL AND {is_wanted}) AS began_unseen
                FROM universe.era_details
                WHERE security_id IN (SELECT security_id FROM universe.era_rows WHERE space = 'listed' AND {is_wanted})
                  AND valid_from < coalesce(valid_to, 'infinity') AND {is_wanted}
                ORDER BY security_id, valid_from"""
    return as_frame(conn.execute(query, params, prepare=False))


def _with_their_issuers_others(conn: Connection, ids: Sequence[int]) -> set[int]:
    query = "SELECT array_agg(DISTINCT cik) FROM universe.era_details WHERE security_id = ANY(%s::bigint[])"
    ((ciks,),) = conn.execute(f"{query} AND cik IS NOT NULL", [as_literal(ids)], prepare=False).fetchall()
    query = """SELECT security_id FROM universe.era_rows WHERE cik = ANY(%(ciks)s::text[])
               UNION SELECT security_id FROM universe.era_rows
               WHERE earlier IS NOT NULL AND jsonb_path_query_array(earlier, '$[*].cik') @> ANY(%(lists)s::jsonb[])"""
    params = {"ciks": ciks or [], "lists": [json.dumps([cik]) for cik in ciks or []]}
    return {*ids, *(found for (found,) in conn.execute(query, params, prepare=False))}


def industry_codes(conn: Connection, ciks: Sequence[str]) -> Frame:
    """Each SIC code and sector that a filer has had, in order, with the day from which we knew it."""
    query = """SELECT cik::bigint, known_from, sic, sector FROM universe.issuer_history WHERE cik = ANY(%s::text[])
               ORDER BY 1, known_from, pull_id"""
    return as_frame(conn.execute(query, [list(ciks)], prepare=False))


def require_all_observed(conn: Connection, days: Sequence[date]) -> list[str]:
    """Raise for a day on which we cannot say which stocks were listed. The notes say where the list may be short."""
    notes = execute_noted(conn, "SELECT universe.require_observed(day) FROM unnest(%s::date[]) day", [list(days)]).notes
    return _once_each([note for note in notes if "is partial" not in note])  # That one is about ETFs.


def member_spells(conn: Connection, index_code: str, days: Sequence[date]) -> tuple[Frame, list[str], list[str]]:
    """Every source's spells, the source that answers for each day, and notes. A day that none covers is an error."""
    query = "SELECT universe.members_source(%s, day, NULL) FROM unnest(%s::date[]) day"
    sources, notes = execute_noted(conn, query, [index_code, list(days)])
    query = """SELECT coalesce(merged_into, security_id, 0) AS security_id, ticker, source,
                      coalesce(added_on, '0001-01-01') AS valid_from, coalesce(removed_on, '9999-12-31') AS valid_to
               FROM universe.member_beliefs LEFT JOIN universe.securities USING (security_id)
               WHERE index_code = %s AND known_to IS NULL ORDER BY added_on, ticker"""
    return as_frame(conn.execute(query, [index_code])), [source for (source,) in sources], _once_each(notes)


def last_departures(conn: Connection, ids: Sequence[int]) -> dict[int, date]:
    """By each of the securities that has ever left, when it last did. One that is not back has the last date."""
    query = """SELECT security_id, CASE WHEN has_left THEN '9999-12-31' ELSE max(d.left_on) END
               FROM universe.departures d,
               LATERAL (SELECT has_left FROM universe.lives WHERE security_id = d.security_id) l
               WHERE security_id = ANY(%s::bigint[]) GROUP BY security_id, has_left"""
    return dict(conn.execute(query, [as_literal(ids)], prepare=False).fetchall())


def _once_each(notes: list[str]) -> list[str]:
    """Notes that differ only in their days and counts are said once."""
    alike: dict[str, list[str]] = {}
    for note in notes:
        alike.setdefault(re.sub(r"\d+", "", note), []).append(note)
    return [f"{first} Other days like it: {len(rest):,}." if rest else first for first, *rest in alike.values()]
