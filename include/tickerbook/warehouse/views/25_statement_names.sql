-- A filter on a view is plain SQL, in which a typo matches nothing. These check the name that is filtered on.

CREATE OR REPLACE FUNCTION finance.metric_named(name text) RETURNS text
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE AS $$
BEGIN
    -- Until the first load, no name is known.
    IF EXISTS (SELECT FROM finance.metrics WHERE metric = name) OR NOT EXISTS (SELECT FROM finance.metrics) THEN
        RETURN name;
    END IF;
    RAISE 'There is no metric %. The nearest is %. finance.metrics lists them.',
        quote_literal(name), ops.nearest(name, ARRAY(SELECT metric FROM finance.metrics));
END $$;
COMMENT ON FUNCTION finance.metric_named IS
    'The metric itself, for a filter on a view. A mistyped one is an error that names the nearest.';

-- A name loses any suffix for the US, as in AAPL.US or AAPL US Equity. It is then tried as Yahoo's own ticker, as any
-- spelling that the security master knows, and with Yahoo's dash for a class. The last is not done for a suffix that
-- names a foreign exchange, as .L does in TSCO.L.
CREATE OR REPLACE FUNCTION finance.ticker_named(name text) RETURNS text
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE AS $$
DECLARE
    typed  text := regexp_replace(upper(btrim(name)), '(?<=.)(\.US| +U[SNWQRAPFD])( EQUITY)?$', '');
    stored text := coalesce(
        (SELECT f.ticker FROM finance.fetches f WHERE f.ticker = typed LIMIT 1),
        finance.last_ticker(universe.resolve(name, universe.last_observed()), 'infinity'),
        (SELECT f.ticker FROM finance.fetches f
         WHERE f.ticker = replace(translate(typed, './ ', '---'), '$', '-P') AND typed !~ '\.[FLTV]$' LIMIT 1));
BEGIN
    IF stored IS NULL THEN
        RAISE 'No statements are stored for %. `tickerbook load-financials` fetches them.', name;
    END IF;
    RETURN stored;
END $$;
COMMENT ON FUNCTION finance.ticker_named IS
    'A ticker in any spelling, as the views spell it: BRK-B for BRK.B. One without statements is an error.';
