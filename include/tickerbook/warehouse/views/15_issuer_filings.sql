-- The SEC's folders have the CIK without its leading zeros, and the accession number without its hyphens.
CREATE OR REPLACE FUNCTION universe.filing_link(cik text, accession text) RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN 'https://www.sec.gov/Archives/edgar/data/' || ltrim(cik, '0') || '/' || replace(accession, '-', '') || '/' || accession || '-index.htm';
COMMENT ON FUNCTION universe.filing_link IS 'The address of a filing''s page at the SEC.';

CREATE OR REPLACE VIEW universe.issuer_filings AS
SELECT cik::text COLLATE "default" AS cik, accession::text COLLATE "default" AS accession, form, string_to_array(items, ',') AS items, filed_on,
       accepted_at AT TIME ZONE 'America/New_York' AS accepted_at, first_close,
       universe.filing_link(cik, accession) COLLATE "default" AS link
FROM universe.issuer_filing_rows;
CALL ops.describe('universe.issuer_filings', 'The filings that exits, earnings dates and kinds are read from: some 8-Ks, Forms 25, annual reports, and funds'' forms.',
    'cik', 'The filer.', 'accession', 'The filing''s number at the SEC.', 'form', 'Such as 8-K or 25-NSE.',
    'items', 'An 8-K''s items, such as 2.02.',
    'filed_on', 'The SEC''s date of the filing. It is the next business day for one that was accepted after 17:30.',
    'accepted_at', 'When the SEC accepted it, read as New York''s clock. That is never early, and up to five hours late. An unknown time is 17:30.',
    'first_close', 'The first trading day at whose close it was surely public.',
    'link', 'Its page at the SEC.');
