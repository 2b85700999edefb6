ALTER TABLE universe.issuer_filing_rows ADD file_number text NOT NULL DEFAULT '';

-- Earlier answers were archived without funds' forms, so each filer is due again.
UPDATE universe.issuer_answers SET filings_from = NULL, filings_until = NULL;
