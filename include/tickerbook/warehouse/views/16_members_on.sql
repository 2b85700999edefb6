-- The tables of beliefs keep each row that we ever held, from known_from until known_to. A null known_at means now.
CREATE OR REPLACE FUNCTION universe.index_coverage_at(known_at timestamptz) RETURNS SETOF universe.index_coverage
LANGUAGE sql STABLE AS $$
    SELECT index_code, source, first_day, last_day FROM universe.index_coverage_beliefs
    WHERE known_from <= coalesce(known_at, 'infinity') AND (known_to IS NULL OR known_at < known_to)
$$;
COMMENT ON FUNCTION universe.index_coverage_at IS 'Internal. universe.index_coverage as it was at a moment, or with null as it is.';

-- A null added_on means a member since before the source begins, and a null removed_on one that still is.
CREATE OR REPLACE FUNCTION universe.members_held(code text, source text, day date, known_at timestamptz)
RETURNS SETOF universe.member_beliefs LANGUAGE sql STABLE AS $$
    SELECT * FROM universe.member_beliefs m WHERE m.index_code = $1 AND m.source = $2
      AND m.known_from <= coalesce($4, 'infinity') AND (m.known_to IS NULL OR $4 < m.known_to)
      AND coalesce(m.added_on <= $3, true) AND coalesce($3 < m.removed_on, true)
$$;
COMMENT ON FUNCTION universe.members_held IS 'Internal. The spells that one source has on a day, as known at a moment.';

CREATE OR REPLACE FUNCTION universe.members_source(index_code text, day date, known_at timestamptz) RETURNS text
LANGUAGE plpgsql STABLE AS $$
DECLARE
    fewest_share        CONSTANT numeric := 0.98;  -- Of an index's usual size. A list with fewer members is short.
    most_share          CONSTANT numeric := 1.1;   -- A company can be in an index with two classes, so some more are usual.
    fewest_share_of_own CONSTANT numeric := 0.8;   -- For a user's own index, of the size of its latest list.
    smallest_judged     CONSTANT integer := 20;    -- A user's index with fewer members changes its size freely.
    code      text := regexp_replace(lower(index_code), '[^a-z0-9]', '', 'g');
    -- Of the sources that cover the day, the user's own file outranks FMP, and FMP the public files.
    answering text := (SELECT c.source FROM universe.index_coverage_at(known_at) c
                       WHERE c.index_code = code AND day BETWEEN c.first_day AND c.last_day
                       ORDER BY array_position('{import,fmp,public}', c.source) LIMIT 1);
    covered   text := (SELECT string_agg(c.first_day || ' to ' || c.last_day, ' and ' ORDER BY c.first_day)
                       FROM universe.index_coverage_at(known_at) c WHERE c.index_code = code);
    usual_size integer := CASE code WHEN 'sp500' THEN 500 WHEN 'nasdaq100' THEN 100 WHEN 'dow30' THEN 30 END;
    day_size integer;
    latest_size integer;
    snapshots jsonb;
BEGIN
    IF code IS NULL OR day IS NULL THEN
        RETURN NULL;
    ELSIF covered IS NULL AND EXISTS (SELECT FROM universe.index_coverage c WHERE c.index_code = code) THEN
        RAISE 'Nothing was known of % at %. It was first stored at %, New York time.', code,
            to_char(known_at AT TIME ZONE 'America/New_York', 'YYYY-MM-DD HH24:MI'),
            (SELECT to_char(min(b.known_from) AT TIME ZONE 'America/New_York', 'YYYY-MM-DD HH24:MI') FROM universe.index_coverage_beliefs b WHERE b.index_code = code);
    ELSIF covered IS NULL AND usual_size IS NULL THEN
        RAISE 'There is no index %. Choose from: %. To add your own: tickerbook members NAME --import FILE', quote_literal(index_code),
            (SELECT string_agg(known, ', ' ORDER BY known) FROM (
                SELECT c.index_code FROM universe.index_coverage c UNION VALUES ('sp500'), ('nasdaq100'), ('dow30')) k(known));
    ELSIF covered IS NULL THEN
        RAISE 'There is no coverage of %. Run universe_history_build, or universe_changes_build with an FMP Premium key, or: tickerbook members % --import FILE', code, code;
    ELSIF answering IS NULL THEN
        RAISE '% is outside the coverage of %, which runs from %.', day, code, covered;
    END IF;
    -- A member that we could not identify has no id, and is counted by its ticker.
    day_size := (SELECT count(DISTINCT m.security_id) + count(DISTINCT m.ticker) FILTER (WHERE m.security_id IS NULL)
                 FROM universe.members_held(code, answering, day, known_at) m);
    IF day_size NOT BETWEEN usual_size * fewest_share AND usual_size * most_share THEN
        RAISE WARNING 'The source gives % members of % for %, where the index has about %.', day_size, code, day, usual_size;
    ELSIF usual_size IS NULL THEN
        -- A user's own index has no stated size, so the day's list is compared with its latest.
        latest_size := (SELECT count(*) FROM universe.memberships m WHERE m.index_code = code AND m.removed_on IS NULL);
        IF day_size < latest_size * fewest_share_of_own AND (latest_size >= smallest_judged OR day_size = 0) THEN
            RAISE WARNING 'The source gives % members of % for %, where its latest list has %.', day_size, code, day, latest_size;
        END IF;
    END IF;
    -- A source of whole lists notes, as `undated`, the days of each two lists between which it does not date every change.
    snapshots := (SELECT pair FROM universe.index_stories s, jsonb_array_elements(s.told -> 'undated') pair
                  WHERE s.index_code = code AND s.source = answering
                    AND s.recorded_at <= coalesce(known_at, 'infinity') AND (s.superseded_at IS NULL OR known_at < s.superseded_at)
                    AND day > (pair ->> 0)::date AND day < (pair ->> 1)::date);
    IF snapshots IS NOT NULL THEN
        RAISE WARNING 'This is % as listed on %. The next list is of %, and the source does not date every change between.',
            code, snapshots ->> 0, snapshots ->> 1;
    END IF;
    RETURN answering;
