-- After a split Yahoo restates the four years and five quarters that it still serves, and our older periods would stay
-- on the old shares. Yahoo's statements name no split, so its ratio is read from the restatement itself.
--
-- A *report* is the income statement or the balance sheet of one period and frequency. A figure's *factor* is the
-- shares now for each share that its stored version counted in.

-- Every stored version of a company's counts and per-share figures, each compared with the version before it. A change
-- of under 1.5% is a correction, and does not count as restated. `tolerance` is how far, in logarithms, another
-- figure's ratio may be from this one's and still be the same split.
CREATE OR REPLACE FUNCTION finance.share_versions(ticker text, security_id bigint, read_day date)
RETURNS TABLE (key text, role text, item text, frequency text, report_date date, day date, fetched_at timestamptz,
    first_seen_at timestamptz, replaced_at timestamptz, shares double precision, is_zero boolean, is_restated boolean,
    ratio double precision, tolerance double precision)
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    WITH stored AS MATERIALIZED (
        SELECT m.metric, finance.share_role(m.item) AS role, m.item, m.frequency, g.report_date, g.value, g.day, g.fetched_at,
               min(g.fetched_at) OVER versions AS first_seen_at, lead(g.fetched_at) OVER versions AS replaced_at,
               lag(g.fetched_at) OVER versions AS earlier_at, lag(g.value) OVER versions AS earlier
        FROM finance.standing_figures($1, $2, $3) g JOIN finance.metrics m USING (metric_id)
        WHERE finance.share_role(m.item) IS NOT NULL OR m.item = 'NetIncome'
        WINDOW versions AS (PARTITION BY g.metric_id, g.report_date ORDER BY g.fetched_at))
    SELECT finance.figure_key(v.metric, v.report_date), v.role, v.item, v.frequency, v.report_date, v.day, v.fetched_at,
           v.first_seen_at, v.replaced_at,
           -- The company's shares, as this figure states or implies them.
           CASE WHEN v.role <> 'per_share' AND v.item <> 'TreasurySharesNumber' AND v.value > 0 THEN v.value
                WHEN v.item IN ('BasicEPS', 'DilutedEPS') AND income.value * v.value > 0 THEN income.value / v.value END,
           v.value = 0 OR v.earlier IS NOT DISTINCT FROM 0,
           coalesce(v.earlier <> v.value, false) AND coalesce(abs(ln(change.ratio)) > 0.015, true),
           change.ratio,
           -- Small corrections come along with a large split, and rounding to cents blurs a ratio of per-share figures.
           0.005 + 0.02 * abs(ln(change.ratio)) + CASE WHEN v.role = 'per_share' THEN 0.005 / nullif(abs(v.value), 0) + 0.005 / nullif(abs(v.earlier), 0) ELSE 0 END
    FROM stored v
    LEFT JOIN stored income ON (income.item, income.frequency, income.report_date) = ('NetIncome', v.frequency, v.report_date)
        AND v.fetched_at >= income.fetched_at AND v.fetched_at < coalesce(income.replaced_at, 'infinity')
    LEFT JOIN stored was ON (was.item, was.frequency, was.report_date) = ('NetIncome', v.frequency, v.report_date)
        AND v.earlier_at >= was.fetched_at AND v.earlier_at < coalesce(was.replaced_at, 'infinity'),
    -- New shares over old. What a restated net income, or a new currency, explains of a change in EPS is taken out.
    LATERAL (SELECT CASE WHEN v.role <> 'per_share' THEN v.value / nullif(v.earlier, 0)
                         WHEN v.item LIKE '%PerShare' THEN v.earlier / nullif(v.value, 0)
                         ELSE v.earlier / nullif(v.value, 0) * coalesce(income.value / nullif(was.value, 0), 1) END) AS raw (ratio),
    LATERAL (SELECT CASE WHEN raw.ratio > 0 THEN raw.ratio END) AS change (ratio)
    WHERE v.role IS NOT NULL
$$;
COMMENT ON FUNCTION finance.share_versions IS
    'Internal. Each version of a company''s share figures, with the ratio of its shares to those of the version before.';

