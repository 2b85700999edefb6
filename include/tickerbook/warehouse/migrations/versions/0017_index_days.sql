CREATE TABLE filings.index_days (
    day     date PRIMARY KEY,
    filings integer NOT NULL
);
CALL ops.describe('filings.index_days', 'Internal. Each day that a whole answer of EDGAR''s index has shown, with how many filings it named.');

ALTER TABLE filings.awaited ADD COLUMN filed_on date;
ALTER TABLE filings.progress ADD COLUMN all_read_at timestamptz;

-- A build of all the filers is the only landing that reads the facts without the index.
UPDATE filings.progress SET all_read_at = (
    SELECT max(fetch_began_at) FROM ops.receipts
    WHERE table_name = 'filings.statements' AND sources_read = '{sec_company_facts}');

-- The next update works these filers out again, without the filings that have an absurd number.
UPDATE filings.filer_rows SET rules_mark = '' WHERE cik IN (SELECT cik FROM filings.figures WHERE abs(value) >= 1e21);
