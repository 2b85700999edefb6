-- The figures as they are served. The corrections are worked out at each read, as the owners are, so they also hold
-- for what was stored earlier, and for two histories that a late rename has joined.

-- finance.figures_of with its two corrections: one share basis, and proved currencies. Each is a JSON object by figure
-- key.
CREATE OR REPLACE FUNCTION finance.served_figures_of(ticker text, security_id bigint, day date, lag_days integer)
RETURNS TABLE (metric text, statement text, frequency text, item text, "position" smallint, report_date date,
    value double precision, currency text, insert_datetime timestamp, fetched_as text, basis text,
    split_factor double precision)
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    -- The corrections run once for a company, and only if a share figure is read. Their metrics are listed once a query.
    WITH factors AS MATERIALIZED (SELECT finance.split_factors($1, $2, $3, $4,
             ARRAY(SELECT m.metric_id FROM finance.metrics m WHERE finance.share_role(m.item) IS NOT NULL))),
         currencies AS MATERIALIZED (SELECT finance.proved_currencies($1, $2, $3, $4,
             ARRAY(SELECT m.metric_id FROM finance.metrics m WHERE finance.share_role(m.item) IS NOT NULL OR finance.is_net_income(m.item))))
    SELECT g.metric, g.statement, g.frequency, g.item, g.position, g.report_date,
           -- A cast to numeric keeps 15 digits, which drops the noise of the division.
           CASE WHEN factor = 1 THEN g.value
                WHEN role = 'per_share' THEN (g.value / factor)::numeric::float8
                ELSE (g.value * factor)::numeric::float8 END,
           CASE WHEN role IS NOT NULL AND (TABLE currencies) ? key THEN (TABLE currencies) ->> key ELSE g.currency END,
           g.insert_datetime, g.fetched_as, g.basis, factor
    FROM finance.figures_of($1, $2, $3, $4) g,
         LATERAL (SELECT finance.share_role(g.item), finance.figure_key(g.metric, g.report_date)) AS named (role, key),
         LATERAL (SELECT CASE WHEN role IS NOT NULL AND (TABLE factors) ? key THEN ((TABLE factors) ->> key)::float8 ELSE 1 END)
             AS adjusted (factor)
$$;
COMMENT ON FUNCTION finance.served_figures_of IS
    'Internal. finance.figures_of, on one share basis and in the currency that the arithmetic proves.';

CREATE OR REPLACE FUNCTION finance.why_nothing_on(day date, lag_days integer) RETURNS text
LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM finance.fetches) THEN
        RETURN 'No statements are stored. `tickerbook load-financials` fetches them.';
    ELSIF lag_days IS NULL AND NOT EXISTS (SELECT FROM finance.fetches f WHERE f.day <= $1) THEN
        RETURN format('No figure had been seen by %s: the first load was on %s. '
            'With lag_days, such as 90, a figure counts as public that long after its period.',
            day, (SELECT min(f.day) FROM finance.fetches f));
    ELSIF NOT EXISTS (SELECT FROM finance.fetches f WHERE f.day <= $1)
          AND NOT EXISTS (SELECT FROM finance.figures WHERE report_date <= $1 - lag_days) THEN
        RETURN format('No stored period had ended %s days before %s: the first ended on %s.',
            lag_days, day, (SELECT min(report_date) FROM finance.figures));
    END IF;
    RETURN NULL;
END $$;
COMMENT ON FUNCTION finance.why_nothing_on IS 'Internal. Why no company has a figure on a day. Null where one has.';

CREATE OR REPLACE FUNCTION finance.check_day(day date, lag_days integer) RETURNS boolean
LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
DECLARE
    reason text := finance.why_nothing_on(day, lag_days);
BEGIN
    IF lag_days < 0 THEN
        RAISE 'A lag cannot be negative.';
    ELSIF reason IS NOT NULL THEN
        RAISE WARNING '%', reason;
    END IF;
    RETURN true;
END $$;
COMMENT ON FUNCTION finance.check_day IS 'Internal. Warns of why finance.statements_on will have no rows.';

-- With a lag ($2), a company counts although we first fetched it after the day ($1).
CREATE OR REPLACE FUNCTION finance.served_on(day date, lag_days integer)
RETURNS TABLE (ticker text, frequency text, report_date date, metric text, value double precision, currency text,
    insert_datetime timestamp, security_id bigint, statement text, item text, fetched_as text, basis text,
    split_factor double precision, last_ticker text)
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT c.ticker, g.frequency, g.report_date, g.metric, g.value, g.currency, g.insert_datetime, c.security_id,
           g.statement, g.item, g.fetched_as, g.basis, g.split_factor, c.last_ticker
    FROM finance.companies_on(CASE WHEN $2 IS NULL THEN $1 ELSE 'infinity' END) c,
         finance.served_figures_of(c.last_ticker, c.security_id, $1, $2) g
