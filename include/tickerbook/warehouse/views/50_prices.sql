-- Bars are stored under a series, and not under a security. A series belongs to whoever held its ticker on its day.
-- That is worked out at each read, so a correction of the catalog takes effect at once. Where no era has that ticker and
-- day, the series stays with the security that it was made for, or with the one that this was merged into.
-- 49_price_names.sql has the names of the marks.
CREATE OR REPLACE VIEW prices.series_owners AS
SELECT s.series_id, coalesce(e.security_id, first.merged_into, s.first_owner) AS security_id, s.first_day
FROM prices.series s LEFT JOIN universe.securities first ON first.security_id = s.first_owner
LEFT JOIN universe.eras e ON e.ticker = s.ticker AND e.catalog IN ('equity', 'etf') AND e.valid_from <= s.held_on
    AND (s.held_on < e.valid_to OR e.valid_to IS NULL);
CALL ops.describe('prices.series_owners', 'Internal. Each series with the security that it now belongs to.');

-- A series' bars are its security's until last_day, which is the day on which we saw the security gone.
-- After two securities are merged, one owner has two series until the next run joins them. Meanwhile the older series
-- ends on the day before the newer one's first bar, so that no day has two bars.
CREATE OR REPLACE VIEW prices.spans AS
SELECT o.security_id, o.series_id, coalesce(l.listed_on, '-infinity') AS listed_on, l.began_on,
       least(coalesce(l.seen_gone_on, 'infinity'), min(o.first_day) OVER newer - 1) AS last_day
FROM prices.series_owners o LEFT JOIN universe.lives l USING (security_id)
WINDOW newer AS (PARTITION BY o.security_id ORDER BY o.series_id DESC ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING);
CALL ops.describe('prices.spans', 'Internal. The days up to which each series is its security''s.');

-- The next two views turn a bar's source into its vendor, and into whether it is provisional. A query reads each once, as
-- an array, where a join with prices.sources would run for each bar.
CREATE OR REPLACE VIEW prices.vendors AS
SELECT array_agg(vendor ORDER BY id) AS by_source_id
FROM generate_series(1, (SELECT max(source_id) FROM prices.sources)) AS id LEFT JOIN prices.sources ON source_id = id;
CALL ops.describe('prices.vendors', 'Internal. Each source''s vendor, in one array.');

CREATE OR REPLACE VIEW prices.provisional_sources AS SELECT source_id FROM prices.sources WHERE is_provisional;
CALL ops.describe('prices.provisional_sources', 'Internal. The sources whose bars wait to be settled.');

CREATE OR REPLACE VIEW prices.daily AS
SELECT s.security_id, b.day, nullif(b.open, 'NaN') AS open, nullif(b.high, 'NaN') AS high, nullif(b.low, 'NaN') AS low, b.close,
       nullif(b.volume, prices.no_volume()) AS volume, (TABLE prices.vendors)[b.source] AS source, b.source = ANY(ARRAY(TABLE prices.provisional_sources)) AS is_provisional,
       b.day < s.listed_on AS is_before_listing,
       b.marks & prices.mark_inferred() > 0 AS is_inferred, b.marks & prices.mark_close_disputed() > 0 AS is_disputed
FROM prices.spans s JOIN prices.bars b ON b.series_id = s.series_id AND b.day <= s.last_day;
CALL ops.describe('prices.daily', 'Each day''s bar as it was traded, in dollars. No later split or dividend changes it.',
    'security_id', 'The security, through all its tickers.',
    'day', 'The trading day.',
    'open', 'Null where the source has none that is plausible.', 'high', 'Likewise.', 'low', 'Likewise.',
    'close', 'The close.',
    'volume', 'In that day''s shares. Vendors round it.',
    'source', 'yahoo, nasdaq for the screener, eodhd, or import.',
    'is_provisional', 'True for an evening''s quote, until a request for the security''s history settles it.',
    'is_before_listing', 'True before a listing that we saw. Such a bar may be a predecessor''s, or from over the counter.',
    'is_inferred', 'True where the screener''s archive lacks the day, and the close is the next day''s price less its change. On an ex-day that is low by the dividend.',
    'is_disputed', 'True where Nasdaq''s screener has a clearly different close, or has for the first days that both have: see prices.doubts. Also where a vendor''s prices are not whole cents, and so are adjusted for a split that it does not list.');

