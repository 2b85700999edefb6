CREATE OR REPLACE FUNCTION universe.current_id(security_id bigint) RETURNS bigint
LANGUAGE sql STABLE STRICT PARALLEL SAFE
RETURN (SELECT coalesce(s.merged_into, s.security_id) FROM universe.securities s WHERE s.security_id = $1);
COMMENT ON FUNCTION universe.current_id IS 'The id that a stored id leads to: itself, unless it was retired.';

CREATE OR REPLACE FUNCTION universe.last_observed(known_at timestamptz DEFAULT NULL) RETURNS date
LANGUAGE sql STABLE PARALLEL SAFE
RETURN (SELECT max(day) FROM universe.known_days WHERE source = 'nasdaq_directory'
        AND CASE WHEN known_at IS NULL THEN known_to = 'infinity' ELSE known_from <= known_at AND known_at < known_to END);
COMMENT ON FUNCTION universe.last_observed IS
    'The day of the last directory, which is the day that is_active speaks of. With known_at, the last one known then.';

-- Drops what vendors add for the US market, as in AAPL.US, AAPL UW and AAPL US Equity, and puts the rest in capitals.
CREATE OR REPLACE FUNCTION universe.tidied(ticker text) RETURNS text LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE AS $$
DECLARE typed text COLLATE "C" := regexp_replace(btrim(ticker), '(?<=.)(\.US| +U[SNWQRAPFD])( Equity)?$', '', 'i');
BEGIN
    -- Only the exchanges' own spelling mixes cases on purpose, as in ABRpD. A known spelling of that sort is kept.
    IF typed NOT IN (upper(typed), lower(typed)) THEN
        RETURN coalesce((SELECT spelling FROM universe.spellings WHERE spelling = typed LIMIT 1), upper(typed));
    END IF;
    RETURN upper(typed);
END $$;
COMMENT ON FUNCTION universe.tidied IS 'Internal. A ticker as typed, without its market''s suffix and in capitals.';

CREATE OR REPLACE FUNCTION universe.tidy(ticker text) RETURNS text LANGUAGE sql STABLE PARALLEL SAFE
RETURN CASE WHEN ticker COLLATE "C" = upper(ticker COLLATE "C") AND ticker NOT LIKE '% %' AND ticker NOT LIKE '%.US' THEN ticker
            ELSE universe.tidied(ticker) END;
COMMENT ON FUNCTION universe.tidy IS 'Internal. universe.tidied, without the cost of a call where it would change nothing.';

-- universe.beliefs has every era that we ever held, from known_from until known_to. With no known_at, the present ones
-- count. Without plan_cache_mode, PostgreSQL would plan these queries at each call, which takes far longer than they do.
CREATE OR REPLACE FUNCTION universe.resolve(ticker text, day date, known_at timestamptz DEFAULT NULL) RETURNS bigint
LANGUAGE plpgsql STABLE PARALLEL SAFE SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    typed text COLLATE "C" := universe.tidy(ticker);
    meant text[] := ARRAY[typed];  -- The tickers that it may stand for, as the directory spells them.
BEGIN
    -- A ticker with a separator may be any vendor's spelling, as BRK-B is of BRK.B.
    IF typed !~ '^[A-Z]+$' THEN
        meant := meant || ARRAY(SELECT s.ticker FROM universe.spellings s WHERE s.spelling = typed);
    -- A last letter of A, B or C may be a class: BRKB means BRK.B, unless BRKB was ever a ticker itself.
    ELSIF typed ~ '.[ABC]$' THEN
        IF NOT EXISTS (SELECT FROM universe.beliefs b WHERE b.ticker = typed AND b.space = 'listed'
                       AND CASE WHEN known_at IS NULL THEN b.known_to IS NULL
                                ELSE b.known_from <= known_at AND (known_at < b.known_to OR b.known_to IS NULL) END) THEN
            meant := ARRAY[left(typed, -1) || '.' || right(typed, 1)];
        END IF;
    END IF;
    RETURN (
        -- A ticker that is spelt exactly as typed wins. Otherwise all that it may stand for must be one security.
        SELECT coalesce(min(b.security_id) FILTER (WHERE b.ticker = typed),
                        CASE WHEN min(b.security_id) = max(b.security_id) THEN min(b.security_id) END)
        FROM universe.beliefs b
        WHERE b.ticker = ANY(meant) AND b.space = 'listed' AND b.valid_from <= day AND (day < b.valid_to OR b.valid_to IS NULL)
          AND CASE WHEN known_at IS NULL THEN b.known_to IS NULL
                   ELSE b.known_from <= known_at AND (known_at < b.known_to OR b.known_to IS NULL) END
          -- An era that has not ended answers for only 14 days after the last directory.
          AND (b.valid_to IS NOT NULL OR EXISTS (SELECT FROM universe.known_days o
                      WHERE o.source = 'nasdaq_directory' AND o.day >= resolve.day - 14
                        AND CASE WHEN known_at IS NULL THEN o.known_to = 'infinity'
                                 ELSE o.known_from <= known_at AND known_at < o.known_to END)));
