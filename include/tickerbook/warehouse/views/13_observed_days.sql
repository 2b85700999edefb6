CREATE OR REPLACE VIEW universe.directory_coverage AS SELECT * FROM universe.coverage WHERE kind IN ('whole', 'partial');
CALL ops.describe('universe.directory_coverage', 'Internal. The spans that a directory covers.');

CREATE OR REPLACE FUNCTION universe.require_observed(day date) RETURNS void
LANGUAGE plpgsql STABLE STRICT AS $$
DECLARE
    seen_before date := (SELECT max(last_day) FROM universe.directory_coverage WHERE first_day <= day);
    seen_after  date := (SELECT min(first_day) FROM universe.directory_coverage WHERE last_day >= day);
    is_blind    boolean := seen_before IS NULL OR coalesce(seen_after - seen_before > 90, false);
    sighted_by  text[] := ARRAY(SELECT kind FROM universe.coverage WHERE day BETWEEN first_day AND last_day);
BEGIN
    IF is_blind AND sighted_by @> '{fails,finra}' THEN
        RAISE WARNING 'No directory covers %. This list is from sightings in the fails-to-deliver files, which miss a few securities, and has no exchanges.', day;
    ELSIF is_blind AND sighted_by @> '{fails}' THEN
        RAISE '% is not observed: the fails-to-deliver files cover it, but without FINRA''s nothing says what was listed.', day;
    ELSIF seen_before IS NULL AND seen_after IS NULL THEN
        RAISE 'There is no coverage yet. Run universe_build, or for earlier years: tickerbook run universe_history_build';
    ELSIF seen_before IS NULL AND day > (SELECT min(first_day) FROM universe.coverage WHERE kind = 'fails') THEN
        RAISE '% is not observed: it lies in a gap in coverage, between the fails-to-deliver files and %.', day, seen_after;
    ELSIF seen_before IS NULL THEN
        RAISE '% is before coverage, which runs from % to %. To load earlier years: tickerbook run universe_history_build',
            day, (SELECT min(first_day) FROM universe.coverage WHERE kind <> 'finra'), (SELECT max(last_day) FROM universe.directory_coverage);
    ELSIF is_blind THEN
        RAISE '% is not observed: it lies in a gap in coverage, between % and %.', day, seen_before, seen_after;
    ELSIF seen_after IS NULL AND day > seen_before + 14 THEN
        RAISE '% is not observed: the last directory is of %, more than 14 days before it.', day, seen_before;
    ELSIF NOT EXISTS (SELECT FROM universe.coverage WHERE kind = 'whole' AND day BETWEEN first_day AND last_day + 7)
          AND EXISTS (SELECT FROM universe.coverage WHERE kind = 'partial' AND last_day = seen_before) THEN
        RAISE WARNING 'The directory of % is partial: it lacks the ETFs that are listed off Nasdaq, which are most. %', day,
            CASE WHEN sighted_by @> '{fails,finra}' THEN 'Those here are from sightings, which miss a few.'
                 ELSE 'Only those that other evidence shows are here.' END;
    END IF;
END $$;
COMMENT ON FUNCTION universe.require_observed IS 'Internal. Raises where we cannot say what was listed on a day, and warns where we can say most.';
