-- event_rows has one row for each event, merged from all the sources that tell of it. Each view shows one kind.
CREATE OR REPLACE VIEW universe.symbol_changes AS
SELECT event_date, ticker AS old_ticker, new_ticker, security_id, sources, name, date_basis, is_announced
FROM universe.event_rows WHERE kind = 'symbol_change';
CREATE OR REPLACE VIEW universe.listings AS
SELECT event_date, ticker, security_id, sources, name, exchange, date_basis, is_announced
FROM universe.event_rows WHERE kind = 'listing';
CREATE OR REPLACE VIEW universe.delistings AS
SELECT event_date, ticker, security_id, sources, name, exchange, date_basis, is_announced
FROM universe.event_rows WHERE kind = 'delisting';

-- The three views share most columns, so those columns' comments are written once.
DO $$
DECLARE shared text[] := ARRAY[
    'event_date', 'The first day of the new state.',
    'security_id', 'The security that held the ticker then. Null where we know of none.',
    'sources', 'Who told it. in_universe means that we found it in the directory.',
    'name', 'The security''s name, as the source gives it.',
    'date_basis', 'How event_date is known: told, seen, seen_after_gap or sighted. unseen_in_gap: a departure that was not seen, at some time in a gap of over 90 days that ended on event_date.',
    'is_announced', 'True while it lies ahead, or every source only expects it.'];
    on_exchange text[] := ARRAY['ticker', 'The ticker.', 'exchange', 'The exchange, as the source gives it.'];
BEGIN
    CALL ops.describe('universe.symbol_changes', 'Renames, one row an event.',
        VARIADIC shared || ARRAY['old_ticker', 'The ticker before.', 'new_ticker', 'The ticker after.']);
    CALL ops.describe('universe.listings', 'Arrivals that are neither renames nor transfers, one row an event.',
        VARIADIC shared || on_exchange);
    CALL ops.describe('universe.delistings', 'Departures that are neither renames nor transfers, one row an event.',
        VARIADIC shared || on_exchange);
END $$;
