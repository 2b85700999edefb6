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

CREATE OR REPLACE FUNCTION universe.resolve(ticker text, day date, known_at timestamptz DEFAULT NULL) RETURNS bigint
LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
DECLARE
    typed text COLLATE "C" := regexp_replace(btrim(ticker), '(?<=.)(\.US| +U[SNWQRAPFD])( Equity)?$', '', 'i');
    meant text[] := ARRAY[upper(typed)];
BEGIN
    IF typed !~ '^[A-Z]+$' THEN
        -- Only a CQS symbol mixes cases on purpose (ABRpD), so an exact match on one comes first.
        meant := coalesce(
            (SELECT array_agg(s.ticker) FROM universe.spellings s WHERE s.spelling = typed AND typed ~ '[a-z]'),
            meant || ARRAY(SELECT s.ticker FROM universe.spellings s WHERE s.spelling = upper(typed)));
    END IF;
    -- BRKB is BRK.B, unless it was ever a ticker itself.
    IF upper(typed) ~ '^[A-Z]+[ABC]$' AND meant = ARRAY[upper(typed)] THEN
        IF NOT EXISTS (SELECT FROM universe.beliefs b WHERE b.ticker = upper(typed) AND b.space = 'listed'
                       AND CASE WHEN known_at IS NULL THEN b.known_to IS NULL
                                ELSE b.known_from <= known_at AND (known_at < b.known_to OR b.known_to IS NULL) END) THEN
            meant := ARRAY[upper(left(typed, -1) || '.' || right(typed, 1))];
        END IF;
    END IF;
    RETURN (
        SELECT coalesce(min(b.security_id) FILTER (WHERE b.ticker = upper(typed)),
                        CASE WHEN min(b.security_id) = max(b.security_id) THEN min(b.security_id) END)
        FROM universe.beliefs b
        WHERE b.ticker = ANY(meant) AND b.space = 'listed' AND b.valid_from <= day AND (day < b.valid_to OR b.valid_to IS NULL)
          AND CASE WHEN known_at IS NULL THEN b.known_to IS NULL
                   ELSE b.known_from <= known_at AND (known_at < b.known_to OR b.known_to IS NULL) END
          AND (b.valid_to IS NOT NULL OR EXISTS (SELECT FROM universe.known_days o
                      WHERE o.source = 'nasdaq_directory' AND o.day >= resolve.day - 14
                        AND CASE WHEN known_at IS NULL THEN o.known_to = 'infinity'
                                 ELSE o.known_from <= known_at AND known_at < o.known_to END)));
END $$;
COMMENT ON FUNCTION universe.resolve IS
    'The id of the listed security that held a ticker on a day, in any vendor''s spelling. Null where it was vacant, '
    'where the spelling means two securities, or more than 14 days after the last directory. With known_at, the answer '
    'that the warehouse gave at that time.';
