-- The statements as filed with the SEC, by filer. The tables store them tersely, with numbers for items and concepts,
-- and these views spell them out.

CREATE OR REPLACE VIEW filings.items AS SELECT item, statement, kind, position, about FROM filings.item_rows;
CALL ops.describe('filings.items', 'The standard items.',
    'item', 'Its name, such as net_income.',
    'statement', 'income_stmt, balance_sheet or cash_flow.',
    'kind', 'flow: an amount over a period. balance: an amount on a day. per_share, shares: of a period. count, cover: shares on a day.',
    'position', 'Its place in the statements.',
    'about', 'What it includes.');

CREATE OR REPLACE VIEW filings.filers AS SELECT cik, name, last_filed_on FROM filings.filer_rows WHERE last_filed_on IS NOT NULL;
CALL ops.describe('filings.filers', 'The filers whose statements are loaded, the dead included.',
    'cik', 'The SEC''s id of the filer, as ten digits.',
    'name', 'Its latest name.',
    'last_filed_on', 'The day of its latest filing with figures.');

CREATE OR REPLACE FUNCTION filings.spelt(accession bigint) RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN overlay(overlay(lpad(accession::text, 18, '0') PLACING '-' FROM 13 FOR 0) PLACING '-' FROM 11 FOR 0);
COMMENT ON FUNCTION filings.spelt IS 'Internal. An accession number with its dashes.';

CREATE OR REPLACE VIEW filings.reports AS
SELECT cik, filings.spelt(accession) AS accession, form, filed_on,
       format('https://www.sec.gov/Archives/edgar/data/%s/%s/%s-index.htm', cik::bigint, lpad(accession::text, 18, '0'), filings.spelt(accession)) AS url
FROM filings.report_rows;
CALL ops.describe('filings.reports', 'The filings that the figures come from.',
    'cik', 'The filer.', 'accession', 'The SEC''s id of the filing.', 'form', 'Such as 10-K or 10-Q/A.',
    'filed_on', 'Its filing date.', 'url', 'Its page at the SEC.');

-- Warns if a read of a day would lack filings, and is always true, so a view calls it in its WHERE. PostgreSQL runs a
-- stable function whose arguments name no column once for the query, and can still inline the caller.
--
-- The last reading may be three days old without a warning, as it is on a Monday morning.
CREATE OR REPLACE FUNCTION filings.warn_if_short(day date) RETURNS boolean LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
DECLARE progress filings.progress := (SELECT p FROM filings.progress p);
BEGIN
    IF progress.zip_begun_at IS NOT NULL AND progress.zip_loaded_at IS NULL THEN
        RAISE WARNING 'The first load of filings is not finished, so filers are missing. See: tickerbook status';
    ELSIF day <> 'infinity' AND progress.read_on IS NULL THEN
        RAISE WARNING 'No filings are loaded. To load them: tickerbook run filings_build';
    ELSIF day <> 'infinity' AND day > progress.read_on + 3 THEN
        RAISE WARNING 'Filings were last read on %, so those from then until % are missing.', progress.read_on, day;
    END IF;
    RETURN true;
END $$;
COMMENT ON FUNCTION filings.warn_if_short IS 'Internal. Warns where an answer for a day lacks filers or recent filings.';

CREATE OR REPLACE VIEW filings.spelt_figures AS
SELECT f.cik, i.item, CASE WHEN f.is_annual THEN 'annual' ELSE 'quarterly' END AS frequency, f.period_end, f.value,
       nullif(f.currency, '') AS currency, f.filed_on, filings.spelt(f.accession) AS accession, c.concept,
       f.period_end - nullif(f.days, 0) + 1 AS period_start, i.statement,
       CASE f.method WHEN 'f' THEN 'filed' WHEN 'c' THEN 'combined' WHEN 's' THEN 'subtracted' ELSE 'rescaled' END AS method,
       f.method <> 'f' AS is_derived, f.version, f.is_recast, f.replaced_on, f.revision, f.withdrawn_at, i.kind
FROM (SELECT *, NULL::timestamptz AS withdrawn_at FROM filings.figures
      UNION ALL SELECT * FROM filings.withdrawn_figures WHERE withdrawn_at IS NOT NULL) f
JOIN filings.item_rows i USING (item_id) LEFT JOIN filings.concepts c USING (concept_id);
CALL ops.describe('filings.spelt_figures', 'Internal. Every stored version, in words.');

CREATE OR REPLACE VIEW filings.first_reported AS
SELECT cik, item, frequency, period_end, value, currency, filed_on, accession, concept, period_start, statement, method,
       is_derived, version, is_recast
FROM filings.spelt_figures WHERE withdrawn_at IS NULL AND version = 1 AND filings.warn_if_short('infinity');
CALL ops.describe('filings.first_reported', 'Each figure as it was first filed.',
    'cik', 'The SEC''s id of the filer, as ten digits.',
    'item', 'One of filings.items.',
    'frequency', 'annual, or quarterly for three months. A balance at a year''s end has a row of each.',
    'period_end', 'The filer''s own last day of the period.',
    'value', 'In whole units of the currency, or shares, as filed.',
    'currency', 'The reporting currency. Null for a count of shares.',
    'filed_on', 'The filing date of this version. A report can come after that day''s close.',
    'accession', 'The filing that made this version known, in filings.reports.',
    'concept', 'The SEC''s concept that it was read from, or the formula.',
    'period_start', 'The first day of the period. Null for a balance.',
    'statement', 'income_stmt, balance_sheet or cash_flow.',
    'method', 'filed; combined from lines of one filing; subtracted, as a quarter from two year-to-date figures; or rescaled, as a share count that was off by a thousand or a million.',
    'is_derived', 'True unless the method is filed.',
    'version', '1 as first filed, and one more with each restatement.',
    'is_recast', 'True where this version is over 5% from the one before.');