-- A seam is a security's first bar after a listing or relisting. It has no return, since the bar before it may be a
-- predecessor's. DISTINCT keeps the look-up of the seams from moving into a join, where it would run for each bar.
CREATE OR REPLACE VIEW prices.seamed_spans AS
SELECT DISTINCT ON (security_id, series_id) *,
       CASE WHEN began_on IS NULL THEN '{}' ELSE ARRAY(
           SELECT first.day FROM unnest(began_on) AS began (day), LATERAL (
               SELECT b.day FROM prices.bars b WHERE b.series_id = s.series_id AND b.day >= began.day ORDER BY b.day LIMIT 1) first)
       END AS seams
FROM prices.spans s;
CALL ops.describe('prices.seamed_spans', 'Internal. The spans, with the first bar after each listing that we saw.');

-- A bar's base is the close before it, divided by any split in between. prices.payouts has the cash that went ex since then.
CREATE OR REPLACE VIEW prices.returns AS
SELECT s.security_id, b.day,
       CASE WHEN b.marks & prices.marks_of_null_return() = 0 AND b.day <> ALL(s.seams) THEN b.close / b.base - 1 END AS price_return,
       CASE WHEN b.marks & prices.marks_of_null_total_return() = 0 AND b.day <> ALL(s.seams) THEN (b.close + coalesce(p.amount, 0)) / b.base - 1 END AS total_return,
       CASE WHEN b.marks & prices.marks_of_null_total_return() = 0 AND b.day <> ALL(s.seams) THEN NULL
            WHEN b.marks & prices.mark_first_bar() > 0 THEN 'first bar'
            WHEN b.day = ANY(s.seams) THEN 'listing'
            WHEN b.marks & prices.mark_move_disputed() > 0 THEN 'sources disagree'
            WHEN b.marks & prices.mark_split_in_doubt() > 0 THEN 'split in doubt'
            WHEN b.marks & prices.mark_unconfirmed_jump() > 0 THEN 'unconfirmed jump'
            WHEN b.marks & prices.mark_unexplained_jump() > 0 THEN 'unexplained jump'
            WHEN b.marks & prices.mark_gap() > 0 THEN 'gap'
            WHEN b.marks & prices.mark_dividend_in_doubt() > 0 THEN 'dividend in doubt'
            ELSE 'dividends unknown' END AS reason,
       b.source = ANY(ARRAY(TABLE prices.provisional_sources)) AS is_provisional, b.day < s.listed_on AS is_before_listing
FROM prices.seamed_spans s JOIN prices.bars b ON b.series_id = s.series_id AND b.day <= s.last_day
LEFT JOIN prices.payouts p ON (p.series_id, p.day) = (b.series_id, b.day);
CALL ops.describe('prices.returns', 'Each bar''s return since the bar before. 0.01 is 1%.',
    'security_id', 'The security.',
    'day', 'The trading day.',
    'price_return', 'From close to close, across any split or spin-off.',
    'total_return', 'With dividends, reinvested at this close.',
    'reason', 'Why a return is null: first bar, listing, sources disagree, split in doubt, unconfirmed jump, unexplained jump or gap. For the total return alone: dividend in doubt, or dividends unknown.',
    'is_provisional', 'True for an evening''s quote. A dividend of that day is not yet in its total return.',
    'is_before_listing', 'True before a listing that we saw.');

CREATE OR REPLACE VIEW prices.actions AS
SELECT s.security_id, a.ex_date, a.kind, a.value, (TABLE prices.vendors)[a.source] AS source,
       (TABLE prices.vendors)[a.source] = 'nasdaq' AS is_inferred
FROM prices.spans s JOIN prices.action_rows a ON a.series_id = s.series_id AND a.ex_date <= s.last_day
WHERE a.replaced_at IS NULL;
CALL ops.describe('prices.actions', 'Splits, spin-offs and cash payments.',
    'security_id', 'The security.',
    'ex_date', 'The first day on which it traded without it.',
    'kind', 'dividend, capital_gain, split or price_factor. No vendor names a ratio''s kind: a plain one is taken for a split, and any other for a spin-off or rights issue, which changes no share count.',
    'value', 'Dollars for one share of that day, or new shares for one old.',
    'source', 'yahoo, nasdaq for the screener, eodhd, or import.',
    'is_inferred', 'True where no vendor lists it, and it is worked out from the screener''s change of price. A stock dividend then looks like cash, and a large special dividend like a price_factor.');

CREATE OR REPLACE VIEW prices.versions AS
SELECT o.security_id, b.day, nullif(b.open, 'NaN') AS open, nullif(b.high, 'NaN') AS high, nullif(b.low, 'NaN') AS low, b.close,
       nullif(b.volume, prices.no_volume()) AS volume, (TABLE prices.vendors)[b.source] AS source, b.source = ANY(ARRAY(TABLE prices.provisional_sources)) AS is_provisional,
       b.pull_id::bigint, p.fetched_at AS recorded_at, b.replaced_at