-- Whether the fetch at `moment` shows a split. The steps find the ratio that most restated figures share, check that it
-- moves counts and EPS together over all the periods that Yahoo still serves, and then list what it applies to.
--
-- `factors` has the figures' factors from earlier splits, and `unexplained` the figures that earlier fetches restated
-- without showing one.
CREATE OR REPLACE FUNCTION finance.split_shown_by(
    ticker text, security_id bigint, read_day date, moment timestamptz, factors jsonb, unexplained text[],
    OUT ratio double precision, OUT roles text[], OUT unaffected text[])
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    WITH held AS MATERIALIZED (
        SELECT v.*, coalesce((factors ->> key)::float8, 1) AS factor, v.fetched_at = moment AS is_now,
               v.first_seen_at < moment AS is_old, v.role = 'balance_count' AS is_balance
        FROM finance.share_versions($1, $2, $3) v WHERE v.fetched_at <= moment AND moment < coalesce(v.replaced_at, 'infinity')),
    -- Restatements beyond what earlier splits call for. Those of an earlier fetch count where Yahoo restates EPS and
    -- share counts on different days.
    moved AS (
        SELECT key, role, is_now, tolerance, ratio / factor AS ratio FROM held h
        WHERE is_restated AND abs(ln(ratio / factor)) > 0.015
          AND (is_now OR key = ANY(unexplained) AND role NOT IN (SELECT role FROM held WHERE is_now AND is_restated))),
    -- The ratio that most of those restatements agree with. A count's is more exact than a per-share figure's.
    commonest AS (
        SELECT a.ratio, greatest(a.ratio, 1 / a.ratio) AS size FROM moved a JOIN moved b ON abs(ln(a.ratio / b.ratio)) <= b.tolerance
        WHERE a.is_now GROUP BY a.key, a.ratio, a.role
        ORDER BY count(*) DESC, a.role = 'per_share', sum(abs(ln(a.ratio / b.ratio))) FILTER (WHERE b.role = a.role), a.key LIMIT 1),
    -- Share counts are rounded too, so 9.9997 is ten for one, and 1.5002 three for two. A large ratio is 6 for 5
    -- or more. A telling one is a simple fraction of 2 or more, which no correction would hit by chance.
    candidate AS (
        SELECT coalesce(CASE WHEN ratio > 1 THEN simple ELSE 1 / simple END, ratio) AS ratio,
               size > 1.19 AS is_large, size > 1.19 AND simple IS NOT NULL AS is_simple,
               size > 1.9 AND simple IS NOT NULL AS is_telling
        FROM commonest LEFT JOIN LATERAL (
            SELECT round(size * old) / old FROM generate_series(1, 5) old
            WHERE abs(round(size * old) / old / size - 1) < 0.002 ORDER BY old LIMIT 1) AS fraction (simple) ON true),
    -- Whether each figure, and then each report, was restated by that ratio.
    figures AS MATERIALIZED (
        SELECT h.*, coalesce(abs(ln(m.ratio / c.ratio)) <= m.tolerance, false) AS shows_it
        FROM held h CROSS JOIN candidate c LEFT JOIN moved m USING (key)),
    reports AS MATERIALIZED (
        SELECT is_balance, frequency, report_date, bool_or(is_old) AS is_old, bool_or(shows_it) AS shows_it,
               bool_or(shows_it AND role <> 'per_share' AND shares IS NOT NULL) AS count_shows_it,
               -- A split moves both the count and EPS. Where we hold only one, or EPS rounds to zero, the ratio must tell.
               bool_or(shows_it) AND NOT is_balance
                   AND coalesce(bool_or(shows_it) FILTER (WHERE is_old AND role <> 'per_share'), bool_or(is_telling))
                   AND coalesce(bool_or(shows_it) FILTER (WHERE is_old AND role = 'per_share' AND NOT is_zero), bool_or(is_telling)) AS proves_it,
               (array_agg(CASE WHEN shows_it THEN shares ELSE shares * factor END
                          ORDER BY NOT shows_it, role = 'per_share', item) FILTER (WHERE shares IS NOT NULL))[1] AS shares
        FROM figures, candidate GROUP BY 1, 2, 3),
    -- Yahoo restates all the periods that it serves. A change to one of them is a correction, unless that was our
    -- newest period, and so many have come since that the older ones are no longer served.
    restated AS (
        SELECT is_balance, frequency, since, count(*) FILTER (WHERE shows_it) AS shown,
               count(*) FILTER (WHERE proves_it) AS proved, count(*) FILTER (WHERE count_shows_it) AS counted
        FROM (SELECT *, min(report_date) FILTER (WHERE shows_it) OVER (PARTITION BY is_balance, frequency) AS since FROM reports) r
        GROUP BY 1, 2, 3
        HAVING 2 * count(*) FILTER (WHERE shows_it) > count(*) FILTER (WHERE is_old AND report_date >= since)
           AND (count(*) FILTER (WHERE shows_it) > 1 OR (SELECT is_large FROM candidate)
                AND count(*) FILTER (WHERE NOT is_old) >= least(3, count(*) FILTER (WHERE report_date < since)))),
    -- It is a split if two reports prove it, or the only one that shows it does.
    verdict AS (SELECT coalesce(bool_or(proved >= least(2, shown)), false) AS is_split FROM restated),
    -- For each report that was not restated, its shares over those of the nearest one that was.
    compared AS MATERIALIZED (
        SELECT r.*, r.shares / nearest.shares AS over_new, r.shares / nearest.shares * c.ratio AS over_old, nearest.distance
        FROM reports r CROSS JOIN candidate c LEFT JOIN LATERAL (
            SELECT n.shares, abs(n.report_date - r.report_date) AS distance FROM reports n WHERE n.shows_it AND n.shares IS NOT NULL
            ORDER BY n.is_balance <> r.is_balance, distance, n.frequency LIMIT 1) nearest ON true
        WHERE NOT r.shows_it),
    -- The roles of the figures that the ratio applies to.
    touched AS (
        SELECT 'per_share' AS role FROM verdict WHERE is_split
        UNION
        -- Counts can change their unit alone, as when Yahoo turns from ordinary shares to depositary ones.
        SELECT f.role FROM figures f, verdict, candidate WHERE f.shows_it AND f.is_now AND f.role <> 'per_share' AND (
            is_split OR is_simple AND f.is_balance IN (SELECT is_balance FROM restated WHERE counted > 1))
        UNION
        -- Counts that were not restated follow a split if they are level with the old shares. A balance sheet that
        -- counts ordinary shares is not, and a new depositary ratio leaves it alone.
        SELECT role FROM verdict, candidate, (
            SELECT DISTINCT ON (is_balance) CASE WHEN is_balance THEN 'balance_count' ELSE 'average_count' END AS role, *
            FROM compared WHERE is_old ORDER BY is_balance, over_old IS NULL, distance) nearest
        WHERE is_split AND coalesce(
            (NOT is_large OR abs(ln(over_old)) < abs(ln(over_new))) AND (NOT is_balance OR over_old BETWEEN 0.6 AND 1.6), true)),
    -- A period can arrive on the new shares before Yahoo restates the rest.
    ahead AS (
        SELECT r.is_balance, r.frequency, r.report_date FROM compared r LEFT JOIN restated own USING (is_balance, frequency), verdict, candidate
        WHERE CASE WHEN is_split AND r.report_date < (SELECT min(since) FROM restated) THEN false
                   WHEN is_large AND r.over_new IS NOT NULL THEN abs(ln(r.over_new)) < abs(ln(r.over_old))
                   ELSE r.report_date > own.since END)
    SELECT c.ratio, ARRAY(SELECT role FROM touched),
           ARRAY(SELECT key FROM figures, verdict
                 WHERE shows_it OR (is_now AND (is_restated OR NOT is_old)) OR (is_balance, frequency, report_date) IN (TABLE ahead)
                    OR NOT is_split AND item NOT IN (SELECT item FROM figures WHERE shows_it))
    FROM candidate c WHERE EXISTS (TABLE touched)
