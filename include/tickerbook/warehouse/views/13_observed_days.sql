-- universe.coverage has a row for each unbroken stretch of days and kind of file: whole directories, partial ones,
-- which lack the ETFs off Nasdaq, the fails-to-deliver files, and FINRA's.
CREATE OR REPLACE VIEW universe.directory_coverage AS SELECT * FROM universe.coverage WHERE kind IN ('whole', 'partial');
CALL ops.describe('universe.directory_coverage', 'Internal. The stretches of days that directories cover.');

CREATE OR REPLACE FUNCTION universe.require_observed(day date) RETURNS void
LANGUAGE plpgsql STABLE STRICT AS $$
DECLARE
    longest_gap   CONSTANT integer := 90;  -- In days. In a longer gap, securities can have come and gone unseen.
    longest_after CONSTANT integer := 14;  -- The last directory answers for this many days after it.
    longest_whole CONSTANT integer := 7;   -- A whole directory makes up for partial ones for this many days after it.
    -- The end of the last stretch of directories that starts by the day, and the start of the first that ends from it on.
    -- For a day in a gap, they are the directories on either side.
    seen_before   date := (SELECT max(last_day) FROM universe.directory_coverage WHERE first_day <= day);
    seen_after    date := (SELECT min(first_day) FROM universe.directory_coverage WHERE last_day >= day);
    -- No directory answers for a blind day: it is before the first, or in a long gap.
    is_blind      boolean := seen_before IS NULL OR coalesce(seen_after - seen_before > longest_gap, false);
    covered_by    text[] := ARRAY(SELECT kind FROM universe.coverage WHERE day BETWEEN first_day AND last_day);
BEGIN
    IF is_blind AND covered_by @> '{fails,finra}' THEN
        RAISE WARNING 'No directory covers %. This list is from sightings in the fails-to-deliver files, which miss a few securities, and has no exchanges.', day;
    ELSIF is_blind AND covered_by @> '{fails}' THEN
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
    ELSIF seen_after IS NULL AND day > seen_before + longest_after THEN
        RAISE '% is not observed: the last directory is of %, more than % days before it.', day, seen_before, longest_after;
    ELSIF NOT EXISTS (SELECT FROM universe.coverage WHERE kind = 'whole' AND day BETWEEN first_day AND last_day + longest_whole)
          AND EXISTS (SELECT FROM universe.coverage WHERE kind = 'partial' AND last_day = seen_before) THEN
        RAISE WARNING 'The directory of % is partial: it lacks the ETFs that are listed off Nasdaq, which are most. %', day,
            CASE WHEN covered_by @> '{fails,finra}' THEN 'Those here are from sightings, which miss a few.'
                 ELSE 'Only those that other evidence shows are here.' END;
    END IF;
END $$;
COMMENT ON FUNCTION universe.require_observed IS 'Internal. Raises where we cannot say what was listed on a day, and warns where we can say most.';
