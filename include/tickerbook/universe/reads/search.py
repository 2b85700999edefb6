"""Finding securities by any past or present ticker, name or identifier."""

from typing import Any

import psycopg

from tickerbook.universe.reads.spelling import Spellings
from tickerbook.warehouse.connection import Connection


def search(conn: Connection, text: str, limit: int = 50) -> psycopg.Cursor[Any]:
    """Each match as it last was, with all its tickers. Tickers and identifiers rank above names."""
    text = text.strip()
    literal, others = Spellings(conn).meanings(text)
    return conn.execute(
        """WITH matches AS (
               SELECT security_id, bool_or(is_exact) AS is_exact FROM universe.era_details d, LATERAL (
                   SELECT d.ticker = ANY(%(tickers)s) OR d.cik = lpad(%(text)s, greatest(10, length(%(text)s)), '0')
                       OR upper(%(text)s) IN (d.figi, d.share_class_figi, d.isin, d.cusip, d.series_id, d.class_id)
               ) AS match(is_exact)
               WHERE is_exact OR strpos(lower(d.name), lower(%(text)s)) > 0 OR d.kind <> 'fund' AND d.cik IN (
                   SELECT cik FROM universe.issuers,
                       jsonb_array_elements(former_names || jsonb_build_object('name', name)) was
                   WHERE strpos(lower(was ->> 'name'), lower(%(text)s)) > 0)
               GROUP BY 1
               UNION
               SELECT coalesce(merged_into, security_id), true FROM universe.securities
               WHERE security_id::text = %(text)s)
           SELECT security_id, e.ticker, e.name, e.catalog, e.kind, e.exchange, e.is_active, e.valid_to, e.end_basis,
                  e.is_spac, e.is_when_issued,
                  ARRAY(SELECT DISTINCT ticker FROM universe.eras WHERE security_id = m.security_id) AS tickers
           FROM (SELECT security_id, bool_or(is_exact) AS is_exact FROM matches GROUP BY 1) m
           JOIN LATERAL (SELECT * FROM universe.eras WHERE security_id = m.security_id
                         ORDER BY valid_from DESC NULLS LAST LIMIT 1) e USING (security_id)
           ORDER BY m.is_exact DESC NULLS LAST, e.ticker = ANY(%(tickers)s) DESC, e.is_active DESC, e.ticker
           LIMIT %(limit)s""",
        {"text": text, "tickers": [literal, *others], "limit": limit},
    )
