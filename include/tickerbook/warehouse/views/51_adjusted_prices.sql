-- Each bar is divided by the splits that came after it, and for the total return by the payments too. A product over
-- rows is written as exp(sum(ln())), and rounding to eight decimals takes away the noise of that.
CREATE OR REPLACE FUNCTION prices.adjusted_between(first_day date, last_day date)
RETURNS TABLE (security_id bigint, day date, open float8, high float8, low float8, close float8, volume float8,
               total_return_close float8, is_provisional boolean)
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    WITH bars AS (
        SELECT s.security_id, b.*, coalesce(p.amount, 0) AS payout,
               b.marks & prices.marks_of_null_return() > 0 OR b.day = ANY(s.seams) AS breaks_price,
               b.marks & prices.marks_of_null_total_return() > 0 OR b.day = ANY(s.seams) AS breaks_total
        FROM prices.seamed_spans s JOIN prices.bars b ON b.series_id = s.series_id AND b.day <= s.last_day
        LEFT JOIN prices.payouts p ON (p.series_id, p.day) = (b.series_id, b.day)
        WHERE b.day BETWEEN $1 AND $2),
    -- A bar is in the tail if it and all later bars are evenings' quotes, which no vendor's history has settled yet.
    with_neighbours AS (
        SELECT *, lag(close) OVER earlier AS close_before, bool_or(marks & prices.mark_unconfirmed_jump() > 0) OVER earlier AS follows_a_jump,
               bool_and(source = ANY(ARRAY(TABLE prices.provisional_sources))) OVER (earlier ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING) AS is_in_the_tail
        FROM bars WINDOW earlier AS (PARTITION BY security_id ORDER BY day)),
    -- The close before a bar, over the bar's base, is the ratio of its splits. A factor is null if any later return is.
    factors AS (
        SELECT *, CASE WHEN bool_or(breaks_price) OVER later IS NOT TRUE THEN exp(coalesce(sum(ln(close_before / base)) OVER later, 0)) END AS later_splits,
                  CASE WHEN bool_or(breaks_total) OVER later IS NOT TRUE THEN exp(coalesce(sum(ln(1 + payout / close)) OVER later, 0)) END AS later_payouts
        -- A quote in the tail that has jumped is left out, with those after it. Its null return would otherwise make
        -- all the earlier days null until it is settled.
        FROM with_neighbours WHERE NOT (follows_a_jump AND is_in_the_tail)
        WINDOW later AS (PARTITION BY security_id ORDER BY day DESC ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING))
    SELECT security_id, day, round(nullif(open, 'NaN') / later_splits * 1e8) / 1e8, round(nullif(high, 'NaN') / later_splits * 1e8) / 1e8,
           round(nullif(low, 'NaN') / later_splits * 1e8) / 1e8, round(close / later_splits * 1e8) / 1e8, round(nullif(volume, prices.no_volume()) * later_splits),
           round(close / later_splits / later_payouts * 1e8) / 1e8, source = ANY(ARRAY(TABLE prices.provisional_sources))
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
