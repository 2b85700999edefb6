-- era_rows has one row for each era. Its columns have the era's latest details, and `earlier` has the superseded ones
-- as a JSON list, oldest first, each with the day `until` which it held. Its tickers sort by bytes, for speed, so the
-- public views give them the database's own collation again.
CREATE OR REPLACE VIEW universe.eras AS
SELECT security_id, catalog, ticker::text COLLATE "default" AS ticker, name, exchange, kind, valid_from, valid_to, date_basis,
       valid_from IS NOT NULL AND valid_to IS NULL AS is_active,
       cik, figi, isin, cusip, share_class_figi, series_id, class_id, end_basis, began_by, ended_by, evidence,
       is_spac, is_when_issued
FROM universe.era_rows;
CALL ops.describe('universe.eras', 'Each period in which one security was listed under one ticker.',
    'security_id', 'Stays the same through renames, and is never reused.',
    'catalog', 'equity, etf, index, crypto or commodity.',
    'ticker', 'As the Nasdaq directory spells it, such as BRK.B or ABR$D.',
    'name', 'The latest name in this era.',
    'exchange', 'The latest listing exchange in this era.',
    'kind', 'The latest kind in this era. Listed securities are common, adr, preferred, warrant, unit, right, note or fund.',
    'valid_from', 'The first day. Null where undated.',
    'valid_to', 'The first day after it. Null while it lasts, or where undated.',
    'date_basis', 'How valid_from is known: seen, seen_after_gap, seen_at_start (of coverage), told, sighted (in the fails-to-deliver files or by FINRA) or undated.',
    'is_active', 'True where it is listed as last observed, on the day of universe.last_observed().',
    'cik', 'The SEC''s id of the filer, as ten digits.',
    'figi', 'The composite FIGI.',
    'isin', 'The ISIN.',
    'cusip', 'The CUSIP.',
    'share_class_figi', 'The share-class FIGI.',
    'series_id', 'The SEC''s id of a fund.',
    'class_id', 'The SEC''s id of a fund''s share class.',
    'end_basis', 'How valid_to is known, in the words of date_basis. unseen_in_gap: the end was not seen, and valid_to is only the day after the last directory that had it.',
    'began_by', 'listing, rename, relisting, or return from a short absence. Null where it began before we looked.',
    'ended_by', 'delisting, rename or absence. unknown where it went during a gap of over 90 days, or was only no longer sighted.',
    'evidence', 'Why it continues the era before it, or why it does not.',
    'is_spac', 'True where its issuer was a blank-check company under its latest name in this era.',
    'is_when_issued', 'True for a temporary line that trades when issued, or without a distribution.');

-- listed_on returns the columns of universe.eras, so a column that is added there must be added here too.
CREATE OR REPLACE FUNCTION universe.listed_on(day date) RETURNS SETOF universe.eras
LANGUAGE plpgsql STABLE STRICT AS $$
BEGIN
    PERFORM universe.require_observed(day);
    RETURN QUERY
    -- d is the era's row with the details of that day: the first superseded ones that still held, if any did.
    SELECT e.security_id, e.catalog, e.ticker::text COLLATE "default", d.name, d.exchange, d.kind, e.valid_from, e.valid_to,
           e.date_basis, e.valid_to IS NULL, d.cik, d.figi, d.isin, d.cusip, d.share_class_figi, d.series_id, d.class_id,
           e.end_basis, e.began_by, e.ended_by, e.evidence, d.is_spac, d.is_when_issued
    FROM universe.era_rows e, LATERAL jsonb_populate_record(e, coalesce(
        (SELECT was FROM jsonb_array_elements(e.earlier) was WHERE day < (was ->> 'until')::date LIMIT 1), '{}')) d
    WHERE e.space = 'listed' AND e.valid_from <= day AND (day < e.valid_to OR e.valid_to IS NULL);