$$;
COMMENT ON FUNCTION finance.split_shown_by IS
    'Internal. The split that a fetch''s restatements prove: its ratio, the roles that it applies to, and the figures of those roles that need no adjusting.';

-- A period is recast if the fetch at `moment` changed both its count and its EPS by over 40%, beyond any known split.
-- Where at least two periods are, every older figure is on a basis that we cannot relate to the new one.
CREATE OR REPLACE FUNCTION finance.left_behind_by(ticker text, security_id bigint, read_day date, moment timestamptz, factors jsonb)
RETURNS SETOF text LANGUAGE sql STABLE PARALLEL SAFE AS $$
    WITH held AS MATERIALIZED (
        SELECT * FROM finance.share_versions($1, $2, $3) v WHERE v.fetched_at <= moment AND moment < coalesce(v.replaced_at, 'infinity')),
    recast AS (
        SELECT frequency, report_date FROM held
        WHERE fetched_at = moment AND role <> 'balance_count' AND abs(ln(ratio)) > ln(1.4)
          AND abs(ln(ratio / coalesce((factors ->> key)::float8, 1))) > ln(1.4)
        GROUP BY 1, 2 HAVING count(DISTINCT role) = 2)
    SELECT key FROM held WHERE fetched_at < moment AND report_date < (
        SELECT min(since) FROM (SELECT min(report_date) FROM recast GROUP BY frequency HAVING count(*) > 1) AS runs (since))
