-- `attributes` merges what vendors said of a ticker during an era, and `days` has the day of each value. Of two values
-- for one key, jsonb_object_agg keeps the last. So any other source outranks Nasdaq's screener, then a later answer
-- outranks an earlier one, and on one day a profile outranks a screener.
CREATE OR REPLACE VIEW universe.described_eras AS
SELECT security_id, catalog, ticker, name, exchange, kind, valid_from, valid_to, date_basis, is_active,
       cik, figi, isin, cusip, share_class_figi, series_id, class_id, end_basis, began_by, ended_by, evidence,
       coalesce(former.attributes, '{}') || coalesce(profiled.attributes, '{}') AS attributes,
       is_spac, is_when_issued, profiled.days
FROM universe.eras e
LEFT JOIN LATERAL (
    SELECT jsonb_object_agg(key, value ORDER BY p.source <> 'nasdaq_screener', p.day, p.source NOT LIKE '%screener') AS attributes,
           jsonb_object_agg(key, p.day ORDER BY p.source <> 'nasdaq_screener', p.day) AS days
    FROM universe.profiles p, jsonb_each(p.attributes)
    WHERE p.ticker = e.ticker AND e.valid_from <= p.day AND (p.day < e.valid_to OR e.valid_to IS NULL)
) profiled ON true
-- An ended era takes its code at EODHD from that vendor's list of delisted securities, unless a profile gave one.
LEFT JOIN LATERAL (
    SELECT jsonb_build_object('eodhd_code', min(f.code)) AS attributes FROM universe.former_listings f
    WHERE NOT e.is_active AND f.source = 'eodhd_delisted' AND f.ticker = e.ticker COLLATE "C"
      AND coalesce(f.isin = e.isin, f.name = e.name)
) former ON true
WHERE e.catalog IN ('equity', 'etf');
CALL ops.describe('universe.described_eras', 'Internal. Listed eras with what vendors said about them while they lasted, and when.');

-- The key not_in_plan only notes that a vendor's plan refused a look-up, so its day describes nothing.
CREATE OR REPLACE FUNCTION universe.latest_day(days jsonb) RETURNS date
LANGUAGE sql STABLE STRICT PARALLEL SAFE
RETURN (SELECT max(value::date) FROM jsonb_each_text(days - 'not_in_plan'));
COMMENT ON FUNCTION universe.latest_day IS 'Internal. When a vendor last described an era, from described_eras.days.';

CREATE OR REPLACE VIEW universe.equity_universe AS
SELECT security_id, catalog, ticker, name, exchange, kind, valid_from, valid_to, date_basis, is_active,
       cik, figi, isin, cusip, share_class_figi, series_id, class_id, end_basis, began_by, ended_by, evidence, a.*,
       is_spac, is_when_issued, (days ->> 'market_cap')::date AS market_cap_date, (days ->> 'sector')::date AS sector_date,
       universe.latest_day(days) AS profile_date
FROM universe.described_eras, jsonb_to_record(attributes) AS a(
    eodhd_code text, lei text, sector text, industry text, country text, sic_code text, state_of_incorporation text,
    fiscal_year_end text, ipo_date date, market_cap float8, security_type text, website text, description text)
WHERE catalog = 'equity';
CALL universe.describe_eras('universe.equity_universe', 'The eras of US-listed stocks and other securities that are not ETFs.',
    'eodhd_code', 'The symbol that EODHD takes, such as AAPL.US.',
    'lei', 'The issuer''s legal entity identifier, from EODHD.',
    'sector', 'As of sector_date, not of the whole era. From FMP, or without its key from Nasdaq''s web site.',
    'industry', 'As of sector_date, not of the whole era. From FMP, or without its key from Nasdaq''s web site.',
    'country', 'The issuer''s country: a code from FMP, or a name from Nasdaq''s web site.',
    'sic_code', 'The SEC''s industry code.',
    'state_of_incorporation', 'As filed with the SEC.',
    'fiscal_year_end', 'As MM-DD.',
    'ipo_date', 'The company''s first listing under any ticker, as FMP gives it.',
    'market_cap', 'In dollars, as of market_cap_date, not of the whole era. Only a build refreshes it.',
    'security_type', 'OpenFIGI''s type, such as Common Stock, ADR or REIT.',
    'website', 'The issuer''s web site.',
    'description', 'FMP''s description of the issuer.',
    'market_cap_date', 'The day for which market_cap was looked up. To use it for an earlier day is look-ahead.',
    'sector_date', 'The day for which sector and industry were looked up.',
    'profile_date', 'The day of the latest look-up. The columns from eodhd_code to description are the latest known then, and no history.');

CREATE OR REPLACE VIEW universe.etf_universe AS
SELECT security_id, catalog, ticker, name, exchange, kind, valid_from, valid_to, date_basis, is_active,
       cik, figi, isin, cusip, share_class_figi, series_id, class_id, end_basis, began_by, ended_by, evidence, a.*,
       is_spac, is_when_issued, (days ->> 'assets')::date AS assets_date, universe.latest_day(days) AS profile_date
FROM universe.described_eras, jsonb_to_record(attributes) AS a(
    eodhd_code text, lei text, sponsor text, asset_class text, expense_ratio_pct float8, assets float8,
    inception_date date, website text, description text)
WHERE catalog = 'etf';
CALL universe.describe_eras('universe.etf_universe', 'The eras of US-listed ETFs.',
    'eodhd_code', 'The symbol that EODHD takes, such as SPY.US.',
    'lei', 'The fund''s legal entity identifier, from EODHD.',
    'sponsor', 'The fund company.',
    'asset_class', 'Such as Equity or Fixed Income.',
    'expense_ratio_pct', 'As last looked up, not of the whole era. In percent a year: 0.0945 is 9.45 basis points.',
    'assets', 'Assets under management, as of assets_date, not of the whole era. Only a build refreshes it.',
    'inception_date', 'When the fund began.',
    'website', 'The fund''s web page.',
    'description', 'FMP''s description of the fund.',
    'assets_date', 'The day for which assets and expense_ratio_pct were looked up. To use them for an earlier day is look-ahead.',
    'profile_date', 'The day of the latest look-up. The columns from eodhd_code to description are the latest known then, and no history.');

-- A renamed security's old era has ended too. So this view and the next take only the securities with no active era.
CREATE OR REPLACE VIEW universe.equity_delisted AS
SELECT * FROM universe.eras e WHERE catalog = 'equity'
  AND NOT EXISTS (SELECT FROM universe.eras own WHERE own.security_id = e.security_id AND own.is_active);
CALL universe.describe_eras('universe.equity_delisted', 'The eras of the equities that are no longer listed. Where ended_by is unknown, the end was not seen.');

CREATE OR REPLACE VIEW universe.etf_delisted AS
SELECT * FROM universe.eras e WHERE catalog = 'etf'
  AND NOT EXISTS (SELECT FROM universe.eras own WHERE own.security_id = e.security_id AND own.is_active);
CALL universe.describe_eras('universe.etf_delisted', 'The eras of the ETFs that are no longer listed. Where ended_by is unknown, the end was not seen.');