END $$;
COMMENT ON FUNCTION universe.listed_on IS
    'The equities and ETFs listed on a day, with that day''s names, kinds, exchanges and identifiers. A day before '
    'coverage, inside a gap of more than 90 days, or more than 14 days after the last directory is an error, unless the '
    'fails-to-deliver files and FINRA cover it. A list that may be short raises a warning.';

-- Writes the comments of a view that shares columns with universe.eras. The shared columns get that view's comments.
-- `columns` has a name and then a comment for each of the others.
CREATE OR REPLACE PROCEDURE universe.describe_eras(relation regclass, about text, VARIADIC columns text[] DEFAULT '{}')
LANGUAGE plpgsql AS $$
DECLARE shared text[] := ARRAY(
    SELECT unnest(ARRAY[attname::text, col_description(era.attrelid, era.attnum)])
    FROM pg_attribute era JOIN pg_attribute own USING (attname)
    WHERE era.attrelid = 'universe.eras'::regclass AND own.attrelid = relation);
BEGIN
    CALL ops.describe(relation, about, VARIADIC shared || columns);
END $$;

-- A row for each of an era's superseded details, and one for its latest, whose `until` is null. Each row starts where
-- the one before it ends.
CREATE OR REPLACE VIEW universe.era_details AS
SELECT e.security_id, e.ticker::text COLLATE "default" AS ticker,
       coalesce(lag(d.until) OVER (PARTITION BY e.era_id, e.security_id ORDER BY d.until), e.valid_from) AS valid_from,
       coalesce(d.until, e.valid_to) AS valid_to,
       d.name, d.exchange, d.cik, d.figi, d.isin, d.cusip, d.share_class_figi, d.series_id, d.class_id,
       d.kind, d.is_spac, d.is_when_issued, CASE WHEN d.until IS NULL THEN e.end_basis END AS end_basis
FROM universe.era_rows e, LATERAL (
    SELECT * FROM jsonb_to_recordset(e.earlier) AS d(until date, name text, exchange text, cik text, figi text,
        isin text, cusip text, share_class_figi text, series_id text, class_id text,
        kind text, is_spac boolean, is_when_issued boolean)
    UNION ALL
    SELECT NULL, e.name, e.exchange, e.cik, e.figi, e.isin, e.cusip, e.share_class_figi, e.series_id, e.class_id,
           e.kind, e.is_spac, e.is_when_issued
) d;
CALL ops.describe('universe.era_details', 'Eras, cut wherever a name, a kind, an exchange or an identifier changed.',
    'security_id', 'The security.', 'ticker', 'Its ticker.',
    'valid_from', 'The first day of these details.', 'valid_to', 'The first day after them.',
    'name', 'Its name then.', 'exchange', 'Its exchange then.', 'cik', 'Its CIK then.',
    'figi', 'Its composite FIGI then.', 'isin', 'Its ISIN then.', 'cusip', 'Its CUSIP then.',
    'share_class_figi', 'Its share-class FIGI then.', 'series_id', 'Its fund series then.',
    'class_id', 'Its fund class then.', 'kind', 'Its kind then.',
    'is_spac', 'True where its issuer was a blank-check company then.',
    'is_when_issued', 'True where it traded when issued then.',
    'end_basis', 'Where the era ends with these details, how that day is known. unseen_in_gap: the end was not seen.');

-- era_details is also cut where only a name or an exchange changed. range_agg joins those rows again.
CREATE OR REPLACE VIEW universe.cusips AS
SELECT security_id, ticker, cusip, valid_from, valid_to FROM (
    SELECT security_id, ticker, cusip, unnest(range_agg(daterange(valid_from, valid_to))) AS days
    FROM universe.era_details WHERE cusip IS NOT NULL AND valid_from IS NOT NULL GROUP BY 1, 2, 3) merged,
    LATERAL (SELECT lower(days), upper(days)) AS bounds (valid_from, valid_to);
CALL universe.describe_eras('universe.cusips', 'Each period in which a security had one ticker and one CUSIP.');