$$;
COMMENT ON FUNCTION finance.left_behind_by IS
    'Internal. The figures older than the periods whose counts and EPS a fetch changed by over 40 %. Where it shows no one ratio, as after a reverse merger, their basis is lost.';

-- After years without a fetch, Yahoo's answer may repeat no period that we hold, so no restatement can show a split. If
-- its oldest count is over 40% from our newest, the older figures' basis is unknown.
CREATE OR REPLACE FUNCTION finance.unbridged_jumps(ticker text, security_id bigint, read_day date)
RETURNS TABLE (day date, moment timestamptz)
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    WITH versions AS MATERIALIZED (SELECT * FROM finance.share_versions($1, $2, $3) WHERE role <> 'balance_count'),
    -- A full answer has four years and five quarters. If all of them are new, it repeats no period that we hold.
    arrivals AS (
        SELECT day, fetched_at, frequency, count(DISTINCT report_date) >= CASE frequency WHEN 'annual' THEN 4 ELSE 5 END AS is_full
        FROM versions v WHERE frequency <> 'trailing' AND report_date > (
            SELECT max(report_date) FROM versions e WHERE e.frequency = v.frequency AND e.fetched_at < v.fetched_at)
        GROUP BY 1, 2, 3)
    SELECT day, fetched_at FROM arrivals a GROUP BY 1, 2
    HAVING bool_and(is_full) AND NOT EXISTS (SELECT FROM versions v WHERE v.fetched_at = a.fetched_at AND v.is_restated)
       AND abs(ln((SELECT shares FROM versions v WHERE v.fetched_at = a.fetched_at AND shares IS NOT NULL
                   ORDER BY report_date, role LIMIT 1)
                / (SELECT shares FROM versions v WHERE v.fetched_at < a.fetched_at AND shares IS NOT NULL
                   ORDER BY fetched_at DESC, report_date DESC, role LIMIT 1))) > ln(1.4)
$$;
COMMENT ON FUNCTION finance.unbridged_jumps IS
    'Internal. The fetches that share no period with those before, and have quite other shares. A split and an issue of shares then look alike.';

-- Goes through a company's fetches in order. Each split that one shows multiplies the factors of the figures that Yahoo
-- did not restate, and a figure's factor returns to 1 once Yahoo has restated it. $3 is the day of the read.
CREATE OR REPLACE FUNCTION finance.split_factors(
    ticker text, security_id bigint, day date, lag_days integer, share_metrics smallint[]) RETURNS jsonb
LANGUAGE plpgsql STABLE PARALLEL SAFE SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    factors     jsonb := '{}';  -- Of the versions held after the fetch in hand.
    served      jsonb := '{}';  -- Of the versions that a read of `day` gives.
    unexplained text[] := '{}';  -- The figures with a restatement that no split accounts for.
    unproved    text[] := '{}';  -- Those that can be put on no basis, until Yahoo restates them.
    this_fetch  record;
    split       record;
    may_jump    boolean := false;
