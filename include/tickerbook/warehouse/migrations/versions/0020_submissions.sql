-- Earlier answers leave these null, which makes each of their filers due.
ALTER TABLE universe.issuer_answers ADD filings_from date, ADD filings_until date;

CREATE TABLE universe.issuer_filing_rows (
    accepted_at timestamp NOT NULL,
    filed_on    date NOT NULL,
    first_close date NOT NULL,
    cik         text COLLATE "C" NOT NULL,
    accession   text COLLATE "C" NOT NULL,
    form        text NOT NULL,
    items       text NOT NULL,
    PRIMARY KEY (cik, accession)
);
CALL ops.describe('universe.issuer_filing_rows', 'Internal. The rows behind universe.issuer_filings. accepted_at is on New York''s clock.');

CREATE TABLE universe.named_filers (
    cik text NOT NULL,
    day date NOT NULL,
    PRIMARY KEY (cik, day)
);
CALL ops.describe('universe.named_filers', 'Internal. The recent days on which EDGAR''s index shows a filer with a form that we use.');

CREATE TABLE universe.filing_coverage (
    cik       text PRIMARY KEY,
    first_day date,
    last_day  date NOT NULL
);
CALL ops.describe('universe.filing_coverage', 'The days for which universe.issuer_filings has all of a filer''s filings.',
    'cik', 'The filer.',
    'first_day', 'Null where it goes back to the first. Otherwise an older page of its submissions could not be read.',
    'last_day', 'The last day that its answers cover, or after them EDGAR''s index.');
