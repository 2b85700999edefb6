CREATE OR REPLACE VIEW rates.versions AS
SELECT k.dataset, k.subject, k.series, k.kind, k.tenor, k.maturity_date, k.convention, p.business_date,
       p.value, p.unit, p.index_base, p.version, p.published_at, p.published_basis, p.recorded_at, p.is_preliminary,
       p.volume, p.transactions, p.percentile_1, p.percentile_5, p.percentile_10, p.percentile_25,
       p.percentile_75, p.percentile_90, p.percentile_95, p.percentile_99,
       coalesce(k.tenor_days, k.maturity_date - p.business_date) AS tenor_days,
       d.priority, p.series_id, p.pull_id, p.want_id
FROM rates.points p JOIN rates.series_keys k USING (series_id) JOIN rates.datasets d USING (dataset)
WHERE d.licence <> 'off';

CREATE OR REPLACE VIEW rates.observations AS
SELECT * FROM rates.versions v
WHERE NOT EXISTS (
    SELECT FROM rates.points later
    WHERE (later.series_id, later.business_date) = (v.series_id, v.business_date) AND later.version > v.version);

CREATE OR REPLACE VIEW rates.preferred AS
SELECT DISTINCT ON (subject, business_date, kind, tenor, maturity_date, convention) * FROM rates.observations
ORDER BY subject, business_date, kind, tenor, maturity_date, convention, priority, dataset, series;

DO $$
DECLARE
    columns text[] := ARRAY[
        'dataset', 'The feed that it came from.',
        'subject', 'The rate, curve or index.',
        'series', 'The publisher''s own code for it, else the subject.',
        'kind', 'fixing, average, index_level, par_yield, zero, discount, coupon_equivalent or benchmark_yield.',
        'tenor', 'A curve point''s term, such as 6W or 10Y. Units are never converted: 12M is not 1Y.',
        'maturity_date', 'A curve point''s maturity, where it has no tenor.',
        'convention', 'Day count and compounding, such as act_360/simple.',
        'business_date', 'The day that the value is for, in the publisher''s time zone.',
        'value', 'The publisher''s exact figure.',
        'unit', 'percent (3.87 means 3.87 %), basis_points or index.',
        'index_base', 'An index level''s base, such as 2018-04-02=1.',
        'version', '1 as first recorded, and one more for each revision.',
        'published_at', 'When this source had this version out.',
        'published_basis', 'How that time is known: stated (by the answer), first_seen (by a poll) or scheduled.',
        'recorded_at', 'When it landed here.',
        'is_preliminary', 'True while the publisher marks it provisional.',
        'volume', 'The volume behind a fixing, in whole units of its currency.',
        'transactions', 'The number of transactions behind a fixing.',
        'tenor_days', 'A curve point''s term in days, for sorting and plotting. A month counts 30.4375.',
        'priority', 'Its dataset''s place in the source priority; lower comes first.',
        'series_id', 'The same on all rows whose keys differ only in the business date.',
        'pull_id', 'The archived answer that it was read from, in ops.pulls.',
        'want_id', 'The want that it answered, in rates.wants.'];
    percentile integer;
BEGIN
    FOREACH percentile IN ARRAY ARRAY[1, 5, 10, 25, 75, 90, 95, 99] LOOP
        columns := columns || ARRAY['percentile_' || percentile, 'That percentile of the traded rates, where published.'];
    END LOOP;
    CALL ops.describe('rates.versions', 'Every version of every rate, in each dataset that is not off.', VARIADIC columns);
    CALL ops.describe('rates.observations', 'The newest version of each rate, datasets side by side.', VARIADIC columns);
    CALL ops.describe('rates.preferred', 'The newest version of each rate, from the first dataset by priority.',
        VARIADIC columns);
END $$;
