-- ABR$D is ABR-PD, ACHR.W is ACHR-WT and BRK.B is BRK-B. `kind` tells the warrant NE.A, which is NE-WTA, from a class
-- A.
CREATE OR REPLACE FUNCTION universe.yahoo_ticker(ticker text, kind text DEFAULT '') RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE
    WHEN ticker ~ '\$' THEN replace(ticker, '$', '-P')
    WHEN ticker ~ '\.W$' THEN left(ticker, -2) || '-WT'
    WHEN ticker ~ '\.U$' THEN left(ticker, -2) || '-UN'
    WHEN ticker ~ '\.R$' THEN left(ticker, -2) || '-RI'
    ELSE replace(ticker, '.', CASE WHEN kind = 'warrant' AND ticker !~ '\.V$' THEN '-WT' ELSE '-' END) END;
COMMENT ON FUNCTION universe.yahoo_ticker IS 'A listed ticker as Yahoo spells it, such as BRK-B.';

CREATE OR REPLACE FUNCTION universe.issuers_on(day date, also bigint[] DEFAULT '{}')
RETURNS TABLE (security_id bigint, cik text, issuer text, sector text, yahoo_ticker text, is_main_class boolean)
LANGUAGE sql STABLE STRICT AS $$
    SELECT d.security_id, d.cik,
           -- The issuer's name on the day: the first former name that ended after it, or else its present name.
           coalesce((SELECT was ->> 'name' FROM jsonb_array_elements(i.former_names) was
                     WHERE day < (was ->> 'to')::date ORDER BY was ->> 'to' LIMIT 1), i.name),
           -- The sector in the SEC's last answer until the day. For a day before any answer, that in the first.
           CASE WHEN d.kind <> 'fund' THEN (
               SELECT a.sector FROM universe.issuer_answers a WHERE a.cik = d.cik AND a.pull_id NOT IN (TABLE ops.retracted_pulls)
               ORDER BY a.read_on > day, CASE WHEN a.read_on > day THEN a.pull_id ELSE -a.pull_id END LIMIT 1) END,
           universe.yahoo_ticker(d.ticker, d.kind),
           -- An issuer's main class is the one that ranks first in the SEC's ticker file, which has the most traded class
           -- first. Without ranks it is class A, and then the shortest ticker.
           is_stock AND (d.cik IS NULL OR row_number() OVER (PARTITION BY d.cik, is_stock ORDER BY
               r.rank, d.name !~* '\mclass a\M', length(d.ticker), d.ticker) = 1)
    -- Each security's era of the day. One in `also` that was not listed then takes its last era before, or else its first.
    FROM (SELECT DISTINCT ON (security_id) era_id FROM universe.era_rows
          WHERE space = 'listed' AND valid_from IS NOT NULL
            AND (valid_from <= day AND (day < valid_to OR valid_to IS NULL) OR security_id = ANY(also))
          ORDER BY security_id, valid_from > day, abs(valid_from - day)) nearest
    JOIN universe.era_rows e USING (era_id)
    -- d is the era's row with the details of that day.
    CROSS JOIN LATERAL jsonb_populate_record(e, coalesce(
        (SELECT was FROM jsonb_array_elements(e.earlier) was WHERE day < (was ->> 'until')::date LIMIT 1), '{}')) d
    CROSS JOIN LATERAL (SELECT d.kind IN ('common', 'adr') AND NOT d.is_when_issued) AS kinds (is_stock)
    LEFT JOIN universe.issuers i ON i.cik = d.cik
    -- The ranks are by today's tickers, so they are found through the security's present era.
    LEFT JOIN universe.era_rows latest ON latest.security_id = e.security_id AND latest.valid_from IS NOT NULL AND latest.valid_to IS NULL
    LEFT JOIN universe.size_ranks r ON r.ticker = latest.ticker
$$;
COMMENT ON FUNCTION universe.issuers_on IS
    'For each security listed on a day, and those in `also`: its issuer''s name and sector then, Yahoo''s spelling, and whether it is the issuer''s main class of stock.';
