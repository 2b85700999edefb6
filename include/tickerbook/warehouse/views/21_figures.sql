-- The figures as Yahoo gave them.

-- A withdrawal takes a fetch's figures, from some period on, out of service for some days. A fetch from before the day
-- ($3) is judged by the withdrawals that held on that day. A later fetch, which a read with a lag can assume to have
-- been public, is judged by those that hold now.
CREATE OR REPLACE FUNCTION finance.standing_figures(ticker text, security_id bigint, day date)
RETURNS TABLE (fetch_id integer, fetched_as text, day date, fetched_at timestamptz, metric_id smallint, report_date date,
    value double precision, currency text)
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT fetch_id, f.ticker, f.day, f.fetched_at, g.metric_id, g.report_date, g.value, g.currency
    FROM (SELECT f.*, (SELECT min(w.first_period) FROM finance.withdrawals w WHERE w.fetch_id = f.fetch_id AND CASE
                           WHEN f.day <= $3 THEN w.since <= $3 AND (w.until IS NULL OR $3 < w.until)
                           ELSE w.until IS NULL END) AS withdrawn_from
          FROM finance.fetches_of($1, $2) f OFFSET 0) f
    JOIN finance.figures g USING (fetch_id) WHERE coalesce(g.report_date < f.withdrawn_from, true)
$$;
COMMENT ON FUNCTION finance.standing_figures IS
    'Internal. Each version of a company''s figures that was neither retracted nor replaced on a day.';

-- A figure is *seen* if we had fetched it by the day ($3), and then its last version by that day is given. With a lag
-- ($4), one that we fetched only later is *assumed* to have been public that many days after its period, in its first
-- version.
CREATE OR REPLACE FUNCTION finance.figures_of(ticker text, security_id bigint, day date, lag_days integer)
RETURNS TABLE (metric text, statement text, frequency text, item text, "position" smallint, report_date date,
    value double precision, currency text, insert_datetime timestamp, fetched_as text, basis text)
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    -- PostgreSQL pushes a caller's filter inside only for the columns of DISTINCT ON, so it names more than the key.
    SELECT DISTINCT ON (g.metric_id, g.report_date, m.metric, m.statement, m.frequency, m.item)
           m.metric, m.statement, m.frequency, m.item, m.position, g.report_date, g.value, g.currency,
           g.fetched_at AT TIME ZONE 'UTC', g.fetched_as, CASE WHEN g.day <= $3 THEN 'seen' ELSE 'assumed' END
    FROM finance.standing_figures($1, $2, $3) g JOIN finance.metrics m USING (metric_id)
    WHERE g.day <= $3 OR ($4 >= 0 AND g.report_date + $4 <= $3)
    ORDER BY g.metric_id, g.report_date, m.metric, m.statement, m.frequency, m.item,
             CASE WHEN g.day <= $3 THEN g.fetched_at END DESC NULLS LAST, g.fetched_at
$$;
COMMENT ON FUNCTION finance.figures_of IS 'Internal. A company''s figures on a day, uncorrected: the last version seen, else the first ever.';

CREATE OR REPLACE FUNCTION finance.share_role(item text) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE
    WHEN item IN ('BasicAverageShares', 'DilutedAverageShares') THEN 'average_count'
    WHEN item IN ('OrdinarySharesNumber', 'ShareIssued', 'TreasurySharesNumber') THEN 'balance_count'
    WHEN item LIKE '%EPS%' OR item LIKE '%PerShare' OR item IN (
        'BasicContinuousOperations', 'BasicDiscontinuousOperations', 'BasicExtraordinary', 'BasicAccountingChange',
        'DilutedContinuousOperations', 'DilutedDiscontinuousOperations', 'DilutedExtraordinary', 'DilutedAccountingChange'
    ) THEN 'per_share' END;
COMMENT ON FUNCTION finance.share_role IS
    'Internal. How an item depends on the common shares: per_share, average_count or balance_count. Null for the rest.';

CREATE OR REPLACE FUNCTION finance.is_net_income(item text) RETURNS boolean
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN item IN ('NetIncome', 'NetIncomeCommonStockholders', 'DilutedNIAvailtoComStockholders');
COMMENT ON FUNCTION finance.is_net_income IS 'Internal. Whether an item is one of the incomes that EPS is worked out from.';

CREATE OR REPLACE FUNCTION finance.figure_key(metric text, report_date date) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN metric || ' ' || (report_date - date '2000-01-01')::text;
COMMENT ON FUNCTION finance.figure_key IS 'Internal. Names one of a company''s figures in a JSON object of corrections.';