END $$;
COMMENT ON FUNCTION universe.resolve IS
    'The id of the listed security that held a ticker on a day, in any vendor''s spelling. Null where it was vacant, '
    'where the spelling means two securities, or more than 14 days after the last directory. With known_at, the answer '
    'that the warehouse gave at that time. For many rows, universe.holder is much faster.';

-- The rules of universe.resolve, worked out for all spellings at once. `since` has the days on which a spelling's
-- holder changed, in order, and `holders` has the id from each of those days, or null while it was vacant.
CREATE OR REPLACE VIEW universe.spelling_timelines AS
WITH eras AS NOT MATERIALIZED (
    -- An era that has not ended answers for 14 days after the last directory, so its range ends before the 15th.
    SELECT ticker, security_id, daterange(valid_from, coalesce(valid_to, greatest(valid_from, (SELECT universe.last_observed() + 15)))) AS days
    FROM universe.era_rows WHERE space = 'listed' AND valid_from IS NOT NULL),
other_spellings AS NOT MATERIALIZED (
    -- The vendors' spellings of each ticker, and BRKB for BRK.B unless BRKB was ever a ticker itself.
    SELECT spelling, security_id, range_agg(days) AS days FROM eras JOIN (
        SELECT spelling, ticker FROM universe.spellings
        UNION ALL
        SELECT replace(ticker, '.', ''), ticker FROM eras dotted WHERE ticker ~ '^[A-Z]+\.[ABC]$'
          AND NOT EXISTS (SELECT FROM eras WHERE ticker = replace(dotted.ticker, '.', ''))) spelt USING (ticker)
    GROUP BY 1, 2),
held_days (spelling, security_id, days) AS (
    TABLE eras
    UNION ALL
    -- A vendor's spelling loses the days on which a real ticker is spelt so, or on which it could mean two securities.
    SELECT o.spelling, o.security_id, unnest(o.days - coalesce(range_agg(e.days), '{}') - coalesce(range_agg(rival.days), '{}'))
    FROM other_spellings o LEFT JOIN eras e ON e.ticker = o.spelling
    LEFT JOIN other_spellings rival ON rival.spelling = o.spelling AND rival.security_id <> o.security_id
    GROUP BY o.spelling, o.security_id, o.days)
SELECT spelling, array_agg(since ORDER BY since, holder NULLS FIRST) AS since, array_agg(holder ORDER BY since, holder NULLS FIRST) AS holders
FROM held_days, LATERAL (VALUES (lower(days), security_id), (upper(days), NULL)) AS changes (since, holder)
WHERE NOT isempty(days) GROUP BY spelling;
CALL ops.describe('universe.spelling_timelines', 'Internal. For each spelling, the days on which its holder changed, and who then held it.');

-- PostgreSQL inlines a function that returns rows, and so turns a million calls into one hash join.
-- width_bucket gives the position of the last change until the day.
CREATE OR REPLACE FUNCTION universe.holder(ticker text, day date) RETURNS TABLE (security_id bigint)
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT holders[width_bucket($2, since)] FROM universe.spelling_timelines WHERE spelling = universe.tidy($1) COLLATE "C"
$$;
COMMENT ON FUNCTION universe.holder IS
    'universe.resolve as a join, for many pairs at once: FROM trades LEFT JOIN universe.holder(ticker, day) ON true.';
