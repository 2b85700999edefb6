CREATE OR REPLACE FUNCTION finance.figures_of(ticker text, security_id bigint, day date, lag_days integer)
RETURNS TABLE (metric text, statement text, frequency text, item text, "position" smallint, report_date date,
    value double precision, currency text, insert_datetime timestamp, fetched_as text, basis text)
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    -- A filter reaches inside only on the columns of DISTINCT ON, which is why they are more than the key.
    SELECT DISTINCT ON (g.metric_id, g.report_date, m.metric, m.statement, m.frequency, m.item)
           m.metric, m.statement, m.frequency, m.item, m.position, g.report_date, g.value, g.currency,
           f.fetched_at AT TIME ZONE 'UTC', f.ticker, CASE WHEN f.day <= $3 THEN 'seen' ELSE 'assumed' END
    FROM finance.fetches_of($1, $2) f JOIN finance.figures g USING (fetch_id) JOIN finance.metrics m USING (metric_id)
    WHERE f.day <= $3 OR ($4 >= 0 AND g.report_date + $4 <= $3)
    ORDER BY g.metric_id, g.report_date, m.metric, m.statement, m.frequency, m.item,
             CASE WHEN f.day <= $3 THEN f.fetched_at END DESC NULLS LAST, f.fetched_at
$$;
COMMENT ON FUNCTION finance.figures_of IS 'Internal. A company''s figures on a day: the last version seen, else the first ever.';

CREATE OR REPLACE FUNCTION finance.statements_on(day date, lag_days integer DEFAULT NULL)
RETURNS TABLE (ticker text, frequency text, report_date date, metric text, value double precision, currency text,
    insert_datetime timestamp, security_id bigint, statement text, item text, fetched_as text, basis text)
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT c.ticker, g.frequency, g.report_date, g.metric, g.value, g.currency, g.insert_datetime, c.security_id,
           g.statement, g.item, g.fetched_as, g.basis
    FROM finance.companies_on(CASE WHEN $2 IS NULL THEN $1 ELSE 'infinity' END) c,
         finance.figures_of(c.last_ticker, c.security_id, $1, $2) g
$$;
COMMENT ON FUNCTION finance.statements_on IS
    'The figures that we had seen by the end of a New York day (basis seen). With lag_days, also the first version of each later-seen figure whose period had ended that many days before (basis assumed).';

CREATE OR REPLACE VIEW finance.statements AS
SELECT ticker, frequency, report_date, metric, value, currency, insert_datetime, security_id, statement, item, fetched_as
FROM finance.statements_on('infinity');

CREATE OR REPLACE VIEW finance.versions AS
SELECT c.ticker, m.frequency, g.report_date, m.metric, g.value, g.currency,
       f.fetched_at AT TIME ZONE 'UTC' AS insert_datetime, c.security_id, m.statement, m.item, f.ticker AS fetched_as,
       row_number() OVER (
           PARTITION BY c.ticker, c.last_ticker, c.security_id, m.metric, g.report_date ORDER BY f.fetched_at) AS version
FROM finance.companies_on('infinity') c, finance.fetches_of(c.last_ticker, c.security_id) f
JOIN finance.figures g USING (fetch_id) JOIN finance.metrics m USING (metric_id);

DO $$
DECLARE
    shared text[] := ARRAY[
        'ticker', 'The Yahoo ticker under which the company was last fetched. Null once another company has taken it.',
        'frequency', 'annual or quarterly.',
        'report_date', 'The end of the period, as a month end. It is not the day the figure became public.',
        'metric', 'The frequency and the item, as in annualTotalRevenue.',
        'value', 'Yahoo''s raw number.',
        'currency', 'The figure''s own currency. Yahoo gives ratios and share counts one too.',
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
        VARIADIC shared || details);
    CALL ops.describe('finance.versions', 'Every version of every figure.',
        VARIADIC shared || details || ARRAY['version', 'From 1, in the order seen.']);
END $$;