FROM (SELECT *, NULL::timestamptz AS replaced_at FROM prices.bars UNION ALL TABLE prices.replaced_bars) b
JOIN prices.series_owners o USING (series_id) LEFT JOIN ops.pulls p ON p.pull_id = b.pull_id;
CALL ops.describe('prices.versions', 'Every version of every bar. A provisional one stays only if its close was corrected.',
    'security_id', 'The security.', 'day', 'The trading day.',
    'open', 'As traded.', 'high', 'As traded.', 'low', 'As traded.', 'close', 'As traded.', 'volume', 'In that day''s shares.',
    'source', 'yahoo, nasdaq for the screener, eodhd, or import.', 'is_provisional', 'True for an evening''s quote.',
    'pull_id', 'The answer, in ops.pulls.', 'recorded_at', 'When that answer came.',
    'replaced_at', 'When a correction or a retraction replaced it. Null for the present version.');

CREATE OR REPLACE VIEW prices.action_versions AS
SELECT o.security_id, a.ex_date, a.kind, a.value, (TABLE prices.vendors)[a.source] AS source, a.pull_id, a.replaced_at
FROM prices.action_rows a JOIN prices.series_owners o USING (series_id);
CALL ops.describe('prices.action_versions', 'Every version of every action.',
    'security_id', 'The security.', 'ex_date', 'Its ex-day.', 'kind', 'As in prices.actions.', 'value', 'As in prices.actions.',
    'source', 'yahoo, nasdaq for the screener, eodhd, or import.', 'pull_id', 'The answer, in ops.pulls.',
    'replaced_at', 'When a correction or a retraction replaced it. Null for the present version.');

CREATE OR REPLACE VIEW prices.doubts AS
SELECT o.security_id, coalesce(l.ticker, s.ticker)::text COLLATE "default" AS ticker, d.day, d.doubt, d.is_dispute
FROM prices.series s JOIN prices.series_owners o USING (series_id)
CROSS JOIN LATERAL (VALUES (s.doubt_day, s.doubt, false), (s.dispute_day, s.dispute, true)) d (day, doubt, is_dispute)
LEFT JOIN universe.lives l USING (security_id)
WHERE (s.doubt IS NOT NULL OR s.dispute IS NOT NULL) AND d.doubt IS NOT NULL;
CALL ops.describe('prices.doubts', 'The securities whose prices are in doubt. Many doubts of one sort share one issue, and each is here.',
    'security_id', 'The security.', 'ticker', 'Its last ticker.', 'day', 'The day in doubt.', 'doubt', 'What is wrong with it.',
    'is_dispute', 'True where Nasdaq''s screener disagrees with another source. False where a source disagrees with itself.');

CREATE OR REPLACE VIEW prices.share_counts AS
SELECT s.security_id, r.day, r.shares FROM prices.spans s JOIN prices.share_rows r ON r.series_id = s.series_id AND r.day <= s.last_day;
CALL ops.describe('prices.share_counts', 'The screener''s share count, on each day when it changed and at least once a month. It is steadied around splits, by earlier days alone.',
    'security_id', 'The security.', 'day', 'The day from which the count holds.',
    'shares', 'The market value over the price, in that day''s US-listed shares. It is mostly of the whole company, so each class repeats it.');

CREATE OR REPLACE VIEW prices.screener_days AS
SELECT day, count(*)::int AS exchanges, bool_or(source = (SELECT source_id FROM prices.sources WHERE name = 'nasdaq_closes')) AS is_live FROM prices.screener_files
WHERE pull_id NOT IN (TABLE ops.retracted_pulls) GROUP BY day;
CALL ops.describe('prices.screener_days', 'The trading days that Nasdaq''s screener has given, and so on which the companies that have since left have prices.',
    'day', 'The day whose closes its files hold.', 'exchanges', 'How many of Nasdaq, NYSE and NYSE American have a file.',
    'is_live', 'True where it came from the screener itself, and not from the archive.');

-- Drop a function and two views that only earlier releases had. No migration could, since the views above depended on
-- them until they were replaced. One that a user's own view depends on stays.
DO $$
DECLARE retired text;
BEGIN
    FOREACH retired IN ARRAY ARRAY['FUNCTION IF EXISTS prices.vendor', 'VIEW IF EXISTS prices.lives', 'VIEW IF EXISTS prices.breaks'] LOOP
        BEGIN
            EXECUTE 'DROP ' || retired;
        EXCEPTION WHEN dependent_objects_still_exist THEN NULL;
        END;
    END LOOP;
END $$;
