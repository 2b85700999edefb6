-- Interest rates. A *point* is one version of one series' value on one day. Several datasets can have the same rate,
-- and then the one with the lowest priority number is preferred.

CREATE OR REPLACE VIEW rates.standing_readings AS SELECT * FROM rates.readings WHERE pull_id NOT IN (TABLE ops.retracted_pulls);
CALL ops.describe('rates.standing_readings', 'Internal. The readings whose pulls are not retracted.');

CREATE OR REPLACE VIEW rates.versions AS
SELECT k.dataset, k.subject, k.series, k.kind, k.tenor, k.maturity_date, k.convention, p.business_date,
       p.value, p.unit, p.index_base, p.version, p.published_at, p.published_basis, p.recorded_at, p.is_preliminary,
       p.volume, p.transactions, p.percentile_1, p.percentile_5, p.percentile_10, p.percentile_25,
       p.percentile_75, p.percentile_90, p.percentile_95, p.percentile_99,
       coalesce(k.tenor_days, k.maturity_date - p.business_date) AS tenor_days,
       d.priority, p.series_id, p.pull_id, p.want_id, p.withdrawn_at
FROM rates.points p JOIN rates.series_keys k USING (series_id) JOIN rates.datasets d USING (dataset)
WHERE d.licence <> 'off';

CREATE OR REPLACE VIEW rates.estimates (dataset, subject, tenor, first_day, last_day, reason) AS
VALUES ('fred', 'UST_PAR', '30Y', date '2002-02-19', date '2006-02-08',
        'Treasury published no 30-year par yield from 2002-02-19 to 2006-02-08. FRED''s values for those days are estimates');
CALL ops.describe('rates.estimates', 'Internal. The stretches in which a dataset''s values are not the rate that they are filed under.');

CREATE OR REPLACE VIEW rates.observations AS
SELECT * FROM rates.versions v
WHERE v.withdrawn_at IS NULL AND NOT EXISTS (
    SELECT FROM rates.points later
    WHERE (later.series_id, later.business_date) = (v.series_id, v.business_date) AND later.version > v.version)
  AND NOT EXISTS (
    SELECT FROM rates.estimates e WHERE (e.dataset, e.subject, e.tenor) = (v.dataset, v.subject, v.tenor)
      AND v.business_date BETWEEN e.first_day AND e.last_day);

-- Of each value, the last version that was both recorded here by as_of and published by published_as_of. A null sets no
-- limit.
CREATE OR REPLACE FUNCTION rates.observations_at(as_of timestamptz DEFAULT NULL, published_as_of timestamptz DEFAULT NULL)
RETURNS SETOF rates.versions LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT * FROM rates.versions v
    WHERE v.recorded_at <= coalesce(as_of, 'infinity') AND v.published_at <= coalesce(published_as_of, 'infinity')
      AND (v.withdrawn_at IS NULL OR v.withdrawn_at > least(as_of, published_as_of))
      AND NOT EXISTS (
          SELECT FROM rates.points later
          WHERE (later.series_id, later.business_date) = (v.series_id, v.business_date) AND later.version > v.version
            AND later.recorded_at <= coalesce(as_of, 'infinity')
            AND later.published_at <= coalesce(published_as_of, 'infinity'))
      AND NOT EXISTS (
          SELECT FROM rates.estimates e WHERE (e.dataset, e.subject, e.tenor) = (v.dataset, v.subject, v.tenor)
            AND v.business_date BETWEEN e.first_day AND e.last_day)
$$;
COMMENT ON FUNCTION rates.observations_at IS
    'rates.observations as recorded here at one moment, as published at one moment, or both.';

-- Gives a row if this series ($1) republishes another dataset, and has a value on a day ($2) that the first publisher
-- left blank. Such a value is not served, whatever the priorities, and even if that publisher's licence is set to off.
--
-- The first two tests only rule out most rows quickly. The function gives a row or none, and not a boolean, since
-- PostgreSQL then inlines it and works out those tests' lists once for the query.
CREATE OR REPLACE FUNCTION rates.filled_blank(series_id integer, day date, as_of timestamptz DEFAULT NULL)
RETURNS SETOF boolean LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT true WHERE CASE
        WHEN $1 <> ALL(ARRAY(SELECT k.series_id FROM rates.series_keys k JOIN rates.datasets d USING (dataset)
                             WHERE d.republishes IS NOT NULL)) THEN false
        WHEN $2 < least(
            (SELECT min((SELECT min(business_date) FROM rates.points p WHERE p.series_id = k.series_id))
             FROM rates.series_keys k WHERE k.dataset IN (SELECT republishes FROM rates.datasets)),
            (SELECT min(business_date) FROM rates.blank_days), 'infinity') THEN false
        ELSE (
            SELECT coalesce(
                -- The publisher has points of that day, and this is not one of them.
                (SELECT bool_and((k.tenor, k.maturity_date) IS DISTINCT FROM (own.tenor, own.maturity_date))
                 FROM rates.series_keys k
                 WHERE (k.dataset, k.subject, k.kind) = (d.republishes, own.subject, own.kind)
                   AND (SELECT true FROM rates.points p WHERE (p.series_id, p.business_date) = (k.series_id, $2)
                        AND p.recorded_at <= coalesce($3, 'infinity') AND (p.withdrawn_at IS NULL OR p.withdrawn_at > $3) LIMIT 1)),
                EXISTS (SELECT FROM rates.blank_days b WHERE b.recorded_at <= coalesce($3, 'infinity')
                        AND (b.dataset, b.subject, b.kind, b.business_date) = (d.republishes, own.subject, own.kind, $2)))
            FROM rates.series_keys own JOIN rates.datasets d USING (dataset) WHERE own.series_id = $1) END
$$;
COMMENT ON FUNCTION rates.filled_blank IS
    'Internal. A row where a second source''s value stands for a point that the publisher left blank.';

CREATE OR REPLACE VIEW rates.preferred AS
SELECT * FROM (
    SELECT DISTINCT ON (subject, business_date, kind, tenor, maturity_date, convention) * FROM rates.observations
    ORDER BY subject, business_date, kind, tenor, maturity_date, convention, priority, dataset, series) chosen
WHERE NOT EXISTS (SELECT FROM rates.filled_blank(series_id, business_date));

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
        'want_id', 'The want that it answered, in rates.wants.',
        'withdrawn_at', 'When its publisher withdrew the value, or its answer was retracted. It is then no longer served.'];
    percentile integer;
BEGIN
    FOREACH percentile IN ARRAY ARRAY[1, 5, 10, 25, 75, 90, 95, 99] LOOP
        columns := columns || ARRAY['percentile_' || percentile, 'That percentile of the traded rates, where published.'];
    END LOOP;
    CALL ops.describe('rates.versions', 'Every version of every rate, in each dataset that is not off, as its source gave it.', VARIADIC columns);
    CALL ops.describe('rates.observations', 'The newest version of each rate, datasets side by side.', VARIADIC columns);
    CALL ops.describe('rates.preferred',
        'The newest version of each rate, from the first dataset by priority. A point that its publisher left blank has no row.',
        VARIADIC columns);
END $$;
