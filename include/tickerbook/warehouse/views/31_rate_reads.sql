CREATE OR REPLACE FUNCTION rates.subject_named(name text) RETURNS text
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE AS $$
DECLARE
    typed    text := upper(btrim(name));
    symbol   text := (SELECT subject FROM rates.subjects WHERE typed IN (subject, upper(isin), upper(figi))
                      ORDER BY subject = typed DESC LIMIT 1);
    subjects text[];
BEGIN
    IF symbol IS NULL THEN
        subjects := ARRAY(SELECT subject FROM rates.subjects ORDER BY 1);
        RAISE 'There is no subject %. The nearest is %. Choose from: %',
            quote_literal(name), ops.nearest(name, subjects), array_to_string(subjects, ', ');
    END IF;
    RETURN symbol;
END $$;
COMMENT ON FUNCTION rates.subject_named IS
    'The subject with this symbol, ISIN or FIGI. A mistyped one is an error, so use it in a filter on a view.';

-- An unknown name is an error. A real kind or tenor that is not stored is no typo, since a publisher may add it, so
-- that only warns.
CREATE OR REPLACE FUNCTION rates.require_known(name text, tenor text, kind text, dataset text) RETURNS boolean
LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
DECLARE
    symbol   text := rates.subject_named(name);
    any_kind text[] := '{fixing, average, index_level, par_yield, zero, discount, coupon_equivalent, benchmark_yield}';
    stored   rates.series_keys[] := ARRAY(SELECT k FROM rates.series_keys k WHERE k.subject = symbol);
    datasets text[] := coalesce((SELECT array_agg(DISTINCT k.dataset) FROM unnest(stored) k),
                                (SELECT array_agg(d.dataset) FROM rates.datasets d));
    kinds    text[] := (SELECT array_agg(DISTINCT k.kind) FROM unnest(stored) k);
    tenors   text[] := ARRAY(SELECT k.tenor FROM unnest(stored) k WHERE k.tenor IS NOT NULL GROUP BY 1 ORDER BY min(k.tenor_days));
BEGIN
    IF dataset <> ALL(datasets) THEN
        RAISE '% has no dataset %. The nearest is %. Its stored datasets: %.',
            symbol, quote_literal(dataset), ops.nearest(dataset, datasets), array_to_string(datasets, ', ');
    ELSIF kind <> ALL(any_kind) THEN
        RAISE 'There is no kind %. The nearest is %.', quote_literal(kind), ops.nearest(kind, coalesce(kinds, any_kind));
    ELSIF kind <> ALL(kinds) THEN
        RAISE WARNING '% has no kind %. Its stored kinds: %.', symbol, kind, array_to_string(kinds, ', ');
    ELSIF tenor IS NOT NULL AND (SELECT type <> 'rate_curve' FROM rates.subjects WHERE subject = symbol) THEN
        RAISE '% is not a curve, so it has no tenors.', symbol;
    ELSIF upper(tenor) !~ '^[0-9]+[DWMY]$' AND upper(tenor) <> ALL(tenors) AND tenors <> '{}' THEN
        RAISE 'There is no tenor %. The nearest is %.', quote_literal(tenor), ops.nearest(tenor, tenors);
    ELSIF upper(tenor) <> ALL(tenors) AND tenors <> '{}' THEN
        RAISE WARNING '% has no tenor %. Its stored tenors: %.', symbol, upper(tenor), array_to_string(tenors, ', ');
    END IF;
    RETURN true;
END $$;
COMMENT ON FUNCTION rates.require_known IS 'Internal. Raises for a mistyped subject, tenor, kind or dataset, and warns of a tenor or kind that is not stored.';

-- For each day and point of a curve, the value of the first dataset by priority. side_by_side makes the dataset part of
-- the key, so that each one's value stays. $1 to $6 are the subject, the first and last day, the tenor, the kind and
-- the dataset.
CREATE OR REPLACE FUNCTION rates.series(
    subject text, first_day date DEFAULT NULL, last_day date DEFAULT NULL,
    tenor text DEFAULT NULL, kind text DEFAULT NULL, dataset text DEFAULT NULL,
    as_of timestamptz DEFAULT NULL, published_as_of timestamptz DEFAULT NULL, side_by_side boolean DEFAULT false)
RETURNS SETOF rates.versions LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT * FROM (
        SELECT DISTINCT ON (v.business_date, v.kind, v.tenor_days, v.tenor, v.convention,
                            CASE WHEN side_by_side THEN v.priority END, CASE WHEN side_by_side THEN v.series_id END) v.*
        FROM rates.observations_at(as_of, published_as_of) v
        WHERE rates.require_known($1, $4, $5, $6) AND v.subject = (SELECT rates.subject_named($1))
          AND v.business_date BETWEEN coalesce($2, '-infinity') AND coalesce($3, 'infinity')
          AND ($4 IS NULL OR v.tenor = upper($4)) AND ($5 IS NULL OR v.kind = $5) AND ($6 IS NULL OR v.dataset = $6)
        ORDER BY v.business_date, v.kind, v.tenor_days, v.tenor, v.convention,
                 CASE WHEN side_by_side THEN v.priority END, CASE WHEN side_by_side THEN v.series_id END,
                 v.priority, v.dataset, v.series) chosen
    WHERE side_by_side OR $6 IS NOT NULL
       OR NOT EXISTS (SELECT FROM rates.filled_blank(chosen.series_id, chosen.business_date, as_of))
$$;
COMMENT ON FUNCTION rates.series IS
    'A subject''s values over days, by source priority or side by side. A mistyped subject, tenor, kind or dataset is an error.';

-- Finds the last day up to the one asked for ($2) on which the subject ($1) has a point, and reads rates.series for
-- that day.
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
                      AND (p.withdrawn_at IS NULL OR p.withdrawn_at > least($5, $6))
                    ORDER BY p.business_date DESC LIMIT 1)) AS found
        FROM rates.series_keys k JOIN rates.datasets d USING (dataset)
        WHERE k.subject = (SELECT rates.subject_named($1)) AND d.licence <> 'off'
          AND ($3 IS NULL OR k.kind = $3) AND ($4 IS NULL OR k.dataset = $4))
    SELECT v.business_date, v.kind, v.tenor, v.maturity_date, v.tenor_days, v.value, v.unit, v.convention, v.dataset,
           v.version, v.published_at, v.recorded_at,
           CASE WHEN found < $2 THEN format('No curve for %s: this is the last one before it.', $2) END
    FROM newest, rates.series($1, found, found, NULL, $3, $4, $5, $6, $7) v
    WHERE rates.require_known($1, NULL, $3, $4) AND found IS NOT NULL
    ORDER BY v.kind, v.tenor_days, v.priority
$$;
COMMENT ON FUNCTION rates.curve IS
    'A curve on a day, or the last one of the ten days before, with a note. Without a day, the newest.';
