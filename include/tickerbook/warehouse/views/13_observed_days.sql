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
