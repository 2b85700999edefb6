-- Earnings announcements. A company that releases its results files an 8-K with item 2.02, so the SEC's lists of
-- filings date them.

CREATE OR REPLACE VIEW filings.earnings AS
SELECT cik, accepted_at AS announced_at, filed_on, accession, first_close, link
FROM universe.issuer_filings WHERE form = '8-K' AND '2.02' = ANY(items);

CREATE OR REPLACE VIEW filings.security_earnings AS
SELECT tenure.security_id, e.* FROM filings.security_ciks tenure JOIN filings.earnings e USING (cik)
WHERE coalesce(e.first_close >= tenure.valid_from, true) AND coalesce(e.filed_on < tenure.valid_to, true);

DO $$
DECLARE shared text[] := ARRAY[
    'cik', 'The filer.',
    'announced_at', 'When the SEC accepted the 8-K. It is never early, and up to five hours late. The SEC holds one that comes after 17:30 until 06:00 of filed_on, so trade by first_close.',
    'filed_on', 'The SEC''s date of the filing. It is the next business day for one that was accepted after 17:30.',
    'accession', 'The filing''s number at the SEC.',
    'first_close', 'The first trading day at whose close it was surely public: day 0 of an event study.',
    'link', 'Its page at the SEC.'];
BEGIN
    CALL ops.describe('filings.earnings', 'Each 8-K with item 2.02, results of operations. Most are a quarter''s release, and some a warning or a count of deliveries. Foreign filers have none.',
        VARIADIC shared);
    CALL ops.describe('filings.security_earnings', 'filings.earnings by security, through each CIK that it had, the dead included.',
        VARIADIC shared || ARRAY['security_id', 'The security.']);
END $$;