$$;
COMMENT ON FUNCTION finance.served_on IS 'Internal. finance.served_figures_of every company.';

CREATE OR REPLACE FUNCTION finance.statements_on(day date, lag_days integer DEFAULT NULL)
RETURNS TABLE (ticker text, frequency text, report_date date, metric text, value double precision, currency text,
    insert_datetime timestamp, security_id bigint, statement text, item text, fetched_as text, basis text)
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT ticker, frequency, report_date, metric, value, currency, insert_datetime, security_id, statement, item, fetched_as, basis
    FROM finance.served_on($1, $2) WHERE finance.check_day($1, $2)
$$;
COMMENT ON FUNCTION finance.statements_on IS
    'The figures that we had seen by the end of a New York day (basis seen), on that day''s share basis. With lag_days, also the first version of each later-seen figure whose period had ended that many days before (basis assumed).';

CREATE OR REPLACE VIEW finance.statements AS
SELECT ticker, frequency, report_date, metric, value, currency, insert_datetime, security_id, statement, item, fetched_as, split_factor
FROM finance.served_on('infinity', NULL);

CREATE OR REPLACE VIEW finance.versions AS
SELECT c.ticker, m.frequency, g.report_date, m.metric, g.value, g.currency,
       f.fetched_at AT TIME ZONE 'UTC' AS insert_datetime, c.security_id, m.statement, m.item, f.ticker AS fetched_as,
       row_number() OVER (
           PARTITION BY c.ticker, c.last_ticker, c.security_id, m.metric, g.report_date ORDER BY f.fetched_at) AS version,
       (SELECT min(w.since) FROM finance.withdrawals w
        WHERE w.fetch_id = g.fetch_id AND w.first_period <= g.report_date AND w.until IS NULL) AS withdrawn_on,
       (SELECT own.pull_id FROM finance.fetches own WHERE own.fetch_id = g.fetch_id) AS pull_id
FROM finance.companies_on('infinity') c, finance.fetches_of(c.last_ticker, c.security_id) f
JOIN finance.figures g USING (fetch_id) JOIN finance.metrics m USING (metric_id);

DO $$
DECLARE
    shared text[] := ARRAY[
        'ticker', 'The Yahoo ticker under which the company was last fetched. Null once another company has taken it.',
        'frequency', 'annual or quarterly.',
        'report_date', 'The end of the period, as a month end. It is not the day the figure became public.',
        'metric', 'The frequency and the item, as in annualTotalRevenue.',
        'value', 'Yahoo''s raw number. A per-share figure or share count is on the newest share basis, and null where that cannot be proved.',
        'currency', 'The figure''s own currency, corrected where the arithmetic disproves Yahoo''s label, and null where it is in doubt. Ratios and share counts have one too.',
        'insert_datetime', 'When this value was first seen, in UTC.',
        'security_id', 'The US security that held the ticker when it was fetched. Null where the catalog has none.'];
    details text[] := ARRAY[
        'statement', 'income_stmt, cash_flow or balance_sheet. Null for a metric that Yahoo sent unasked.',
        'item', 'The line item, as in TotalRevenue.',
        'fetched_as', 'The ticker under which this value was fetched.'];
    view record;
BEGIN
    FOR view IN SELECT * FROM (VALUES
        ('finance.income_stmt', 'income_stmt', 'Income statements: the newest version of each figure.'),
        ('finance.cash_flow', 'cash_flow', 'Cash flow statements: the newest version of each figure.'),
        ('finance.balance_sheet', 'balance_sheet', 'Balance sheets: the newest version of each figure.'),
        ('finance.financials', 'income_stmt', 'The same rows as finance.income_stmt, stored once.')
    ) AS views (name, statement, about) LOOP
        EXECUTE format('CREATE OR REPLACE VIEW %s AS
            SELECT ticker, frequency, report_date, metric, value, currency, insert_datetime, security_id
            FROM finance.statements WHERE statement = %L', view.name, view.statement);
        CALL ops.describe(view.name::regclass, view.about, VARIADIC shared);
    END LOOP;
    CALL ops.describe('finance.statements', 'All statements: the newest version of each figure.',
        VARIADIC shared || details || ARRAY['split_factor',
            'The shares today for one share of this figure as Yahoo gave it: 10 after a ten-for-one split, else 1.']);
    CALL ops.describe('finance.versions', 'Every version of every figure, as Yahoo gave it.',
        VARIADIC shared || details || ARRAY['version', 'From 1, in the order seen.',
            'withdrawn_on', 'The day from which it is not served, since its answer was retracted or other accounts replaced it.',
            'pull_id', 'The answer that it was read from, in ops.pulls. `tickerbook retract` takes this number.',
            'value', 'Yahoo''s raw number, on the share basis of its day.',
            'currency', 'Yahoo''s label, which can be wrong on a per-share figure.']);
END $$;
