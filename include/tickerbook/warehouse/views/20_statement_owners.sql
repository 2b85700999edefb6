-- Whose statements they are. This is worked out at each read, so a correction of the catalog takes effect at once.

-- A *fetch* is one answer of Yahoo about one ticker. It belongs to the security that held the ticker on its day. If
-- none did, as when Yahoo still answers for FB after the rename to META, it stays with the security that it was fetched
-- for.
CREATE OR REPLACE VIEW finance.owned_fetches AS
SELECT f.fetch_id, f.ticker, f.listed_ticker, f.day, f.fetched_at, f.security_id AS first_owner,
       e.security_id IS NOT NULL AS is_listed,
       CASE WHEN e.security_id IS NOT NULL THEN e.security_id
            WHEN f.security_id IS NOT NULL THEN universe.current_id(f.security_id) END AS security_id
FROM finance.fetches f
LEFT JOIN universe.eras e ON e.ticker COLLATE "C" = f.listed_ticker AND e.catalog IN ('equity', 'etf')
    AND e.valid_from <= f.day AND f.day < coalesce(e.valid_to, 'infinity');
CALL ops.describe('finance.owned_fetches', 'Internal. Each fetch with the security that held its ticker that day.');

-- A company is named by its security_id ($2) or, where it has none, as abroad, by its ticker ($1). The last condition
-- only narrows the search to fetches that can be the security's, so that it can use an index.
CREATE OR REPLACE FUNCTION finance.fetches_of(ticker text, security_id bigint) RETURNS SETOF finance.owned_fetches
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT * FROM finance.owned_fetches f WHERE $2 IS NULL AND f.ticker = $1 AND f.security_id IS NULL
    UNION ALL
    SELECT * FROM finance.owned_fetches f WHERE $2 IS NOT NULL AND f.security_id = $2 AND (f.first_owner = $2
        OR f.listed_ticker = ANY(ARRAY(SELECT e.ticker FROM universe.eras e WHERE e.security_id = $2)))
$$;
COMMENT ON FUNCTION finance.fetches_of IS 'Internal. A company''s fetches: a security''s, else a ticker''s that have none.';

-- A fetch under a ticker that the security then held goes before one under a ticker that it had given up.
CREATE OR REPLACE FUNCTION finance.last_ticker(security_id bigint, day date) RETURNS text
LANGUAGE sql STABLE STRICT PARALLEL SAFE AS $$
    SELECT f.ticker FROM finance.fetches_of(NULL, $1) f WHERE f.day <= $2
    ORDER BY f.is_listed DESC, f.fetched_at DESC LIMIT 1
$$;
COMMENT ON FUNCTION finance.last_ticker IS 'Internal. The ticker under which a security was last fetched by a day.';

-- A row for each company that had been fetched by the day ($1): its newest fetch under its last ticker. `holding` is
-- each ticker's own newest fetch, so `ticker` is null for a company whose ticker has since been fetched for another.
--
-- The query has no grouping, and takes the ticker straight from a table. So a filter or a join on the ticker reaches
-- the index, and the other companies are never worked out.
CREATE OR REPLACE FUNCTION finance.companies_on(day date) RETURNS TABLE (ticker text, last_ticker text, security_id bigint)
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT holding.ticker, f.ticker, f.security_id FROM finance.owned_fetches f
    LEFT JOIN (SELECT * FROM finance.fetches own WHERE NOT EXISTS (
        SELECT FROM finance.fetches later WHERE later.ticker = own.ticker AND later.day <= $1 AND later.fetched_at > own.fetched_at)
    ) holding USING (fetch_id)
    WHERE f.day <= $1 AND NOT EXISTS (
        SELECT FROM finance.owned_fetches later WHERE later.ticker = f.ticker AND later.day <= $1
           AND (later.fetched_at, later.fetch_id) > (f.fetched_at, f.fetch_id) AND later.security_id IS NOT DISTINCT FROM f.security_id)
      AND (f.security_id IS NULL OR f.ticker = finance.last_ticker(f.security_id, $1))
$$;
COMMENT ON FUNCTION finance.companies_on IS 'Internal. The companies fetched by a day. One whose ticker another has taken has none.';
