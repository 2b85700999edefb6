CREATE OR REPLACE FUNCTION universe.require_observed(day date) RETURNS void
LANGUAGE plpgsql STABLE STRICT AS $$
DECLARE
    seen_before date := (SELECT max(last_day) FROM universe.coverage WHERE first_day <= day);
    seen_after  date := (SELECT min(first_day) FROM universe.coverage WHERE last_day >= day);
BEGIN
    IF seen_before IS NULL AND seen_after IS NULL THEN
        RAISE 'There is no coverage yet. Run universe_build, or import history.';
    ELSIF seen_before IS NULL THEN
        RAISE '% is before coverage, which runs from % to %.', day, seen_after, (SELECT max(last_day) FROM universe.coverage);
    ELSIF seen_after - seen_before > 90 THEN
        RAISE '% is not observed: it lies in a gap in coverage, between % and %.', day, seen_before, seen_after;
    ELSIF seen_after IS NULL AND day > seen_before + 14 THEN
        RAISE '% is not observed: the last directory is of %, more than 14 days before it.', day, seen_before;
    END IF;
END $$;
COMMENT ON FUNCTION universe.require_observed IS 'Internal. Raises where we cannot say what was listed on a day.';

CREATE OR REPLACE FUNCTION universe.listed_on(day date) RETURNS SETOF universe.eras
LANGUAGE plpgsql STABLE STRICT AS $$
BEGIN
    PERFORM universe.require_observed(day);
    RETURN QUERY
    SELECT e.security_id, e.catalog, e.ticker::text COLLATE "default", d.name, d.exchange, d.kind, e.valid_from, e.valid_to,
           e.date_basis, e.valid_to IS NULL, d.cik, d.figi, d.isin, d.cusip, d.share_class_figi, d.series_id, d.class_id,
           e.end_basis, e.began_by, e.ended_by, e.evidence, d.is_spac, d.is_when_issued
    FROM universe.era_rows e, LATERAL jsonb_populate_record(e, coalesce(
        (SELECT was FROM jsonb_array_elements(e.earlier) was WHERE day < (was ->> 'until')::date LIMIT 1), '{}')) d
    WHERE e.space = 'listed' AND e.valid_from <= day AND (day < e.valid_to OR e.valid_to IS NULL);
END $$;
COMMENT ON FUNCTION universe.listed_on IS
    'The equities and ETFs listed on a day, with that day''s names, kinds, exchanges and identifiers. A day before '
    'coverage, inside a gap of more than 90 days, or more than 14 days after the last directory is an error.';
