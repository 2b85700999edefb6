-- Each view here is one catalog's eras, with what its vendors say of each item spread from JSON into columns.
CREATE OR REPLACE VIEW universe.index_universe AS
SELECT security_id, catalog, ticker, name, exchange, kind, valid_from, valid_to, date_basis, is_active,
       cik, figi, isin, cusip, share_class_figi, series_id, class_id, end_basis, began_by, ended_by, evidence, a.*,
       is_spac, is_when_issued
FROM universe.eras e JOIN universe.item_attributes USING (security_id),
    jsonb_to_record(attributes) AS a(sources text[], eodhd_code text, feed text, currency text)
WHERE catalog = 'index';
CALL universe.describe_eras('universe.index_universe', 'The eras of US indices, under FMP''s symbols.',
    'sources', 'The vendors that list it, or that last did.',
    'eodhd_code', 'The symbol that EODHD takes, such as GSPC.INDX.',
    'feed', 'FMP''s code for the feed that quotes it.',
    'currency', 'The currency of its level.');

CREATE OR REPLACE VIEW universe.crypto_universe AS
SELECT security_id, catalog, ticker, name, exchange, kind, valid_from, valid_to, date_basis, is_active,
       cik, figi, isin, cusip, share_class_figi, series_id, class_id, end_basis, began_by, ended_by, evidence, a.*,
       is_spac, is_when_issued
FROM universe.eras e JOIN universe.item_attributes USING (security_id),
    jsonb_to_record(attributes) AS a(
        sources text[], fmp_symbol text, eodhd_code text, bitstamp_market text, ico_date date, total_supply float8)
WHERE catalog = 'crypto';
CALL universe.describe_eras('universe.crypto_universe',
    'The eras of coins quoted in dollars. A coin whose code another holds has its vendor''s name added: SGB~FMP.',
    'sources', 'The vendors that list it, or that last did.',
    'fmp_symbol', 'The symbol that FMP takes, such as BTCUSD.',
    'eodhd_code', 'The symbol that EODHD takes, such as BTC-USD.CC.',
    'bitstamp_market', 'The market that Bitstamp takes, such as btcusd.',
    'ico_date', 'When it was first offered, as FMP gives it.',
    'total_supply', 'How many there were when FMP''s list last held it, not over the whole era.');

CREATE OR REPLACE VIEW universe.commodity_universe AS
SELECT security_id, catalog, ticker, name, exchange, kind, valid_from, valid_to, date_basis, is_active,
       cik, figi, isin, cusip, share_class_figi, series_id, class_id, end_basis, began_by, ended_by, evidence, a.*,
       is_spac, is_when_issued
FROM universe.eras e JOIN universe.item_attributes USING (security_id),
    jsonb_to_record(attributes) AS a(sources text[], currency text, trade_month text)
WHERE catalog = 'commodity';
CALL universe.describe_eras('universe.commodity_universe', 'The eras of commodity futures, under FMP''s symbols.',
    'sources', 'The vendors that list it, or that last did.',
    'currency', 'The currency of its price. USX is US cents.',
    'trade_month', 'The contract month that FMP quoted when its list last held it.');
