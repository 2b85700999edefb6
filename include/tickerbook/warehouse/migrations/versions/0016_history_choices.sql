CREATE TABLE universe.history_choices (
    source    text PRIMARY KEY CHECK (source IN ('archives', 'fails', 'members')),
    since     date,
    chosen_at timestamptz NOT NULL
);
CALL ops.describe('universe.history_choices', 'The history that universe_history_build was asked for. universe_history_update fills whatever of it is missing.',
    'source', 'archives, fails or members.',
    'since', 'The earliest first day that any build named. Null means all that the source has.',
    'chosen_at', 'When a build last chose it.');

-- Earlier builds stored no choice, so it is read from their traces. Where those leave doubt, all days are chosen.
WITH fails_files AS (
    SELECT fetched_at, to_date(named[1] || CASE lower(named[2]) WHEN 'a' THEN '01' ELSE '15' END, 'YYYYMMDD') AS period
    FROM ops.pulls, regexp_match(request, 'cnsfails(20\d\d(?:0[1-9]|1[0-2]))([ab])', 'i') named
    WHERE source = 'sec_fails' AND named IS NOT NULL),
tables (source, table_name) AS (
    VALUES ('archives', 'universe.coverage'), ('fails', 'universe.cusips'), ('members', 'universe.index_coverage')),
-- Only the archives' receipt has the build's `since`.
stated AS (
    SELECT run_id, window_start AS since FROM ops.receipts
    WHERE table_name = 'universe.coverage' AND job = 'universe_history_build' AND fetch_began_at IS NOT NULL),
builds AS (
    SELECT source, fetch_began_at AS began_at, CASE
        WHEN source = 'archives' THEN window_start
        WHEN stated.run_id IS NOT NULL THEN stated.since
        -- The files were asked for newest first, so the oldest shows `since` only if nothing cut the build short.
        WHEN 'sec_fails' = ANY(sources_read) AND NOT degraded ? 'sec_fails'
            THEN (SELECT min(period) FROM fails_files WHERE fetched_at <= landed_at) END AS since
    FROM ops.receipts JOIN tables USING (table_name) LEFT JOIN stated USING (run_id)
    WHERE fetch_began_at IS NOT NULL AND (job <> 'universe_history_update' OR source = 'archives')
    UNION ALL
    SELECT source, opened_at, stated.since
    FROM ops.issues JOIN tables USING (table_name) LEFT JOIN stated ON run_id = evidence ->> 'run_id'
    WHERE kind = 'unread' AND evidence ->> 'job' = 'universe_history_build'),
pulled (source, day, fetched_at) AS (
    SELECT 'fails', period + 16, fetched_at FROM fails_files
    UNION ALL
    SELECT 'archives', day, fetched_at FROM ops.pulls WHERE source = 'nasdaq_directory' AND starts_with(request, 'github.com/')
    UNION ALL
    SELECT 'members', day, fetched_at FROM ops.pulls WHERE source IN ('public_sp500', 'public_nasdaq100', 'public_dow30')),
traces AS (
    TABLE builds
    UNION ALL
    -- A build that was killed has left only files, which no other build accounts for.
    SELECT source, fetched_at, NULL FROM pulled
    WHERE NOT EXISTS (SELECT FROM builds WHERE source = pulled.source AND coalesce(since <= day, true)))
INSERT INTO universe.history_choices
SELECT source, CASE WHEN source <> 'members' AND every(since IS NOT NULL) THEN min(since) END, max(began_at)
FROM traces GROUP BY source;

CREATE TABLE universe.issuer_answers (LIKE universe.issuers, PRIMARY KEY (pull_id), FOREIGN KEY (pull_id) REFERENCES ops.pulls);
CREATE INDEX ON universe.issuer_answers (cik, pull_id);
CALL ops.describe('universe.issuer_answers', 'Internal. What each answer of the SEC said of a filer. universe.issuers has the newest that is not retracted.');
INSERT INTO universe.issuer_answers TABLE universe.issuers;
UPDATE ops.pulls SET is_kept_forever = true WHERE sha256 IS NOT NULL AND pull_id IN (SELECT pull_id FROM universe.issuers);
COMMENT ON COLUMN universe.issuers.sic IS 'Its industry code as of read_on. universe.issuer_history has the earlier ones that we saw. Most funds have none.';
