-- The one definition of when a security left. Its last era decides, however the earlier ones ended.
CREATE OR REPLACE VIEW universe.lives AS
SELECT DISTINCT ON (security_id)
       security_id, ticker::text COLLATE "default" AS ticker, name, catalog, kind, isin, is_when_issued,
       min(valid_from) OVER its_eras AS first_day,
       min(valid_from) FILTER (WHERE began_by = 'listing' AND date_basis = 'seen') OVER its_eras AS listed_on,
       array_agg(valid_from) FILTER (WHERE began_by IN ('listing', 'relisting') AND date_basis = 'seen') OVER its_eras AS began_on,
       -- An undated era comes from a vendor's list of delisted securities, so its security has left.
       valid_from AS ticker_from, valid_to IS NOT NULL OR valid_from IS NULL AS has_left, valid_to AS left_on,
       -- Where a vendor or FINRA dates the end, the directory can have shown it only later, on first_missed.
       CASE WHEN end_basis IN ('seen', 'seen_after_gap') THEN valid_to ELSE first_missed END AS seen_gone_on,
       ended_by, end_basis,
       (valid_to IS NOT NULL OR valid_from IS NULL) AND EXISTS (
           SELECT FROM universe.era_rows later
           WHERE later.ticker = e.ticker AND later.space = 'listed' AND later.security_id <> e.security_id
             AND later.valid_from >= coalesce(e.valid_to, '-infinity')) AS is_ticker_taken
FROM universe.era_rows e WHERE space = 'listed'
WINDOW its_eras AS (PARTITION BY security_id)
ORDER BY security_id, valid_from DESC NULLS LAST, valid_to DESC;
CALL ops.describe('universe.lives', 'One row for each stock, ETF or other listed security: when it came, and whether and when it left.',
    'security_id', 'The security.', 'ticker', 'Its last ticker.', 'name', 'Its last name.', 'catalog', 'equity or etf.',
    'kind', 'Its last kind.', 'isin', 'Its last ISIN.', 'is_when_issued', 'As in universe.eras.',
    'first_day', 'The first day on which we know that it was listed, under any ticker. Null where it is undated.',
    'listed_on', 'The day of its first listing, where we saw that.',
    'began_on', 'The days of each listing or relisting that we saw.',
    'ticker_from', 'The first day of its last era.',
    'has_left', 'True where it is no longer listed.',
    'left_on', 'The first day on which it was no longer listed. Null while it is, or where it is undated.',
    'seen_gone_on', 'The day of the first directory that lacked it. No bar after that day is its own. Null where no directory showed it leave.',
    'ended_by', 'As in universe.eras.', 'end_basis', 'How left_on is known, as in universe.eras.',
    'is_ticker_taken', 'True where it has left, and another security has since held its last ticker.');

CREATE OR REPLACE VIEW universe.departures AS
SELECT security_id, ticker::text COLLATE "default" AS ticker, catalog, kind, is_spac, cik, cusip, valid_from AS ticker_from, valid_to AS left_on,
       -- After missed days, valid_to is the first directory that lacked the security. Only the one before surely had it.
       CASE WHEN end_basis = 'seen_after_gap'
            THEN coalesce((SELECT max(last_day) FROM universe.coverage WHERE kind IN ('whole', 'partial') AND last_day < valid_to), valid_to - 1)
            ELSE valid_to - 1 END AS listed_until,
       -- After a gap of months, valid_to is the day after the last directory that had it, and it may have stayed longer.
       CASE WHEN end_basis = 'unseen_in_gap' THEN greatest(first_missed, valid_to) ELSE valid_to END AS gone_by
FROM universe.era_rows WHERE space = 'listed' AND ended_by IN ('delisting', 'unknown');
CALL ops.describe('universe.departures', 'Each time that a listed security left, even if it came back. universe.exits says why.',
    'security_id', 'The security.', 'ticker', 'Its ticker then.', 'catalog', 'equity or etf.', 'kind', 'Its kind then.',
    'is_spac', 'True where its issuer was a blank-check company then.', 'cik', 'Its CIK then.', 'cusip', 'Its CUSIP then.',
    'ticker_from', 'The first day of the era that ended.',
    'left_on', 'The valid_to of that era. Null where it is undated.',
    'listed_until', 'The last day on which it was surely listed. Where we missed some days, it left between this and gone_by.',
    'gone_by', 'The first day on which it was surely gone.');
