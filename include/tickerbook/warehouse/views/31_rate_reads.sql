CREATE OR REPLACE FUNCTION rates.observations_at(as_of timestamptz DEFAULT NULL, published_as_of timestamptz DEFAULT NULL)
RETURNS SETOF rates.versions LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT * FROM rates.versions v
    WHERE v.recorded_at <= coalesce(as_of, 'infinity') AND v.published_at <= coalesce(published_as_of, 'infinity')
      AND NOT EXISTS (
          SELECT FROM rates.points later
          WHERE (later.series_id, later.business_date) = (v.series_id, v.business_date) AND later.version > v.version
            AND later.recorded_at <= coalesce(as_of, 'infinity')
            AND later.published_at <= coalesce(published_as_of, 'infinity'))
$$;
COMMENT ON FUNCTION rates.observations_at IS
    'rates.observations as recorded here at one moment, as published at one moment, or both.';

CREATE OR REPLACE FUNCTION rates.series(
    subject text, first_day date DEFAULT NULL, last_day date DEFAULT NULL,
    tenor text DEFAULT NULL, kind text DEFAULT NULL, dataset text DEFAULT NULL,
    as_of timestamptz DEFAULT NULL, published_as_of timestamptz DEFAULT NULL, side_by_side boolean DEFAULT false)
RETURNS SETOF rates.versions LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT DISTINCT ON (v.business_date, v.kind, v.tenor_days, v.tenor, v.convention,
                        CASE WHEN side_by_side THEN v.priority END, CASE WHEN side_by_side THEN v.series_id END) v.*
    FROM rates.observations_at(as_of, published_as_of) v
    WHERE v.subject = upper($1) AND v.business_date BETWEEN coalesce($2, '-infinity') AND coalesce($3, 'infinity')
      AND ($4 IS NULL OR v.tenor = upper($4)) AND ($5 IS NULL OR v.kind = $5) AND ($6 IS NULL OR v.dataset = $6)
    ORDER BY v.business_date, v.kind, v.tenor_days, v.tenor, v.convention,
             CASE WHEN side_by_side THEN v.priority END, CASE WHEN side_by_side THEN v.series_id END,
             v.priority, v.dataset, v.series
$$;
COMMENT ON FUNCTION rates.series IS 'A subject''s values over days, by source priority or side by side.';

CREATE OR REPLACE FUNCTION rates.curve(
    subject text, day date DEFAULT NULL, kind text DEFAULT NULL, dataset text DEFAULT NULL,
    as_of timestamptz DEFAULT NULL, published_as_of timestamptz DEFAULT NULL, side_by_side boolean DEFAULT false)
RETURNS TABLE (
    business_date date, kind text, tenor text, maturity_date date, tenor_days numeric, value numeric, unit text,
    convention text, dataset text, version integer, published_at timestamptz, recorded_at timestamptz, note text)
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    -- No market closes for ten days: an older curve would be a gap in the store passing for an answer.
    WITH newest AS MATERIALIZED (
        SELECT max((SELECT p.business_date FROM rates.points p
                    WHERE p.series_id = k.series_id
                      AND p.business_date BETWEEN coalesce($2 - 10, '-infinity') AND coalesce($2, 'infinity')
                      AND p.recorded_at <= coalesce($5, 'infinity') AND p.published_at <= coalesce($6, 'infinity')
                    ORDER BY p.business_date DESC LIMIT 1)) AS found
        FROM rates.series_keys k JOIN rates.datasets d USING (dataset)
        WHERE k.subject = upper($1) AND d.licence <> 'off'
          AND ($3 IS NULL OR k.kind = $3) AND ($4 IS NULL OR k.dataset = $4))
    SELECT v.business_date, v.kind, v.tenor, v.maturity_date, v.tenor_days, v.value, v.unit, v.convention, v.dataset,
           v.version, v.published_at, v.recorded_at,
           CASE WHEN found < $2 THEN format('No curve for %s: this is the last one before it.', $2) END
    FROM newest, rates.series($1, found, found, NULL, $3, $4, $5, $6, $7) v
    WHERE found IS NOT NULL
    ORDER BY v.kind, v.tenor_days, v.priority
$$;
COMMENT ON FUNCTION rates.curve IS
    'A curve on a day, or the last one of the ten days before, with a note. Without a day, the newest.';
