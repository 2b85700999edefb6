-- Whose statements they are. This is worked out at each read, so a correction of the catalog takes effect at once.

CREATE OR REPLACE FUNCTION filings.warn_without_securities() RETURNS boolean LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM universe.era_rows WHERE catalog = 'equity' AND cik IS NOT NULL) THEN
        RAISE WARNING 'No security has a CIK yet, so filings can be read only by CIK. To build the catalogs: tickerbook run universe_build';
    END IF;
    RETURN true;
END $$;
COMMENT ON FUNCTION filings.warn_without_securities IS 'Internal. Warns where a read by security can only be empty.';

-- A security's details have a row for every change, such as a new name. Only the rows on which its CIK changes count
-- here. Its first CIK has no start, since what that filer filed before our history is the security's too.
CREATE OR REPLACE VIEW filings.security_ciks AS
SELECT security_id, cik, CASE WHEN cik_before IS NOT NULL THEN valid_from END AS valid_from,
       coalesce(lead(valid_from) OVER (PARTITION BY security_id ORDER BY valid_from NULLS FIRST), left_on) AS valid_to
FROM (SELECT security_id, cik, valid_from, lag(cik) OVER in_order AS cik_before,
             nullif(max(coalesce(valid_to, 'infinity')) OVER (PARTITION BY security_id), 'infinity') AS left_on
      FROM universe.era_details
      WHERE cik IS NOT NULL AND security_id IN (SELECT security_id FROM universe.era_rows WHERE catalog = 'equity')
      WINDOW in_order AS (PARTITION BY security_id ORDER BY valid_from NULLS FIRST)) details
WHERE cik IS DISTINCT FROM cik_before AND filings.warn_without_securities();
CALL ops.describe('filings.security_ciks', 'The filers whose statements are each equity''s, and for which days.',
    'security_id', 'The security. Share classes, preferreds and warrants each have their issuer''s CIK.',
    'cik', 'The filer.',
    'valid_from', 'The day on which the security took this CIK. Null for its first.',
    'valid_to', 'The day on which it took another, or left. Null while it lasts.');

-- When a security takes a new CIK, what that filer filed in the 120 days before counts as the security's, since the
-- SEC's ticker file can be weeks behind. Anything older is of an empty shell. A share count, which has no currency,
-- gets no such grace: the shell's hundred shares would be the newest count.
CREATE OR REPLACE FUNCTION filings.days_of_grace(currency text) RETURNS integer LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN currency <> '' THEN 120 ELSE 0 END;
COMMENT ON FUNCTION filings.days_of_grace IS 'Internal. How long before a security took a CIK a figure of that filer can be its own.';

-- A *tenure* is the days for which one filer's statements are one security's. Where two filers give one period, the
-- figure that was filed during its filer's tenure wins, and then the later one.
--
-- later_factor is the product of the splits under the security's later CIKs, of which an earlier filer knows nothing.
CREATE OR REPLACE FUNCTION filings.security_statements_on(day date)
RETURNS TABLE (security_id bigint, cik text, item text, frequency text, period_end date, value float8, currency text,
               filed_on date, accession text, concept text, period_start date, statement text, method text,
               is_derived boolean, version smallint, is_recast boolean, split_factor float8)
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT DISTINCT ON (tenure.security_id, s.item, s.frequency, s.period_end)
           tenure.security_id, s.cik, item, frequency, period_end, value, currency, filed_on, accession, concept, period_start,
           statement, method, is_derived, version, is_recast, split_factor * tenure.later_factor
    FROM (SELECT *, coalesce(exp(sum(ln(filings.split_factor(cik, valid_from, day))) OVER later)::numeric::float8, 1) AS later_factor
          FROM filings.security_ciks WHERE coalesce(valid_from <= day, true)
          WINDOW later AS (PARTITION BY security_id ORDER BY valid_from DESC NULLS LAST ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)) tenure
    JOIN filings.statements_on(day) s ON s.cik = tenure.cik AND coalesce(s.period_end < tenure.valid_to, true)
        AND coalesce(s.filed_on >= tenure.valid_from - filings.days_of_grace(s.currency), true)
    ORDER BY tenure.security_id, s.item, s.frequency, s.period_end, coalesce(s.filed_on >= tenure.valid_from, true) DESC, s.filed_on DESC
$$;
COMMENT ON FUNCTION filings.security_statements_on IS
    'filings.statements_on by security_id, through each CIK that the security had until that day.';

CREATE OR REPLACE VIEW filings.security_statements AS
SELECT security_id, cik, item, frequency, period_end, filings.on_one_basis(item, value, split_factor) AS value, currency,
       filed_on, accession, concept, period_start, statement, method, is_derived, version, is_recast, split_factor, value AS value_as_filed
FROM filings.security_statements_on('infinity');
CALL filings.describe_figures('filings.security_statements', 'filings.statements by security, the dead included.',
    'security_id', 'The security.',
    'value', 'In whole units of the currency, or shares. Share counts and per-share figures are on the filer''s latest share basis.',
    'split_factor', 'The shares today for one share of that filing. Null for an amount.',
    'value_as_filed', 'The value before any later split.');

CREATE OR REPLACE VIEW filings.security_first_reported AS
SELECT DISTINCT ON (tenure.security_id, s.item, s.frequency, s.period_end) tenure.security_id, s.*
FROM filings.security_ciks tenure JOIN filings.first_reported s ON s.cik = tenure.cik AND coalesce(s.period_end < tenure.valid_to, true)
    AND coalesce(s.filed_on >= tenure.valid_from - filings.days_of_grace(s.currency), true)
ORDER BY tenure.security_id, s.item, s.frequency, s.period_end, s.filed_on;
CALL filings.describe_figures('filings.security_first_reported', 'filings.first_reported by security.', 'security_id', 'The security.');
