CREATE OR REPLACE FUNCTION prices.adjusted_between(first_day date, last_day date)
RETURNS TABLE (security_id bigint, day date, open float8, high float8, low float8, close float8, volume float8,
               total_return_close float8, is_provisional boolean)
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    WITH bars AS (
        SELECT s.security_id, b.*, coalesce(p.amount, 0) AS payout,
               b.marks & 31 > 0 OR b.day = ANY(s.seams) AS breaks_price, b.marks & 127 > 0 OR b.day = ANY(s.seams) AS breaks_total
        FROM prices.seamed_spans s JOIN prices.bars b ON b.series_id = s.series_id AND b.day <= s.last_day
        LEFT JOIN prices.payouts p ON (p.series_id, p.day) = (b.series_id, b.day)
        WHERE b.day BETWEEN $1 AND $2),
    -- A quote that jumps is left out with those after it. It must not hide all the days before it until it is settled.
    confirmed AS (
        SELECT *, lag(close) OVER earlier AS close_before, bool_or(marks & 4 > 0) OVER earlier AS follows_a_jump,
               bool_and(source = ANY(ARRAY(TABLE prices.provisional_sources))) OVER (earlier ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING) AS is_in_the_tail
        FROM bars WINDOW earlier AS (PARTITION BY security_id ORDER BY day)),
    factors AS (
        SELECT *, CASE WHEN bool_or(breaks_price) OVER later IS NOT TRUE THEN exp(coalesce(sum(ln(close_before / base)) OVER later, 0)) END AS split,
                  CASE WHEN bool_or(breaks_total) OVER later IS NOT TRUE THEN exp(coalesce(sum(ln(1 + payout / close)) OVER later, 0)) END AS paid
        FROM confirmed WHERE NOT (follows_a_jump AND is_in_the_tail)
        WINDOW later AS (PARTITION BY security_id ORDER BY day DESC ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING))
    SELECT security_id, day, round(nullif(open, 'NaN') / split * 1e8) / 1e8, round(nullif(high, 'NaN') / split * 1e8) / 1e8,
           round(nullif(low, 'NaN') / split * 1e8) / 1e8, round(close / split * 1e8) / 1e8, round(nullif(volume, -1) * split),
           round(close / split / paid * 1e8) / 1e8, source = ANY(ARRAY(TABLE prices.provisional_sources))
    FROM factors
$$;
COMMENT ON FUNCTION prices.adjusted_between IS
    'prices.adjusted for some days, in the shares of the last of them, so that no later split or dividend shows.';

CREATE OR REPLACE VIEW prices.adjusted AS SELECT * FROM prices.adjusted_between('-infinity', 'infinity');
CALL ops.describe('prices.adjusted', 'The bars in the shares of the last one. Days before a null return are null, since nothing ties them to it.',
    'security_id', 'The security.', 'day', 'The trading day.',
    'open', 'Adjusted for splits and spin-offs.', 'high', 'Likewise.', 'low', 'Likewise.', 'close', 'Likewise.', 'volume', 'Likewise.',
    'total_return_close', 'Adjusted for dividends too, so that its ratios are total returns.',
    'is_provisional', 'True for an evening''s quote.');