BEGIN
    -- Most fetches change no share figure, and this quick query is then all that runs.
    FOR this_fetch IN
        SELECT v.day, v.fetched_at AS moment, bool_or(v.is_changed) AS has_changes, count(DISTINCT v.report_date) >= 4 AS is_long
        FROM (SELECT g.day, g.fetched_at, g.report_date, min(g.fetched_at) OVER () AS first_at,
                     abs(g.value - lag(g.value) OVER (PARTITION BY g.metric_id, g.report_date ORDER BY g.fetched_at))
                         > 0.014 * abs(g.value) AS is_changed
              FROM finance.standing_figures(ticker, security_id, $3) g
              WHERE g.metric_id = ANY(share_metrics)) v
        WHERE v.fetched_at > v.first_at AND (v.day <= $3 OR lag_days IS NOT NULL) GROUP BY 1, 2 ORDER BY 2
    LOOP
        may_jump := may_jump OR this_fetch.is_long;
        CONTINUE WHEN this_fetch.has_changes IS NOT TRUE;
        SELECT * INTO split FROM finance.split_shown_by(ticker, security_id, $3, this_fetch.moment, factors, unexplained);
        IF split.ratio IS NULL THEN
            unproved := unproved || ARRAY(SELECT finance.left_behind_by(ticker, security_id, $3, this_fetch.moment, factors));
        END IF;

        -- An assumed figure that was first seen after a later split is turned back to the shares of `day`.
        IF this_fetch.day > $3 AND split.ratio IS NOT NULL THEN
            SELECT served || coalesce(jsonb_object_agg(v.key, coalesce((served ->> v.key)::float8, 1) / split.ratio), '{}') INTO served
            FROM finance.share_versions(ticker, security_id, $3) v
            WHERE v.fetched_at = v.first_seen_at AND v.day > $3 AND v.role = ANY(split.roles) AND (
                v.fetched_at >= this_fetch.moment OR v.key = ANY(split.unaffected) AND NOT v.key = ANY(unexplained)
                    AND this_fetch.moment < coalesce(v.replaced_at, 'infinity'));
        END IF;

        -- Bring each held figure's factor up to this fetch, and with it the two lists.
        SELECT coalesce(jsonb_object_agg(v.key, next.factor) FILTER (WHERE next.factor <> 1), '{}'),
               coalesce(array_agg(v.key) FILTER (WHERE CASE
                   WHEN 'per_share' = ANY(split.roles) THEN false
                   WHEN is_restated_now THEN abs(ln(v.ratio / was.factor)) > 0.015 ELSE v.key = ANY(unexplained) END), '{}'),
               coalesce(array_agg(v.key) FILTER (WHERE v.key = ANY(unproved) AND NOT is_restated_now), '{}')
        INTO factors, unexplained, unproved
        FROM finance.share_versions(ticker, security_id, $3) v,
        LATERAL (SELECT coalesce((factors ->> v.key)::float8, 1), v.is_restated AND v.fetched_at = this_fetch.moment) AS was (factor, is_restated_now),
        LATERAL (SELECT CASE
            WHEN v.role = ANY(split.roles) AND NOT v.key = ANY(split.unaffected) THEN was.factor * split.ratio
            -- Yahoo has caught up with a split that we knew of, unless this is a small change on the old shares.
            WHEN is_restated_now AND (v.role = ANY(split.roles) OR coalesce(abs(ln(v.ratio / was.factor)) < abs(ln(v.ratio)), true)) THEN 1
            ELSE was.factor END) AS next (factor)
        WHERE v.fetched_at <= this_fetch.moment AND this_fetch.moment < coalesce(v.replaced_at, 'infinity');
        IF this_fetch.day <= $3 THEN
            SELECT factors || coalesce(jsonb_object_agg(key, NULL), '{}') INTO served FROM unnest(unproved) key;
        END IF;
    END LOOP;

    IF may_jump THEN
        SELECT served || coalesce(jsonb_object_agg(v.key, NULL), '{}') INTO served
        FROM finance.unbridged_jumps(ticker, security_id, $3) jump, finance.share_versions(ticker, security_id, $3) v
        WHERE CASE WHEN jump.day <= $3 THEN v.fetched_at < jump.moment AND jump.moment < coalesce(v.replaced_at, 'infinity')
                   ELSE v.first_seen_at >= jump.moment END;
    END IF;
    RETURN served;
END $$;
COMMENT ON FUNCTION finance.split_factors IS
    'Internal. By figure key, the factors other than 1 that put a read of the day on one share basis. Null where none can be proved.';
