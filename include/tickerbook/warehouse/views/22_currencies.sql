-- Yahoo can label a per-share figure with the currency that the shares trade in, and leave its number in that of the
-- accounts. Alibaba's EPS of 5.68 "USD" for 2023-12-31 is its net income in CNY over its shares.

CREATE OR REPLACE FUNCTION finance.proved_currencies(
    ticker text, security_id bigint, day date, lag_days integer, share_and_income_metrics smallint[])
RETURNS jsonb LANGUAGE plpgsql STABLE PARALLEL SAFE SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    dividends CONSTANT text[] := '{CommonStockDividendPaid, CashDividendsPaid}';
BEGIN
    -- Nearly every company has one currency, and nothing to prove.
    IF (SELECT min(g.currency) IS NOT DISTINCT FROM max(g.currency)
        FROM finance.fetches_of(ticker, security_id) JOIN finance.figures g USING (fetch_id)
        WHERE g.metric_id = ANY(share_and_income_metrics)) THEN
        RETURN '{}';
    END IF;
    RETURN (
        WITH figures AS MATERIALIZED (
            SELECT g.*, finance.share_role(g.item) AS role FROM finance.figures_of(ticker, security_id, day, lag_days) g
            WHERE finance.share_role(g.item) IS NOT NULL OR finance.is_net_income(g.item) OR g.item = ANY(dividends)),
        -- The share figures whose label is not that of their period's net income, or else of the nearest period's.
        disputed AS (
            SELECT f.*, income.currency AS accounts FROM figures f, LATERAL (
                SELECT n.currency FROM figures n WHERE finance.is_net_income(n.item)
                ORDER BY abs(n.report_date - f.report_date), n.frequency <> f.frequency, n.insert_datetime DESC LIMIT 1) income
            WHERE f.role IS NOT NULL AND f.currency <> income.currency),
        -- Each disputed EPS over net income a share. A `multiple` near 1 shows that the EPS is in the accounts' currency.
        -- It may be off by 3% for small adjustments to net income, and by half a cent for the rounding of EPS.
        tested AS (
            SELECT DISTINCT ON (e.frequency, e.report_date, e.currency)
                   e.frequency, e.report_date, e.currency, e.accounts, multiple,
                   abs(multiple - 1) <= 0.03 + least(0.005 / abs(e.value), 0.5) AS agrees
            FROM disputed e
            JOIN figures n ON (n.frequency, n.report_date, n.currency) = (e.frequency, e.report_date, e.accounts)
            JOIN figures s ON (s.frequency, s.report_date) = (e.frequency, e.report_date),
            LATERAL (SELECT e.value * s.value / nullif(n.value, 0)) AS found (multiple)
            WHERE e.item IN ('BasicEPS', 'DilutedEPS') AND finance.is_net_income(n.item) AND s.role = 'average_count' AND multiple > 0
            ORDER BY e.frequency, e.report_date, e.currency, abs(ln(multiple))),
        -- Yahoo's label is wrong if the period's own EPS agrees with the accounts' currency, or most other periods' do.
        judged AS (
            SELECT d.*, CASE
                WHEN own.agrees THEN 'wrong'
                WHEN others.agreeing > 0.5 AND coalesce(own.multiple BETWEEN 0.5 AND 2, true) THEN 'wrong'
                -- A whole multiple is what a depositary share of several shares gives, in either currency.
                WHEN seen.multiple >= 1.9 AND abs(seen.multiple / round(seen.multiple) - 1) <= 0.02 THEN 'in doubt'
                WHEN seen.multiple IS NOT NULL THEN 'right'
                ELSE 'in doubt' END AS label
            FROM disputed d LEFT JOIN tested own USING (frequency, report_date, currency),
            LATERAL (SELECT avg(t.agrees::integer) AS agreeing, percentile_disc(0.5) WITHIN GROUP (ORDER BY t.multiple) AS multiple
                     FROM tested t WHERE (t.currency, t.accounts) = (d.currency, d.accounts)) others,
            LATERAL (SELECT coalesce(own.multiple, others.multiple)) AS seen (multiple))
        SELECT coalesce(jsonb_object_agg(finance.figure_key(j.metric, j.report_date), CASE
            -- A dividend may really be declared in the other currency, so it needs its own proof: the cash that was paid.
            WHEN j.label = 'wrong' AND (j.item <> 'DividendPerShare' OR j.value = 0 OR EXISTS (
                SELECT FROM figures paid JOIN figures s USING (frequency, report_date)
                WHERE (paid.frequency, paid.report_date, paid.currency) = (j.frequency, j.report_date, j.accounts)
                  AND paid.item = ANY(dividends) AND s.role = 'average_count'
                  AND j.value * s.value / nullif(abs(paid.value), 0) BETWEEN 0.8 AND 1.25)) THEN j.accounts END), '{}')
        FROM judged j WHERE j.label = 'wrong' OR (j.label = 'in doubt' AND j.role = 'per_share'));
END $$;
COMMENT ON FUNCTION finance.proved_currencies IS
    'Internal. By figure key, the currency to serve in place of Yahoo''s label: the proved one, or null where it is in doubt.';
