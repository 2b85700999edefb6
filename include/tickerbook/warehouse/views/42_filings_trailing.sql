-- Twelve-month figures as known on a day, for filers and for securities in one definition. A row has a filer or a
-- security_id, never both, so a caller's filter on either drops the other's half of the work.
--
-- filings/rules/as_of.py has the same sums for many days at once.
CREATE OR REPLACE FUNCTION filings.trailing_of_all(day date)
RETURNS TABLE (security_id bigint, filer text, item text, period_end date, value float8, currency text, filed_on date,
               period_start date, is_derived boolean, is_mixed boolean, is_latest boolean)
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    WITH known AS NOT MATERIALIZED (
        SELECT NULL::bigint AS security_id, cik AS filer, item, frequency, period_end, value, currency, filed_on,
               period_start, is_derived, is_recast, split_factor FROM filings.statements_on(day)
        UNION ALL
        SELECT security_id, NULL, item, frequency, period_end, value, currency, filed_on,
               period_start, is_derived, is_recast, split_factor FROM filings.security_statements_on(day)),
    -- Each flow, with the sum of itself and the three before it, and with the recasts of its item.
    summed AS NOT MATERIALIZED (
        SELECT *, frequency = 'annual' AS is_year, sum(value) OVER four AS total, max(filed_on) OVER four AS last_filed_on,
               min(period_start) OVER four AS first_day, sum(period_end - period_start + 1) OVER four AS days,
               min(filed_on) OVER four AS first_filed_on,
               array_agg(filed_on) FILTER (WHERE is_recast) OVER own AS recast_on,
               array_agg(daterange(period_start, period_end, '[]')) FILTER (WHERE is_recast) OVER own AS recast_periods,
               count(*) OVER four = 4 AND min(currency) OVER four = max(currency) OVER four AS has_four
        FROM known WHERE item IN (SELECT item FROM filings.item_rows WHERE kind = 'flow')
        WINDOW own AS (PARTITION BY security_id, filer, item),
               four AS (PARTITION BY security_id, filer, item, frequency ORDER BY period_end ROWS 3 PRECEDING)),
    -- For each period's end, the fiscal year if one ends then, and else the sum of four quarters.
    flows AS NOT MATERIALIZED (
        SELECT DISTINCT ON (security_id, filer, item, period_end) security_id, filer, item, period_end,
               CASE WHEN is_year THEN value ELSE total END AS value, currency,
               CASE WHEN is_year THEN filed_on ELSE last_filed_on END AS filed_on,
               CASE WHEN is_year THEN period_start ELSE first_day END AS period_start, is_derived OR NOT is_year AS is_derived,
               -- A sum is mixed if a recast was filed between two of its quarters, or later changed a year that some of
               -- them belong to. The earlier quarters are then still on the old basis.
               NOT is_year AND recast_on IS NOT NULL AND EXISTS (
                   SELECT FROM unnest(recast_on, recast_periods) AS recast (day, period) WHERE recast.day > first_filed_on
                       AND (recast.day <= last_filed_on OR recast.period && daterange(first_day, period_end, '[]'))) AS is_mixed
        -- Four quarters must reach over 52 or 53 weeks, and their days must add up to that. A filer can be a day or two
        -- off on where each begins.
        FROM summed WHERE is_year OR has_four AND period_end - first_day BETWEEN 349 AND 379 AND abs(period_end - first_day + 1 - days) <= 6
        ORDER BY security_id, filer, item, period_end, is_year DESC),
    -- Each trailing income, with the last diluted count up to its period. A window cannot fetch another row's columns, so
    -- a count travels as an array, and max picks the latest: [1] its period's end, [2] 1 for a quarter's, which wins a tie,
    -- [3] its value, [4] its filing date. The dates are in days since 2000.
    counted AS NOT MATERIALIZED (
        SELECT *, max(dated_count) OVER (PARTITION BY security_id, filer ORDER BY period_end) AS last_count FROM (
            SELECT security_id, filer, period_end, value, currency, filed_on, period_start, is_mixed, NULL::float8[] AS dated_count
            FROM flows WHERE item = 'net_income'
            UNION ALL
            SELECT security_id, filer, period_end, NULL, NULL, NULL, NULL, NULL,
                   ARRAY[period_end - date '2000-01-01', (frequency = 'quarterly')::int, value * split_factor, filed_on - date '2000-01-01']
            FROM known WHERE item = 'shares_diluted') both_kinds)
    SELECT *, period_end = max(period_end) OVER (PARTITION BY security_id, filer, item) FROM (
        TABLE flows
        UNION ALL
        -- EPS is that income over that count, unless the count is from before the twelve months.
        SELECT security_id, filer, 'eps_diluted', period_end, value / last_count[3], currency,
               greatest(filed_on, date '2000-01-01' + last_count[4]::int), period_start, true, is_mixed
        FROM counted WHERE value IS NOT NULL AND date '2000-01-01' + last_count[1]::int >= period_start) figures
$$;
COMMENT ON FUNCTION filings.trailing_of_all IS 'Internal. Trailing figures by filer, and by security.';

CREATE OR REPLACE FUNCTION filings.trailing_on(day date)
RETURNS TABLE (cik text, item text, period_end date, value float8, currency text, filed_on date, period_start date,
               is_derived boolean, is_mixed boolean, is_latest boolean)
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT filer, item, period_end, value, currency, filed_on, period_start, is_derived, is_mixed, is_latest
    FROM filings.trailing_of_all(day) WHERE security_id IS NULL
$$;
COMMENT ON FUNCTION filings.trailing_on IS
    'Twelve months of each flow, to each period''s end, as known at the end of a day: a fiscal year, or else four adjoining quarters. eps_diluted is the net income over the last diluted shares, on that day''s share basis. is_mixed marks a sum with quarters that a recast has left on an older basis, as after a spin-off or an amended year. is_latest marks each item''s newest row.';

CREATE OR REPLACE FUNCTION filings.security_trailing_on(day date)
RETURNS TABLE (security_id bigint, item text, period_end date, value float8, currency text, filed_on date,
               period_start date, is_derived boolean, is_mixed boolean, is_latest boolean)
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT security_id, item, period_end, value, currency, filed_on, period_start, is_derived, is_mixed, is_latest
    FROM filings.trailing_of_all(day) WHERE filer IS NULL
$$;
COMMENT ON FUNCTION filings.security_trailing_on IS 'filings.trailing_on by security_id.';
