-- Of a filer's answers that are not retracted, those are kept whose name or industry code differs from the answer
-- before. Each then lasts until the next that is kept.
CREATE OR REPLACE VIEW universe.issuer_history AS
SELECT cik, name, sic, industry, sector, known_from, known_to, pull_id
FROM (
    SELECT *, read_on AS known_from, lead(read_on) OVER (PARTITION BY cik ORDER BY pull_id) AS known_to
    FROM (
        SELECT *, (name, sic) IS DISTINCT FROM (lag(name) OVER earlier, lag(sic) OVER earlier) AS is_news
        FROM universe.issuer_answers WHERE pull_id NOT IN (TABLE ops.retracted_pulls)
        WINDOW earlier AS (PARTITION BY cik ORDER BY pull_id)) answers
    WHERE is_news) changes;
CALL ops.describe('universe.issuer_history', 'Each name and industry code that the SEC has given for a filer, with the days on which it was the one that we knew.',
    'cik', 'The SEC''s id of the filer, as ten digits.',
    'name', 'Its name.',
    'sic', 'Its industry code. Most funds have none.',
    'industry', 'The SEC''s words for that code.',
    'sector', 'One of eleven, from that code.',
    'known_from', 'The day on which we first read it. The SEC does not date a code, so it may have held earlier.',
    'known_to', 'The day on which we read another name or code, which is the next row''s known_from. Null for the latest.',
    'pull_id', 'The answer that first said so, in ops.pulls.');