-- Comments a view that shares columns with filings.first_reported: those get the same comments, and the rest are given.
CREATE OR REPLACE PROCEDURE filings.describe_figures(relation regclass, about text, VARIADIC columns text[] DEFAULT '{}')
LANGUAGE plpgsql AS $$
DECLARE shared text[] := ARRAY(
    SELECT unnest(ARRAY[attname::text, col_description(attrelid, attnum)])
    FROM pg_attribute WHERE attrelid = 'filings.first_reported'::regclass AND attnum > 0);
BEGIN
    CALL ops.describe(relation, about, VARIADIC shared || columns);
END $$;

CREATE OR REPLACE VIEW filings.versions AS
SELECT cik, item, frequency, period_end, value, currency, filed_on, accession, concept, period_start, statement, method,
       is_derived, version, is_recast, nullif(replaced_on, '9999-12-31') AS replaced_on, r.recorded_at, withdrawn_at
FROM filings.spelt_figures LEFT JOIN filings.revisions r USING (cik, revision);
CALL filings.describe_figures('filings.versions', 'Every version of every figure: one for each filing that changed it.',
    'replaced_on', 'The filing date of the next version. Null for the newest.',
    'recorded_at', 'When we stored it.',
    'withdrawn_at', 'When a later answer of the SEC, a retraction or a new mapping undid it. Only this view shows such a version.');

-- The product of a filer's splits that came after one filing and were known by a day. SQL has no product, so this adds
-- logarithms, and the cast to numeric drops the noise of that.
CREATE OR REPLACE FUNCTION filings.split_factor(cik text, filed_after date, day date) RETURNS float8
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT coalesce(exp(sum(ln(ratio)))::numeric::float8, 1) FROM filings.splits s
    WHERE s.cik = split_factor.cik AND s.filed_on > filed_after AND s.known_on <= day
$$;
COMMENT ON FUNCTION filings.split_factor IS 'Internal. The shares on a day for one share of an earlier filing.';

-- Each figure's version that had been filed by the day, and not yet replaced. Most filers have never split, so the
-- factor is looked up only for those that have.
CREATE OR REPLACE FUNCTION filings.statements_on(day date)
RETURNS TABLE (cik text, item text, frequency text, period_end date, value float8, currency text, filed_on date,
               accession text, concept text, period_start date, statement text, method text, is_derived boolean,
               version smallint, is_recast boolean, split_factor float8)
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT cik, item, frequency, period_end, value, currency, filed_on, accession, concept, period_start, statement, method,
           is_derived, version, is_recast,
           CASE WHEN kind IN ('flow', 'balance') THEN NULL
                WHEN cik IN (SELECT cik FROM filings.splits) THEN filings.split_factor(cik, filed_on, day) ELSE 1 END
    FROM filings.spelt_figures
    WHERE withdrawn_at IS NULL AND filed_on <= day AND (day < replaced_on OR replaced_on = '9999-12-31')
      AND filings.warn_if_short(day)
$$;
COMMENT ON FUNCTION filings.statements_on(date) IS
    'The figures as they stood at the end of a New York day, by filing date, with the columns of filings.first_reported. Values are as filed. To put them on that day''s share basis, multiply a count by split_factor, and divide a per-share figure by it.';

CREATE OR REPLACE FUNCTION filings.statements_on(day date, known_at timestamptz) RETURNS SETOF filings.first_reported
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT DISTINCT ON (cik, item, frequency, period_end)
           cik, item, frequency, period_end, value, currency, filed_on, accession, concept, period_start, statement, method,
           is_derived, version, is_recast
    FROM filings.versions WHERE filed_on <= day AND recorded_at <= known_at AND coalesce(known_at < withdrawn_at, true)
    ORDER BY cik, item, frequency, period_end, filed_on DESC
$$;
COMMENT ON FUNCTION filings.statements_on(date, timestamptz) IS
    'The same as this warehouse would have answered at an earlier moment, to repeat a backtest after the SEC or the mapping has changed.';

CREATE OR REPLACE FUNCTION filings.on_one_basis(item text, value float8, split_factor float8) RETURNS float8
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN split_factor IS NULL THEN value WHEN starts_with(item, 'eps_') THEN value / split_factor ELSE value * split_factor END;
COMMENT ON FUNCTION filings.on_one_basis IS 'A figure of filings.statements_on with its split_factor applied.';

CREATE OR REPLACE VIEW filings.statements AS
SELECT cik, item, frequency, period_end, filings.on_one_basis(item, value, split_factor) AS value, currency, filed_on,
       accession, concept, period_start, statement, method, is_derived, version, is_recast, split_factor, value AS value_as_filed
FROM filings.statements_on('infinity');
CALL filings.describe_figures('filings.statements', 'The newest version of each figure. For a backtest, use filings.statements_on.',
    'value', 'In whole units of the currency, or shares. Share counts and per-share figures are on the filer''s latest share basis.',
    'split_factor', 'The shares today for one share of that filing. Null for an amount.',
    'value_as_filed', 'The value before any later split.');