END $$;
COMMENT ON FUNCTION universe.members_source IS
    'Internal. The source that answers for an index on a day. It raises where none does, and warns of a list that may be wrong.';

CREATE OR REPLACE FUNCTION universe.members_on(index_code text, day date, known_at timestamptz)
RETURNS TABLE (ticker text, security_id bigint, name text, added_on date, removed_on date, source text, reason text)
LANGUAGE plpgsql STABLE AS $$
DECLARE answering text := universe.members_source(index_code, day, known_at);
BEGIN
    RETURN QUERY
    SELECT DISTINCT ON (1, 2) coalesce(nearest.ticker::text COLLATE "default", m.ticker), m.security_id,
           coalesce(named.name, m.name), m.added_on, m.removed_on, m.source, m.reason
    FROM universe.members_held(regexp_replace(lower(index_code), '[^a-z0-9]', '', 'g'), answering, day, known_at) m
    -- The member's ticker, from its era of the day. One that has just left the exchange takes its last era, and a day
    -- before we looked takes its first.
    LEFT JOIN LATERAL (
        SELECT b.ticker FROM universe.beliefs b WHERE b.security_id = m.security_id
          AND b.known_from <= coalesce(known_at, 'infinity') AND (b.known_to IS NULL OR known_at < b.known_to)
        ORDER BY b.valid_from > day, abs(b.valid_from - day) LIMIT 1
    ) nearest ON true
    -- The member's name on the day, from the era that is chosen in the same way.
    LEFT JOIN LATERAL (
        SELECT coalesce(
            (SELECT was ->> 'name' FROM jsonb_array_elements(e.earlier) was WHERE day < (was ->> 'until')::date LIMIT 1),
            e.name) AS name
        FROM universe.era_rows e WHERE e.security_id = universe.current_id(m.security_id) AND e.valid_from IS NOT NULL
        ORDER BY e.valid_from > day, abs(e.valid_from - day) LIMIT 1
    ) named ON true
    ORDER BY 1, 2, 4;
END $$;
COMMENT ON FUNCTION universe.members_on(text, date, timestamptz) IS 'An index''s members on a day, as the warehouse knew them at a moment.';

CREATE OR REPLACE FUNCTION universe.members_on(index_code text, day date)
RETURNS TABLE (ticker text, security_id bigint, name text, added_on date, removed_on date, source text, reason text)
LANGUAGE sql STABLE STRICT AS 'SELECT * FROM universe.members_on($1, $2, NULL)';
COMMENT ON FUNCTION universe.members_on(text, date) IS
    'An index''s members on a day, with that day''s tickers. One that we cannot identify has a reason in place of an '
    'id. A day outside the index''s coverage is an error. A short list, or a day between two snapshots, raises a warning.';
COMMENT ON COLUMN universe.index_coverage.index_code IS 'sp500, nasdaq100, dow30, or a name of your own.';
COMMENT ON COLUMN universe.memberships.index_code IS 'sp500, nasdaq100, dow30, or a name of your own.';
COMMENT ON COLUMN universe.constituents.index_code IS 'sp500, nasdaq100, dow30, or a name of your own.';
